"""Named face databases, users' own files and folders, generated faces, and occlusion."""

from jsrdr.datasets.dataset import Dataset
from jsrdr.datasets.loading import load_dataset
from jsrdr.datasets.named import DatasetNotFoundError
from jsrdr.datasets.occlusion import OCCLUSIONS, occlude
from jsrdr.datasets.synthetic import make_faces

__all__ = ["OCCLUSIONS", "Dataset", "DatasetNotFoundError", "load_dataset", "make_faces", "occlude"]

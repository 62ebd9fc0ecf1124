"""Named face databases, users' own files and folders, generated faces, and occlusion."""

from jsrdr.datasets.dataset import Dataset
from jsrdr.datasets.loading import load_dataset, load_images
from jsrdr.datasets.misalignment import misalign
from jsrdr.datasets.named import DatasetNotFoundError
from jsrdr.datasets.occlusion import NOISE_LEVELS, OCCLUSIONS, occlude
from jsrdr.datasets.shapes import find_shape
from jsrdr.datasets.synthetic import make_faces

__all__ = [
    "NOISE_LEVELS",
    "OCCLUSIONS",
    "Dataset",
    "DatasetNotFoundError",
    "find_shape",
    "load_dataset",
    "load_images",
    "make_faces",
    "misalign",
    "occlude",
]

"""Labelled images and tables: loading them, generating them, and corrupting them.

Loading
    Dataset         samples, labels and the images' shape                 dataset.py
    load_dataset    a named set, a .mat or .npz file, or a folder         loading.py
    load_images     new image files, read as a folder's are               loading.py
    read_variable   one variable of a file, to arrange by hand            readers/variables.py
    find_shape      tells pictures from tables                            shapes.py
    The named sets and their downloads are in named.py, and the file formats in readers/.
Generating
    make_faces      faces under moving light, for tests and examples      synthetic.py
Corrupting
    occlude         blocks (OCCLUSIONS) and noise (NOISE_LEVELS)          occlusion.py
    misalign        small turns, scalings and shifts                      occlusion.py
"""

from jsrdr.datasets.dataset import Dataset
from jsrdr.datasets.loading import load_dataset, load_images
from jsrdr.datasets.named import DatasetNotFoundError
from jsrdr.datasets.occlusion import NOISE_LEVELS, OCCLUSIONS, misalign, occlude
from jsrdr.datasets.readers.variables import read_variable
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
    "read_variable",
]

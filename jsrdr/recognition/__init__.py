"""Beyond the paper: a recogniser that aligns, repairs and tunes itself, and its peers.

classifier      `RobustFaceClassifier`: checks its input, and combines one or two matchers
matcher         one way from an image to its scores, which leaves hidden places out

repair          `OcclusionRepair`: fills in what the training images cannot explain
align           `FaceAligner`: turns, scales and moves loosely cropped faces
edges           finds the hidden places, where an image's edges are not a face's
features        describes an image by its edge directions or its values
discriminant    matches descriptions by shrinkage LDA

validation      chooses the description and the ridge by leave-one-out
steps           what the two transformers share
subspace        explains an image as a mix of the others
images          grey levels, tones and smoothing
peers           the classifiers that ours is measured against
"""

from jsrdr.recognition.align import FaceAligner
from jsrdr.recognition.classifier import RobustFaceClassifier
from jsrdr.recognition.peers import ShrinkageLDA, SparseRepresentationClassifier, ToneMap
from jsrdr.recognition.repair import OcclusionRepair

__all__ = [
    "FaceAligner",
    "OcclusionRepair",
    "RobustFaceClassifier",
    "ShrinkageLDA",
    "SparseRepresentationClassifier",
    "ToneMap",
]

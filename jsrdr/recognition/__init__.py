"""Beyond the paper: a self-tuning recogniser that repairs occlusion, and its peers."""

from jsrdr.recognition.classifier import RobustFaceClassifier
from jsrdr.recognition.peers import ShrinkageLDA, SparseRepresentationClassifier, ToneMap

__all__ = ["RobustFaceClassifier", "ShrinkageLDA", "SparseRepresentationClassifier", "ToneMap"]

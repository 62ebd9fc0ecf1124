"""A pretrained face network as a peer, with and without `OcclusionRepair` in front of it.

    python benchmarks/network.py MODELS ORL_FACES

MODELS is a folder with dlib's `dlib_face_recognition_resnet_model_v1.dat` and
`shape_predictor_5_face_landmarks.dat`, and ORL_FACES is ORL as distributed. It needs dlib, which
the project does not install, and Yale B, which it finds or downloads.
"""

import argparse
from functools import partial
from pathlib import Path

import dlib
import numpy as np
import pandas as pd
import workloads
from PIL import Image
from sklearn.neighbors import KNeighborsClassifier
from speed import duration, seconds

from jsrdr import OcclusionRepair, RobustFaceClassifier, load_dataset
from jsrdr.datasets import misalign, occlude
from jsrdr.experiments import Table, split_per_class
from jsrdr.recognition import ShrinkageLDA

PER_CLASS, TRIALS, MOST_TESTED = 3, 3, 280
# The block covers as much of an image as 10 × 10 does of 32 × 32.
BLOCK_SHARE = 10 / 32
# The side of the network's input, and the margin round the face in it.
CHIP, MARGIN = 150, 25
OURS = "RobustFaceClassifier"


class Network:
    """dlib's face ResNet."""

    def __init__(self, models):
        self.resnet = dlib.face_recognition_model_v1(
            str(models / "dlib_face_recognition_resnet_model_v1.dat")
        )
        self.landmarks = dlib.shape_predictor(str(models / "shape_predictor_5_face_landmarks.dat"))
        self.detector = dlib.get_frontal_face_detector()

    def embed_face(self, row, shape):
        """The features of a face that is cropped tightly, given the margin that dlib expects."""
        face = resized(row, shape, (CHIP - 2 * MARGIN, CHIP - 2 * MARGIN))
        chip = np.pad(face, [(MARGIN, MARGIN), (MARGIN, MARGIN), (0, 0)], mode="edge")
        return np.array(self.resnet.compute_face_descriptor(chip))

    def embed_photo(self, row, shape):
        """The features of a photo of a head, which dlib finds and crops itself."""
        width = round(CHIP * shape[1] / shape[0])
        photo = resized(row, shape, (CHIP, width))
        found, _, _ = self.detector.run(photo, 0, adjust_threshold=-1.0)
        box = found[0] if found else dlib.rectangle(0, CHIP - width, width - 1, CHIP - 1)
        return np.array(self.resnet.compute_face_descriptor(photo, self.landmarks(photo, box)))


def resized(row, shape, new_shape):
    grey = Image.fromarray(np.rint(row).clip(0, 255).astype(np.uint8).reshape(shape))
    return np.array(grey.resize(new_shape[::-1], Image.Resampling.BICUBIC).convert("RGB"))


def trial_errors(embed, faces, block, seed):
    """(method, version, error) on one split."""
    shape, y = faces.image_shape, faces.y
    X = occlude(faces.X, shape, block, kind="noise", random_state=seed)
    train, test = split_per_class(y, PER_CLASS, seed)
    test = np.random.default_rng(seed).permutation(test)[:MOST_TESTED]
    yield OURS, "", 1 - RobustFaceClassifier(shape).fit(X[train], y[train]).score(X[test], y[test])
    inputs = {"Network": (X[train], X[test])}
    if block:
        repair = OcclusionRepair(shape)
        inputs["Repair, then network"] = repair.fit_transform(X[train]), repair.transform(X[test])
    for name, parts in inputs.items():
        enrolled, tested = ([embed(row, shape) for row in part] for part in parts)
        for model in KNeighborsClassifier(1), ShrinkageLDA(0.1), ShrinkageLDA(0.6):
            yield name, str(model), 1 - model.fit(enrolled, y[train]).score(tested, y[test])


def main(models, orl_faces):
    network, rows = Network(models), []
    for name, faces, embed in [
        ("Yale B", load_dataset("yaleb"), network.embed_face),
        ("ORL", load_dataset(orl_faces), network.embed_photo),
    ]:
        height, width = faces.image_shape
        for block in 0, round(BLOCK_SHARE * (height * width) ** 0.5):
            setting = f"{name}, {height} × {width}" + (", noise blocks" if block else "")
            for trial in range(TRIALS):
                found = trial_errors(embed, faces, block, workloads.SEED + trial)
                rows += [(setting, *row) for row in found]
    errors = pd.DataFrame(rows, columns=["Setting", "method", "version", "error"])
    means = errors.groupby(["Setting", "method", "version"], sort=False)["error"].mean()
    best = 100 * means.reset_index().pivot_table("error", "Setting", "method", "min", sort=False)
    about = f"Error in percent, {PER_CLASS} images a person, mean of {TRIALS} splits."
    print(
        Table(
            best.map("{:.1f}".format, na_action="ignore"),
            f"{about} The network has its best classifier.",
        )
    )

    (X, y), new, shape = workloads.yale(), workloads.yale("test")[0][:1], (32, 32)
    model = RobustFaceClassifier(shape).fit(misalign(X, shape, workloads.SEED), y)
    ours = seconds(partial(model.predict, new), repeats=20)
    theirs = seconds(partial(network.embed_face, new[0], shape), repeats=20)
    print(
        f"One image: predict with alignment {duration(ours)}, the network {duration(theirs)} "
        f"(dlib {'with' if dlib.DLIB_USE_BLAS else 'without'} BLAS)."
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("models", type=Path, help="the folder of dlib's model files")
    parser.add_argument("orl_faces", type=Path, help="the folder with s1 to s40")
    main(**vars(parser.parse_args()))

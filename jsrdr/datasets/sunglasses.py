"""Faces behind real sunglasses, cut from the user's own copy of CMU Face Images.

`cmu_boxes.csv` has a face box for each frontal frame, in the sorted order of their files. The boxes
are model-labelled; data/README.md says how, and has the database's terms.
"""

import os
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from jsrdr.datasets.dataset import Dataset
from jsrdr.datasets.loading import load_images

BOXES = Path(__file__).with_name("cmu_boxes.csv")
FRAME_SHAPE = (120, 128)
# Each crop's left, top, right and bottom, as shares of the box, and its (height, width).
CROPS = {
    "whole": ((0, 0, 1, 1), (32, 32)),
    "between": ((0.1, 0.08, 0.9, 1), (32, 28)),
    "tight": ((0.17, 0.15, 0.83, 0.95), (32, 28)),
}


def load_sunglasses(
    folder: str | os.PathLike[str], crop: str = "tight"
) -> tuple[Dataset, np.ndarray, np.ndarray]:
    """The 156 frontal faces, and the numbers of those without and of those with sunglasses.

    `folder` is the database's `faces`, which holds a folder for each person. `crop` is the "whole"
    box, "tight" from brow to chin, or "between".
    """
    if crop not in CROPS:
        raise ValueError(f"crop must be one of {tuple(CROPS)}, got {crop!r}.")
    boxes, root = pd.read_csv(BOXES), Path(folder).expanduser()
    patterns = ("*/*_straight_*_open.pgm", "*/*_straight_*_sunglasses.pgm")
    files = sorted(file for pattern in patterns for file in root.glob(pattern))
    files = [file for file in files if not file.name.startswith(".")]
    found = [[file.parent.name, file.stem.rpartition("_")[2]] for file in files]
    if found != boxes[["person", "eyes"]].to_numpy().tolist():
        raise ValueError(
            f"{root} holds {len(files)} frontal frames, which are not the {len(boxes)} that our "
            "boxes fit. Give the whole folder `faces` of CMU Face Images, which the UCI Machine "
            "Learning Repository has, with files such as an2i/an2i_straight_happy_open.pgm."
        )
    frames = load_images(files, size=FRAME_SHAPE).reshape(-1, *FRAME_SHAPE)
    (left, top, right, bottom), shape = CROPS[crop]
    rows = []
    for frame, (x, y, width, height) in zip(frames, boxes.iloc[:, 2:].to_numpy(), strict=True):
        box = (x + left * width, y + top * height, x + right * width, y + bottom * height)
        image = Image.fromarray(np.rint(frame).astype(np.uint8))
        rows.append(np.asarray(image.resize(shape[::-1], Image.Resampling.BILINEAR, box)).ravel())
    faces = Dataset(np.array(rows, float), boxes["person"].to_numpy(str), shape, f"cmu_{crop}")
    covered = boxes["eyes"] == "sunglasses"
    return faces, np.flatnonzero(~covered), np.flatnonzero(covered)

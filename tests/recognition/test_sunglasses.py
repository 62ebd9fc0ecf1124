"""The loader of CMU Face Images, on generated files with that database's names and layout."""

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from jsrdr.datasets.sunglasses import BOXES, CROPS, load_sunglasses

TABLE = pd.read_csv(BOXES)
MOODS = ["angry", "happy", "neutral", "sad"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A pixel's value is its column in frames without sunglasses, and its row in those with."""
    root = tmp_path_factory.mktemp("faces")
    rows, columns = np.indices((120, 128), np.uint8)
    for person, frames in TABLE.groupby("person"):
        (root / person).mkdir()
        mood, previous = -1, "sunglasses"
        for eyes in frames["eyes"]:
            if eyes <= previous:  # A mood has "open" and then "sunglasses", but may lack either.
                mood += 1
            name, previous = f"{person}_straight_{MOODS[mood]}_{eyes}", eyes
            frame = Image.fromarray(columns if eyes == "open" else rows)
            frame.save(root / person / f"{name}.pgm")
        for other in f"{name}_2.pgm", f"._{name}.pgm", f"{name}.bad", f"{person}_up_sad_open.pgm":
            (root / person / other).write_text("not wanted")
    return root


@pytest.mark.parametrize("crop", CROPS)
def test_each_face_is_cut_from_its_own_box(folder, crop):
    faces, train, test = load_sunglasses(folder, crop)
    (left, top, right, bottom), shape = CROPS[crop]
    assert (len(train), len(test), len(set(faces.y)), faces.image_shape) == (78, 78, 20, shape)
    across = TABLE["left"] + TABLE["width"] * (left + right) / 2
    down = TABLE["top"] + TABLE["height"] * (top + bottom) / 2
    # Pixel k lies at k + 1/2, and the crops are rounded to whole grey levels.
    np.testing.assert_allclose(faces.X[train].mean(axis=1) + 0.5, across[train], atol=0.5)
    np.testing.assert_allclose(faces.X[test].mean(axis=1) + 0.5, down[test], atol=0.5)


def test_another_folder_or_crop_is_refused(folder):
    with pytest.raises(ValueError, match="holds 0 frontal frames"):
        load_sunglasses(folder / "an2i")
    with pytest.raises(ValueError, match="crop must be"):
        load_sunglasses(folder, "wide")

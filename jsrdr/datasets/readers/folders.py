"""Find the images in a folder, and load them with their people."""

import os
import re
import unicodedata
import warnings
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

import numpy as np

from jsrdr.datasets.dataset import Dataset
from jsrdr.datasets.readers.images import (
    image_suffixes,
    is_image,
    is_unread,
    read_images,
    refuse_unread,
)
from jsrdr.datasets.readers.people import people_by_layout, people_by_pattern
from jsrdr.datasets.readers.smaller import smaller_copies
from jsrdr.datasets.shapes import Shape

# Hidden files, what archivers and file servers add, editors' backups, and the two kinds of file
# in Extended Yale B that are not samples.
CLUTTER = re.compile(r"\..*|__MACOSX|@eaDir|.*(~|\.bak|\.orig|\.bad|_Ambient\.\w+)", re.IGNORECASE)


def load_folder(folder: Path, size: Shape | None, pattern: str | None) -> Dataset:
    """Load the images under a folder. See `load_dataset` for the arguments."""
    found = _find_images(folder)
    if not found:
        some = sorted(path.name for path in folder.iterdir())[:5]
        raise ValueError(
            f"{folder} holds no images (found {some}). For a .mat or .npz file, give its own path."
        )
    depth = len(folder.parts)
    files = {
        PurePosixPath(unicodedata.normalize("NFC", "/".join(file.parts[depth:]))): file
        for file in found
    }
    paths = sorted(files, key=lambda path: [_natural(part) for part in path.parts])
    people = people_by_layout(paths) if pattern is None else people_by_pattern(paths, pattern)
    samples, y = [files[path] for path in people], np.array(list(people.values()))
    images, sizes = read_images(samples, size)
    X = images.reshape(len(y), -1)
    copies: set[Path] = set()
    if (sizes != sizes[0]).any():
        for person in np.unique(y):
            rows = np.flatnonzero(y == person)
            own = [samples[row] for row in rows]
            copies.update(smaller_copies(own, X[rows], sizes[rows], ask=pattern is None))
    if copies:
        warnings.warn(f"Left out {len(copies)} smaller copies, such as {min(copies)}", stacklevel=3)
        is_kept = [file not in copies for file in samples]
        X, y = X[is_kept], y[is_kept]
    return Dataset(X, y, (images.shape[1], images.shape[2]), folder.resolve().name)


def _natural(name: str) -> tuple[list[str | int], str]:
    """Sort 2 before 10, in the same way on every system."""
    pieces = re.split(r"(\d+)", name.casefold())
    return [int(piece) if piece.isdecimal() else piece for piece in pieces], name


def _walk(folder: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    if (real := folder.resolve()) in above:  # a link back up the tree
        return
    for entry in list(os.scandir(folder)):
        if CLUTTER.fullmatch(entry.name):
            continue
        path = folder / entry.name
        if entry.is_dir():
            yield from _walk(path, (*above, real))
        elif entry.is_file() or not path.exists():  # a broken link may be a lost sample
            yield path


def _find_images(folder: Path) -> list[Path]:
    """List every file that is meant as an image, so that a damaged one is noticed later."""
    files, readable = list(_walk(folder)), image_suffixes()
    unread = set(filter(is_unread, files))
    images = [p for p in files if p not in unread and (p.suffix.lower() in readable or is_image(p))]
    # Passing over a picture that we cannot read would drop a sample, unless it has been converted.
    converted = {path.with_suffix("") for path in images}
    for path in sorted(unread):
        if path.with_suffix("") not in converted:
            refuse_unread(path)
    # With no suffix to go by, a wrecked "subject02.sad" is known by a sound "subject01.sad".
    forms = {path: re.sub(r"\d+", "0", path.name) for path in files}
    image_forms = {forms[path] for path in images}
    return [path for path in files if forms[path] in image_forms]

"""Find the named face databases, and download those that may be downloaded."""

import os
import re
from pathlib import Path
from typing import NamedTuple


class DatasetNotFoundError(FileNotFoundError):
    """A named data set is not on this machine and could not be downloaded."""


class Source(NamedTuple):
    """The names that a set may have in the data folder, best first, and its download."""

    file_names: tuple[str, ...]
    url: str | None = None
    sha256: str | None = None


SOURCES = {
    "yaleb": Source(
        ("YaleB_32x32.mat", "YaleB_32x32_ori.mat"),
        "https://raw.githubusercontent.com/tansyab1/CNN-Sparse/"
        "c52b9c2c783bf6e350b11962781b7c2d701ce2c4/data/YaleB_32x32_ori.mat",
        "3fbbda4eb781b9bb28025189677b6727706e114eb0215bbfd718f1f4fcb54b99",
    ),
    "orl": Source(
        ("ORL.mat", "ORL_32x32.mat"),
        "https://raw.githubusercontent.com/jundongl/scikit-feature/"
        "48cffad4e88ff4b9d2f1c7baffb314d1b3303792/skfeature/data/ORL.mat",
        "e257ec36002e48688ed7f3b9fda13f479f2fd98864fa0672d1353eda1912b189",
    ),
    "ar": Source(("AR.mat", "AR")),
}
AR_NAME = re.compile(r"ar([-_ \d].*|face.*|data.*)?", re.IGNORECASE)
AR_IMAGE = re.compile(r"([mwf]-\d+|AR\d+)-\d+\.\w+", re.IGNORECASE)


def data_folder() -> Path:
    """Return JSRDR_DATA, else the checkout's data/, else data/ in the working directory."""
    if folder := os.environ.get("JSRDR_DATA"):
        return Path(folder).expanduser()
    root = Path(__file__).parents[2]
    return (root if (root / "pyproject.toml").exists() else Path.cwd()) / "data"


def locate(name: str) -> Path:
    """Return the path of a named set: the user's own copy, or else one in our cache."""
    source, folder = SOURCES[name], data_folder()
    present = {path.name.lower(): path for path in sorted(folder.glob("*"))}
    for file_name in source.file_names:
        if file_name.lower() in present:
            return present[file_name.lower()]
    if source.url is None:
        return _find_ar(folder)

    import pooch

    # Pooch overwrites a file whose hash differs, so it never sees the user's folder.
    cache, file_name = pooch.os_cache("jsrdr"), source.file_names[0]
    known_hash = f"sha256:{source.sha256}"
    try:
        return Path(pooch.retrieve(source.url, known_hash, file_name, cache, progressbar=True))
    except (OSError, ValueError) as error:  # a failed transfer; a wrong hash
        raise DatasetNotFoundError(
            f"{file_name} is not in {folder}, and downloading it failed: {error}\n"
            f"Get it from {source.url} and save it there under that name, "
            "or set JSRDR_DATA to a folder that holds it."
        ) from error


def _find_ar(folder: Path) -> Path:
    """Find a copy of AR under the name that it came with."""
    copies = [
        path
        for path in sorted(folder.glob("*"))
        if (AR_NAME.fullmatch(path.stem) and (path.is_dir() or path.suffix.lower() == ".mat"))
        or any(map(_holds_ar_images, [path, *path.glob("*/")]))
    ]
    if not copies and _holds_ar_images(folder):
        return folder
    if len(copies) > 1:
        names = [path.name for path in copies]
        raise ValueError(
            f"{folder} holds several copies or parts of AR, {names}: give the path of one copy, or "
            "move the parts into one folder named AR."
        )
    if not copies:
        raise DatasetNotFoundError(
            "The AR face database is licensed and cannot be downloaded. Apply to its owner, "
            "Aleix Martinez (https://www2.ece.ohio-state.edu/~aleix/ARdatabase.html), then put "
            f"your copy in {folder} as AR.mat or as a folder of images named AR. "
            "JSRDR_DATA names another folder to look in."
        )
    return copies[0]


def _holds_ar_images(folder: Path) -> bool:
    return any(AR_IMAGE.fullmatch(path.name) for path in folder.glob("*-*.*"))

"""A result file that several processes add to, and that a kill at any moment leaves whole."""

import os
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import pandas as pd
from filelock import FileLock, Timeout

from jsrdr.experiments.keeping.provenance import digest
from jsrdr.experiments.keeping.results import (
    COLUMNS,
    as_rows,
    encode_rows,
    file_name,
    own_method,
    read_rows,
)

# Beside the file, where `load_results` of its folder does not look.
LOCKS, SUPERSEDED = ".locks", "superseded"
# These tell the rows of one file apart.
ROW = ["trial", "method", "params", "dimension"]


class ResultFile:
    """The file of one setting: `output` if that is a `.csv` file, and else one in that folder.

    `shared` holds the columns that all its rows have in common.
    """

    def __init__(self, output: Path, shared: Mapping[str, Any]) -> None:
        is_file = output.suffix.lower() == ".csv"
        self.path = (output if is_file else _path_in(output, shared)).resolve()
        self.shared = shared
        self._locks = self.path.parent / LOCKS
        self._locks.mkdir(parents=True, exist_ok=True)
        if not (ignore := self._locks / ".gitignore").exists():
            ignore.write_text("*\n")
        self._writing = self._lock()
        self._is_checked = False

    @contextmanager
    def reserve(self, methods: Iterable[str]) -> Iterator[None]:
        """Wait until no other run is at work on these methods, and keep others waiting."""
        with ExitStack() as held:
            for method in sorted(methods):  # One order for all, or two could wait for each other.
                lock = self._lock(method)
                try:
                    held.enter_context(lock.acquire(blocking=False))
                except Timeout:
                    print(f"Waiting for another run of {method!a} on the same output.", flush=True)
                    held.enter_context(lock)
            yield

    def read(self) -> pd.DataFrame:
        """All saved rows. A file from other data or another setting is an error."""
        if not self.path.exists() or not self.path.stat().st_size:
            return as_rows([])
        with self._writing:
            saved = read_rows(self.path)
        for column, value in self.shared.items():
            if len(others := saved.loc[saved[column] != value, column]):
                cause = {
                    "data_hash": "other data or other fixed indices",
                    "occlusion_hash": "another corruption function, or one that does not draw "
                    "from its `random` argument alone",
                }.get(column, f"{column}={others.iloc[0]}, not {value}")
                raise ValueError(
                    f"{self.path} holds results from {cause}. "
                    "Choose another output, or delete that file."
                )
        self._is_checked = True
        return saved

    def append(self, rows: pd.DataFrame) -> None:
        """Add whole units. The saved lines are copied unread if the new ones can follow them."""
        with self._writing:
            old = self.path.read_bytes() if self._is_checked and self.path.exists() else b""
            if old.startswith(",".join(COLUMNS).encode()) and old.endswith(b"\n"):
                _replace(self.path, old + encode_rows(rows, header=False))
            else:  # It is new, of format 1, or was saved by another program.
                _write(self.path, pd.concat([self.read(), rows], ignore_index=True))
                self._is_checked = True

    def set_aside(self, methods: list[str]) -> Path:
        """Move these methods' rows, wider grids too, to a file of their own. Return its path."""
        with self._writing:
            saved = self.read()
            old = saved[saved["method"].isin(methods) | own_method(saved).isin(methods)]
            name = f"{self.path.stem}_{digest(encode_rows(old, header=False))}.csv"
            (folder := self.path.parent / SUPERSEDED).mkdir(exist_ok=True)
            _write(folder / name, old)
            _write(self.path, saved.drop(old.index))
        return folder / name

    def update(self, rows: pd.DataFrame, columns: list[str]) -> None:
        """Give the saved rows that these stand for their values in these columns."""
        with self._writing:
            saved = self.read()
            places = pd.MultiIndex.from_frame(saved[ROW]).get_indexer(rows.set_index(ROW).index)
            for column in columns:
                saved.loc[places, column] = rows[column].array
            _write(self.path, saved)

    def _lock(self, *method: str) -> FileLock:
        return FileLock(self._locks / digest(self.path.name, *method))


def _path_in(folder: Path, shared: Mapping[str, Any]) -> Path:
    """A setting's file in a folder. jsrdr 0.1 saved any seed under the name that is seed 0's."""
    earlier = folder / file_name({**shared, "seed": 0})
    if shared["seed"] and earlier.exists() and shared["seed"] in set(read_rows(earlier)["seed"]):
        return earlier
    return folder / file_name(shared)


def _write(path: Path, rows: pd.DataFrame) -> None:
    _replace(path, encode_rows(rows, header=True))


def _replace(path: Path, content: bytes) -> None:
    """Write a whole file in one step, and keep its mode."""
    draft = path.with_name(f".{path.name}.part")
    try:
        with draft.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)

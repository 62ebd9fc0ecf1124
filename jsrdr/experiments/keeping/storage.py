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
from jsrdr.experiments.keeping.results import COLUMNS, UNFINISHED, as_rows, encode_rows, read_rows

# Beside the file, where `load_results` of its folder does not look.
LOCKS, SUPERSEDED = ".locks", "superseded"


class ResultFile:
    """The file of one setting. `shared` holds the columns that all its rows have in common."""

    def __init__(self, path: Path, shared: Mapping[str, Any]) -> None:
        self.path, self.shared = path.resolve(), shared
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
        """Add whole units, at a cost that does not grow with the file."""
        with self._writing:
            if not (self._is_checked and self._append_in_place(rows)):
                _replace(self.path, pd.concat([self.read(), rows], ignore_index=True))
                self._is_checked = True

    def set_aside(self, methods: list[str]) -> Path:
        """Move these methods' rows to a file of their own, and return its path."""
        with self._writing:
            saved = self.read()
            old = saved[saved["method"].isin(methods)]
            name = f"{self.path.stem}_{digest(encode_rows(old, header=False))}.csv"
            (folder := self.path.parent / SUPERSEDED).mkdir(exist_ok=True)
            _replace(folder / name, old)
            _replace(self.path, saved.drop(old.index))
        return folder / name

    def relabel(self, method: str, family: str, variant: str) -> None:
        """Change the family and variant of a method's rows."""
        with self._writing:
            saved = self.read()
            saved.loc[saved["method"] == method, ["family", "variant"]] = family, variant
            _replace(self.path, saved)

    def _lock(self, *method: str) -> FileLock:
        return FileLock(self._locks / digest(self.path.name, *method))

    def _append_in_place(self, rows: pd.DataFrame) -> bool:
        """False if the file must be written anew: it is of format 1, resaved, or unfinished."""
        if not self.path.exists():
            return False
        with self.path.open("r+b") as file:
            if not file.readline().startswith(",".join(COLUMNS).encode()):
                return False
            end = file.seek(-1, os.SEEK_END) + 1
            if file.read() != b"\n":
                return False
            lines = encode_rows(rows, header=False)
            # The room for the new lines, and one byte after it, is filled with the byte UNFINISHED.
            # Their first byte is written last, so they count all at once or not at all.
            file.truncate(end + len(lines) + len(UNFINISHED))
            file.seek(end + 1)
            file.write(lines[1:])
            file.flush()
            os.fsync(file.fileno())
            file.seek(end)
            file.write(lines[:1])
            file.truncate(end + len(lines))
        return True


def _replace(path: Path, rows: pd.DataFrame) -> None:
    """Write a whole file in one step, and keep its mode."""
    draft = path.with_name(f".{path.name}.part")
    try:
        with draft.open("wb") as file:
            file.write(encode_rows(rows, header=True))
            file.flush()
            os.fsync(file.fileno())
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)

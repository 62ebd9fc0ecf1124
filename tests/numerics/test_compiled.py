import importlib
import sys

import pytest
from numba.core import caching, config

from jsrdr.numerics.compiled import kernel

HEADER = "from jsrdr.numerics.compiled import kernel\n"
FILES = {
    "__init__": "",
    "constants": "STEP = 1\n",
    "inner": HEADER + "from toy.constants import STEP\n@kernel\ndef inner(x): return x + STEP\n",
    "outer": HEADER + "from toy import inner\n@kernel\ndef outer(x): return inner.inner(x)\n",
    "unrelated": "STEP = 1\n",
}


@pytest.fixture
def toy(tmp_path, monkeypatch):
    """A package in which a kernel calls one in a second file, with a constant from a third."""
    (tmp_path / "toy").mkdir()
    for name, text in FILES.items():
        (tmp_path / "toy" / f"{name}.py").write_text(text)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(config, "CACHE_DIR", "")
    return tmp_path / "toy"


def freshly_imported():
    for name in [name for name in sys.modules if name.split(".")[0] == "toy"]:
        del sys.modules[name]
    return importlib.import_module("toy.outer").outer


@pytest.mark.parametrize(
    ("name", "old", "new", "expected"), [("inner", "x +", "x -", 9), ("constants", "1", "5", 15)]
)
def test_an_edit_in_another_file_reaches_a_cached_kernel(toy, name, old, new, expected):
    assert freshly_imported()(10) == 11
    (toy / f"{name}.py").write_text(FILES[name].replace(old, new))
    assert freshly_imported()(10) == expected


def test_an_unrelated_edit_compiles_nothing(toy):
    freshly_imported()(10)
    (toy / "unrelated.py").write_text("STEP = 2\n")
    outer = freshly_imported()
    assert outer(10) == 11
    assert outer.stats.cache_hits
    assert not outer.stats.cache_misses


def test_kernels_run_where_no_folder_is_writable(monkeypatch):
    def refuse(*arguments, **options):
        raise PermissionError

    monkeypatch.setattr(caching.os, "makedirs", refuse)
    double = kernel(lambda x: 2 * x)
    assert double(4) == 8
    assert double.stats.cache_path is None

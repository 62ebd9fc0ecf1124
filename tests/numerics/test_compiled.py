import ast
import importlib
import sys
from pathlib import Path

import pytest
from numba.core import caching, config

import jsrdr
from jsrdr.numerics import compiled
from jsrdr.numerics.compiled import kernel

HEADER = "from jsrdr.numerics.compiled import kernel\n"
FILES = {
    "__init__": "",
    "constants": "STEP = 1\n",
    "inner": HEADER + "from toy.constants import STEP\n@kernel\ndef inner(x): return x + STEP\n",
    "outer": HEADER + "from toy import inner\n@kernel\ndef outer(x): return inner.inner(x)\n",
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


def test_an_edit_to_the_compiler_options_compiles_again(toy, monkeypatch):
    freshly_imported()(10)
    edited = toy.parent / "compiled.py"
    edited.write_text(Path(compiled.__file__).read_text().replace("True", "False"))
    monkeypatch.setattr(compiled, "__file__", str(edited))
    outer = freshly_imported()
    assert outer(10) == 11
    assert outer.stats.cache_misses


def test_our_compiled_code_uses_nothing_from_another_folder():
    root, checked = Path(jsrdr.__file__).parent, set()
    for file in root.rglob("*.py"):
        source = file.read_text(encoding="utf-8")
        if "numerics.compiled" not in source:
            continue
        package = ".".join(file.parent.relative_to(root.parent).parts)
        nodes = list(ast.walk(ast.parse(source)))
        unwatched = {
            alias.asname or alias.name
            for node in nodes
            if isinstance(node, ast.ImportFrom) and node.module.startswith("jsrdr")
            if node.module != compiled.__name__ and node.module.rpartition(".")[0] != package
            for alias in node.names
        }
        for function in (node for node in nodes if isinstance(node, ast.FunctionDef)):
            decorators = set(map(ast.unparse, function.decorator_list))
            if decorators & {"kernel", "helper", "leaf"} or f"kernel({function.name})" in source:
                names = {node.id for node in ast.walk(function) if isinstance(node, ast.Name)}
                assert not names & unwatched, f"{file.name}: {function.name}"
                checked.add(file.parent.name)
    assert checked >= {"lasso", "methods"}


def test_an_edit_outside_the_folder_or_an_editors_lock_file_compiles_nothing(toy):
    freshly_imported()(10)
    (toy.parent / "unrelated.py").write_text("STEP = 2\n")
    (toy / ".#inner.py").write_text("locked")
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

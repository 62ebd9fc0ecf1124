"""The manual's examples run, its links lead somewhere, and its reference is complete."""

import importlib
import inspect
import os
import re
from pathlib import Path

import matplotlib.pyplot as plt
import nbformat
import pooch
import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "data/README.md", *sorted(ROOT.glob("docs/*.md"))]
PYTHON_BLOCK = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
PACKAGES = ["", ".datasets", ".graphs", ".methods", ".recognition", ".experiments"]


def each_page(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: str(page.relative_to(ROOT)))


@each_page([page for page in PAGES if PYTHON_BLOCK.search(page.read_text("utf-8"))])
def test_examples_run_in_order_in_an_empty_folder(page, tmp_path, monkeypatch):
    def skip(url, known_hash, file_name, *args, **kwargs):
        pytest.skip(f"needs {file_name}: set JSRDR_DATA to a folder that holds it")

    monkeypatch.setattr(pooch, "retrieve", skip)
    if folder := os.environ.get("JSRDR_DATA"):
        monkeypatch.setenv("JSRDR_DATA", str(Path(folder).expanduser().resolve()))
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")
    text, namespace = page.read_text("utf-8"), {"__name__": "__main__"}
    for block in PYTHON_BLOCK.finditer(text):
        # Blank lines in front make a traceback point at the page's own line.
        source = "\n" * text.count("\n", 0, block.start(1)) + block[1]
        exec(compile(source, str(page), "exec"), namespace)
    plt.close("all")


@each_page(PAGES)
def test_links_within_the_project_lead_to_files(page):
    prose = re.sub(r"```.*?```|`.*?`", "", page.read_text("utf-8"), flags=re.DOTALL)
    targets = re.findall(r"\]\((?!\w+:)([^)#]+)[^)]*\)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize("package", PACKAGES)
def test_the_reference_lists_every_public_name_and_argument(package):
    text = (ROOT / "docs/api.md").read_text("utf-8")
    module = importlib.import_module(f"jsrdr{package}")
    assert [name for name in module.__all__ if not re.search(rf"`{name}[`(]", text)] == []
    for name, listed in re.findall(r"^\| `(\w+)(\(.*\))` \|", text, re.MULTILINE):
        if name in module.__all__:
            parameters = inspect.signature(getattr(module, name)).parameters.values()
            bare = inspect.Signature([item.replace(annotation=item.empty) for item in parameters])
            assert listed == str(bare).replace("'", '"'), f"docs/api.md is out of date for {name}"


@pytest.mark.parametrize(
    ("notebook", "name"),
    [
        ("05_verdicts", "verdicts_yaleb"),
        ("04_training_size", "table2_yaleb_without_labels"),
        ("04_training_size", "table2_yaleb_with_labels"),
    ],
)
def test_the_readme_and_figures_hold_the_tables_that_the_notebooks_computed(notebook, name):
    cells = nbformat.read(ROOT / "notebooks" / f"{notebook}.ipynb", as_version=4).cells
    outputs = [output for cell in cells for output in cell.get("outputs", [])]
    saved = (ROOT / "figures" / f"{name}.md").read_text("utf-8")
    assert saved in [output.get("data", {}).get("text/markdown") for output in outputs]
    assert saved.partition("\n\n")[0] in (ROOT / "README.md").read_text("utf-8")

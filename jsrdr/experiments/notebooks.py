"""Find a checkout's notebooks, and use in one place the code that is written in another."""

import json
from pathlib import Path
from types import SimpleNamespace
from typing import Any


def checkout() -> Path:
    """The clone of the project, found from the working directory or from the package."""
    for root in (Path.cwd(), *Path.cwd().parents, Path(__file__).parents[2]):
        if (root / "jsrdr").is_dir() and (root / "notebooks").is_dir():
            return root
    raise FileNotFoundError("The notebooks and recorded runs are in a clone: run from one.")


def import_cells(notebook: str, tag: str) -> SimpleNamespace:
    """Run the cells of one of our notebooks that carry this tag, and return what they define."""
    path = checkout() / "notebooks" / f"{notebook}.ipynb"
    names: dict[str, Any] = {"__name__": "__main__"}
    for cell in json.loads(path.read_text(encoding="utf-8"))["cells"]:
        if tag in cell["metadata"].get("tags", []):
            exec("".join(cell["source"]), names)
    return SimpleNamespace(**names)

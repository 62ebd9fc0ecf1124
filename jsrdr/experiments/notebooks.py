"""What the studies' notebooks share: where their rows come from, and where their figures go."""

import json
from types import SimpleNamespace
from typing import Any


from jsrdr.experiments.protocol import checkout


def import_cells(notebook: str, tag: str) -> SimpleNamespace:
    """Run the cells of one of our notebooks that carry this tag, and return what they define."""
    path = checkout() / "notebooks" / f"{notebook}.ipynb"
    names: dict[str, Any] = {"__name__": "__main__"}
    for cell in json.loads(path.read_text(encoding="utf-8"))["cells"]:
        if tag in cell["metadata"].get("tags", []):
            exec("".join(cell["source"]), names)
    return SimpleNamespace(**names)

"""Write a figure or a table to files."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from jsrdr.experiments.reporting.markup import Table

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def save(item: "Figure | Table", stem: str | os.PathLike[str]) -> None:
    """Write a figure as `stem` plus .png and .pdf, or a table as `stem` plus .md and .tex.

    The same figure or table gives the same bytes each time.
    """
    if not isinstance(item, Table) and not hasattr(item, "savefig"):
        raise TypeError(f"save takes a figure or a Table, not a {type(item).__name__}.")
    path = Path(stem).expanduser()
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(item, Table):
        for suffix, text in ("md", item.to_markdown()), ("tex", item.to_latex()):
            Path(f"{path}.{suffix}").write_text(text, encoding="utf-8", newline="\n")
    else:
        item.savefig(f"{path}.png", dpi=120)
        item.savefig(f"{path}.pdf", metadata={"CreationDate": None})

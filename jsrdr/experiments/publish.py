"""Write each section's figures and tables to files."""

import os
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd
from matplotlib.figure import Figure

from jsrdr.experiments import plots, tables
from jsrdr.experiments.grids import DESCENT
from jsrdr.experiments.markup import to_latex, to_markdown
from jsrdr.experiments.protocol import SECTIONS, Protocol
from jsrdr.experiments.results import safe_name

# For each section, the end of a file's name and what makes its figure or table.
OUTPUTS: dict[str, list[tuple[str, Callable[[pd.DataFrame, Protocol], Figure | pd.DataFrame]]]] = {
    "regularisation": [("alpha", plots.alpha_figure), ("alpha", tables.alpha_table)],
    "dimension": [("dimension", plots.dimension_figure), ("dimension", tables.dimension_table)],
    "training_size": [("accuracy", plots.size_figure), ("accuracy", tables.size_table)],
    "ablations": [
        ("blocks", plots.block_figure),
        ("blocks", tables.block_table),
        ("graphs", tables.graph_table),
        ("overlap", tables.overlap_table),
        ("loss", tables.loss_table),
        ("refit", tables.refit_table),
    ],
    "verdicts": [
        ("verdicts", tables.verdict_table),
        ("evidence", tables.evidence_table),
        ("evidence_descent", partial(tables.evidence_table, solver=DESCENT)),
        ("convergence", tables.convergence_table),
    ],
}


def save(item: Figure | pd.DataFrame, stem: Path) -> None:
    """Write a figure as PNG and PDF, or a table as Markdown and LaTeX, the same bytes each time."""
    stem.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(item, Figure):
        item.savefig(f"{stem}.png", dpi=120)
        item.savefig(f"{stem}.pdf", metadata={"CreationDate": None})
        plt.close(item)
    else:
        for suffix, text in ("md", to_markdown(item)), ("tex", to_latex(item)):
            Path(f"{stem}.{suffix}").write_text(text, encoding="utf-8", newline="\n")


def publish(
    results: pd.DataFrame,
    protocol: Protocol,
    folder: str | os.PathLike[str],
    sections: Iterable[str] = SECTIONS,
) -> None:
    """Write these sections' files for one data set. The verdicts need them all, and two trials."""
    parts = list(sections)
    if set(parts) == set(SECTIONS) and results["trial"].nunique() > 1:
        parts.append("verdicts")
    prefix = safe_name(results["dataset"].iloc[0])
    with plt.style.context("default"):
        for part in parts:
            for name, make in OUTPUTS[part]:
                save(make(results, protocol), Path(folder).expanduser() / f"{prefix}_{name}")

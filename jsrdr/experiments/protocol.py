"""Which settings and methods each section of the paper runs, on each data set."""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from jsrdr.datasets import Dataset
from jsrdr.experiments.grids import ALPHAS, FIXED_LAM, LAMS, SOLVERS, ablation, paper_methods
from jsrdr.experiments.provenance import PACKAGE
from jsrdr.experiments.results import load_results
from jsrdr.experiments.runner import run_experiment
from jsrdr.experiments.trials import Method

SECTIONS = ("regularisation", "dimension", "training_size", "ablations")
TRIALS = 20
# The larger of the paper's two blocks, where a robust loss has most to gain.
HEAVY_BLOCK = 10


class Protocol(NamedTuple):
    """The settings of all sections on one data set. The defaults suit a small set."""

    title: str
    sizes: Sequence[int] = (3, 5)  # Images a person in the table.
    block: int = 5  # In the table and Figure 1.
    figure_size: int = 5  # Images a person in Figures 1 and 2.
    dimension_block: int = 5  # In Figure 2.
    ablation_size: int = 5
    alphas: Sequence[float] = ALPHAS
    lams: Sequence[float] = LAMS
    more_alphas: Sequence[float] = (0.0, 0.001)  # What Figure 1 adds to `alphas`.
    blocks: Sequence[int] = (0, 5, HEAVY_BLOCK, 15)  # For accuracy against block size.

    @property
    def lam(self) -> float:
        """The one λ at which the two graphs are compared."""
        return FIXED_LAM if FIXED_LAM in self.lams else float(self.lams[0])

    def describe(self, size: int | None = None, block: int | None = None) -> str:
        """A setting in words, for a title or a caption."""
        parts = [
            self.title,
            size and f"{size} images a person",
            block and f"{block} × {block} blocks",
        ]
        return ", ".join(part for part in parts if part)


PROTOCOLS = {
    "yaleb": Protocol("Extended Yale B", (5, 10, 20), 5, 20, HEAVY_BLOCK, 10),
    # AR's sunglasses and scarves are real, so the paper adds no blocks.
    "ar": Protocol("AR", (5, 7, 9), 0, 7, 0, 7, alphas=(0.01, 0.1)),
    "orl": Protocol("ORL (our addition)", (3, 5, 7)),
    # Quick, and at a λ where rounding does not sway the paper's solver, so that outputs repeat.
    "synthetic": Protocol("Generated faces", (5, 7), lams=(0.001,), blocks=(0, 5)),
}


def protocol_for(dataset: str, **changes: Any) -> Protocol:
    """A data set's protocol, with the changes that are not None.

    >>> protocol_for("ar").sizes, protocol_for("ar", sizes=[3], block=None).sizes
    ((5, 7, 9), [3])
    """
    usual = PROTOCOLS.get(dataset, Protocol(dataset))
    return usual._replace(**{key: value for key, value in changes.items() if value is not None})


def plan(protocol: Protocol, sections: Iterable[str]) -> dict[tuple[int, int], dict[str, Method]]:
    """The methods to run at each (images a person, block). What sections share appears once."""
    p, wanted = protocol, set(sections)
    if not wanted <= set(SECTIONS):
        raise ValueError(f"The sections are {SECTIONS}, not {min(wanted - set(SECTIONS))!r}.")
    if not (p.sizes and p.alphas and p.lams):
        raise ValueError("Images a person, alphas and lams each need at least one value.")
    runs: dict[tuple[int, int], dict[str, Method]] = defaultdict(dict)

    def add(size: int, block: int, only: tuple[str, ...] = ("",)) -> None:
        # Only the table reports the validated figure.
        in_table = size in p.sizes and block == p.block
        for name, method in paper_methods(size, p.alphas, p.lams).items():
            if name.startswith(only):
                runs[size, block][name] = method._replace(validate=in_table)

    if "training_size" in wanted:
        for size in p.sizes:
            add(size, p.block)
    if "dimension" in wanted:
        add(p.figure_size, p.dimension_block)
    if "regularisation" in wanted:
        add(p.figure_size, p.block, SOLVERS)
        if more := [alpha for alpha in p.more_alphas if alpha not in p.alphas]:
            wider = paper_methods(p.figure_size, more, p.lams)
            runs[p.figure_size, p.block] |= ablation("more alphas", wider)
    if "ablations" in wanted:
        size = p.ablation_size
        add(size, p.block)
        places = [("fixed", block) for block in sorted({*p.blocks, p.block, HEAVY_BLOCK})]
        places += [("squared loss", HEAVY_BLOCK)]
        places += [(v, p.block) for v in ("other graph", "refitted", "truncated", "converged")]
        for variant, block in places:
            runs[size, block] |= ablation(variant, paper_methods(size, p.alphas, [p.lam]))
    return dict(runs)


def run_sections(
    faces: Dataset,
    protocol: Protocol,
    sections: Iterable[str] = SECTIONS,
    output: str | os.PathLike[str] | None = None,
    **options: Any,
) -> pd.DataFrame:
    """Run sections of the paper, with a file for each setting in the folder `output`.

    `options` go to `run_experiment`: trials, seed, n_jobs, scheduler and progress.
    """
    runs = [
        run_experiment(faces, methods, size, block, output=output, **options)
        for (size, block), methods in plan(protocol, sections).items()
    ]
    return pd.concat(runs, ignore_index=True)


def recorded_folder() -> Path:
    """The checkout's `data/results`, found from the working directory or from the package."""
    for root in (Path.cwd(), *Path.cwd().parents, PACKAGE.parent):
        if (root / "jsrdr").is_dir() and (root / "data" / "results").is_dir():
            return root / "data" / "results"
    raise FileNotFoundError("The recorded runs are in data/results of a checkout: run from one.")


def load_recorded(dataset: str) -> pd.DataFrame:
    """The recorded runs on "yaleb" or "orl"."""
    files = sorted(recorded_folder().glob(f"{dataset}_train*.csv"))
    if not files:
        raise FileNotFoundError(f"No run on {dataset!r} is recorded in data/results.")
    return pd.concat(map(load_results, files), ignore_index=True)

"""The paper's experiments: splits and trials, the result file, the claims and their figures."""

from jsrdr.experiments.grids import paper_methods
from jsrdr.experiments.parameters import check_parameters
from jsrdr.experiments.results import load_results
from jsrdr.experiments.runner import run_experiment
from jsrdr.experiments.splits import split_per_class
from jsrdr.experiments.style import method_style
from jsrdr.experiments.summary import best_rows, compare, summarise, validated_rows
from jsrdr.experiments.trials import Method

__all__ = [
    "Method",
    "best_rows",
    "check_parameters",
    "compare",
    "load_results",
    "method_style",
    "paper_methods",
    "run_experiment",
    "split_per_class",
    "summarise",
    "validated_rows",
]

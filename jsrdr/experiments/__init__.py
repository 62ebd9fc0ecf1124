"""What any study needs, from random splits to a paper's tables and figures.

For any study
    running/    `run_experiment`: splits, fits and scores
    keeping/    result files, and resuming from them
    reporting/  picks, statistics, `Table` and `save`
    tables      tables of results
    plots       figures of results; import it by name, since it loads seaborn
    widening    growing a grid until its best point lies inside
    parameters  checking a notebook's parameters

For our paper
    protocol    its settings on each database, and our recorded runs
    paper/      its methods, its verdicts, and the commands that run the notebooks
"""

from jsrdr.experiments.keeping.results import load_results
from jsrdr.experiments.paper.grids import paper_methods
from jsrdr.experiments.parameters import check_parameters
from jsrdr.experiments.reporting.markup import Table, save
from jsrdr.experiments.reporting.statistics import average_ranks, compare, paired_tests
from jsrdr.experiments.reporting.style import method_style
from jsrdr.experiments.reporting.summary import best_rows, grid_edges, summarise, validated_rows
from jsrdr.experiments.running.runner import run_experiment
from jsrdr.experiments.running.splits import split_per_class
from jsrdr.experiments.running.trials import Method
from jsrdr.experiments.tables import accuracy_table, comparison_table

__all__ = [
    "Method",
    "Table",
    "accuracy_table",
    "average_ranks",
    "best_rows",
    "check_parameters",
    "compare",
    "comparison_table",
    "grid_edges",
    "load_results",
    "method_style",
    "paired_tests",
    "paper_methods",
    "run_experiment",
    "save",
    "split_per_class",
    "summarise",
    "validated_rows",
]

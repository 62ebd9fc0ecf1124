"""What any study needs, from random splits to a paper's tables and figures.

Running
    runner       `run_experiment`: checks its arguments, and computes what is not yet saved
    trials       `Method`, and one trial's fits
    splits       each trial's split and corruption
    scoring      from a fitted model to its answers
    diagnostics  what a fit says about itself
    sharing      work that a grid's fits have in common
    workers      trials on processes or a Dask cluster
    widening     growing a grid until its best point lies inside

Keeping
    results      the table of results, as a CSV
    storage      a result file that several processes add to
    resuming     when saved rows may be reused
    provenance   what made a result

Reporting
    summary      the best or the validated rows of a grid
    statistics   paired intervals and tests, and ranks across databases
    tables       tables of results
    plots        figures of results; import it by name, since it loads seaborn
    layout       which rows share a column or a panel, and the words for it
    markup       `Table`, as Markdown and LaTeX
    style        a colour and a marker for each method
    publish      `save`

The paper
    protocol     its settings on each database, and our recorded runs
    grids        its methods and their grids
    verdicts     from paired differences to a verdict on a claim
    notebooks    what the notebooks, which hold the studies, share
    commands     record, draw and reproduce the studies by executing the notebooks
    parameters   checking a notebook's parameters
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

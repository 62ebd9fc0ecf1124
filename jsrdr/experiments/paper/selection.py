"""Which rows each of the paper's figures and tables shows, and whether they had the labels."""

from collections.abc import Sequence

import pandas as pd

from jsrdr.experiments.paper.grids import PAPER, UNSUPERVISED
from jsrdr.experiments.protocol import HEAVY_BLOCK, Protocol
from jsrdr.experiments.reporting.layout import may_have_labels

WITHOUT_LABELS, WITH_LABELS = "Without labels", "With labels"
# Notebooks 02 and 03 save their rows as these variants, beside those of notebook 04.
FIGURE_1, FIGURE_2 = "surface", "dimension"


def by_labels(rows: pd.DataFrame) -> pd.DataFrame:
    """The rows with a column `labels`, those without first. Only a known False counts as without.

    That column then tells a method from its unsupervised twin, so both take the same name.
    """
    supervised = may_have_labels(rows)
    rows = rows.assign(
        labels=supervised.map({False: WITHOUT_LABELS, True: WITH_LABELS}),
        method=rows["method"].str.removesuffix(UNSUPERVISED),
    )
    return pd.concat([rows[~supervised], rows[supervised]], ignore_index=True)


def _of_variant(rows: pd.DataFrame, variant: str) -> pd.DataFrame:
    """The rows of methods that ran `as_variant`, under their own names and `by_labels`."""
    rows = rows[rows["variant"] == variant]
    return by_labels(rows.assign(method=rows["method"].str.removesuffix(f", {variant}")))


def figure1_rows(rows: pd.DataFrame, protocol: Protocol) -> pd.DataFrame:
    """The sweep of α."""
    sweep = _of_variant(rows, FIGURE_1)
    return _in_setting(sweep, protocol, [protocol.curve_per_class], [protocol.block])


def figure2_rows(rows: pd.DataFrame, protocol: Protocol) -> pd.DataFrame:
    """The curves against dimension."""
    curves = _of_variant(rows, FIGURE_2)
    curves = _in_setting(curves, protocol, [protocol.curve_per_class], [protocol.dimension_block])
    # LPP's narrower fits end between the dimensions at which its other fits are scored.
    shared = curves["dimension"].isin(curves.loc[curves["family"] == PAPER, "dimension"])
    return curves[shared | (curves["family"] != "LPP")]


def table_rows(rows: pd.DataFrame, protocol: Protocol) -> pd.DataFrame:
    """Every method at each training size."""
    table = by_labels(rows[~rows["variant"].isin([FIGURE_1, FIGURE_2])])
    return _in_setting(table, protocol, protocol.per_class, [protocol.block])


def variant_rows(rows: pd.DataFrame, protocol: Protocol) -> pd.DataFrame:
    """Every variant in one of our own studies, on clean images and under both blocks."""
    variants = pd.concat(_of_variant(rows, variant) for variant in rows["variant"].unique())
    blocks = [0, protocol.block, HEAVY_BLOCK]
    return _in_setting(variants, protocol, [protocol.ablation_per_class], blocks)


def _in_setting(
    rows: pd.DataFrame, protocol: Protocol, per_class: Sequence[int], blocks: Sequence[int]
) -> pd.DataFrame:
    """The rows at these training sizes and blocks, with the protocol's title as their `dataset`."""
    rows = rows[rows["per_class"].isin(per_class) & rows["block"].isin(blocks)]
    if rows.empty:
        raise ValueError(
            f"This study has no rows on {protocol.title} at {list(per_class)} images a person and "
            f"block {list(blocks)}. Give the per_class and block that it ran with."
        )
    return rows.assign(dataset=protocol.title)

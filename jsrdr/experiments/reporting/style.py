"""One colour and one marker for each method, across the project."""

import re
import zlib
from collections.abc import Mapping
from typing import Any

# Okabe and Ito's colour-blind-safe palette for the methods, greys for the reference rows.
STYLES = {
    "L1G-JSRDR": ("#D55E00", "o"),
    "L1G-JSRDR descent": ("#E69F00", "D"),
    "RDR": ("#0072B2", "s"),
    "FSSL": ("#009E73", "^"),
    "LPP": ("#CC79A7", "v"),
    "SAIR": ("#56B4E9", "P"),
    "Raw pixels": ("#BBBBBB", "x"),
    "PCA": ("#888888", "+"),
    "Shrinkage LDA": ("#444444", "d"),
    "RobustFaceClassifier": ("#000000", "*"),
    "Linear SVM": ("#999933", "<"),
    "SRC": ("#882255", ">"),
}
# For users' methods, from Paul Tol's palettes.
SPARE_COLOURS = ("#332288", "#AA4499", "#117733", "#44AA99", "#661100", "#CC6677", "#6699CC")
SPARE_MARKERS = ("X", "h", "p", "*")
DASHES = ("-", "--", ":")


def method_style(name: str) -> dict[str, Any]:
    """Keywords for matplotlib's `plot`. "RDR (unsupervised)" and "RDR, L1 graph" look like RDR.

    >>> method_style("RDR (unsupervised)")
    {'color': '#0072B2', 'marker': 's'}
    """
    code = zlib.crc32(name.encode())
    spare = SPARE_COLOURS[code % len(SPARE_COLOURS)], SPARE_MARKERS[code % len(SPARE_MARKERS)]
    colour, marker = STYLES.get(re.split(r", | \(", name)[0], spare)
    return {"color": colour, "marker": marker}


def line_styles(families: Mapping[str, str]) -> dict[str, dict[str, Any]]:
    """A look of its own for each line of one figure, given each line's family.

    A family has its `method_style`, unless that clashes with another's. Lines of one colour differ
    in their dashes.
    """
    looks: dict[str, dict[str, str]] = {}
    for family in sorted(set(families.values())):
        look = method_style(family)
        if look["color"] in SPARE_COLOURS:
            # The least used; `min` keeps the family's own in a tie.
            colours = [other["color"] for other in looks.values()]
            colour = min([look["color"], *SPARE_COLOURS], key=colours.count)
            markers = [other["marker"] for other in looks.values() if other["color"] == colour]
            marker = min([look["marker"], *SPARE_MARKERS], key=markers.count)
            look = {"color": colour, "marker": marker}
        looks[family] = look
    styles: dict[str, dict[str, Any]] = {}
    for name, family in families.items():
        earlier = sum(style["color"] == looks[family]["color"] for style in styles.values())
        dash_and_dots = 0, (4, 1.5) + (1, 1.5) * (earlier - 2)
        dashes = DASHES[earlier] if earlier < len(DASHES) else dash_and_dots
        styles[name] = looks[family] | {"linestyle": dashes}
    return styles


def plain_label(text: str) -> str:
    """A user's text for a plot: matplotlib reads $...$ as maths, and hides a legend's _name."""
    return re.sub(r"^_", " _", text.replace("$", r"\$"))

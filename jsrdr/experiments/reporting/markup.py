"""`Table`, whose cells stay text in Markdown and LaTeX, and `save` for tables and figures."""

import math
import os
import re
import textwrap
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from jsrdr.experiments.keeping.results import safe_name

if TYPE_CHECKING:
    from matplotlib.figure import Figure

GREEK = "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi mathrm{o} pi rho"
GREEK += " varsigma sigma tau upsilon phi chi psi omega"
MATHS = {chr(code): name for code, name in enumerate(GREEK.split(), ord("α"))}
MATHS |= {"Δ": "Delta", "Σ": "Sigma", "±": "pm", "×": "times", "≤": "leq", "≥": "geq"}
MATHS |= {"≈": "approx", "∞": "infty", "ℓ": "ell", "‖": "Vert", "†": "dagger"}
LATEX = {sign: "\\" + sign for sign in "&%$#_{}"}
LATEX |= {sign: f"$\\{name}$" for sign, name in MATHS.items()}
LATEX |= {chr(ord("₀") + digit): f"$_{digit}$" for digit in range(10)}
LATEX |= {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "−": "$-$",
}
LATEX_STYLE = (
    r"\medskip\centering\footnotesize\setlength{\tabcolsep}{0.5em}\renewcommand{\arraystretch}{1.1}"
)
CONTINUED = r"\addtocounter{table}{-1}\caption{Continued.}"
# An article's page at \footnotesize, less a caption. Widths are in digits, and heights in lines.
PAGE_WIDTH = 78
PAGE_HEIGHT = 34
# One column of a page that has two.
NARROW_WIDTH = 45
COLUMN_GAP = 2
# A column that is wider than this may wrap, so that four always fit.
WRAP_WIDTH = 17


@dataclass(eq=False, repr=False)
class Table:
    """A DataFrame or Series with a caption. A notebook renders it, and `print` gives Markdown.

    The index becomes the first columns, unless it only numbers the rows. `bold` holds (row,
    column) positions in `frame`.

    >>> print(Table(pd.DataFrame({"Method": ["PCA"], "Error": [0.123456]}), "One split."))
    | Method | Error |
    | --- | --- |
    | PCA | 0.1235 |
    <BLANKLINE>
    One split.
    """

    frame: pd.DataFrame
    caption: str = ""
    bold: Collection[tuple[int, int]] = ()

    def __post_init__(self) -> None:
        if isinstance(self.frame, pd.Series):
            name = self.frame.name
            self.frame = self.frame.to_frame("Value" if name is None else name)

    def to_markdown(self) -> str:
        """A pipe table, followed by the caption."""
        cells = [[_markdown_text(cell) for cell in row] for row in self._cells()]
        head, *body = self._embolden(cells, "**{}**")
        lines = [f"| {' | '.join(row)} |" for row in (head, ["---"] * len(head), *body)]
        return "\n".join([*lines, "", _markdown_text(self.caption)]).strip() + "\n"

    def to_latex(self, label: str = "") -> str:
        """Floats that fit an article's page and need no package. The text is never shrunk.

        Long cells wrap. Columns or rows that do not fit go on in a further part, which repeats
        the heads and the first column. A narrow table takes one column of a page that has two.
        """
        cells = self._cells()
        marked = self._embolden([list(map(_latex_text, row)) for row in cells], r"\textbf{{{}}}")
        parts, heights = [], []
        is_narrow = sum(_needed_widths(cells)) + COLUMN_GAP * len(cells[0]) <= NARROW_WIDTH
        for widths in _column_widths(cells, NARROW_WIDTH if is_narrow else PAGE_WIDTH):
            lines = [max(_lines(row[k], width) for k, width in widths.items()) for row in cells]
            head, *body = ([row[k] for k in widths] for row in marked)
            for rows in _batches(lines[1:], PAGE_HEIGHT - lines[0]):
                parts.append(_tabular(head, [body[k] for k in rows], [*widths.values()], is_narrow))
                heights.append(lines[0] + sum(lines[1 + k] for k in rows) + 1)
        kind = "table" if is_narrow else "table*"
        caption = rf"\caption{{{_latex_text(self.caption)}}}"
        if label:
            caption += rf"\label{{{label}}}"
        floats: list[str] = []
        for batch in _batches(heights, PAGE_HEIGHT):
            floats += [rf"\begin{{{kind}}}[htbp]", CONTINUED if floats else caption, LATEX_STYLE]
            floats += ["\n\\par\\medskip\n".join(parts[k] for k in batch), rf"\end{{{kind}}}"]
        return "\n".join(floats) + "\n"

    def __repr__(self) -> str:
        return self.to_markdown().rstrip()

    def _repr_markdown_(self) -> str:
        return self.to_markdown()

    def _cells(self) -> list[list[str]]:
        """The heads and then the rows, as text."""
        index = self.frame.index
        heads, body = list(self.frame.columns), self.frame.astype(object).to_numpy()
        if any(index.names) or not pd.api.types.is_integer_dtype(index):
            heads = [*index.names, *heads]
            levels = [index.get_level_values(k).astype(object) for k in range(index.nlevels)]
            body = np.column_stack([*levels, body])
        return [list(map(_heading, heads)), *(list(map(_text, row)) for row in body)]

    def _embolden(self, cells: list[list[str]], pattern: str) -> list[list[str]]:
        index_columns = len(cells[0]) - self.frame.shape[1]
        for row, column in self.bold:
            line = cells[1 + row]
            line[index_columns + column] = pattern.format(line[index_columns + column])
        return cells


def save(item: "Figure | Table", stem: str | os.PathLike[str]) -> None:
    """Write a figure as `stem` plus .png and .pdf, or a table as `stem` plus .md and .tex.

    A table's LaTeX label is `tab:` and the stem's name. The same item gives the same bytes.
    """
    if not isinstance(item, Table) and not hasattr(item, "savefig"):
        raise TypeError(f"save takes a figure or a Table, not a {type(item).__name__}.")
    path = Path(stem).expanduser()
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(item, Table):
        latex = item.to_latex(f"tab:{safe_name(path.name)}")
        for suffix, text in ("md", item.to_markdown()), ("tex", latex):
            Path(f"{path}.{suffix}").write_text(text, encoding="utf-8", newline="\n")
    else:
        from matplotlib import rc_context

        item.savefig(f"{path}.png", dpi=120)
        with rc_context({"pdf.fonttype": 42}):  # TrueType: IEEE refuses the usual Type 3 fonts.
            item.savefig(f"{path}.pdf", metadata={"CreationDate": None})


def _heading(name: object) -> str:
    levels = name if isinstance(name, tuple) else [name]
    return ", ".join(filter(None, map(_text, levels)))


def _text(cell: object) -> str:
    if pd.isna(cell) is True:
        return ""
    if isinstance(cell, float | np.floating):
        # Four digits, but a large number is written out as long as a float holds all its digits.
        return f"{cell:.0f}" if 1e3 <= abs(float(cell)) < 1e15 else f"{cell:.4g}"
    return " ".join(str(cell).split())


def _markdown_text(text: str) -> str:
    # A bracket is harmless unless a link's target follows.
    return re.sub(r"([\\`*_|<>&$~]|^#|(?<=\])[(:])", r"\\\1", _text(text))


def _latex_text(text: str) -> str:
    # TeX cannot wrap a long name unless it is told where it may break.
    marked = re.sub(rf"\S{{{WRAP_WIDTH},}}", lambda word: textwrap.fill(word[0], 6), _text(text))
    replacements = LATEX | {"\n": r"\allowbreak{}"}
    return "".join(replacements.get(sign, sign) for sign in marked)


def _width(text: str) -> float:
    """About how many digits wide the text is in print."""
    wide = sum(sign.isupper() or sign in "mw%±" for sign in text)
    narrow = sum(sign in " .,:()[]-fijlt" for sign in text)
    return len(text) + 0.6 * wide - 0.3 * narrow


def _lines(text: str, width: float) -> int:
    return max(1, math.ceil(_width(text) / width))


def _needed_widths(cells: list[list[str]]) -> list[float]:
    """Each column's width if only its head wraps."""
    columns = zip(*cells, strict=True)
    return [max(map(_width, ["", *head.split(), *body])) + 1 for head, *body in columns]


def _column_widths(cells: list[list[str]], room: int) -> Iterator[dict[int, float]]:
    """For each part of the table, the widths of its columns by position."""
    wanted = [max(map(_width, column)) + 1 for column in zip(*cells, strict=True)]
    least = [min(width, WRAP_WIDTH) for width in _needed_widths(cells)]
    spaced = [width + COLUMN_GAP for width in least]
    for batch in _batches(spaced[1:], room - spaced[0]):
        part = [0, *(1 + k for k in batch)]
        spare = room - sum(spaced[k] for k in part)
        lacking = sum(wanted[k] - least[k] for k in part)
        share = spare / lacking if lacking > spare else 1
        yield {k: least[k] + share * (wanted[k] - least[k]) for k in part}


def _batches(sizes: Sequence[float], limit: float) -> list[list[int]]:
    """The positions of `sizes` in order, cut into lists whose sizes add up to `limit` at most."""
    batches: list[list[int]] = [[]]
    for position, size in enumerate(sizes):
        if batches[-1] and sum(sizes[k] for k in batches[-1]) + size > limit:
            batches.append([])
        batches[-1].append(position)
    return batches


def _tabular(head: list[str], body: list[list[str]], widths: list[float], is_narrow: bool) -> str:
    # A digit is half an em wide. A wide table stretches with the page.
    digits, unit = (2, "em") if is_narrow else (PAGE_WIDTH, r"\linewidth")
    columns = "".join(f"p{{{width / digits:.3f}{unit}}}" for width in widths)
    first, *others = (
        " & ".join(rf"\raggedright {cell}" for cell in row) + r" \tabularnewline"
        for row in (head, *body)
    )
    lines = [rf"\begin{{tabular}}{{{columns}}}", r"\hline", first, r"\hline", *others, r"\hline"]
    return "\n".join([*lines, r"\end{tabular}"])

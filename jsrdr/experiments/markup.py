"""Write a table as Markdown or LaTeX. Whatever its cells hold stays text."""

import re
from collections.abc import Iterable

import pandas as pd

LATEX = {character: "\\" + character for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    # After a row's \\ these two would be read as its options.
    "[": "{[}",
    "*": "{*}",
    "±": r"$\pm$",
    "×": r"$\times$",
    "−": "$-$",
    "α": r"$\alpha$",
    "λ": r"$\lambda$",
}


def captioned(rows: Iterable[dict[str, str]], caption: str) -> pd.DataFrame:
    """A table of text, with the caption that both writers put beside it."""
    table = pd.DataFrame(list(rows)).fillna("")
    table.attrs["caption"] = caption
    return table


def markdown_text(text: str) -> str:
    """Text with Markdown's signs escaped. A bracket is harmless unless a link's target follows."""
    return re.sub(r"([\\`*_|<>&$~]|(?<=\])\()", r"\\\1", " ".join(text.split()))


def latex_text(text: str) -> str:
    """Text with LaTeX's signs escaped."""
    return "".join(LATEX.get(character, character) for character in " ".join(text.split()))


def to_markdown(table: pd.DataFrame) -> str:
    """A pipe table, followed by the table's `attrs["caption"]`."""
    head, *body = ([markdown_text(cell) for cell in row] for row in _cells(table))
    lines = [f"| {' | '.join(row)} |" for row in (head, ["---"] * len(head), *body)]
    caption = table.attrs.get("caption")
    return "\n".join([*lines, *(["", markdown_text(caption)] if caption else []), ""])


def show(table: pd.DataFrame) -> None:
    """Display a table in a notebook, as text that nbval can compare across versions of pandas."""
    from IPython.display import Markdown, display

    display(Markdown(to_markdown(table)))


def to_latex(table: pd.DataFrame) -> str:
    """A `table` environment that needs no package."""
    head, *body = (" & ".join(map(latex_text, row)) + r" \\" for row in _cells(table))
    caption = latex_text(table.attrs.get("caption", ""))
    opening = [r"\begin{table}", r"\centering\footnotesize", rf"\caption{{{caption}}}"]
    tabular = [rf"\begin{{tabular}}{{{'l' * table.shape[1]}}}", r"\hline", head, r"\hline", *body]
    return "\n".join([*opening, *tabular, r"\hline", r"\end{tabular}", r"\end{table}", ""])


def _cells(table: pd.DataFrame) -> list[list[str]]:
    rows = [table.columns, *table.to_numpy()]
    return [["" if pd.isna(cell) else str(cell) for cell in row] for row in rows]

"""Tables as Markdown and LaTeX, and saved files."""

import re
import shutil
import subprocess

import pandas as pd
import pytest
from matplotlib.figure import Figure

from jsrdr.experiments import Table, save

AWKWARD = r"_my $\undefined$ | <b>50% & [x](y)"
NUMBERS = {f"Extended Yale B, {size} a person": "95.3 ± 10.2 (1024)*†" for size in range(12)}
LARGE = {
    "wide": pd.DataFrame([{"Method": "L1G-JSRDR descent (unsupervised)", **NUMBERS}] * 14),
    "long": pd.DataFrame({"Method": [f"Method {k}" for k in range(150)], "Error": 0.5}),
    "wordy": pd.DataFrame(
        [dict.fromkeys("abcde", "β ≤ λ beats its rival by +1.0 [0, 2] " * 5)] * 9
    ),
    "narrow": pd.DataFrame(
        {"Method": ["L1G-JSRDR descent"], "Extended Yale B, 5 a person": "95.3 ± 10.2 (1024)*†"}
    ),
    "names": pd.DataFrame({AWKWARD: ["WMW_" * 30, "[a]", "*"], "x" * 200: AWKWARD}),
}


def test_cells_stay_text_in_markdown_and_latex():
    table = Table(pd.DataFrame({"Method": [AWKWARD + "\nmore"]}), "# 5%")
    assert table.to_markdown().splitlines()[2:] == [
        r"| \_my \$\\undefined\$ \| \<b\>50% \& [x]\(y) more |",
        "",
        r"\# 5%",
    ]
    escaped = r"\_my \$\textbackslash{}undefined\$ \textbar{} \textless{}b\textgreater{}50\% \& [x"
    assert escaped in table.to_latex()
    assert r"\caption{\# 5\%}" in table.to_latex()


def test_bold_counts_from_the_frame_and_a_named_index_is_shown():
    frame = pd.DataFrame({"a": [1, 20000], "b": [0.5, None]}, pd.Index(["x", "y"], name="Method"))
    table = Table(frame, bold=[(1, 0)])
    assert table._repr_markdown_().splitlines()[2:] == ["| x | 1 | 0.5 |", "| y | **20000** |  |"]
    assert re.findall(r"\\textbf\{(.*?)\}", table.to_latex()) == ["20000"]


def test_levels_of_headings_large_numbers_and_a_series_read_as_text():
    columns = pd.MultiIndex.from_tuples([("orl", 3), ("all", "")])
    frame = pd.DataFrame([[12345.0, 9999.9]], ["PCA"], columns)
    assert str(Table(frame)).splitlines()[::2] == ["|  | orl, 3 | all |", "| PCA | 12345 | 10000 |"]
    ranks = pd.Series([1.5], pd.Index(["PCA"], name="method"), name="rank")
    assert str(Table(ranks)).splitlines()[::2] == ["| method | rank |", "| PCA | 1.5 |"]


@pytest.mark.parametrize(("name", "kind"), [("narrow", "table"), ("wide", "table*")])
def test_a_saved_table_has_one_label_and_spans_the_page_only_if_it_must(tmp_path, name, kind):
    save(Table(LARGE[name]), tmp_path / "my_table")
    latex = (tmp_path / "my_table.tex").read_text(encoding="utf-8")
    assert re.findall(r"\\label\{(.*?)\}", latex) == ["tab:my_table"]
    assert latex.startswith(rf"\begin{{{kind}}}")


def test_a_table_cut_into_parts_keeps_each_cell_under_its_head_and_beside_its_name():
    names = pd.Index([f"r{i}" for i in range(60)], name="Name")
    frame = pd.DataFrame({f"c{k}": [f"{name}c{k}" for name in names] for k in range(20)}, names)
    found = []
    parts = Table(frame).to_latex().split(r"\begin{tabular}")[1:]
    for part in parts:
        head, *body = (
            re.findall(r"\b[rc]\d\w*", line) for line in part.splitlines() if "&" in line
        )
        for name, *cells in body:
            assert cells == [name + column for column in head]
            found += cells
    assert len(parts) > 2
    assert sorted(found) == sorted(frame.to_numpy().ravel())


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
@pytest.mark.parametrize("options", ["10pt", "12pt,twocolumn"])
def test_large_tables_fit_an_articles_page(options, tmp_path):
    body = "".join(Table(frame, AWKWARD * 5).to_latex() for frame in LARGE.values())
    source = rf"\documentclass[{options}]{{article}}\begin{{document}}{body}\end{{document}}"
    (tmp_path / "paper.tex").write_text(source, encoding="utf-8")
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper.tex"]
    log = subprocess.run(command, cwd=tmp_path, capture_output=True, check=True).stdout
    assert re.findall(rb"Overfull.*|Float too large.*", log) == []


def test_files_are_the_same_bytes_at_any_time(tmp_path, monkeypatch):
    for name, clock in ("a", "0"), ("b", "1000000"):
        monkeypatch.setenv("SOURCE_DATE_EPOCH", clock)
        figure = Figure(figsize=(1, 1))
        figure.suptitle("α")
        save(figure, tmp_path / name / "v1.5")
        save(Table(LARGE["names"]), str(tmp_path / name / "v1.5"))
    for suffix in "png", "pdf", "md", "tex":
        first, second = (tmp_path / name / f"v1.5.{suffix}" for name in "ab")
        assert first.read_bytes() == second.read_bytes()
    assert b"/Type3" not in (tmp_path / "a" / "v1.5.pdf").read_bytes()


def test_saving_a_bare_frame_is_refused(tmp_path):
    with pytest.raises(TypeError, match="figure or a Table"):
        save(pd.DataFrame(), tmp_path / "table")

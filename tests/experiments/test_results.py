import csv
import re
import shutil
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal
from sklearn.decomposition import PCA

from jsrdr.experiments import load_results, run_experiment
from jsrdr.experiments.keeping.provenance import describe_point, read_point
from jsrdr.experiments.keeping.results import safe_name

NAMES = [
    "=1+1",
    "@a",
    "-1",
    "'quoted",
    "NA",
    "007",
    "1e5",
    "../up",
    'a,"b"\nc',
    "a\rb",
    "脸",
    "x" * 300,
]


METHODS = {"PCA": (PCA(5), {"tol": [0.5]})}
# Written by jsrdr 0.1.0 from the `faces` fixture.
FORMAT_1 = Path(__file__).with_name("format1.csv")


@pytest.fixture(scope="module")
def original(faces, tmp_path_factory):
    path = tmp_path_factory.mktemp("original") / "run.csv"
    return path, run_experiment(faces, METHODS, trials=2, output=path)


@pytest.fixture
def saved(original, tmp_path):
    """A result file that the test may change, and its rows."""
    return Path(shutil.copy(original[0], tmp_path)), original[1]


@pytest.mark.parametrize("name", NAMES)
def test_a_users_name_stays_text_in_the_file_and_its_name(faces, tmp_path, name):
    results = run_experiment(faces, {name: PCA(3)}, trials=1, name=name, output=tmp_path / "out")
    (path,) = tmp_path.rglob("*.csv")
    assert path.parent == tmp_path / "out"
    assert set(results["dataset"]) == set(results["method"]) == {name}
    assert_frame_equal(load_results(path), results, check_exact=True)
    with path.open(encoding="utf-8", newline="") as file:
        assert not any(cell.startswith(tuple("=+-@")) for row in csv.reader(file) for cell in row)


def test_different_names_get_different_files():
    assert len({safe_name(name) for name in ["a b", "a/b", "a-b", "脸", "人"]}) == 5


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda lines: lines[:-1], "missing, repeated or altered"),
        (lambda lines: [*lines, lines[-1]], "missing, repeated or altered"),
        (lambda lines: [lines[0], *lines[2:]], "missing, repeated or altered"),
        (lambda lines: [lines[0], "3" + lines[1][1:]], "format '3'"),
        (lambda lines: [line.replace(",", " ") for line in lines], "separated by commas"),
        (lambda lines: [line.replace(",5,5,", ",5,five,") for line in lines], "line 2 .* 'block'"),
        (lambda lines: [], "not a usable result file"),
    ],
)
def test_a_damaged_file_is_an_error_that_names_the_cause(saved, damage, cause):
    path, _ = saved
    path.write_text("\n".join(damage(path.read_text().splitlines())))
    with pytest.raises(ValueError, match=cause):
        load_results(path)


@pytest.mark.parametrize("column", [0, 20])
def test_a_nul_byte_hides_no_rows(faces, saved, column):
    path, _ = saved
    *lines, third, last = path.read_bytes().splitlines(keepends=True)
    damaged = b"".join([*lines, third[:column], b"\0", third[column:], last])
    path.write_bytes(damaged)
    with pytest.raises(ValueError, match=f"line {len(lines) + 1} holds a NUL"):
        run_experiment(faces, METHODS, trials=3, output=path)
    assert path.read_bytes() == damaged


def test_a_stray_nul_is_not_taken_for_the_start_of_a_killed_runs_rows(saved):
    path, results = saved
    lines, first_of_trial_1 = path.read_bytes().splitlines(keepends=True), 1 + len(results) // 2
    lines.insert(first_of_trial_1, b"\0")
    path.write_bytes(b"".join([*lines, b"\0"]))
    with pytest.raises(ValueError, match=f"line {first_of_trial_1 + 1} holds a NUL"):
        load_results(path)


@pytest.mark.parametrize("tail", [b"\0", b"\0\0\0", b"\0,synthetic,5\n2,syn\0\0"])
def test_a_file_of_a_killed_run_of_the_first_release_resumes(faces, saved, tail):
    path, results = saved
    path.write_bytes(path.read_bytes() + tail)
    assert_frame_equal(load_results(path), results)
    assert_frame_equal(run_experiment(faces, METHODS, trials=3, output=path), load_results(path))


def resave(path, separator=",", decimal=".", change=lambda rows: rows):
    """Save a file as a spreadsheet does: sorted, with nine digits, TRUE, a BOM and an empty row."""

    def cell(text):
        if re.fullmatch(r"\d+\.\d+", text):
            return f"{float(text):.9g}".replace(".", decimal)
        return "TRUE" if text == "True" else text

    with path.open(encoding="utf-8", newline="") as file:
        head, *rows = change([[cell(text) for text in row] for row in csv.reader(file)])
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file, delimiter=separator).writerows([head, *reversed(rows), [""] * len(head)])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("separator", "decimal"), [",.", ",,", ";.", ";,", "\t.", "\t,"])
def test_a_file_saved_by_a_spreadsheet_reads_the_same_and_resumes(faces, saved, separator, decimal):
    path, results = saved
    resave(path, separator, decimal)
    assert_frame_equal(load_results(path)[::-1].reset_index(drop=True), results)
    more = run_experiment(faces, METHODS, trials=3, output=path)
    assert len(load_results(path)) == len(more) == len(results) * 3 / 2


def test_a_users_own_column_outlasts_a_resumed_run(faces, saved):
    path, _ = saved
    resave(path, change=lambda rows: [[f"note {k}", *row] for k, row in enumerate(rows)])
    notes = pd.read_csv(path)["note 0"].dropna().tolist()
    more = run_experiment(faces, METHODS, trials=4, output=path)
    assert pd.read_csv(path)["note 0"].dropna().tolist() == notes
    assert len(load_results(path)) == len(more)


def test_a_file_without_its_last_newline_resumes(faces, saved):
    path, _ = saved
    path.write_bytes(path.read_bytes().rstrip())
    assert_frame_equal(run_experiment(faces, METHODS, trials=3, output=path), load_results(path))


def test_results_saved_by_pandas_load(saved):
    path, results = saved
    pd.read_csv(path).to_csv(path)
    assert_frame_equal(load_results(path), results)
    results.to_csv(path)
    assert_frame_equal(load_results(path), results)


def test_a_file_in_utf_16_is_refused_with_the_remedy(saved):
    path, _ = saved
    path.write_text(path.read_text(), encoding="utf-16")
    with pytest.raises(ValueError, match="save it as UTF-8"):
        load_results(path)


def test_format_1_opens_whole_and_gains_the_new_columns():
    results, plain = load_results(FORMAT_1), pd.read_csv(FORMAT_1)
    plain.loc[:, "rows":] = plain.loc[:, "rows":].ffill()
    assert_frame_equal(results[plain.columns], plain.fillna({"params": ""}), check_dtype=False)
    rows = results.drop_duplicates("method")
    assert rows["family"].tolist() == ["PCA", "Mine", "LPP", "SAIR"]
    assert rows["variant"].tolist() == ["", "", "fixed", ""]
    assert rows["supervised"].tolist() == [pd.NA, pd.NA, False, pd.NA]
    assert rows["param_variance"].dropna().tolist() == [0.95]
    assert set(results["level"]) == {0}


@given(
    st.dictionaries(
        st.sampled_from(["alpha", "pca__k", "z"]),
        st.integers() | st.floats(allow_nan=False) | st.booleans() | st.text("a'\"\\ =(]\n"),
    )
)
def test_a_grid_points_text_gives_back_its_values(point):
    assert read_point(describe_point(point)) == point

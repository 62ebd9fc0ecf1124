import csv

import pytest
from pandas.testing import assert_frame_equal
from sklearn.decomposition import PCA

from jsrdr.experiments import load_results, run_experiment
from jsrdr.experiments.provenance import syntax_hash
from jsrdr.experiments.results import safe_name

NAMES = ["=1+1", "@a", "-1", "'quoted", "NA", "007", "../up", 'a,"b"\nc', "a\rb", "脸", "x" * 300]


@pytest.fixture
def saved(faces, tmp_path):
    path = tmp_path / "run.csv"
    return path, run_experiment(faces, {"PCA": PCA(5)}, trials=2, output=path)


@pytest.mark.parametrize("name", NAMES)
def test_a_users_name_stays_text_in_the_file_and_its_name(faces, tmp_path, name):
    results = run_experiment(faces, {name: PCA(3)}, trials=1, name=name, output=tmp_path / "out")
    (path,) = (file for file in tmp_path.rglob("*") if file.is_file())
    assert path.parent == tmp_path / "out"
    assert set(results["dataset"]) == set(results["method"]) == {name}
    assert_frame_equal(load_results(path), results, check_exact=True)
    with path.open(encoding="utf-8", newline="") as file:
        assert not any(cell.startswith(tuple("=+-@")) for row in csv.reader(file) for cell in row)


def test_different_names_get_different_files():
    assert len({safe_name(name) for name in ["a b", "a/b", "a-b", "脸", "人"]}) == 5


def test_a_file_sorted_and_saved_by_a_spreadsheet_reads_the_same(saved):
    path, results = saved
    head, *rows = path.read_text().replace(",True,", ",TRUE,").splitlines()
    path.write_bytes("\r\n".join([head, *reversed(rows), ",,,", ""]).encode("utf-8-sig"))
    assert_frame_equal(load_results(path)[::-1].reset_index(drop=True), results)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda lines: lines[:-1], "missing, repeated or altered"),
        (lambda lines: [*lines, lines[-1]], "missing, repeated or altered"),
        (lambda lines: [lines[0], *lines[2:]], "missing, repeated or altered"),
        (lambda lines: [lines[0], "2" + lines[1][1:]], "format '2'"),
        (lambda lines: [line.replace(",", ";") for line in lines], "separated by commas"),
        (lambda lines: [line.replace(",0.", ",about 0.") for line in lines], "column 'accuracy'"),
        (lambda lines: [], "not a usable result file"),
    ],
)
def test_a_damaged_file_is_an_error_that_names_the_cause(saved, damage, cause):
    path, _ = saved
    path.write_text("\n".join(damage(path.read_text().splitlines())))
    with pytest.raises(ValueError, match=cause):
        load_results(path)


@pytest.mark.parametrize("edit", [lambda text: text.replace("\n", ",note\n"), str.rstrip])
def test_an_edited_file_is_read_but_not_added_to(faces, saved, edit):
    path, results = saved
    path.write_text(edit(path.read_text()))
    with pytest.raises(ValueError, match="cannot be added to"):
        run_experiment(faces, {"PCA": PCA(5)}, trials=3, output=path)
    assert_frame_equal(load_results(path), results)


def test_the_code_fingerprint_sees_code_and_not_prose():
    plain = "def f(x):\n    if x:\n        raise ValueError('no')\n    return x[1:] + 1"
    told = (
        '"""Module."""\ndef f(x: list) -> list:\n    """Doc."""\n    if x:  # why\n'
        '        raise ValueError(f"not {x}")\n    return (x[1:]\n + 1)'
    )
    assert syntax_hash(plain) == syntax_hash(told)
    changes = [
        ("+ 1", "+ 2"),
        ("+ 1", "+ 1.0"),
        ("+", "-"),
        ("1:", ":1"),
        ("    return", "        return"),
    ]
    assert len({syntax_hash(plain), *(syntax_hash(plain.replace(*c)) for c in changes)}) == 6

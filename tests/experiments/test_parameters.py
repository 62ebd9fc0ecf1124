import re

import pytest

from jsrdr.experiments import check_parameters

DEFAULTS = "dataset = 'synthetic'\ntrials = 2\nalpha = 0.1\nlams = [1, 0.1]\nblock = None"


def check(injected):
    cells = ["", DEFAULTS, f"# Parameters\n{injected}"]
    namespace = {"In": cells}
    exec("\n".join(cells), namespace)
    check_parameters(namespace, block=int)
    return namespace


def test_fitting_values_pass():
    assert check("dataset = 'orl'\nalpha = 1\nlams = [0.5, 2]\nblock = None")["alpha"] == 1


@pytest.mark.parametrize(
    ("injected", "cause"),
    [
        ("trails = 3", "Did you mean 'trials'"),
        ("trials = 2.5", "must be int"),
        ("trials = True", "must be int"),
        ("trials = None", "must be int"),
        ("dataset = 7", "must be str"),
        ("block = '5'", "must be int"),
        ("lams = 0.1", r"must be list\[float\]"),
        ("lams = ['1e-3']", "Write 1e-3 as 0.001"),
    ],
)
def test_a_wrong_name_or_type_stops_the_run(injected, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        check(injected)


ANNOTATED = "dataset: str = None\ntrials: int = 2\nalphas: list[float] = None"


def run_cells(*cells, **types):
    namespace = {"In": ["", "mistyped (", *cells]}
    exec("\n".join(cells), namespace)
    check_parameters(namespace, **types)


@pytest.mark.parametrize("injected", [True, False], ids=["papermill", "JupyterLab"])
@pytest.mark.parametrize(
    ("name", "right", "wrong"),
    [("dataset", "'orl'", "7"), ("trials", "3", "'3'"), ("alphas", "[1, 0.1]", "0.1")],
)
def test_annotations_give_the_types(injected, name, right, wrong):
    def cells(value):
        if injected:
            return ANNOTATED, f"# Parameters\n{name} = {value}"
        return ANNOTATED, re.sub(f"({name}.*= ).*", rf"\g<1>{value}", ANNOTATED)

    run_cells(*cells(right), "later: dict[str, int] = {}")
    run_cells(*cells(wrong), **{name: object})
    with pytest.raises(TypeError, match=f"'{name}' must be"):
        run_cells(*cells(wrong))


@pytest.mark.parametrize("injected", ["trails = 3", "trials = None"])
def test_an_annotated_cell_still_gives_the_names_and_defaults(injected):
    with pytest.raises((ValueError, TypeError), match="'trials'"):
        run_cells(ANNOTATED, f"# Parameters\n{injected}")

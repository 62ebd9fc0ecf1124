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

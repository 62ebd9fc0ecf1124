"""The files that repeat facts from pyproject.toml agree with it."""

import os
import re
import tomllib
from pathlib import Path

import yaml
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
ENVIRONMENT = yaml.safe_load((ROOT / "environment.yml").read_text("utf-8"))
PYTHON, *CONDA, PIP = ENVIRONMENT["dependencies"]
# Conda's packages without the optional parts, such as Qt.
PYPI_NAMES = {"matplotlib-base": "matplotlib", "seaborn-base": "seaborn", "dask-core": "dask"}


def pins(lines):
    """Map each package to its versions and platforms. Dask's extra is a package of its own."""
    return {
        PYPI_NAMES.get(name, name): (item.specifier, item.marker)
        for item in map(Requirement, lines)
        for name in (item.name, *item.extras)
    }


def test_the_environment_holds_what_the_notebooks_need_at_the_same_versions():
    extras = PROJECT["optional-dependencies"]
    wanted = pins(PROJECT["dependencies"] + extras["spams"] + extras["dask"] + extras["notebooks"])
    wanted |= pins(["pip"]) | {"nbval": pins(extras["test"])["nbval"]}
    assert pins(CONDA + PIP["pip"]) == wanted


def test_binder_can_read_the_environment():
    assert ENVIRONMENT["channels"] == ["conda-forge", "nodefaults"]
    assert re.fullmatch(r"python=(3\.\d+)", PYTHON)[1] in SpecifierSet(PROJECT["requires-python"])
    # Either folder would hide the files at the root.
    assert not (ROOT / "binder").exists()
    assert not (ROOT / ".binder").exists()


def test_post_build_stops_at_an_error_and_leaves_dependencies_to_conda():
    script = (ROOT / "postBuild").read_text("utf-8")
    assert os.access(ROOT / "postBuild", os.X_OK)
    assert re.search(r"^set -e.*pip install --no-deps", script, re.MULTILINE | re.DOTALL)


def test_the_citation_is_of_this_version():
    citation = yaml.safe_load((ROOT / "CITATION.cff").read_text("utf-8"))
    cited = [citation[key] for key in ("title", "version", "license", "authors")]
    assert cited == [PROJECT[key] for key in ("name", "version", "license", "authors")]

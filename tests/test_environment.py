"""The files that repeat facts from pyproject.toml agree with it."""

import itertools
import os
import re
import tomllib
from pathlib import Path

import pytest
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
    """List each package with its versions and platforms. Dask's extra is a package of its own."""
    return {
        (PYPI_NAMES.get(name, name), item.specifier, item.marker)
        for item in map(Requirement, lines)
        for name in (item.name, *item.extras)
    }


def test_the_environment_holds_what_the_notebooks_need_at_the_same_versions():
    extras = PROJECT["optional-dependencies"]
    nbval = [line for line in extras["test"] if line.startswith("nbval")]
    # A line for one platform is about its wheels, and conda has its own builds.
    wanted = PROJECT["dependencies"] + extras["dask"] + extras["notebooks"] + nbval + ["pip"]
    assert pins(CONDA) == pins(line for line in wanted if ";" not in line)
    assert pins(PIP["pip"]) == pins(extras["spams"])


def admits(package, version, platform, machine):
    """Say whether pip could pick this version on this platform, with every extra."""
    lines = itertools.chain(PROJECT["dependencies"], *PROJECT["optional-dependencies"].values())
    environment = {"sys_platform": platform, "platform_machine": machine}
    specifiers = [
        item.specifier
        for item in map(Requirement, lines)
        if item.name == package and (item.marker is None or item.marker.evaluate(environment))
    ]
    return bool(specifiers) and all(version in specifier for specifier in specifiers)


@pytest.mark.parametrize(
    ("package", "with_wheel", "without", "machine"),
    [
        ("numba", "0.62.1", "0.63.0", "x86_64"),
        ("spams-bin", "2.6.13", "2.6.14", "x86_64"),
        ("spams-bin", "2.6.13", "2.6.14", "arm64"),
    ],
)
def test_macs_stop_at_the_last_wheel_and_others_do_not(package, with_wheel, without, machine):
    assert admits(package, with_wheel, "darwin", machine)
    assert not admits(package, without, "darwin", machine)
    assert admits(package, without, "linux", "x86_64")


@pytest.mark.parametrize(
    ("package", "version"), [("h5py", "3.10.0"), ("matplotlib", "3.8.3"), ("pandas", "2.2.1")]
)
def test_releases_built_for_numpy_1_are_ruled_out(package, version):
    assert not admits(package, version, "linux", "x86_64")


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

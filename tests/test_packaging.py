"""The package installs into a fresh environment outside the checkout, and works there.

Such an environment holds the declared dependencies and nothing else. They are linked from the
running one, so that pip has only the build backend to fetch.
"""

import os
import subprocess
import sys
import sysconfig
import venv
from importlib.metadata import distribution
from pathlib import Path

import numpy as np
import pytest
from packaging.requirements import Requirement

from jsrdr.datasets import make_faces

ROOT = Path(__file__).parents[1]
pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs symbolic links")

LOAD_FIT_AND_SCORE = """
import sys
from importlib.util import find_spec
from pathlib import Path

def forbid_network(event, args):
    assert event not in ("socket.connect", "socket.getaddrinfo"), args

sys.addaudithook(forbid_network)
import jsrdr

assert Path(jsrdr.__file__).is_relative_to(sys.prefix)
assert Path(jsrdr.__file__).with_name("py.typed").exists()
assert not any(map(find_spec, ["spams", "IPython", "jupyter_core", "papermill", "dask", "pytest"]))
assert not {"matplotlib", "seaborn", "h5py", "pooch"} & set(sys.modules)

from scipy.io import savemat
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from jsrdr.experiments import split_per_class
from jsrdr.recognition import RobustFaceClassifier

made = jsrdr.load_dataset("synthetic")
savemat("faces.mat", {"images": made.X.reshape(-1, 32, 32), "labels": made.y})
faces = jsrdr.load_dataset("faces.mat")
train, test = split_per_class(faces.y, 10, random_state=0)
ours = make_pipeline(jsrdr.L1GJSRDR(), KNeighborsClassifier(1))
for model in (ours, RobustFaceClassifier()):
    assert model.fit(faces.X[train], faces.y[train]).score(faces.X[test], faces.y[test]) > 0.8
"""
RECORD_AND_NOTEBOOKS = """
import sys
from pathlib import Path

from jsrdr.experiments.__main__ import main
from jsrdr.experiments.protocol import NOTEBOOKS, load_recorded

assert NOTEBOOKS.is_relative_to(sys.prefix)
assert load_recorded("orl")["trial"].nunique() == 20
main(["reproduce", "--dataset", "mine.npz", "--output", "out", "--n-jobs", "1"])
assert Path("out/mine/figures/figure2_mine.png").exists()
"""


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def link_dependencies(name, site, extra=""):
    for needed in map(Requirement, distribution(name).requires or []):
        if needed.marker is None or needed.marker.evaluate({"extra": extra}):
            package = distribution(needed.name)
            tops = {file.parts[0] for file in package.files} - {"..", "__pycache__"}
            if new := [top for top in tops if not (site / top).is_symlink()]:
                for top in new:
                    (site / top).symlink_to(package.locate_file(top))
                link_dependencies(needed.name, site)


def install(requirement, home):
    """Install into a new environment. Return its package folder, and a way to use it."""
    prefix = home / "env"
    venv.create(prefix, symlinks=True)
    site = Path(sysconfig.get_path("purelib", "venv", {"base": str(prefix)}))
    link_dependencies("jsrdr", site)
    python = prefix / "bin/python"
    # With --no-deps, pip can never replace a linked package; `pip check` then tests the pins.
    pip = sys.executable, "-m", "pip", "--python", python
    run(*pip, "install", "--no-deps", "--no-compile", requirement, cwd=home)
    run(*pip, "check", cwd=home)
    variables = {"HOME": str(home), "PATH": os.defpath, "NUMBA_DEBUG_CACHE": "1"}
    variables |= {name: value for name, value in os.environ.items() if "NUM_THREADS" in name}

    def use(program=LOAD_FIT_AND_SCORE):
        return run(python, "-c", program, cwd=home, env=variables)

    return site / "jsrdr", use


def reproduce(package, use, home):
    """Add the extra `notebooks` to an installation, and run its main job."""
    link_dependencies("jsrdr", package.parent, "notebooks")
    faces = make_faces(n_people=4, per_person=8, image_shape=(12, 12))
    np.savez(home / "mine.npz", X=faces.X.reshape(-1, 12, 12), y=faces.y)
    assert "Best mean accuracy" in use(RECORD_AND_NOTEBOOKS)


def test_a_wheel_works_and_compiles_once_even_where_it_cannot_write(tmp_path):
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", tmp_path, ROOT)
    package, use = install(next(tmp_path.glob("jsrdr-*.whl")), tmp_path)
    # A file in the cache folder's place stops root too, as permissions would not.
    for marker in list(package.rglob("__init__.py")):
        marker.with_name("__pycache__").touch()
    before = set(package.rglob("*"))
    first, second = use(), use()
    assert "data saved" in first
    assert "data loaded" in second
    assert "data saved" not in second
    reproduce(package, use, tmp_path)
    assert set(package.rglob("*")) == before


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="needs a git checkout")
def test_a_git_address_works(tmp_path):
    package, use = install(f"git+{ROOT.as_uri()}", tmp_path)
    reproduce(package, use, tmp_path)
    assert list(package.rglob("*.nbi")), "the compiled solver should be cached beside its source"

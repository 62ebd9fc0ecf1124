import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    """Look up a real face file by name, or skip: the tests download nothing."""
    folder = Path(os.environ.get("JSRDR_DATA", Path(__file__).parents[1] / "data")).resolve()

    def find(name):
        if not (folder / name).exists():
            pytest.skip(f"needs {name}: set JSRDR_DATA to a folder that holds it")
        return folder / name

    return find

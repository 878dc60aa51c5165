import os
from pathlib import Path

import pytest

# With a worker on every core, BLAS threads would only wait for each other.
if "PYTEST_XDIST_WORKER" in os.environ:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("OMP_NUM_THREADS", "1")

SHARED = Path(__file__).resolve().parents[2] / "shared"


def folder_or_skip(variable, default):
    folder = Path(os.environ.get(variable, default))
    if not folder.is_dir():
        pytest.skip(f"needs real files, which are not part of the project: name their folder in {variable}")
    return folder


@pytest.fixture(scope="session")
def real_data():
    return folder_or_skip("TSBM_DATA", SHARED / "data")


@pytest.fixture(scope="session")
def real_formats():
    return folder_or_skip("TSBM_FORMATS", SHARED / "formats")

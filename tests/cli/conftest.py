import shutil
from pathlib import Path

import pytest

from tsbm import datasets
from tsbm.cli import main
from tsbm.datasets import walkers


@pytest.fixture(scope="session")
def prepared(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prepared")
    (folder / "takes").mkdir()
    datasets.write(walkers.walk("march", 4), folder / "takes/a_march_1.bvh")
    datasets.write(walkers.walk("old", 5, fps=60), folder / "takes/a_old_1.bvh")
    datasets.write(walkers.walk("march", 1, random_state=5), folder / "seed.bvh")
    settings = ["--labels", "a_{label}_*", "--epochs", "20", "--hidden", "16", "--order", "3"]
    assert main(["train", str(folder / "takes"), *settings, "-o", str(folder / "model.h5")]) == 0
    return folder


@pytest.fixture(autouse=True)
def workplace(prepared, tmp_path, monkeypatch):
    """The current folder holds takes/, seed.bvh and model.h5."""
    shutil.copytree(prepared, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def run(capsys):
    """Run a command that must succeed, and return what it printed."""

    def run(line, *more):
        capsys.readouterr()
        status = main([*line.split(), *map(str, more)])
        printed = capsys.readouterr()
        assert status == 0, printed.err
        return printed.out + printed.err

    return run


@pytest.fixture
def files():
    return lambda: {file: file.read_bytes() for file in Path().rglob("*") if file.is_file()}


@pytest.fixture
def refused(capsys, files):
    """Run a command that must fail in one line, before any work and with no file changed; return the line."""

    def refused(line, *more):
        before = files()
        capsys.readouterr()
        assert main([*line.split(), *more]) != 0
        printed = capsys.readouterr()
        assert files() == before
        assert printed.out == ""
        (message,) = [line for line in printed.err.splitlines() if not line.startswith("note:")]
        assert message.startswith("error: ")
        return message

    return refused

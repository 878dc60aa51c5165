import subprocess
import sys

import numpy as np
import pytest

import tsbm
from tsbm import datasets
from tsbm.datasets import walkers

FILL_THE_DISK = """
import errno, resource, numpy as np, tsbm
from tsbm.datasets import Store
from tsbm.engine.model_files import save

def store(mode):
    with Store("old.h5", mode) as clips:
        clips.update({mode + name: np.ones((300, 30)) for name in "abc"})

store("w")
old = open("old.h5", "rb").read()
model = tsbm.StructuredRTRBM(groups=np.arange(30_000))
for limit in (0, 100, 5_000, 100_000, 200_000):
    resource.setrlimit(resource.RLIMIT_FSIZE, (limit, resource.getrlimit(resource.RLIMIT_FSIZE)[1]))
    for write in (lambda: store("w"), lambda: store("a"), lambda: save(model, "old.h5")):
        try:
            write()
        except OSError as error:
            print(error.errno == errno.EFBIG and open("old.h5", "rb").read() == old)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on file sizes")
def test_a_full_disk_is_a_plain_error_and_leaves_the_old_file(tmp_path):
    result = subprocess.run([sys.executable, "-c", FILL_THE_DISK], cwd=tmp_path, capture_output=True, text=True)
    assert (result.returncode, result.stderr, result.stdout.split()) == (0, "", ["True"] * 15)
    assert [file.name for file in tmp_path.iterdir()] == ["old.h5"]


def test_a_tilde_can_start_a_name_or_mean_home(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path))
    clip = walkers.walk(seconds=1)
    datasets.write(clip, "~take.bvh")
    with datasets.Store("~clips.h5", "w") as store:
        store["take"] = clip
    tsbm.CRBM(n_hidden=3, n_epochs=1).fit(np.eye(9)).save("~model.h5")
    assert [len(each) for each in datasets.read_all(["~take.bvh", "~clips.h5"])] == [len(clip)] * 2
    assert tsbm.load("~model.h5").n_hidden == tsbm.load("~/~model.h5").n_hidden == 3

from pathlib import Path

import numpy as np
import pytest

from tsbm import datasets


@pytest.fixture
def gappy(run):
    """gappy.trc, and the points that it would have without its gap."""
    run("convert takes/a_march_1.bvh -o whole.c3d")
    whole = datasets.read("whole.c3d")
    points = whole.positions()
    points[40:55, 4] = np.nan
    datasets.write(whole.replace(points=points), "gappy.trc")
    return whole.points


def test_info_view_and_convert(run, refused, gappy):
    said = run("info gappy.trc")
    assert "120 frames at 30 fps" in said
    assert "1, the longest 0.50 s" in said
    run("view gappy.trc --end 0.2 --size 128x128")
    assert Path("gappy.gif").stat().st_size
    run("convert gappy.trc -o plain.csv")
    run("convert plain.csv whole.c3d seed.bvh -o all.h5")
    assert [type(clip).__name__ for clip in datasets.read_all("all.h5")] == ["Markers", "Markers", "Motion"]
    assert "no skeleton" in refused("convert gappy.trc -o a.bvh")
    assert "no skeleton" in refused("generate model.h5 --seed gappy.trc -o a.bvh")


def test_a_model_of_markers(run, refused, gappy):
    run("train gappy.trc -o m.h5")
    for _ in range(2):
        run("fill m.h5 gappy.trc -o filled.csv")
    filled = datasets.read("filled.csv")
    assert np.abs(filled.points - gappy).max() * filled.metres_per_unit < 0.02
    run("generate m.h5 --seed gappy.trc --seconds 2 -o more.c3d")
    run("forecast m.h5 gappy.trc --horizon 0.5s -o ahead.trc -o ahead.csv")
    assert [len(datasets.read(name)) for name in ("more.c3d", "ahead.trc", "ahead.csv")] == [60, 15, 15]
    gappy[70, 2] += 0.2 / filled.metres_per_unit
    datasets.write(filled.replace(points=gappy), "spiky.trc")
    assert filled.names[2] in run("anomalies m.h5 spiky.trc")
    assert "is for skeletons" in refused("generate m.h5 --style march -o a.trc")
    assert "cannot write" in refused("generate m.h5 -o a.bvh")
    assert "trained on markers" in refused("generate m.h5 --seed seed.bvh -o a.trc")

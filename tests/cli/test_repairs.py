from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from tsbm import datasets

TAKE = "takes/a_march_1.bvh"


def with_rows_replaced(rows, columns, word):
    lines = Path(TAKE).read_text().splitlines()
    for row in rows:
        words = lines[row - 120].split()
        words[columns] = [word] * len(words[columns])
        lines[row - 120] = " ".join(words)
    Path("gappy.bvh").write_text("\n".join(lines))


@pytest.mark.parametrize("word", ["nan", "-nan(ind)", "1.#QNAN0"])
def test_nan_in_a_file_is_filled_and_the_rest_kept(run, refused, word):
    with_rows_replaced(range(30, 45), slice(6, 9), word)
    assert "tsbm fill" in refused("view gappy.bvh")
    assert "at 1.00-1.50 s" in run("fill model.h5 gappy.bvh -o out.bvh")
    mended, real = datasets.read("out.bvh").values, datasets.read(TAKE).values
    assert np.abs(mended - real).max() < 5
    mended[30:45, 6:9] = real[30:45, 6:9]
    assert_array_equal(mended, real)


def test_named_gaps(run):
    printed = run(f"fill model.h5 {TAKE} --joints left-leg,Head --seconds 1:1.5 2-2.5 --frames 105: -o out.bvh")
    assert "1.00-1.50, 2.00-2.50, 3.50-4.00 s" in printed


def test_zeroed_frames_need_the_option(run, refused):
    with_rows_replaced(range(30, 45), slice(None), "0")
    assert "1.00-1.50 s); add --dropouts" in refused("fill model.h5 gappy.bvh -o out.bvh")
    run("fill model.h5 gappy.bvh --dropouts -o out.bvh")
    assert np.abs(datasets.read("out.bvh").positions() - datasets.read(TAKE).positions()).max() < 0.1


def test_denoise_and_between(run):
    run("denoise model.h5 seed.bvh -o clean.bvh")
    run("between model.h5 clean.bvh takes/a_march_1.bvh --seconds 0.5 -o both.bvh")
    assert len(datasets.read("both.bvh")) == 30 + 15 + 120


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"fill model.h5 {TAKE} -o out.bvh", "name the gap"),
        (f"fill model.h5 {TAKE} --seconds 2 -o out.bvh", "--seconds 2:3"),
        (f"fill model.h5 {TAKE} --seconds 1:2 -o {TAKE}", "also an input"),
        ("denoise model.h5 seed.bvh --strength 0 -o out.bvh", "above zero"),
        ("between model.h5 seed.bvh seed.bvh --seconds 1e9 -o out.bvh", "too long"),
    ],
)
def test_refusals(refused, line, message):
    assert message in refused(line)

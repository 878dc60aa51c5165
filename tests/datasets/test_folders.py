from pathlib import Path

import numpy as np
import pytest

from tsbm.datasets import Store, read, read_all


def files(clips):
    return [Path(clip.source).name for clip in clips]


def labels(clips):
    return [clip.label for clip in clips]


def test_labels_come_from_subfolders_else_stems_in_natural_order(put, tmp_path):
    for name in ("walk/take10.bvh", "walk/Take2.BVH", "run/day 1/a.bvh", "old.bvh"):
        put(f"takes [new]/{name}")
    folder = tmp_path / "takes [new]"
    (folder / "walk/loop").symlink_to(folder)
    clips = read_all(folder)
    assert files(clips) == ["old.bvh", "a.bvh", "Take2.BVH", "take10.bvh"]
    assert labels(clips) == ["old", "run", "walk", "walk"]
    assert labels(read_all(f"{folder}/*/take*.bvh")) == ["walk"]
    assert labels(read_all(f"{folder}/run/**/*.bvh")) == ["day 1"]
    assert labels(read_all(f"{folder}/*")) == labels(clips)


def test_lists_keep_their_order_and_read_a_file_once(put, tmp_path, biped, monkeypatch):
    first, second = put("b[1].bvh"), put("a.bvh")
    monkeypatch.chdir(tmp_path)
    clips = read_all([first, biped.replace(label="made"), "*.bvh", str(second), first], fps=25, units="mm")
    assert labels(clips) == ["b[1]", "made", "a"]
    assert {(clip.fps, clip.metres_per_unit) for clip in clips} == {(25, 0.001)}


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("*_walk_{label}_*", "old"),
        ("*_WALK_{label}_??.bvh", "old_man"),
        ("{label}_*", "ann"),
        ("*_{label}", "01"),
        ("{label} (v1.2)/*", "day"),
    ],
)
def test_label_patterns(pattern, expected, put, tmp_path):
    put("day (v1.2)/ann_walk_old_man_01.bvh")
    assert labels(read_all(tmp_path, labels=pattern)) == [expected]


def test_a_clip_that_does_not_fit_the_pattern_is_never_dropped(put, tmp_path, refusal):
    put("a_walk_old_1.bvh"), put("jump.bvh")
    assert "jump.bvh: the name does not fit" in refusal(read_all, tmp_path, labels="*_walk_{label}_*")
    assert "one {label}" in refusal(read_all, tmp_path, labels="*_walk_*")


def test_other_files_are_listed_in_one_line(put, tmp_path, caplog, bvh_text, asf_text, amc_text):
    put("a.bvh"), put("no extension"), put("leg.asf", asf_text), put("b.amc", amc_text)
    put("notes.md", "Our clips\nlook\nlike\nthis\none:\n" + bvh_text), put("photo.png", b"\x89PNG\0\xff" * 9)
    put("._a.bvh", b"\0\5\x16\7"), put(".git/x.bvh", ""), put("__MACOSX/a.bvh", "")
    assert files(read_all(tmp_path)) == ["a.bvh", "b.amc", "no extension"]
    assert caplog.messages == [f"{tmp_path}/notes.md, {tmp_path}/photo.png: skipped, not a BVH or AMC clip."]
    expanded_by_a_shell = [tmp_path / name for name in ("b.amc", "leg.asf", "notes.md")]
    assert files(read_all(expanded_by_a_shell)) == ["b.amc"]


def test_notices_are_grouped(put, tmp_path, caplog, bvh_text):
    for take in range(30):
        put(f"{take}.bvh", bvh_text.replace("Frames: 4", "Frames: 5"))
    assert len(read_all(tmp_path)) == 30
    assert len(caplog.messages) == 1
    assert "and 20 more" in caplog.text


def test_a_take_saved_twice_is_read_once_in_the_commoner_format(put, tmp_path, caplog, asf_text, amc_text):
    twins = [put("a.amc", amc_text), put("a.bvh")]
    put("leg.asf", asf_text)
    assert files(read_all(tmp_path)) == ["a.bvh"]
    assert "a.amc: skipped, since the same take" in caplog.text
    put("b.amc", amc_text), put("a.bvh.bak"), put("a.bvh~")
    assert files(read_all(tmp_path)) == ["a.amc", "b.amc"]
    assert files(read_all(twins)) == ["a.amc", "a.bvh"]


@pytest.mark.parametrize(("name", "length"), [("b.bvh", 0), ("b.bvh", 5), ("b.bvh", -20), ("b.txt", -20)])
def test_a_damaged_clip_is_an_error(name, length, put, tmp_path, refusal, bvh_text):
    put("a.bvh"), put(name, bvh_text[:length])
    assert name in refusal(read_all, tmp_path)


def test_nothing_to_read(put, tmp_path, refusal):
    assert "found no clips" in refusal(read_all, tmp_path)
    assert "found no clips" in refusal(read_all, [])
    notes = put("notes.txt", "hello")
    assert "only notes.txt" in refusal(read_all, tmp_path)
    assert "not a BVH or AMC" in refusal(read_all, notes)
    assert "no file matches" in refusal(read_all, tmp_path / "*.bvh")
    assert "takes: no such file" in refusal(read_all, [put("a.bvh"), tmp_path / "takes"])
    assert "empty name" in refusal(read_all, "")


def test_a_store_is_a_source(put, tmp_path, biped, caplog, refusal):
    path = tmp_path / "clips.h5"
    with Store(path, "w") as store:
        store.update({"x_1": read(put("cat.bvh")), "y_2": biped, "table": np.zeros((3, 2))})
    assert labels(read_all(path)) == ["cat", "y_2"]
    assert "table: skipped" in caplog.text
    with Store(path) as store:
        assert labels(read_all(store, labels="{label}_*")) == ["x", "y"]
    assert labels(read_all(tmp_path)) == ["cat"]
    assert labels(read_all(tmp_path / "*.h5")) == ["cat", "y_2"]
    assert "damaged" in refusal(read_all, [tmp_path / "cat.bvh", put("cut.h5", path.read_bytes()[:900])])

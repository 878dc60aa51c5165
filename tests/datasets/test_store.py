import gc
import json

import h5py
import numpy as np
import pytest

from tsbm.datasets import Store, is_store

TABLE = np.random.default_rng(0).normal(size=(5000, 20)).astype(np.float32)


@pytest.fixture
def path(tmp_path, biped):
    with Store(tmp_path / "clips.h5", "w") as store:
        store["walk"] = biped.replace(label="über", source="x", style_weights={"a/b": np.arange(60), "c": np.ones(60)})
        store["table"] = TABLE
    return tmp_path / "clips.h5"


def contents(path):
    with Store(path) as store:
        return dict(store)


def test_clips_and_arrays_come_back(path, biped):
    clip, table = contents(path).values()
    np.testing.assert_array_equal(clip.positions(True), biped.positions(True))
    np.testing.assert_array_equal(table, TABLE, strict=True)
    assert (clip.names, clip.fps, clip.label, clip.up, clip.metres_per_unit) == (
        biped.names,
        30,
        "über",
        "y",
        0.01,
    )
    assert {style: weights[7] for style, weights in clip.style_weights.items()} == {"a/b": 7, "c": 1}
    assert is_store(path)


def test_any_text_is_a_name_and_order_is_kept(tmp_path):
    names = ["z/y", "/", ".", "..", "", "index", "values 0", "歩く", "a\0b", "\udce9", "x" * 70000, "A", "a"]
    with Store(tmp_path / "s.h5", "w") as store:
        store.update({name: np.full((rows, 2), rows) for rows, name in enumerate(names)})
    assert [(name, len(array)) for name, array in contents(tmp_path / "s.h5").items()] == [
        (name, rows) for rows, name in enumerate(names)
    ]


def test_blocks_are_read_alone_and_damage_is_caught_where_it_lies(path, refusal):
    data = bytearray(path.read_bytes())
    data[data.index(TABLE[4000].tobytes())] ^= 1
    path.write_bytes(data)
    with Store(path) as store:
        assert (store.lengths, store.labels) == ({"walk": 60, "table": 5000}, {"walk": "über", "table": None})
        np.testing.assert_array_equal(store.read("table", 700, 900), TABLE[700:900])
        np.testing.assert_array_equal(store.read("table", -3), TABLE[-3:])
        assert store.read("table", 9, 2).shape == (0, 20)
        assert "clip 'table' cannot be read" in refusal(store.get, "table")
        assert store.get("none") is None


def test_adding_replacing_and_deleting(path, biped):
    before = path.read_bytes()
    with Store(path, "a") as store:
        store["more"] = biped[:5]
        store["more"] = biped[:7]
        del store["table"]
        assert len(store["more"]) == 7
        assert path.read_bytes() == before
    assert {name: len(clip) for name, clip in contents(path).items()} == {"walk": 60, "more": 7}
    Store(path, "w").close()
    assert contents(path) == {}


@pytest.mark.parametrize("mode", ["w", "a"])
def test_unfinished_writing_changes_nothing(mode, path, caplog):
    before = path.read_bytes()
    with pytest.raises(KeyboardInterrupt), Store(path, mode) as store:
        store["new"] = TABLE
        raise KeyboardInterrupt
    Store(path, mode)["new"] = TABLE
    gc.collect()
    assert "never closed" in caplog.text
    assert [file.read_bytes() for file in path.parent.iterdir()] == [before]


def test_misuse(path, refusal):
    with Store(path) as store:
        assert "read-only" in refusal(store.__setitem__, "new", TABLE)
    assert "closed" in refusal(store.get, "walk")
    assert "mode" in refusal(Store, path, "r+")
    with Store(path, "a") as store:
        for bad in (np.zeros(3), [["a"]], [[1], [1, 2]]):
            assert "is no clip" in refusal(store.__setitem__, "new", bad)
        assert "give text" in refusal(store.__setitem__, 3, TABLE)
    assert list(contents(path)) == ["walk", "table"]


def test_other_files_are_neither_read_nor_replaced(path, put, tmp_path, refusal):
    with h5py.File(foreign := tmp_path / "model.h5", "w") as file:
        file.attrs["format"] = "something else"
    cut = put("cut.h5", path.read_bytes()[:20000])
    for other, expected in ((foreign, "not a store"), (put("a.bvh"), "not an HDF5"), (cut, "damaged")):
        before = other.read_bytes()
        assert not is_store(other)
        assert expected in refusal(Store, other)
        assert expected in refusal(Store, other, "a")
        assert "not a store" in refusal(Store, other, "w")
        assert other.read_bytes() == before
    assert "no such file" in refusal(Store, tmp_path / "none.h5")
    Store(foreign, "w", force=True).close()
    assert is_store(foreign)


def test_a_newer_store(path, refusal):
    with h5py.File(path, "a") as file:
        file.attrs["version"] = 99
    assert is_store(path)
    assert "upgrade tsbm" in refusal(Store, path)


@pytest.mark.parametrize("index", [[], {"clips": [{"name": "a"}], "skeletons": []}])
def test_a_wrong_index(index, path, refusal):
    with h5py.File(path, "a") as file:
        del file["index"]
        file["index"] = np.frombuffer(json.dumps(index).encode(), np.uint8)
    assert "damaged" in refusal(Store, path)


@pytest.mark.parametrize("kind", ["link", "virtual", "raw", "unwritten"])
def test_numbers_from_outside_the_file_are_not_read(kind, path, put, tmp_path, refusal):
    with h5py.File(other := str(tmp_path / "other.h5"), "w") as file:
        file["x"] = TABLE
    with h5py.File(path, "a") as file:
        del file["values 1"]
        if kind == "link":
            file["values 1"] = h5py.ExternalLink(other, "x")
        elif kind == "virtual":
            layout = h5py.VirtualLayout(TABLE.shape, "f4")
            layout[:] = h5py.VirtualSource(other, "x", TABLE.shape)
            file.create_virtual_dataset("values 1", layout)
        elif kind == "raw":
            file.create_dataset("values 1", TABLE.shape, "f4", external=str(put("raw", TABLE.tobytes())))
        else:
            file.create_dataset("values 1", (5000, 10**9), "f4", chunks=(1, 1000))
    assert "damaged" in refusal(contents, path)
    assert "damaged" in refusal(Store, path, "a")
    assert not list(tmp_path.glob(".tsbm*"))

import h5py
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import tsbm
from tsbm.engine.model_files import VERSION, is_model_file

X = np.sin(np.arange(60)[:, None] * [0.2, 0.3])


@pytest.fixture
def model():
    rates = {"default": 1e-3, "A": np.float64(1e-4)}
    return tsbm.CRBM(n_hidden=5, n_epochs=2, learning_rate=rates, random_state=0).fit([X, X], ["a/b", "é\0$"])


@pytest.fixture
def saved(model, tmp_path):
    model.save(tmp_path / "model.h5")
    return tmp_path / "model.h5"


def test_settings_history_and_any_text_come_back(model, saved):
    loaded = tsbm.load(saved)
    assert is_model_file(saved)
    assert loaded.get_params() == model.get_params()
    assert (loaded.styles_, loaded.history_) == (["a/b", "é\0$"], model.history_)


def test_damage_anywhere_is_refused_or_harmless(model, saved):
    whole, expected, refused = saved.read_bytes(), model.generate(X, 3, style="a/b"), 0
    flipped = [whole[:at] + bytes([whole[at] ^ 0x55]) + whole[at + 1 :] for at in range(0, len(whole), 53)]
    for content in [b"", b"HIERARCHY", whole[: len(whole) // 2], *flipped]:
        saved.write_bytes(content)
        try:
            assert_array_equal(tsbm.load(saved).generate(X, 3, style="a/b"), expected)
        except tsbm.TsbmError as error:
            assert "model.h5" in str(error)
            refused += 1
    assert refused > 50


def test_a_newer_file_asks_for_an_upgrade(saved):
    with h5py.File(saved, "r+") as file:
        file.attrs["version"] = VERSION + 1
    with pytest.raises(tsbm.TsbmError, match=r"model\.h5.*upgrade tsbm"):
        tsbm.load(saved)


def test_other_hdf5_files_and_missing_files_are_named(tmp_path):
    h5py.File(tmp_path / "other.h5", "w").close()
    assert not is_model_file(tmp_path / "other.h5")
    with pytest.raises(tsbm.TsbmError, match=r"other\.h5.*not a tsbm model"):
        tsbm.load(tmp_path / "other.h5")
    with pytest.raises(tsbm.TsbmError, match=r"absent\.h5.*no such"):
        tsbm.load(tmp_path / "absent.h5")


def test_a_file_of_another_kind_is_replaced_only_by_force(model, tmp_path):
    (clip := tmp_path / "take.bvh").write_text("HIERARCHY")
    with pytest.raises(tsbm.TsbmError, match=r"take\.bvh.*force=True"):
        model.save(clip)
    assert clip.read_text() == "HIERARCHY"
    model.save(clip, force=True)
    model.save(clip)
    assert is_model_file(clip)


def test_links_to_other_files_are_not_followed(model, saved, tmp_path):
    model.save(tmp_path / "other.h5")
    with h5py.File(saved, "r+") as file:
        del file["arrays"]
        file["arrays"] = h5py.ExternalLink(tmp_path / "other.h5", "arrays")
    with pytest.raises(tsbm.TsbmError, match="damaged"):
        tsbm.load(saved)


def test_a_failed_save_leaves_the_old_file_and_nothing_else(model, saved, monkeypatch):
    def disk_full(*args, **kwargs):
        raise OSError("No space left on device")

    before = saved.read_bytes()
    monkeypatch.setattr(h5py.File, "create_dataset", disk_full)
    with pytest.raises(OSError, match="No space"):
        model.save(saved)
    assert saved.read_bytes() == before
    assert list(saved.parent.iterdir()) == [saved]


def test_a_subclass_is_never_saved_as_its_parent(tmp_path):
    class CRBM(tsbm.CRBM):
        pass

    with pytest.raises(tsbm.TsbmError, match="CRBM is not"):
        CRBM(n_hidden=2, n_epochs=1).fit(X).save(tmp_path / "model.h5")
    assert not list(tmp_path.iterdir())

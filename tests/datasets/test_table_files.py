"""Tables in workbooks, Parquet, files of arrays and stores, and writing them."""

import csv
import pickle
from functools import partial

import h5py
import numpy as np
import openpyxl
import pandas as pd
import pytest
from scipy.io import savemat

from tsbm import datasets
from tsbm.cli import main
from tsbm.datasets import Store, Table, walkers
from tsbm.errors import TsbmError

MATRIX = np.random.default_rng(0).normal(size=(20, 3))
SUFFIXES = [".csv", ".tsv", ".txt", ".xlsx", ".parquet", ".npz"]


def awkward(zone=None):
    columns = {
        "=SUM(A1)": MATRIX[:, 0] * 10.0 ** np.arange(-10, 10),
        "m/s $": np.where(MATRIX[:, 1] > 1, np.nan, MATRIX[:, 1]),
        "count": np.arange(20) % 7 - 2,
        "on": MATRIX[:, 2] > 0,
        "note": ["=1+1", "'=x", "@a", "-b", 'a,"b"', "two\nlines", "é;\tü", "NA", None, "+c"] * 2,
        "id": np.arange(20) + 2**60,
        "constant": 1.5,
        "empty": np.nan,
    }
    return pd.DataFrame(columns, pd.date_range("2024-10-26 20:00", periods=20, freq="h", tz=zone, name="time"))


def assert_same(table, expected):
    assert (table.types, table.categories, table.fps) == (expected.types, expected.categories, expected.fps)
    assert table.index.tolist() == expected.index.tolist()
    np.testing.assert_array_equal(table.values, expected.values)


@pytest.mark.parametrize("zone", [None, "Europe/Rome"])
@pytest.mark.parametrize("suffix", SUFFIXES)
def test_every_cell_survives_two_round_trips(tmp_path, suffix, zone):
    data = frame = awkward(zone)
    for name in "ab":
        datasets.write(data, tmp_path / f"{name}{suffix}")
        data = datasets.read(tmp_path / f"{name}{suffix}")
        assert_same(data, Table.from_frame(frame))
    assert data.column("=SUM(A1)").tolist() == frame["=SUM(A1)"].tolist()
    assert data.column("id").tolist() == list(map(str, frame["id"]))


@pytest.mark.parametrize("suffix", [*SUFFIXES, ".npy"])
def test_numeric_names_and_empty_frames_survive(tmp_path, suffix):
    values = np.where(np.isin(np.arange(20), (0, 7, 19))[:, None], np.nan, MATRIX)
    datasets.write(Table(values, ["400", "5", "6.5"]), tmp_path / f"a{suffix}")
    table = datasets.read(tmp_path / f"a{suffix}")
    np.testing.assert_array_equal(table.values, values)
    assert table.names[0] == ("column_1" if suffix == ".npy" else "400")


def test_no_formula_is_live(tmp_path):
    datasets.write(awkward(), tmp_path / "a.csv")
    datasets.write(awkward(), tmp_path / "a.xlsx")
    with (tmp_path / "a.csv").open(encoding="utf-8") as file:
        rows = list(csv.reader(file))
    assert not any(cell.startswith(tuple("=+-@")) for cell in [*rows[0], *(row[5] for row in rows)])
    cells = [cell for row in openpyxl.load_workbook(tmp_path / "a.xlsx").active for cell in row]
    assert {cell.data_type for cell in cells if str(cell.value).startswith("=")} == {"s"}


def test_a_workbook_with_titles_notes_and_two_tables(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me: the data is on the next sheets."])
    days = pd.date_range("2024-01-01", periods=6, freq="12h")
    for name in "north", "south":
        sheet = book.create_sheet(name)
        rows = [[None, day.date(), day.time(), "1,5" if at == 2 else at / 8] for at, day in enumerate(days)]
        for row in [["Report"], [], [None, "Date", "Time", "level"], *rows, [None, "Total", None, 9]]:
            sheet.append(row)
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(TsbmError, match=r"north, south.*sheet"):
        datasets.read(tmp_path / "a.xlsx")
    table = datasets.read(tmp_path / "a.xlsx", sheet="south")
    assert table.to_frame()["level"].to_dict() == dict(zip(days, [0, 0.125, 1.5, 0.375, 0.5, 0.625], strict=True))
    assert len(datasets.read_all(tmp_path)) == 2


def test_arrays_take_the_names_time_and_rate_beside_them(tmp_path):
    np.savez(tmp_path / "a.npz", data=MATRIX, names=["x", "y", "z"], t=np.arange(20) / 50)
    savemat(tmp_path / "a.mat", {"run": {"x": MATRIX[:, 0], "y": MATRIX[:, 1], "z": MATRIX[:, 2], "fs": 50}})
    savemat(tmp_path / "b.mat", {"data": MATRIX.T, "time": np.arange(20) / 50, "names": np.array(list("xyz"), object)})
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["run/data"] = np.rec.fromarrays(MATRIX.T.astype(">f8"), names="x,y,z")
        file["run/data"].attrs["sample_rate"] = 50
    tables = datasets.read_all(tmp_path)
    assert [(table.names, table.fps) for table in tables] == [(("x", "y", "z"), 50)] * 4
    np.testing.assert_array_equal([table.values for table in tables], [MATRIX] * 4)


def test_hdf5_says_which_datasets_exist(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["imu/acc"], file["imu/gyro"] = MATRIX, -MATRIX
        file["elsewhere"] = h5py.ExternalLink("other.h5", "/")
        file.create_dataset("vast", (10**9, 100), "f8", chunks=True)
    for options in {}, {"key": "acc"}:
        with pytest.raises(TsbmError, match=r"imu/acc \(20, 3\), imu/gyro \(20, 3\)"):
            datasets.read(tmp_path / "a.h5", **options)
    with pytest.raises(TsbmError, match="at most"):
        datasets.read(tmp_path / "a.h5", key="vast")
    table = datasets.read(tmp_path / "a.h5", key=["/imu/acc", "imu/gyro"])
    assert table.names[2:4] == ("acc_3", "gyro_1")
    np.testing.assert_array_equal(table.values, np.c_[MATRIX, -MATRIX])


def test_cell_arrays_in_both_matlab_formats(tmp_path):
    cells = np.empty(2, object)
    cells[:] = MATRIX, MATRIX[:9]
    savemat(tmp_path / "old.mat", {"clips": cells})
    with h5py.File(tmp_path / "new.mat", "w", userblock_size=512) as file:
        for name, cell in zip("ab", cells, strict=True):
            file.create_dataset(f"#refs#/{name}", data=cell.T).attrs["MATLAB_class"] = np.bytes_("double")
        file["clips"] = np.array([[file["#refs#/a"].ref], [file["#refs#/b"].ref]], h5py.ref_dtype)
    with (tmp_path / "new.mat").open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file")
    for name in "old.mat", "new.mat":
        assert list(map(len, datasets.read_all(tmp_path / name, key="clips"))) == [20, 9]
        np.testing.assert_array_equal(datasets.read(tmp_path / name, key="clips/2").values, MATRIX[:9])


@pytest.mark.parametrize("suffix", [".xlsx", ".parquet", ".npz", ".npy", ".mat"])
def test_a_file_cut_short_is_refused(tmp_path, suffix):
    path = tmp_path / f"a{suffix}"
    savemat(path, {"a": MATRIX}) if suffix == ".mat" else datasets.write(Table(MATRIX), path)
    path.write_bytes(path.read_bytes()[:300])
    with pytest.raises(TsbmError, match="damaged"):
        datasets.read(path)


def test_pickled_arrays_are_not_loaded(tmp_path):
    np.save(tmp_path / "a.npy", np.array([{}, {}]))
    with pytest.raises(TsbmError, match="pickled"):
        datasets.read(tmp_path / "a.npy")


def test_stores_and_pickles_keep_tables(tmp_path):
    months = pd.DataFrame(MATRIX, pd.date_range("2020", periods=20, freq="ME"))
    frames = {"a/b": awkward("Europe/Rome"), "fixed": awkward("UTC+05:30"), "months": months}
    tables = {name: Table.from_frame(frame) for name, frame in frames.items()} | {
        "plain": Table(MATRIX),
        "fast": Table(MATRIX, fps=30),
    }
    with Store(tmp_path / "a.h5", "w") as store:
        store.update(tables)
    with Store(tmp_path / "a.h5", "a") as store:
        del store["fixed"]
        store["fixed"] = frames["fixed"]
    with Store(tmp_path / "a.h5") as store:
        for name, table in tables.items():
            pd.testing.assert_frame_equal(store[name].to_frame(), table.to_frame(), check_freq=False)
            assert store[name].timeline.future(2).equals(table.timeline.future(2))
    datasets.write(tables["a/b"], tmp_path / "a.csv")
    assert_same(pickle.loads(pickle.dumps(datasets.read(tmp_path / "a.csv"))), tables["a/b"])


def test_convert_gathers_a_mixed_folder_and_info_tells_of_it(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in").mkdir()
    datasets.write(walkers.walk("old", 1), "in/walk.bvh")
    (tmp_path / "in/air.csv").write_text("Date;CO\n01/02/2024;2,5\n02/02/2024;-5\n04/02/2024;3,5\n")
    (tmp_path / "in/README.txt").write_text("Recorded in 2024.\n")
    np.savez("in/two.npz", a=MATRIX, b=MATRIX)
    assert main(["convert", "in", "-o", "all.h5"]) == 1
    assert "--dayfirst" in capsys.readouterr().err
    assert main(["convert", "in", "-o", "all.h5", "--dayfirst"]) == 0
    with Store("all.h5") as store:
        assert store.lengths == {"air": 4, "two_a": 20, "two_b": 20, "walk": 30}
    assert main(["info", "in/air.csv", "--dayfirst", "--missing", "-5"]) == 0
    said = " ".join(capsys.readouterr().out.split())
    assert "step day" in said
    assert "CO real 50.0% 2 2.5 to 3.5; -5 marks gaps" in said
    for _ in range(2):
        assert main(["convert", "in/air.csv", "--dayfirst", "-o", "air.xlsx"]) == 0
    assert pd.read_excel("air.xlsx", engine="openpyxl")["Date"].dt.day.tolist() == [1, 2, 3, 4]
    assert main(["convert", "in/two.npz", "--key", "a", "-o", "in/two.npz"]) == 1
    assert main(["convert", "in/air.csv", "--dayfirst", "-o", "in/two.npz"]) == 1


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_table_without_rows_is_written_as_its_header(tmp_path, suffix):
    path = tmp_path / f"events{suffix}"
    datasets.write(pd.DataFrame(columns=["start", "score"]), path)
    reader = {
        ".xlsx": partial(pd.read_excel, engine="openpyxl"),
        ".parquet": pd.read_parquet,
        ".npz": lambda path: dict(np.load(path)),
    }
    written = reader[suffix](path) if suffix in reader else pd.read_csv(path, sep="[,\t]", engine="python")
    assert list(written) == ["start", "score"] and not len(written["score"])


@pytest.mark.parametrize(
    ("name", "saved", "written"),
    [
        ("T", "ascii", "ascii"),
        ("Höhe °C", "utf-8", "utf-8"),
        ("Höhe °C", "utf-8-sig", "utf-8-sig"),
        ("Höhe °C", "cp1252", "utf-8-sig"),
    ],
)
def test_text_that_excel_could_read_goes_back_so_that_it_still_can(tmp_path, name, saved, written):
    text = f"{name};b\n1,5;2\n2,5;7\n0,5;4\n"
    (tmp_path / "in.csv").write_bytes(text.encode(saved))
    datasets.write(datasets.read(tmp_path / "in.csv"), tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_bytes() == text.encode(written)

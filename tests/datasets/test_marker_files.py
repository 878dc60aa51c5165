import csv
import json
import struct
import warnings

import c3d
import numpy as np
import pytest

from tsbm import datasets
from tsbm.datasets import Markers, walkers
from tsbm.errors import TsbmError

NAN = [np.nan] * 3
TRC = (
    "PathFileType    4   (X/Y/Z) a.trc\nDataRate\tCameraRate\tNumFrames\tNumMarkers\tUnits\n"
    "100.0\t100\t 99999999999\t66\tmm\nFrame#\tTime\tL Toe\t\t\tHip\t\t\t\n\t\tX1\tY1\tZ1\tX2\tY2\tZ2\n\n"
    "1\t0.00\t\t\t\t4.5\t5\t6\t \n2\t0.01\t1.5\t2\t3\n3\t0.02\t1\t2\t3\t4\t5\t6\t7\t8\t9\n"
)
TRC_POINTS = [[NAN, [4.5, 5, 6]], [[1.5, 2, 3], NAN], [[1, 2, 3], [4, 5, 6]]]
MOTIVE = """Format Version,1.23,Take Notes,,Capture Frame Rate,100.0,Export Frame Rate,100.0,Length Units,Meters

,Type,Rigid Body,Rigid Body,Rigid Body,Rigid Body,Rigid Body,Rigid Body,Rigid Body,Rigid Body,{solved},{seen},{seen}
,Name,b,b,b,b,b,b,b,b,b:1,b:1,b:1,b:1,b:1,b:1,Unlabeled 7,Unlabeled 7,Unlabeled 7
,ID,1,1,1,1,1,1,1,1,2,2,2,3,3,3,4,4,4
,,Rotation,Rotation,Rotation,Rotation,Position,Position,Position,Mean Marker Error{positions}
Frame,Time (Seconds),X,Y,Z,W,X,Y,Z,,X,Y,Z,X,Y,Z,X,Y,Z
50,0.5,0,0,0,1,1,2,3,0.1,9,9,9,4,5,6,8,8,8
51,0.51,0,0,0,1,1,2,4,0.1,9,9,9,,,,8,8,8
53,0.53,0,0,0,1,1,2,5,0.1,9,9,9,4,5,7,8,8,8
""".format(solved=",".join(["Rigid Body Marker"] * 3), seen="Marker,Marker,Marker", positions=",Position" * 9)
VICON = """Devices,,
1000,,
,,Plate - Force,,
Frame,Sub Frame,Fx,Fy,Fz
,,N,N,N
1,0,7,7,7

Trajectories
200
,,S:A,,,,,,S:B,,
Frame,Sub Frame,X,Y,Z,X',Y',Z',X,Y,Z
,,mm,mm,mm,mm/s,mm/s,mm/s,mm,mm,mm
1,0,1,2,3,9,9,9,,,
2,0,1,2,4,9,9,9,4,5,6

Model Outputs
200
"""


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8", **options):
        (tmp_path / "take.dat").write_bytes(text if isinstance(text, bytes) else text.encode(encoding))
        return datasets.read(tmp_path / "take.dat", **options)

    return read


@pytest.fixture
def clip():
    points = np.random.default_rng(0).normal(500, 300, (5, 4, 3))
    points[1:3, 2] = np.nan
    return Markers(["=1+1", 'Knie ü, "a"', "-x/y", "nan"], points, 59.94, up="-x", metres_per_unit=0.01)


@pytest.mark.parametrize("folder", ["c3d", "trc"])
def test_real_files_read_as_expected(real_formats, folder):
    for name, expected in json.loads((real_formats / folder / "expected.json").read_text()).items():
        clip = datasets.read(real_formats / folder / name)
        assert (list(clip.names), len(clip), clip.fps) == (expected["labels"], expected["n_frames"], expected["rate"])
        assert (clip.missing.sum(), clip.metres_per_unit, expected["units"]) == (expected["n_missing"], 0.001, "mm")
        for marker, positions in expected["positions"].items():
            found = clip.positions()[expected["frames"], clip.names.index(marker)]
            np.testing.assert_allclose(found, [position or NAN for position in positions], atol=1e-3)


def test_real_csv_files(real_formats):
    tracked, birds, vicon = datasets.read_all(real_formats / "csv")
    assert (len(tracked), tracked.names[-1], tracked.in_pixels) == (12, "objectA", True)
    assert tracked.points[1, 1].tolist() == [512.0559844970703, -1.7546730041503906, 0]
    assert (birds.names, birds.fps, birds.up) == (("device02", "device03", "device05"), 100, "y")
    assert birds.points[0, 2].tolist() == [0.17308, 0.242512, 2.660563]
    assert birds.missing[72839 - 72210 : 76400 - 72210].all()
    assert vicon.points[1, 2].tolist() == [227.702, 1091.8, 496.729]
    assert vicon.missing.tolist() == [[False, True, False, True]] * 2


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: text,
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
        lambda text: text.replace(".", ",").replace("\t", ";"),
        lambda text: text.replace("\t", ","),
        lambda text: "My walk\n\n" + text.replace("\n", "\n\t"),
        lambda text: text.replace("L Toe\t\t\tHip", "L Toe\tHip"),
        lambda text: text.replace("2\t0.01\t1.5\t2\t3\n", "") + "2\t0.01\t1.5\t2\t3\tNaN\tNaN\tNaN\n" * 2,
        lambda text: text + "4\t0.03\t1\t2\t3\t4",
    ],
)
def test_trc_quirks(read, resave):
    clip = read(resave(TRC))
    assert (clip.names, clip.fps, clip.metres_per_unit) == (("L Toe", "Hip"), 100, 0.001)
    np.testing.assert_array_equal(clip.points, TRC_POINTS)


def test_trc_times_overrule_a_stale_rate(read, caplog):
    assert read(TRC.replace("100.0", "240")).fps == 100
    assert "header says 240" in caplog.text
    assert read(TRC, fps=7).fps == 7


def test_zeros_are_gaps_unless_they_are_the_origin(read, caplog):
    rows = "".join(f"{n}\t{n / 100}\t0\t0\t0\t" + ("0\t0\t0\n" if n == 2 else f"90{n}\t5\t6\n") for n in range(5))
    assert read(TRC[: TRC.index("1\t0.00")] + rows).gaps() == [("Hip", 2, 3)]
    assert "(0, 0, 0)" in caplog.text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TRC.replace("4.5", "oops"), "line 7: 'oops'"),
        (TRC.replace("4.5", "inf"), "line 7: a value is infinite"),
        (TRC.replace("4.5", "4,500"), "line 7: numbers here have commas"),
        (TRC.replace("3\t0.02", "2\t0.01"), "line 9: frame 2 comes twice"),
        (TRC.replace("3\t0.02", "90000000002\t900000000.01"), "line 9: the frame number jumps"),
        (TRC.replace("0.02", "0.5"), "does not keep step"),
        (TRC.replace("\t", " "), "without tabs"),
        (TRC[:140], "no frames"),
        (TRC[:60], "ends before"),
        (MOTIVE.replace("Position", "Rotation"), "no position"),
        (b"\x02P" + bytes(700), "damaged"),
    ],
)
def test_damage_is_named(read, text, message):
    with pytest.raises(TsbmError, match=message):
        read(text)


def test_motive(read):
    clip = read(MOTIVE)
    assert (clip.names, clip.fps, clip.metres_per_unit, clip.up) == (("b", "b:1"), 100, 1, "y")
    expected = [[[1, 2, 3], [4, 5, 6]], [[1, 2, 4], NAN], [NAN, NAN], [[1, 2, 5], [4, 5, 7]]]
    np.testing.assert_array_equal(clip.points, expected)


def test_vicon(read):
    clip = read(VICON)
    assert (clip.names, clip.fps, clip.metres_per_unit, clip.up) == (("S:A", "S:B"), 200, 0.001, "z")
    np.testing.assert_array_equal(clip.points, [[[1, 2, 3], NAN], [[1, 2, 4], [4, 5, 6]]])


def test_deeplabcut(read):
    head = "scorer,s,s,s,s,s,s\nindividuals,m1,m1,m1,m2,m2,m2\nbodyparts" + ",nose" * 6
    clip = read(head + "\ncoords,x,y,likelihood,x,y,likelihood\n0,1,2,0.9,3,4,0.01\n", fps=25)
    assert (clip.names, clip.fps, clip.up, clip.in_pixels) == (("m1:nose", "m2:nose"), 25, "-y", True)
    np.testing.assert_array_equal(clip.points, [[[1, 2, 0], NAN]])
    assert read("scorer,s,s,s\nbodyparts,a,a,a\ncoords,x,y,z\n0,1,2,0.01\n").points.tolist() == [[[1, 2, 0.01]]]


@pytest.mark.parametrize("suffix", [".trc", ".c3d", ".csv"])
def test_written_files_read_back(clip, tmp_path, suffix):
    flat = Markers(clip.names, clip.points[..., :2], 30, up="-y")
    for given in clip, flat:
        datasets.write(given, tmp_path / f"a{suffix}")
        back = datasets.read(tmp_path / f"a{suffix}")
        assert (back.names, back.up, back.flat) == (given.names, given.up, given.flat)
        assert (back.fps, back.metres_per_unit) == (given.fps, given.metres_per_unit)
        np.testing.assert_allclose(back.points, given.points, rtol=1e-7)


@pytest.mark.parametrize(("suffix", "separator"), [(".trc", "\t"), (".csv", ",")])
def test_no_name_is_a_formula(clip, tmp_path, suffix, separator):
    datasets.write(clip, tmp_path / f"=a{suffix}")
    rows = list(csv.reader((tmp_path / f"=a{suffix}").read_text("utf-8").splitlines(), delimiter=separator))
    cells = [cell for row in rows[: -len(clip)] for cell in row]
    assert any(cell.startswith("'=1+1") for cell in cells)
    assert not any(cell.startswith(("=", "-")) for cell in cells)


def test_motion_is_written_as_markers_in_a_known_unit(tmp_path):
    walk = walkers.walk("strut", seconds=0.2).replace(metres_per_unit=0.0254)
    datasets.write(walk, tmp_path / "a.c3d")
    back = datasets.read(tmp_path / "a.c3d")
    assert (back.metres_per_unit, back.up) == (0.001, walk.up)
    np.testing.assert_allclose(back.select(walk.names).points, walk.positions() * 25.4, atol=0.01)
    with pytest.raises(TsbmError, match="no skeleton"):
        datasets.write(back, tmp_path / "a.bvh")


def test_c3d_from_another_program(read, tmp_path):
    writer = c3d.Writer(point_rate=50, point_scale=0.5)
    writer.set_point_labels(["A", "KneeAngles", "A", "spare"])
    writer.point_group.add_str("ANGLES", "", "KneeAngles", 10, 1)
    writer.set_start_frame(700)
    frame = np.array([[1, 2, 3, 0, 0], [9, 9, 9, 0, 0], [4, 5, 6, -1, 0]], np.float32)
    writer.add_frames([(frame, np.empty((0, 0)))] * 4)
    with (tmp_path / "a.c3d").open("wb") as file, warnings.catch_warnings(action="ignore"):
        writer.write(file)
    clip = datasets.read(tmp_path / "a.c3d")
    assert (clip.names, clip.fps) == (("A", "A_2"), 50)
    np.testing.assert_array_equal(clip.points, [[[1, 2, 3], NAN]] * 4)


def test_c3d_labels_beyond_255_and_a_false_frame_count(read, tmp_path, caplog):
    clip = Markers([f"m{n}" for n in range(300)], np.arange(2700.0).reshape(3, 300, 3), 30)
    datasets.write(clip, tmp_path / "a.c3d")
    data = (tmp_path / "a.c3d").read_bytes()
    back = read(data[:8] + struct.pack("<H", 60000) + data[10:])
    assert (back.names, back.points.tolist()) == (clip.names, clip.points.tolist())
    assert "after 3 of its 60000 frames" in caplog.text


def test_c3d_frames_beyond_65535(read, tmp_path):
    datasets.write(Markers("a", [[[1, 2, 3]]], 30), tmp_path / "a.c3d")
    head = (tmp_path / "a.c3d").read_bytes()[:-512]
    at, count = head.index(b"ACTUAL_END_FIELD") + 21, 65540
    head = head[:8] + b"\xff\xff" + head[10:at] + struct.pack("<I", count) + head[at + 4 :]
    frames = np.arange(count + 9, dtype="<f4")[:, None] * np.array([1, 1, 1, 0], "<f4")
    assert read(head + frames.tobytes()).points[-1].tolist() == [[count - 1] * 3]

import dataclasses
import json
import re
from itertools import permutations

import numpy as np
import pytest

from tsbm import TsbmError
from tsbm.datasets import Motion, Skeleton, read, write

# The root, the joint and the End Site in each frame, worked out on paper.
POSITIONS = [
    [[1, 2, 3], [1, 4, 3], [2.5, 4, 3]],
    [[1, 2, 3], [-1, 2, 3], [-1, 3.5, 3]],
    [[0.5, 0, 0], [0.5, 2, 0], [0.5, 3.5, 0]],
    [[0, 0, 0], [0, 0, -2], [0, 0, -3.5]],
]

HARMLESS = {
    "as is": lambda text: text,
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "mixed line ends": lambda text: text.replace("{\n", "{\r").replace("0\n", "0\r\r\n"),
    "tabs and padding": lambda text: text.replace(" ", " \t ").replace("\n", " \n\n"),
    "no-break spaces": lambda text: text.replace(" ", "\xa0"),
    "no last newline": str.rstrip,
    "lower case": str.lower,
    "upper case": str.upper,
    "one-line header": lambda text: re.sub(r"\n(?!\d)\t*", " ", text),
    "tight colons": lambda text: text.replace(": ", ":"),
    "number forms": lambda text: text.replace("0.5", ".5").replace("-90.0", "-9.0e+001").replace("3.0", "+3."),
    "decimal commas": lambda text: text.replace(".", ","),
    "comments": lambda text: "# by a tool\n" + text.replace("MOTION", "// next\nMOTION") + "# end\n",
    "wrapped frames": lambda text: re.sub(r"(?m)^(\d\S+ \S+ \S+) ", "\\1\n", text),
    "DOS end mark": lambda text: text + "\x1a",
    "byte order mark": lambda text: text.encode("utf-8-sig"),
    "UTF-16": lambda text: text.encode("utf-16"),
}


@pytest.mark.parametrize("quirk", HARMLESS)
def test_quirks_change_nothing(quirk, bvh_text, put, caplog):
    clip = read(put("take.txt", HARMLESS[quirk](bvh_text)))
    np.testing.assert_allclose(clip.positions(end_sites=True), POSITIONS, atol=1e-12)
    assert ([name.title() for name in clip.names], clip.fps, clip.label) == (["Hips", "Arm"], 120, "take")
    assert not caplog.text


@pytest.mark.parametrize(
    "name",
    ["Bip01 L  Thigh", "mixamorig:Arm", "arm.L", "#ARM#", "Arm_End", "End", "JOINT", "Épaule", "左腕", "a/b"],
)
def test_a_name_is_the_rest_of_its_line(name, bvh_text, put, tmp_path):
    write(read(put("a.bvh", bvh_text.replace("Arm", name))), tmp_path / "b.bvh")
    assert read(tmp_path / "b.bvh").names == ("Hips", name)


@pytest.mark.parametrize(
    ("name", "encoding"), [("Épaule gauche", "cp1252"), ("Левое плечо", "cp1251"), ("左ひじ", "shift_jis")]
)
def test_names_in_old_encodings_do_not_stop_reading(name, encoding, bvh_text, put):
    clip = read(put("a.bvh", bvh_text.replace("Arm", name).encode(encoding)))
    np.testing.assert_allclose(clip.positions(end_sites=True), POSITIONS, atol=1e-12)


@pytest.mark.parametrize(
    ("name", "encoding"), [("Température", "utf-8"), ("Hüfte", "cp1252"), ("センター", "shift_jis")]
)
def test_names_keep_their_letters(name, encoding, bvh_text, put):
    assert name in read(put("a.bvh", bvh_text.replace("Arm", name).encode(encoding))).names


def test_joints_with_no_channels_or_six_and_no_end_site(put):
    text = """HIERARCHY
        ROOT a { OFFSET 1 0 0 CHANNELS 0
        JOINT b { OFFSET 9 9 9 CHANNELS 6 Zposition Xposition Yposition Xrotation Yrotation Zrotation
        JOINT c { OFFSET 0 1 0 } } }
        MOTION Frames: 1 Frame Time: .04
        3 1 2 90 0 0"""
    np.testing.assert_allclose(read(put("a.bvh", text)).positions()[0], [[1, 0, 0], [2, 2, 3], [2, 2, 4]])


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (lambda text: text.replace("Frames: 4", "Frames: 5"), "1 fewer"),
        (lambda text: text.replace("Frames: 4", "Frames: 3"), "1 more"),
        (lambda text: text.replace("Frames: 4", "Frames: 0"), "4 more"),
        (lambda text: text + "2 0 3\n1 3\n", "follow the last frame"),
        (lambda text: text.replace("Arm", "Hips"), "Hips_2"),
    ],
)
def test_small_faults_get_a_notice(change, said, bvh_text, put, caplog):
    clip = read(put("a.bvh", change(bvh_text)))
    np.testing.assert_allclose(clip.positions(end_sites=True), POSITIONS, atol=1e-12)
    assert said in caplog.text
    assert "a.bvh" in caplog.text


@pytest.mark.parametrize(
    ("time", "fps"),
    [
        (".0083333", 120),
        ("0.008333", 120),
        ("0.0083", 120),
        ("8.33333e-003", 120),
        (".03333", 30),
        ("0.033", 30),
        ("0.033333335", 30),
        ("0.017", 60),
        ("0.008", 125),
        ("0.0333667", 30 / 1.001),
        ("0.0166834", 60 / 1.001),
        ("0.066667", 15),
        ("0.08", 12.5),
        ("2", 0.5),
    ],
)
def test_rounded_frame_times_give_the_rate_that_was_meant(time, fps, bvh_text, put):
    assert read(put("a.bvh", bvh_text.replace("0.0083333", time))).fps == fps


def test_the_user_overrules_the_file(bvh_text, put, refusal):
    path = put("a.bvh", bvh_text.replace("0.0083333", "0"))
    assert "line 18: the frame time is 0" in refusal(read, path)
    clip = read(path, fps=50, up="+Z", units="Inches")
    assert (clip.fps, clip.up, clip.metres_per_unit) == (50, "z", 0.0254)
    assert read(path, fps=50, units=0.2).metres_per_unit == 0.2
    assert "cm, mm" in refusal(read, path, fps=50, units="cubits")


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("Frames: 4", "Frames: 99999999999999", "line 22: the file ends after 4 of"),
        ("Frames: 4", "Frames: -4", "line 17"),
        ("0.5 0.0", "nan 0.0", "line 21: 'nan'"),
        ("0.5 0.0", "1.#INF 0.0", "line 21: '1.#INF'"),
        ("0.5 0.0", "1,500 0.0", "line 21: '1,500'"),
        ("0.5 0.0", "0\x005 0.0", "line 21"),
        ("0.5 0.0", "0.5", "line 21: 8 values where the skeleton has 9"),
        ("-90.0", "-90.0 1", "line 22: 10 values"),
        ("CHANNELS 3", "CHANNELS 4", "line 10"),
        ("3 Xrotation", "3 Xscale", "line 9: 'Xscale'"),
        ("OFFSET 0 2 0", "OFFSET 0 2", "line 9"),
        ("OFFSET 0 2 0", "", "without an OFFSET"),
        ("}\nMOTION", "MOTION", "line 15: 'MOTION'"),
        ("MOTION", "ROOT Other", "second figure"),
    ],
)
def test_faults_are_placed(old, new, expected, bvh_text, put, refusal):
    message = refusal(read, put("bad.bvh", bvh_text.replace(old, new)))
    assert "bad.bvh" in message
    assert expected in message


def test_a_file_cut_anywhere_is_refused_unless_its_rows_look_whole(bvh_text, put):
    last_row = bvh_text.rindex("\n0.0 0.0 0.0 0.0 -90")
    readable = []
    for length in range(len(bvh_text)):
        try:
            read(put("cut.bvh", bvh_text[:length]))
            readable.append(length)
        except TsbmError as error:
            assert "cut.bvh" in str(error)
            if bvh_text.index("{") < length <= bvh_text.index("Frame Time"):
                assert "cut short" in str(error)
    # Inside a row's last number: one frame short is a notice, and the last newline is optional.
    assert readable == [*range(last_row - 2, last_row + 2), *range(len(bvh_text) - 4, len(bvh_text))]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (b" \n", "empty"),
        (np.random.default_rng(0).bytes(3000), "not a BVH or AMC"),
        (b"<html>Not found</html>", "not a BVH or AMC"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
    ],
    ids=["blank", "binary", "page", "pointer"],
)
def test_other_files_are_named_for_what_they_are(content, expected, put, refusal):
    assert expected in refusal(read, put("a.bvh", content))


def test_missing_files_and_folders(tmp_path, refusal):
    assert "no such file" in refusal(read, tmp_path / "none.bvh")
    assert "read_all" in refusal(read, tmp_path)


def test_a_chain_deeper_than_the_recursion_limit(tmp_path):
    count = 1500
    rig = Skeleton([f"j{j}" for j in range(count)], range(-1, count - 1), [[0, 1, 0]] * count, [("Xrotation",)] * count)
    write(Motion(rig, np.zeros((2, count)), 30), tmp_path / "chain.bvh")
    clip = read(tmp_path / "chain.bvh")
    assert (clip.positions()[1, -1].tolist(), clip.up) == ([0, count, 0], "y")


@pytest.mark.parametrize("order", ["".join(axes) for axes in permutations("XYZ")])
def test_round_trip_in_every_rotation_order(order, biped, tmp_path):
    turns = tuple(f"{axis}rotation" for axis in order)
    rig = dataclasses.replace(biped.skeleton, channels=[own[:-3] + turns for own in biped.skeleton.channels])
    wild = biped.replace(values=np.random.default_rng(0).uniform(-180, 180, (300, biped.values.shape[1])))
    write(Motion.from_poses(rig, wild.rotations(), wild.translations(), 59.94), tmp_path / "a.BVH")
    again = read(tmp_path / "a.BVH")
    np.testing.assert_allclose(again.positions(True), wild.positions(True), atol=1e-4)
    assert (again.skeleton.channel_names, again.skeleton.end_sites) == (rig.channel_names, rig.end_sites)
    assert again.fps == pytest.approx(59.94)


def test_a_failed_write_leaves_the_old_file(biped, put, refusal, tmp_path):
    path = put("a.bvh", "old")
    assert ".bvh" in refusal(write, biped, tmp_path / "a.fbx")
    assert "at least one frame" in refusal(write, biped[:0], path)
    rig = dataclasses.replace(biped.skeleton, names=("a\nb", *biped.names[1:]))
    assert "rename" in refusal(write, biped.replace(skeleton=rig), path)
    biped.values[3, 0] = np.nan
    assert "frame 3" in refusal(write, biped, path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_real_files_match_other_readers_and_survive_writing(real_formats, tmp_path):
    expectations = json.loads((real_formats / "bvh/expected.json").read_text())
    assert expectations.keys() == {file.name for file in real_formats.glob("bvh/*.bvh")}
    for name, expected in expectations.items():
        clip = read(real_formats / "bvh" / name)
        assert len(clip) == expected["n_frames"], name
        assert 1 / clip.fps == pytest.approx(expected["frame_time"], rel=2e-4), name
        found = clip.positions()[expected["frames"]]
        for joint, places in expected["positions"].items():
            assert np.abs(found[:, clip.names.index(joint)] - places).max() <= expected["tolerance"], name
        write(clip, tmp_path / name)
        again = read(tmp_path / name)
        assert again.skeleton.channel_names == clip.skeleton.channel_names
        np.testing.assert_allclose(again.positions(True), clip.positions(True), atol=expected["tolerance"])

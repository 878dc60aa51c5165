import json
import re

import numpy as np
import pytest

from tsbm import TsbmError
from tsbm.datasets import read, write

# The starts of root, hip and thigh, and the thigh's tip, worked out on paper. The thigh's own x is -z.
POSITIONS = [
    [[0, 9, 0], [0, 9, 0], [1, 9, 0], [1, 5, 0]],
    [[1.5, 9, 0], [1.5, 9, 0], [2.5, 9, 0], [-1.5, 9, 0]],
    [[0, 9, 0], [0, 9, 0], [0, 10, 0], [0, 10, -4]],
]


def in_radians(text):
    return re.sub(r"\b90\b(?!\.)", repr(np.pi / 2), text).replace("deg", "rad").replace("DEGREES", "RADIANS")


def same(text):
    return text


HARMLESS = {
    "as is": (same, same),
    "CRLF and tabs": (lambda text: text.replace("\n", "\r\n").replace(" ", "\t"),) * 2,
    "upper case": (str.upper, same),
    "radians in the skeleton": (in_radians, same),
    "radians in the clip": (same, in_radians),
    "radians by the skeleton's word": (in_radians, lambda text: in_radians(text).replace(":RADIANS", "")),
    "no header": (same, lambda text: text[text.index("1\n") :].rstrip()),
    "comments in old encodings": (
        lambda text: text.replace("A leg", "Jambe créée à Besançon").encode("cp1252"),
        lambda text: text.replace("2\n", "# 歩く人の動き\n2\n").encode("shift_jis"),
    ),
    "bones in another order": (same, lambda text: re.sub("(root 1.5.*\n)(.*\n)", r"\2\1", text)),
    "decimal commas": (lambda text: text.replace(".", ","),) * 2,
    "dofs in another order": (
        lambda text: text.replace("rx rz", "ry rx"),
        lambda text: text.replace("thigh 90 0", "thigh 0 90"),
    ),
    "axis in another order": (lambda text: text.replace("0 90 0 XYZ", "0 90 0 ZXY"), same),
}


@pytest.mark.parametrize("quirk", HARMLESS)
def test_quirks_change_nothing(quirk, asf_text, amc_text, put, caplog):
    put("leg.ASF", HARMLESS[quirk][0](asf_text))
    clip = read(put("take.dat", HARMLESS[quirk][1](amc_text)))
    np.testing.assert_allclose(clip.positions(end_sites=True), POSITIONS, atol=1e-12)
    assert (clip.fps, clip.metres_per_unit) == (120, pytest.approx(0.056444, abs=1e-6))
    assert not caplog.text


def test_rotations_apply_in_the_order_listed(asf_text, amc_text, put):
    put("leg.asf", asf_text.replace("RX RY RZ", "RZ RY RX"))
    np.testing.assert_allclose(read(put("a.amc", amc_text)).positions(True)[2, 2:], [[0, 9, 1], [4, 9, 1]], atol=1e-12)


def test_a_bone_slides_along_its_own_axes(asf_text, amc_text, put):
    put("leg.asf", asf_text.replace("dof rx rz", "dof tx rz"))
    np.testing.assert_allclose(read(put("a.amc", amc_text)).positions()[1, 2], [2.5, 9, -90], atol=1e-12)


def test_the_rate_can_be_in_the_file_or_given(asf_text, amc_text, put):
    put("leg.asf", asf_text)
    path = put("a.amc", ":SAMPLES-PER-SECOND 60\n" + amc_text)
    assert (read(path).fps, read(path, fps=25).fps) == (60, 25)


def test_a_bone_that_never_moves_gets_a_notice(asf_text, amc_text, put, caplog):
    put("leg.asf", asf_text)
    clip = read(put("a.amc", re.sub("thigh.*\n", "", amc_text)))
    np.testing.assert_allclose(clip.positions(True)[1, 3], [2.5, 5, 0], atol=1e-12)
    assert "at rest: thigh" in caplog.text


def test_finding_the_skeleton(asf_text, amc_text, put, refusal):
    path = put("13_04.amc", amc_text)
    assert "no .asf" in refusal(read, path)
    longer = put("1.asf", asf_text.replace("length 4", "length 7"))
    assert "13.asf is not beside it" in refusal(read, path)
    put("other.asf", asf_text)
    assert "any of 1.asf, other.asf" in refusal(read, path)
    assert read(path, skeleton=longer).positions(True)[0, 3, 1] == 2
    own = put("13.asf", asf_text)
    assert read(path).positions(True)[0, 3, 1] == 5
    assert "holds no motion" in refusal(read, own)


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("thigh 90 0", "thigh 90", "a.amc, line 9: bone 'thigh' has 2 values, not 1"),
        ("thigh 90 0", "thing 90 0", "a.amc, line 9: bone 'thing' has no place in leg.asf"),
        ("thigh 90 0", "thigh inf 0", "a.amc, line 9: 'inf'"),
        ("thigh 90 0\n", "", "a.amc, line 7: the frame that starts here lacks bone 'thigh'"),
        ("\n3\n", "\n7\n", "a.amc, line 10: frame 7 follows frame 2"),
        ("\n3\n", "\n", "a.amc, line 10: bone 'root' comes twice"),
        ("hip thigh", "hip shin", "leg.asf, line 30: no bone is named 'shin'"),
        ("hip thigh", "hip thigh root", "leg.asf, line 30: bone 'root' has a place already"),
        ("hip thigh", "thigh thigh", "'thigh' does not hang from the root"),
        ("name thigh", "name hip", "leg.asf, line 19"),
        ("length 4", "", "leg.asf, line 18: 'length'"),
        ("dof rx rz", "dof rx l", "leg.asf, line 23"),
        ("90 0 XYZ", "90 0 XYX", "leg.asf, line 22"),
    ],
)
def test_faults_are_placed(old, new, expected, asf_text, amc_text, put, refusal):
    put("leg.asf", asf_text.replace(old, new))
    assert expected in refusal(read, put("a.amc", amc_text.replace(old, new)))


def test_files_cut_anywhere_are_refused_unless_a_frame_ends_there(asf_text, amc_text, put, refusal):
    path = put("a.amc", amc_text)
    for length in range(len(asf_text) - 1):
        put("leg.asf", asf_text[:length])
        assert "leg.asf" in refusal(read, path)
    put("leg.asf", asf_text)
    readable = []
    for length in range(len(amc_text)):
        try:
            read(put("a.amc", amc_text[:length]))
            readable.append(amc_text[:length].rstrip()[-4:])
        except TsbmError as error:
            assert "a.amc" in str(error)
    assert readable == [" 0 0", " 0 0", "90 0", "90 0", " 0 0"]


def test_real_files_match_another_reader_and_go_out_as_bvh(real_formats, tmp_path):
    for name, expected in json.loads((real_formats / "asf_amc/expected.json").read_text()).items():
        write(original := read(real_formats / "asf_amc" / name), tmp_path / "out.bvh")
        for clip in (original, read(tmp_path / "out.bvh")):
            assert (len(clip), clip.up) == (expected["n_frames"], "y")
            assert clip.metres_per_unit == pytest.approx(0.056444, abs=1e-6)
            owners = [*clip.skeleton.parents[1:], *(joint for joint, _ in clip.skeleton.end_sites)]
            assert {clip.names[owner] for owner in owners} == expected["positions"].keys()
            tips = [expected["positions"][clip.names[owner]] for owner in owners]
            np.testing.assert_allclose(clip.positions(True)[expected["frames"], 1:].swapaxes(0, 1), tips, atol=1e-4)


def test_a_real_clip_agrees_with_its_conversion_by_others(real_data):
    amc, bvh = read(real_data / "cmu02/02_01.amc"), read(real_data / "cmu02/02_01.bvh")[1:]
    twins = {
        "root": "Hips",
        "ltibia": "LeftLeg",
        "ltoes": "LeftToeBase",
        "rfoot": "RightFoot",
        "thorax": "Spine1",
    }
    ours = amc.positions()[:, [amc.names.index(name) for name in twins]]
    theirs = bvh.positions()[:, [bvh.names.index(name) for name in twins.values()]]
    np.testing.assert_allclose(ours, theirs, atol=2e-4)
    assert amc.fps == bvh.fps


def test_a_real_skeleton_tells_up_for_a_figure_lying_down_but_not_an_absurd_unit(real_data, put):
    skeleton = (real_data / "cmu02/02.asf").read_text()
    put("02.asf", skeleton.replace("length 0.45", "length 0.01"))
    walk = (real_data / "cmu02/02_01.amc").read_text()
    lying = read(put("02_01.amc", re.sub("(?m)^root .*", "root 30 3 30 -90 0 0", walk[: walk.index("\n3\n")])))
    assert (lying.up, lying.metres_per_unit) == ("y", pytest.approx(0.056444, abs=1e-6))
    assert read(put("02_02.amc", re.sub("(?m)^root .*", "root 30 30 17 90 0 0", walk))).up == "z"


def test_turning_corners_gives_smooth_root_angles(real_data):
    assert np.abs(np.diff(read(real_data / "cmu137/137_04.amc").values[:, 3:6], axis=0)).max() < 10

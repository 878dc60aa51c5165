import base64
import io
import sys
import tracemalloc

import numpy as np
import pytest
from PIL import Image, ImageSequence
from scipy.spatial.transform import Rotation

from tsbm import datasets, viz
from tsbm.datasets import Motion, Skeleton, walkers
from tsbm.errors import TsbmError

SMALL = (200, 150)  # too low for the key to the colours, so that only the figure is coloured


@pytest.fixture(scope="module")
def walk():
    return walkers.walk("strut", 2, turn=20)


def orange(picture):
    return picture[..., 0].astype(int) - picture[..., 2] > 70


def blue(picture):
    return picture[..., 2].astype(int) - picture[..., 0] > 70


def difference(first, second):
    return np.abs(np.asarray(first, float) - second).mean()


@pytest.mark.parametrize(("clip_fps", "film_fps"), [(30, 25), (120, 30), (10, 50)])
def test_a_gif_lasts_as_long_as_the_clip_and_shows_it(tmp_path, clip_fps, film_fps):
    film = viz.animate(walkers.walk(seconds=2, fps=clip_fps), tmp_path / "a.gif", size=SMALL, fps=film_fps)
    with Image.open(tmp_path / "a.gif") as gif:
        assert (gif.size, gif.info["loop"]) == (SMALL, 0)
        assert sum(frame.info["duration"] for frame in ImageSequence.Iterator(gif)) == 2000
        gif.seek(film_fps)
        shown = np.array(gif.convert("RGB"))
    assert difference(shown, film.frame(1)) < 2 < difference(shown, film.frame(1.3))


def test_an_mp4_lasts_as_long_as_the_clip_and_shows_it(tmp_path, walk):
    ffmpeg = pytest.importorskip("imageio_ffmpeg")
    film = viz.animate(walk, tmp_path / "-a $b.MP4", size=SMALL)
    about, *frames = ffmpeg.read_frames(str(tmp_path / "-a $b.MP4"))
    assert (about["duration"], about["size"], len(frames)) == (2, SMALL, 50)
    assert difference(np.frombuffer(frames[25], np.uint8).reshape(150, 200, 3), film.frame(1)) < 3


def test_mp4_without_the_extra_gives_the_install_command(tmp_path, walk, monkeypatch):
    monkeypatch.setitem(sys.modules, "imageio_ffmpeg", None)
    with pytest.raises(TsbmError, match=r'pip install "tsbm\[video\]"'):
        viz.animate(walk, tmp_path / "a.mp4")


def test_a_failing_encoder_leaves_the_old_file(tmp_path, walk, monkeypatch):
    ffmpeg = pytest.importorskip("imageio_ffmpeg")
    monkeypatch.setattr(ffmpeg, "get_ffmpeg_exe", lambda: sys.executable)  # which refuses ffmpeg's options
    (tmp_path / "a.mp4").write_text("old")
    with pytest.raises(OSError, match="ffmpeg stopped"):
        viz.animate(walk, tmp_path / "a.mp4")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_without_a_path_jupyter_gets_a_gif(walk):
    html = viz.animate(walk, size=SMALL)._repr_html_()
    assert Image.open(io.BytesIO(base64.b64decode(html.split("base64,")[1][:-2]))).n_frames == 50


def test_seen_from_the_front_the_orange_left_is_on_our_right(walk):
    picture = viz.animate(walk, size=SMALL, angle=0).frame(1)
    assert np.nonzero(orange(picture))[1].mean() > 100 > np.nonzero(blue(picture))[1].mean()


def test_the_seed_plays_first_in_grey(walk):
    film = viz.animate(walk[30:], seed=walk[:30], size=SMALL)
    assert len(film) == 50
    assert not orange(film.frame(0.96)).any()
    np.testing.assert_array_equal(film.frame(1), viz.animate(walk, size=SMALL).frame(1))


def test_a_stray_first_frame_does_not_swing_the_camera():
    clip = walkers.walk(seconds=6)
    values = clip.values.copy()
    values[0, 3] += 90
    plain, stray = (viz.animate(c, size=SMALL).frame(0.2) for c in (clip, clip.replace(values=values)))
    assert difference(plain, stray) < 0.5


def test_the_camera_follows_to_the_last_frame():
    film = viz.animate(walkers.walk(seconds=20, speed=2, turn=(0, 40, -40)), size=SMALL)
    for seconds in (0, 7, 13, 20):
        picture = film.frame(seconds)
        rows, columns = np.nonzero(orange(picture) | blue(picture))
        assert abs(columns.mean() - 100) < 12
        assert 20 < rows.min() < rows.max() < 145


@pytest.mark.parametrize(("up", "turn"), [("z", (90, 0, 0)), ("-y", (180, 0, 0)), ("x", (0, 0, -90))])
def test_the_up_axis_and_the_units_do_not_change_the_figure(walk, up, turn):
    rotation = Rotation.from_euler("xyz", turn, degrees=True)
    turns, moves = walk.rotations(), 100 * walk.translations()
    turns[:, 0], moves[:, 0] = (
        (rotation * Rotation.from_quat(turns[:, 0])).as_quat(),
        rotation.apply(moves[:, 0]),
    )
    rig = walk.skeleton
    tips = [(joint, 100 * np.array(tip)) for joint, tip in rig.end_sites]
    rig = Skeleton(rig.names, rig.parents, 100 * rig.offsets, rig.channels, tips)
    other, same = (viz.animate(c, size=SMALL).frame(1) for c in (Motion.from_poses(rig, turns, moves, 30, up=up), walk))
    assert (orange(other) != orange(same)).sum() < 0.05 * orange(same).sum()


def test_figures_stand_side_by_side_and_the_shorter_holds_its_pose(walk):
    film = viz.animate([walk[:15], walk], titles=["a $x$ {b}\n猫", "long " * 40], size=(400, 150))
    early, late = film.frame(1), film.frame(1.5)
    np.testing.assert_array_equal(early[:, :198], late[:, :198])
    assert difference(early[:, 202:], late[:, 202:]) > 1
    assert early[:18, :198].min() < 150 > early[:18, 202:].min()  # both titles are there


def test_the_title_follows_the_style_weights(walk):
    share = np.clip(np.arange(60) - 29, 0, 0.25)
    film = viz.animate(walk.replace(style_weights={"cat": 1 - share, "owl": share}), size=SMALL)
    for seconds, title in ((0, "cat"), (1.5, "cat 75% + owl 25%")):
        np.testing.assert_array_equal(film.frame(seconds), viz.animate(walk, titles=title, size=SMALL).frame(seconds))


@pytest.mark.parametrize("joints", [1, 2, 6])
@pytest.mark.parametrize("frames", [1, 20])
def test_a_rig_that_is_no_person_is_drawn(joints, frames):
    rig = Skeleton(list("abcdef"[:joints]), range(-1, joints - 1), np.ones((joints, 3)), [["Zrotation"]] * joints)
    picture = viz.animate(Motion(rig, np.full((frames, joints), 10.0), 30), size=SMALL).frame(0)
    assert (picture[..., 0] < 120).sum() > 30


def test_every_real_rig_is_drawn_within_the_picture(real_formats):
    for file in [*real_formats.glob("bvh/*.bvh"), *real_formats.glob("asf_amc/*.amc")]:
        figure = viz.animate(datasets.read(file), titles="", size=SMALL).frame(0.4).min(axis=-1) < 120
        assert figure.sum() > 150, file.name
        assert figure.sum() == figure[1:-1, 1:-1].sum(), file.name


def test_frames_are_not_kept(tmp_path, walk):
    viz.animate(walk[:2], tmp_path / "a.gif")
    film = viz.animate(walkers.walk(seconds=6))
    tracemalloc.start()
    film.save(tmp_path / "a.gif")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3 * 640 * 480 * 4


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"path": "a.avi"}, r"\.gif or \.mp4"),
        ({"path": "missing/a.gif"}, "does not exist"),
        ({"size": (10, 10)}, "64 pixels"),
        ({"fps": 100}, "1 to 50"),
        ({"titles": ["a", "b"]}, "one title for each"),
        ({"clips": []}, "no motion"),
        ({"clips": "walk.bvh"}, "no motion"),
        ({"seed": Motion(Skeleton(["a"], [-1], [[0, 0, 0]], [["Xposition"]]), [[0]], 30)}, "joints are not"),
    ],
)
def test_bad_requests_are_refused(tmp_path, monkeypatch, walk, settings, message):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(TsbmError, match=message):
        viz.animate(**{"clips": walk, "path": "a.gif"} | settings)
    assert not list(tmp_path.iterdir())

import numpy as np
import pytest

from tsbm import TsbmError, datasets
from tsbm.datasets import walkers
from tsbm.motion import compare, evaluate, moving_part
from tsbm.motion.measures import Yardstick
from tsbm.motion.takes import gather


def frozen_after(clip, frame):
    """The pose stops changing, while the hips glide on."""
    values = clip.values.copy()
    values[frame:, 3:] = values[frame, 3:]
    return clip.replace(values=values)


def test_figures_follow_their_definitions(clips):
    clip = clips[0]
    points, joint = clip.positions(), clip.names.index
    ground_speed = np.linalg.norm(np.diff(points[..., [0, 2]], axis=0), axis=2) * 30
    feet = [joint(name) for name in ("LeftFoot", "LeftToe", "RightFoot", "RightToe")]
    jerk = np.linalg.norm(np.diff(points, 3, axis=0), axis=2).mean(axis=1) * 30**3
    expected = {
        "speed": ground_speed[:, 0].mean(),
        "swing": np.linalg.norm(points[:, feet[0]] - points[:, feet[2]], axis=1).std(),
        "slide": ground_speed[:, feet].min(axis=1).mean(),
        "jerk": np.median(jerk),
        "pops": np.percentile(jerk, 99),
    }
    scores = compare(clip, clip)["normal"]
    for found in (scores.generated, scores.real):
        assert {figure: found[figure] for figure in expected} == pytest.approx(expected)
    assert scores.style_kept is None


def test_held_out_motion_passes_in_any_export(clips, edit):
    held_out = [walkers.walk(style, 10, fps=120, random_state=99) for style in ("normal", "march", "old")]
    report = compare([edit.reordered(edit.z_up_centimetres(clip)) for clip in held_out], clips)
    assert (report.n_still_walking, report.style_kept) == (3, 1)
    assert all(0.8 < report.median(figure) < 1.2 for figure in ("speed", "swing", "jerk"))


def test_held_out_real_motion_passes(real_data):
    moving = [moving_part(clip) for clip in datasets.read_all(real_data / "cmu137")]
    report = compare([clip[len(clip) // 2 :] for clip in moving], [clip[: len(clip) // 2] for clip in moving])
    assert report.n_still_walking == 10
    assert report.style_kept >= 0.9
    assert all(0.8 < report.median(figure) < 1.2 for figure in ("slide", "jerk", "pops"))


@pytest.mark.parametrize("frame", [0, 900])
def test_a_frozen_pose_that_glides_fails(clips, frame):
    scores = compare(frozen_after(walkers.walk("normal", 60), frame), clips)["normal"]
    assert scores.ratios["speed"] == pytest.approx(1, abs=0.1)
    assert not scores.still_walking
    assert scores.ratios["slide"] > 10


@pytest.mark.parametrize("styles", [slice(0, 4), slice(0, 6)])
def test_the_wrong_style_is_caught(clips, styles):
    report = compare([clips[2].replace(label="normal"), clips[3]], clips[styles])
    assert (report["normal"].style_kept, report["march"].style_kept) == (0, 1)


def test_real_clips_count_only_while_they_move(clips, edit):
    padded = edit.after_t_pose(edit.held(clips[0], -1, 3))
    assert len(moving_part(padded)) == pytest.approx(len(clips[0]), abs=3)
    assert compare(clips[0], padded)["normal"].ratios["speed"] == pytest.approx(1, abs=0.02)


def test_a_blend_is_judged_against_the_range_of_its_styles(clips):
    def ratio(speed):
        clip = walkers.walk("normal", 5, speed=speed)
        weights = dict.fromkeys(["normal", "old"], np.full(len(clip), 0.5))
        return compare(clip.replace(label=None, style_weights=weights), clips)["normal + old"].ratios["speed"]

    assert ratio(0.9) == 1
    assert ratio(1.7) == pytest.approx(1.7 / compare(clips[0], clips)["normal"].real["speed"], rel=0.05)


def test_a_model_carries_the_figures_of_its_clips(model, clips):
    report = evaluate(model, seconds=5)
    assert report == evaluate(model, clips, seconds=5)
    speed = report["old"].generated["speed"], report["old"].real["speed"]
    row = next(line for line in str(report).splitlines() if line.startswith("old"))
    assert "{:.2f} / {:.2f}".format(*speed) in row


def test_steps_through_the_floor_are_measured(clips, edit):
    clip = walkers.walk("normal", 20)
    heights = clip.values[:, 1] - 0.04 * (np.abs(np.arange(len(clip)) - 300) < 10)
    level, sunk = (compare(one, clips)["normal"] for one in (clip, edit.with_channel(clip, "Hips.Yposition", heights)))
    assert level.generated["penetration"] < 0.003
    assert sunk.generated["penetration"] == pytest.approx(0.04, abs=0.008)


def test_a_replay_reads_nothing_wherever_it_starts_and_faces(edit):
    real, fresh = (walkers.walk("normal", 14, fps=120, random_state=state) for state in (1, 2))
    replay = edit.moved(real[202:900], degrees=(0, 70, 0), shift=(3, 0, 1))
    copied, new = (compare(clip, real)["normal"] for clip in (replay, fresh))
    assert copied.generated["novelty"] < 0.002
    assert 0.5 < new.ratios["novelty"] < 2
    spliced = fresh.replace(values=np.vstack([fresh.values, real.values[100:780], fresh.values]))
    assert compare(spliced, real)["normal"].generated["novelty"] < 0.002


def test_novelty_is_the_distance_between_joints_in_the_nearest_window(clips):
    first, second = np.triu_indices(len(clips[0].names), 1)
    new, real = clips[0][:150], clips[1]
    ours, theirs = (np.linalg.norm(c.positions()[:, first] - c.positions()[:, second], axis=2) for c in (new, real))
    nearest = min(np.sqrt(np.mean((ours - theirs[start : start + 150]) ** 2)) for start in range(len(real) - 149))
    assert compare(new, real)["normal"].generated["novelty"] == pytest.approx(nearest, rel=0.35)


def test_variety_needs_runs_that_differ_by_more_than_a_delay(clips):
    def variety(*runs):
        return compare(runs, clips)["normal"].generated["variety"]

    assert variety(clips[0], clips[0][20:]) < 1e-4 < 0.003 < variety(clips[0], clips[1])
    assert np.isnan(variety(clips[0]))


def test_what_a_model_keeps_of_its_clips_is_bounded(clips):
    yardstick = Yardstick.fit(gather([clips[0][:60], *clips[2:]]), most_sketched=660)
    assert yardstick.sketches.shape == (660, 12)
    assert np.bincount(*yardstick.spans.T).tolist() == [60, 300, 300]


def test_styles_that_do_not_match_are_named(model, clips):
    with pytest.raises(TsbmError, match="style 'march', but the real clips have normal"):
        compare(clips[2], clips[0])
    with pytest.raises(TsbmError, match="labelled run, but the model's styles are normal, march, old"):
        evaluate(model, clips[0].replace(label="run"))

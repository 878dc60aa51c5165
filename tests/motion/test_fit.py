import numpy as np
import pytest
from sklearn.base import clone

import tsbm
from tsbm import MotionModel, TsbmError, datasets
from tsbm.datasets import walkers
from tsbm.motion import compare, evaluate


def test_every_style_walks_on_and_stays_itself(model):
    report = evaluate(model)
    assert report.n_still_walking == 3
    assert report.style_kept > 0.95
    assert 0.5 < report.median("jerk") < 1.5


def test_the_plain_crbm_does_too(clips):
    report = evaluate(MotionModel("crbm", settings={"n_epochs": 80}).fit(clips), seconds=30)
    assert report.n_still_walking == 3
    assert report.style_kept > 0.9


def test_training_reports_clips_and_seconds(quick, clips, capsys):
    quick.set_params(verbose=True).fit(clips[:3])
    assert quick.n_clips_ == {"normal": 2, "march": 1}
    assert quick.seconds_ == pytest.approx({"normal": 16, "march": 8})
    lines = [line.split() for line in capsys.readouterr().out.splitlines()]
    assert lines[1:3] == [["normal", "2", "16.0"], ["march", "1", "8.0"]]


@pytest.mark.parametrize("n_frames", [1, 20])
def test_a_t_pose_is_set_aside(quick, clips, edit, caplog, n_frames):
    quick.fit([edit.after_t_pose(clip, n_frames) for clip in clips[:2]])
    assert quick.seconds_["normal"] == pytest.approx(16)
    assert caplog.messages == [f"Set aside {2 * n_frames} T-pose or stray frame(s): clip 1, clip 2."]


def test_standing_and_pauses_are_set_aside(quick, clips, edit, caplog):
    quick.fit(edit.held(edit.held(edit.held(clips[0], -1, 30), 120, 2), 0, 3))
    assert quick.seconds_["normal"] == pytest.approx(8, abs=0.6)
    assert "standing at the start or end" in caplog.text
    assert "of pauses" in caplog.text


def test_styles_on_the_spot_are_learned_whole(clips, edit, caplog):
    treadmill = edit.in_place(walkers.walk(seconds=8)).replace(label="treadmill")
    statue = edit.held(clips[0][:1], 0, 4).replace(label="statue")
    idle = edit.with_channel(statue, "Chest.Xrotation", 3 * np.sin(np.arange(len(statue)) / 8)).replace(label="idle")
    model = MotionModel(settings={"n_epochs": 120}).fit([clips[2], treadmill, idle, statue])
    assert model.seconds_ == pytest.approx({"march": 8, "treadmill": 8, "idle": 4, "statue": 4}, abs=0.05)
    assert not caplog.messages
    made = {style: model.generate(seconds=10, style=style, random_state=0) for style in model.styles_}
    assert 0.7 < compare(made["treadmill"], treadmill)["treadmill"].ratios["swing"] < 1.3
    assert np.ptp(made["treadmill"].positions()[:, 0, ::2], axis=0).max() < 1e-6
    assert np.ptp(made["statue"].positions(), axis=0).max() < 1e-4
    assert 1 < made["idle"].values[:, idle.skeleton.channel_names.index("Chest.Xrotation")].std() < 3
    # The idle figure gets going when asked to.
    assert compare(model.generate(idle, 10, "march", 0), clips[2])["march"].still_walking


def test_mixed_exports_and_rates_train_together(edit, caplog):
    normal, march, old = (walkers.walk(s, 8, fps=fps) for s, fps in [("normal", 24), ("march", 120), ("old", 50)])
    mixed = [
        edit.z_up_centimetres(normal),
        edit.reordered(march),
        edit.moved(edit.stretched(old, 0.8), shift=(0, 2, 0)),
    ]
    model = MotionModel(settings={"n_epochs": 60}).fit(mixed)
    assert caplog.messages == ["Scaled other body proportions to fit the first clip: clip 3."]
    assert evaluate(model, [normal, march, old], seconds=10).n_still_walking == 3
    made = model.generate(seconds=2, style="old")
    assert (made.up, made.fps, made.skeleton) == ("z", 24, mixed[0].skeleton)
    assert abs(made.positions(end_sites=True)[..., 2].min()) < 3


def test_one_label_over_two_paces_keeps_the_seeds_pace(clips):
    model = MotionModel(settings={"n_epochs": 100}).fit(clips[:2] + clips[4:], styles="walk")
    assert model.styles_ == ["walk"]
    for seed in clips[0], clips[4]:
        made = model.generate(seed, 30, random_state=0).replace(label=seed.label)
        assert compare(made, clips)[seed.label].ratios["speed"] == pytest.approx(1, abs=0.15)


def test_so_does_one_clip_that_changes_pace():
    slow, fast = walkers.walk(seconds=6, speed=0.6), walkers.walk(seconds=8, speed=1.7)
    blend = np.clip(np.arange(len(slow) + len(fast) - 10) - len(slow) + 10, 0, 10)[:, None] / 10
    onward = fast.values + np.pad(slow.values[-10, :3] * [1, 0, 1], (0, fast.values.shape[1] - 3))
    before = np.pad(slow.values, [(0, len(fast) - 10), (0, 0)], "edge")
    after = np.pad(onward, [(len(slow) - 10, 0), (0, 0)], "edge")
    model = MotionModel(settings={"n_epochs": 200}).fit(slow.replace(values=before + blend * (after - before)))
    for seed in slow, fast:
        made = model.generate(seed, 20, random_state=0)
        assert compare(made, seed)["normal"].ratios["speed"] == pytest.approx(1, abs=0.15)


def test_a_store_is_as_good_as_a_list(quick, clips, tmp_path):
    with datasets.Store(tmp_path / "clips.h5", "w") as store:
        store["a"], store["b"] = clips[0], clips[2]
    with datasets.Store(tmp_path / "clips.h5") as store:
        stored = clone(quick).fit(store)
    listed = quick.fit([clips[0], clips[2]])
    np.testing.assert_array_equal(stored.generate(random_state=1), listed.generate(random_state=1))


def test_an_instance_is_used_as_given_and_left_unfitted(clips):
    given = tsbm.CRBM(n_hidden=12, order=9, n_epochs=2, variance=1.0)
    model = MotionModel(given, fps=20).fit(clips[0].replace(label=None))
    assert (model.model_.n_hidden, model.model_.order, model.model_.n_epochs) == (12, 9, 2)
    assert not hasattr(given, "history_")
    assert model.styles_ == ["default"]


def test_a_structured_model_gets_a_group_for_each_joint(clips):
    model = MotionModel(tsbm.StructuredRTRBM(n_hidden=24, n_epochs=1)).fit(clips[0])
    joints, groups = model.features_.joints, model.model_.groups
    assert len(joints) > 24
    assert len(set(zip(joints, groups, strict=True))) == len(set(joints)) == len(model.model_.graph_)


def test_a_style_is_never_dropped_silently(quick, clips, caplog):
    with pytest.raises(TsbmError, match="clip 2 is too short to learn the style 'march'"):
        quick.fit([clips[0], clips[2][:3]])
    assert quick.fit([clips[0], clips[1][:3]]).n_clips_ == {"normal": 1}
    assert "Left out clips" in caplog.text


def test_clips_of_different_rigs_are_refused(quick, clips, edit):
    with pytest.raises(TsbmError, match=r"b\.bvh has another rig than a\.bvh .*adds the joints Reference"):
        quick.fit([clips[0].replace(source="a.bvh"), edit.under_root(clips[1]).replace(source="b.bvh")])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"model": "lstm"}, "Unknown model 'lstm'"),
        ({"model": tsbm.CRBM}, "an instance"),
        ({"fps": 0}, "fps must be"),
        ({"settings": {"depth": 3}}, "Unknown setting 'depth'"),
        ({"settings": {"order": "3"}}, "order must be"),
        ({"settings": {"visible": "binary"}}, "Poses are real numbers"),
    ],
)
def test_bad_settings_are_named(clips, arguments, message):
    with pytest.raises(TsbmError, match=message):
        MotionModel(**arguments).fit(clips)


def test_bad_clips_are_named(quick, clips):
    for given, message in ([], "no clips"), ("a.bvh", "datasets.read"), (clips[0][:0], "no frames"):
        with pytest.raises(TsbmError, match=message):
            quick.fit(given)
    with pytest.raises(TsbmError, match="6 clips but 1 styles"):
        quick.fit(clips, ["normal"])
    with pytest.raises(TsbmError, match="not fitted"):
        quick.generate()


def test_ten_real_styles_walk_on(real_data):
    clips = datasets.read_all(real_data / "cmu137")
    model = MotionModel().fit(clips)
    # These seeds end standing, and are not labelled.
    made = [model.generate(clip.resample(30).replace(label=None), 60, random_state=0) for clip in clips]
    assert [clip.label for clip in made] == [clip.label for clip in clips]
    report = compare(made, clips)
    assert report.n_still_walking == 10
    assert report.style_kept >= 0.95
    assert report.median("slide") < 1
    assert 0.5 < report.median("jerk") < 1.3
    assert report.median("pops") < 1.5


def test_one_short_real_clip_does_not_jitter(real_data):
    model = MotionModel().fit(datasets.read(real_data / "cmu137/137_04.amc"))
    assert 0.5 < evaluate(model, seconds=10).median("jerk") < 1.3


def test_real_walks_and_runs_go_on_as_they_were(real_data):
    clips = datasets.read_all(real_data / "cmu35")
    model = MotionModel().fit(clips[1:16] + clips[17:], styles="any")
    for seed, speed in (clips[0], 1.25), (clips[16], 3.3):
        hips = model.generate(seed, 20, random_state=0)[::12].positions()[100:, 0, ::2] * seed.metres_per_unit
        assert np.linalg.norm(np.diff(hips, axis=0), axis=1).mean() * 10 == pytest.approx(speed, rel=0.2)


def test_markers_beside_the_clips_are_left_out(quick, clips, caplog):
    markers = datasets.Markers(clips[0].names, clips[0].positions(), clips[0].fps, label="raw", source="raw.c3d")
    assert quick.fit([markers, clips[0]]).styles_ == [clips[0].label]
    assert "raw.c3d" in caplog.text

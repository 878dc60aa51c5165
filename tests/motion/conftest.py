import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from tsbm import MotionModel
from tsbm.datasets import Motion, Skeleton, walkers

POSITION = ("Xposition", "Yposition", "Zposition")
ROTATION = ("Zrotation", "Xrotation", "Yrotation")


@pytest.fixture(scope="session")
def clips():
    return [
        walkers.walk(style, seconds=8, turn=turn, random_state=turn + 15)
        for style in ("normal", "march", "old")
        for turn in (-15, 15)
    ]


@pytest.fixture(scope="session")
def model(clips):
    return MotionModel().fit(clips)


@pytest.fixture
def quick():
    """A model for tests of bookkeeping, where the quality of the motion does not matter."""
    return MotionModel(settings={"n_epochs": 2, "n_hidden": 16, "n_factors": 16})


@pytest.fixture
def small():
    """The least model that still walks."""
    return MotionModel(settings={"n_epochs": 8, "n_hidden": 16, "n_factors": 32})


@pytest.fixture(scope="session")
def edit():
    return Edits


@pytest.fixture(scope="session")
def gauge():
    return Gauges


class Gauges:
    @staticmethod
    def slip(clip):
        """The worst foot's mean speed over the ground while it is planted, in m/s: that of its slowest point."""
        points = np.delete(clip.positions(end_sites=True), "xyz".index(clip.up), axis=2) * clip.metres_per_unit
        speeds = np.linalg.norm(np.diff(points, axis=0), axis=2) * clip.fps
        feet = {name: clip.body.branch(clip.names.index(name)) for name in clip.contacts}
        return max(speeds[clip.contacts[name][1:]][:, foot].min(axis=1).mean() for name, foot in feet.items())


class Edits:
    """The same motion as other tools would have exported it."""

    @staticmethod
    def rebuilt(clip, skeleton=None, rotations=None, translations=None, **fields):
        fields = {"label": clip.label, "up": clip.up, "metres_per_unit": clip.metres_per_unit} | fields
        rotations = clip.rotations() if rotations is None else rotations
        translations = clip.translations() if translations is None else translations
        return Motion.from_poses(skeleton or clip.skeleton, rotations, translations, clip.fps, **fields)

    @staticmethod
    def joints(clip):
        return zip(clip.names, clip.skeleton.channels, strict=True)

    @staticmethod
    def with_skeleton(skeleton, **changes):
        names = ("names", "parents", "offsets", "channels", "end_sites")
        return Skeleton(**({name: getattr(skeleton, name) for name in names} | changes))

    @classmethod
    def moved(cls, clip, degrees=(0, 0, 0), shift=(0, 0, 0), **fields):
        """Turned and shifted as a whole, by its root."""
        turn, rotations, moves = Rotation.from_rotvec(degrees, True), clip.rotations(), clip.translations()
        rotations[:, 0] = (turn * Rotation.from_quat(rotations[:, 0])).as_quat()
        moves[:, 0] = turn.apply(moves[:, 0]) + shift
        return cls.rebuilt(clip, None, rotations, moves, **fields)

    @classmethod
    def z_up_centimetres(cls, clip):
        """With the rest pose turned too, as Blender does."""
        matrix, old = Rotation.from_rotvec([90, 0, 0], True).as_matrix().T, clip.skeleton
        tips = tuple((joint, tuple(100 * np.array(tip) @ matrix)) for joint, tip in old.end_sites)
        skeleton = cls.with_skeleton(old, offsets=100 * old.offsets @ matrix, end_sites=tips)
        rotations = clip.rotations()
        rotations[..., :3] = rotations[..., :3] @ matrix
        moves = 100 * clip.translations() @ matrix
        return cls.rebuilt(clip, skeleton, rotations, moves, up="z", metres_per_unit=0.01)

    @classmethod
    def with_other_axes(cls, clip):
        """The same positions from joints whose axes are each turned their own way."""
        old, axes = clip.skeleton, Rotation.random(len(clip.names), random_state=0)
        offsets, rotations, moves = old.offsets.copy(), clip.rotations(), clip.translations()
        for joint, parent in enumerate(old.parents):
            back = axes[parent].inv() if parent >= 0 else Rotation.identity()
            rotations[:, joint] = (back * Rotation.from_quat(rotations[:, joint]) * axes[joint]).as_quat()
            offsets[joint], moves[:, joint] = back.apply(offsets[joint]), back.apply(moves[:, joint])
        tips = tuple((joint, tuple(axes[joint].inv().apply(tip))) for joint, tip in old.end_sites)
        channels = [POSITION + ROTATION] + [ROTATION] * (len(offsets) - 1)
        skeleton = cls.with_skeleton(old, offsets=offsets, end_sites=tips, channels=channels)
        return cls.rebuilt(clip, skeleton, rotations, moves)

    @classmethod
    def reordered(cls, clip):
        """Siblings in reverse, and another rotation order."""
        old = clip.skeleton

        def below(joint):
            return [joint, *(each for child in old.children[joint][::-1] for each in below(child))]

        order = below(0)
        skeleton = Skeleton(
            [old.names[joint] for joint in order],
            [-1, *(order.index(old.parents[joint]) for joint in order[1:])],
            old.offsets[order],
            [POSITION + ROTATION] + [ROTATION] * (len(order) - 1),
            [(order.index(joint), tip) for joint, tip in old.end_sites],
        )
        return cls.rebuilt(clip, skeleton, clip.rotations()[:, order], clip.translations()[:, order])

    @classmethod
    def under_root(cls, clip, root_travels=False):
        """Below a new root, which is fixed, or takes over the travel but does not turn."""
        old = clip.skeleton
        channels = [POSITION + ROTATION, ROTATION if root_travels else old.channels[0], *old.channels[1:]]
        skeleton = Skeleton(
            ["Reference", *old.names],
            [-1, *(parent + 1 for parent in old.parents)],
            [[0, 0, 0], [0, 0, 0], *old.offsets[1:]],
            channels,
            [(joint + 1, tip) for joint, tip in old.end_sites],
        )
        moves = np.insert(clip.translations(), int(root_travels), 0, axis=1)
        return cls.rebuilt(clip, skeleton, np.insert(clip.rotations(), 0, [0, 0, 0, 1], axis=1), moves)

    @classmethod
    def stretched(cls, clip, factor):
        old = clip.skeleton
        tips = tuple((joint, tuple(factor * np.array(tip))) for joint, tip in old.end_sites)
        skeleton = cls.with_skeleton(old, offsets=factor * old.offsets, end_sites=tips)
        return cls.rebuilt(clip, skeleton, None, factor * clip.translations())

    @staticmethod
    def with_channel(clip, name, values):
        changed = clip.values.copy()
        changed[:, clip.skeleton.channel_names.index(name)] = values
        return clip.replace(values=changed)

    @staticmethod
    def held(clip, at, seconds):
        """Standing still in the pose of frame `at`."""
        repeats = np.ones(len(clip), int)
        repeats[at] += round(seconds * clip.fps)
        return clip.replace(values=clip.values.repeat(repeats, axis=0))

    @staticmethod
    def after_t_pose(clip, n_frames=1):
        pose = np.zeros((n_frames, clip.values.shape[1]))
        pose[:, 1] = clip.values[0, 1]
        pose[:, clip.skeleton.channel_names.index("LeftArm.Zrotation")] = 90
        pose[:, clip.skeleton.channel_names.index("RightArm.Zrotation")] = -90
        return clip.replace(values=np.vstack([pose, clip.values]))

    @classmethod
    def in_place(cls, clip):
        return cls.with_channel(cls.with_channel(clip, "Hips.Xposition", 0), "Hips.Zposition", 0)

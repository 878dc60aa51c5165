"""Pose features: numbers that do not depend on where a figure is or which way it faces."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tsbm.datasets import Motion
from tsbm.datasets import rotations as quat
from tsbm.errors import TsbmError
from tsbm.jit import compiled
from tsbm.motion.curves import Array, every, frame_step, interpolate
from tsbm.motion.floor import fit_floor, floor_height
from tsbm.motion.joint_axes import mean_rotations
from tsbm.motion.rig import Body, Rig, shortest_arc, thinned
from tsbm.motion.spatial import UP, Tree, about, add, multiply, put, quaternion, set_quaternion, set_vector, vector

N_TRAVEL = 3
_TRAVEL_NAMES = ("sideways", "forward", "turn")
_UP = np.array(UP)
# Radians or metres: files round their numbers to less than this.
_CONSTANT = 1e-5
# Differences too small to see: of a joint's place in metres, and of speed and turn rate.
_UNSEEN, _UNSEEN_TRAVEL = 0.01, (0.05, 0.05, 0.1)
_FIT_FRAMES = 50_000
_FLOOR_FPS = 25


@dataclass(frozen=True)
class Anchor:
    """What features leave out of a clip: whose body it is, where it stands, and its constant channels.

    `place` is (x, z, heading) one frame before the first; `floor` is a plane; `rest` is a row of channels.
    """

    body: Body
    place: Array
    floor: Array
    rest: Array


@dataclass(frozen=True)
class Track:
    """A clip at its own frame rate: `(frames, features)`, with (x, z, heading) in place of their rates."""

    frames: Array
    fps: float
    body: Body
    floor: Array
    rest: Array

    def features(self, fps: float, start: float = 0.0) -> Array:
        """Features at `fps`, from the frame numbered `start`."""
        return _rates(interpolate(self.frames, every(frame_step(self.fps, fps), len(self.frames), start)), fps)

    def last_features(self, fps: float) -> Array:
        """Features at `fps`, timed so that the last row is the last frame."""
        return self.features(fps, (len(self.frames) - 1 + 1e-9) % frame_step(self.fps, fps))

    def postures(self, figure: Array) -> Array:
        """The clip's `(frames, joints, 3)` positions as seen from its hips, `(frames, 3 * joints)`."""
        unturn = quat.from_rotvec(-self.frames[:, None, 2:3] * _UP)
        return quat.rotate(unturn, figure - figure[:, :1]).reshape(len(figure), -1)

    def onward(self) -> Anchor:
        """The anchor for what follows the last frame. The floor goes on level, for its slope is local."""
        place = self.frames[-1, :N_TRAVEL]
        return Anchor(self.body, place, np.array([0, 0, floor_height(self.floor, place[:2])]), self.rest)


class PoseFeatures:
    """An invertible map between clips of one rig and `(frames, features)` arrays.

    The columns are sideways and forward speed (m/s), turn rate (rad/s), the height above the floor (m), and
    for each joint its rotation from its mean (rad) and its position channels (m), along the axes on which
    they vary. `joints` names the joint of each column, and `names` the column.

    >>> features = PoseFeatures.fit(clips)
    >>> rows = features.transform(clips[0], fps=30)
    >>> rows, anchor = features.encode(clips[0])
    >>> again = features.decode(rows, anchor, clips[0].fps)
    """

    def __init__(self, rig: Rig, turner: int, centres: Array, mean: Array, basis: Array) -> None:
        self.rig = rig
        self.turner = turner
        # Channels come in threes: a rotation vector for each joint, then a translation for each.
        self.centres = np.reshape(centres, (len(rig.bones), 4))
        self.mean = np.reshape(mean, 6 * len(rig.bones))
        self.basis = np.reshape(basis, (len(self.mean), -1))

    @classmethod
    def fit(cls, clips: Sequence[Motion], rig: Rig | None = None) -> "PoseFeatures":
        """Learn the mean pose and the channels that move. The first clip gives the rig and its size."""
        if not clips or not all(len(clip) for clip in clips):
            raise TsbmError("Pose features need at least one clip, and at least one frame in each.")
        rig = rig or Rig.of(clips[0])
        step = 1 + sum(map(len, clips)) // _FIT_FRAMES
        clips = [clip[::step] for clip in clips]
        bodies = [rig.match(clip, f"Clip {number}") for number, clip in enumerate(clips, start=1)]
        sparse = [body.poses(thinned(clip, 100)) for body, clip in zip(bodies, clips, strict=True)]
        turner = _turning_joint(rig, [turns for turns, _ in sparse])
        centres = mean_rotations(np.concatenate([turns for turns, _ in sparse]))
        centres[turner] = _upright_facing(rig, turner, sparse)
        size = 6 * len(centres)
        whole = cls(rig, turner, centres, np.zeros(size), np.eye(size))
        channels = np.concatenate([whole._channels(*pair)[1] for pair in zip(bodies, clips, strict=True)])
        return cls(rig, turner, centres, channels.mean(axis=0), _moving_axes(channels))

    def to_dict(self) -> dict[str, Any]:
        """The map as plain values, for saving."""
        arrays = {"centres": self.centres, "mean": self.mean, "basis": self.basis}
        return arrays | {"rig": self.rig.to_dict(), "turner": self.turner}

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> "PoseFeatures":
        """The map that `to_dict` described."""
        rig = Rig.from_dict(saved["rig"])
        return cls(rig, saved["turner"], saved["centres"], saved["mean"], saved["basis"])

    @property
    def joints(self) -> tuple[str, ...]:
        """The joint that each column belongs to."""
        names = self.rig.skeleton.names
        return (names[self.rig.hips],) * N_TRAVEL + tuple(names[at % len(names)] for at in self._triples)

    @property
    def names(self) -> tuple[str, ...]:
        """A name for each column, such as "root.forward" or "ltibia.rotation1"."""
        triples, count = list(self._triples), len(self.centres)
        kinds = [
            f"{'rotation' if triple < count else 'position'}{triples[: at + 1].count(triple)}"
            for at, triple in enumerate(triples)
        ]
        return tuple(map(".".join, zip(self.joints, (*_TRAVEL_NAMES, *kinds), strict=True)))

    @property
    def resolution(self) -> Array:
        """For each column, a change too small to see: a finger may turn further than a thigh."""
        lengths, reach = np.linalg.norm(self.rig.bones, axis=1), np.full(len(self.centres), 0.05)
        for joint in reversed(self.rig.limbs):
            parent = self.rig.skeleton.parents[joint]
            reach[parent] = max(reach[parent], reach[joint] + lengths[joint])
        reach[self.rig.line_to(self.rig.hips)] = reach.max()
        return np.append(_UNSEEN_TRAVEL, (_UNSEEN / np.append(reach, np.ones_like(reach)))[self._triples])

    @property
    def _triples(self) -> Any:
        return np.abs(self.basis).argmax(axis=0) // 3

    def transform(self, clip: Motion, fps: float | None = None) -> Array:
        """The clip's `(frames, features)`, at its own frame rate or at `fps`."""
        return self.track(clip).features(fps or clip.fps)

    def encode(self, clip: Motion) -> tuple[Array, Anchor]:
        """The clip's `(frames, features)`, and the anchor with which `decode` gives the clip back."""
        track = self.track(clip)
        rows = track.features(clip.fps)
        sideways, forward, turn = rows[0, :N_TRAVEL] / clip.fps
        x, z, heading = track.frames[0, :N_TRAVEL]
        before = complex(x, z) - complex(sideways, forward) * np.exp(-1j * (heading - turn / 2))
        place = np.array([before.real, before.imag, heading - turn])
        return rows, Anchor(track.body, place, track.floor, track.rest)

    def decode(self, rows: Array, anchor: Anchor, fps: float) -> Motion:
        """The clip with these `(frames, features)`, which starts one frame after the anchor's place."""
        if np.ndim(rows) != 2 or np.shape(rows)[1] != len(self.joints):
            raise TsbmError(f"Features have shape {np.shape(rows)}; give (frames, {len(self.joints)}).")
        return self.motion(travelled(rows, anchor.place, fps), anchor, fps)

    def track(self, clip: Motion, body: Body | None = None) -> Track:
        """The clip in the form from which features at any frame rate are taken."""
        body = body or self.rig.match(clip)
        places, channels, floor = self._channels(body, clip)
        moving = (channels - self.mean) @ self.basis
        rest = channels[-1] - moving[-1] @ self.basis.T
        return Track(np.hstack([places, moving]), clip.fps, body, floor, rest)

    def motion(self, frames: Array, anchor: Anchor, fps: float) -> Motion:
        """The clip whose `Track.frames` these are."""
        places = np.column_stack([frames[:, :N_TRAVEL], floor_height(anchor.floor, frames[:, :2])])
        return anchor.body.motion(*Poser(self, anchor).at(frames, places), fps)

    def _channels(self, body: Body, clip: Motion) -> tuple[Array, Array, Array]:
        """(x, z, heading) and all channels for each frame, and the floor."""
        turns, moves = body.poses(clip)
        sparse = clip[:: max(1, int(clip.fps / _FLOOR_FPS))]
        floor = fit_floor(body.lowest_points(sparse), sparse.fps)
        hips = _world(self.rig, self.rig.hips, turns, moves)[1]
        facing = _world(self.rig, self.turner, turns, moves)[0]
        heading, lean = _heading_and_lean(quat.multiply(facing, quat.conjugate(self.centres[self.turner])))
        rotvecs = quat.to_rotvec(quat.multiply(quat.conjugate(self.centres), turns))
        rotvecs[:, self.turner] = lean
        moves -= body.bones
        moves[:, self.rig.hips] = (hips[:, 1] - floor_height(floor, hips[:, ::2]))[:, None] * _UP
        channels = np.concatenate([rotvecs, moves], axis=1).reshape(len(clip), -1)
        return np.column_stack([hips[:, ::2], heading]), channels, floor


class Poser:
    """Turns features into poses on the rig: `(frames, joints, 4)` rotations and `(frames, joints, 3)` translations."""

    def __init__(self, features: PoseFeatures, anchor: Anchor) -> None:
        self._tree, self._centres = features.rig.tree(features.turner), features.centres
        self._rest, self._bones = anchor.rest.reshape(-1, 3), anchor.body.bones
        # Each column moves one triple of channels, along one axis.
        self._triples = features._triples
        self._axes = features.basis.reshape(len(self._rest), 3, -1)[self._triples, :, np.arange(len(self._triples))]

    def at(self, rows: Array, places: Array) -> tuple[Array, Array]:
        """The poses at `(frames, 4)` places: x, z, heading and the floor's height. Travel in `rows` is ignored."""
        parts = self._tree, self._centres, self._bones, self._rest, self._triples, self._axes
        return _pose(*parts, np.ascontiguousarray(rows, np.float64), places)

    def on_the_spot(self, rows: Array, floor: float) -> tuple[Array, Array]:
        """The poses over the origin, facing ahead, on a floor of this height."""
        places = np.zeros((len(rows), 4))
        places[:, 3] = floor
        return self.at(rows, places)


@compiled
def _pose(
    tree: Tree, centres: Array, bones: Array, rest: Array, triples: Any, axes: Array, rows: Array, places: Array
) -> tuple[Array, Array]:
    count, own = len(centres), np.empty(rest.shape)
    turns, moves = np.empty((len(rows), count, 4)), np.empty((len(rows), count, 3))
    for frame in range(len(rows)):
        for triple in range(len(rest)):
            set_vector(own, triple, vector(rest, triple))
        for column, triple in enumerate(triples):
            set_vector(own, triple, add(vector(own, triple), vector(axes, column), rows[frame, N_TRAVEL + column]))
        rotations, translations = turns[frame], moves[frame]
        for joint in range(count):
            set_quaternion(rotations, joint, multiply(quaternion(centres, joint), about(vector(own, joint), 1.0)))
            set_vector(translations, joint, add(vector(bones, joint), vector(own, count + joint), 1.0))
        x, z, heading, floor = places[frame]
        lean = multiply(about(vector(own, tree.turner), 1.0), quaternion(centres, tree.turner))
        hips = x, floor + own[count + tree.hips, 1], z
        put(tree, rotations, translations, multiply(about(UP, heading), lean), hips)
    return turns, moves


def travelled(rows: Array, place: Array, fps: float) -> Array:
    """Features with their speeds summed into (x, z, heading), onward from `place`."""
    sideways, forward, turn = rows[:, :N_TRAVEL].T / fps
    heading = place[2] + np.cumsum(turn)
    ground = complex(*place[:2]) + np.cumsum((sideways + 1j * forward) * np.exp(-1j * (heading - turn / 2)))
    return np.column_stack([ground.real, ground.imag, heading, rows[:, N_TRAVEL:]])


def _rates(frames: Array, fps: float) -> Array:
    """The inverse of `travelled`. The first frame, which has no past, gets the speeds of the second."""
    dx, dz, turn = np.diff(frames[:, :N_TRAVEL], axis=0).T
    step = (dx + 1j * dz) * np.exp(1j * (frames[1:, 2] - turn / 2))
    rates = np.column_stack([step.real, step.imag, turn]) * fps
    first = rates[:1] if len(rates) else np.zeros((1, N_TRAVEL))
    return np.hstack([np.vstack([first, rates]), frames[:, N_TRAVEL:]])


def _world(rig: Rig, joint: int, turns: Array, moves: Array) -> tuple[Array, Array]:
    """One joint's world rotation and position; joint -1 is the world itself."""
    rotation, position = quat.identity(len(turns)), np.zeros((len(turns), 3))
    for link in rig.line_to(joint):
        position = position + quat.rotate(rotation, moves[:, link])
        rotation = quat.multiply(rotation, turns[:, link])
    return rotation, position


def _heading_and_lean(facing: Array) -> tuple[Array, Array]:
    """Split rotations into a turn about the vertical, and the lean that is left, as a rotation vector."""
    heading = np.unwrap(2 * np.arctan2(facing[:, 1], facing[:, 3]))
    return heading, quat.to_rotvec(quat.multiply(quat.from_rotvec(-heading[:, None] * _UP), facing))


def _turning_joint(rig: Rig, clips: list[Array]) -> int:
    """The joint that turns the figure: some rigs travel on one joint and turn on the next."""
    line, children = rig.line_to(rig.hips), rig.skeleton.children
    while len(children[line[-1]]) == 1:
        line.append(children[line[-1]][0])
    if not children[line[-1]]:
        line = rig.line_to(rig.hips)
    spread = np.zeros(len(line))
    for turns in clips:
        spread += np.abs(quat.to_rotvec(quat.multiply(quat.conjugate(turns[0, line]), turns[:, line]))).sum((0, 2))
    if spread.max() < _CONSTANT:
        return rig.hips
    return line[int(np.argmax(spread > spread.max() / 4))]


def _upright_facing(rig: Rig, turner: int, clips: list[tuple[Array, Array]]) -> Array:
    """The turning joint's rotation when the figure stands as usual and its way forward is +Z."""
    facings = [_world(rig, turner, *poses)[0] for poses in clips]
    ups = quat.rotate(quat.conjugate(np.concatenate(facings)), _UP)
    upright = shortest_arc(ups.mean(axis=0) + 1e-6 * ups[0], _UP)
    travel = np.zeros(N_TRAVEL)
    for facing, poses in zip(facings, clips, strict=True):
        heading = _heading_and_lean(quat.multiply(facing, quat.conjugate(upright)))[0]
        travel += _rates(np.column_stack([_world(rig, rig.hips, *poses)[1][:, ::2], heading]), 1).sum(axis=0)
    return quat.multiply(quat.from_rotvec(-np.arctan2(travel[0], travel[1]) * _UP), upright)


def _moving_axes(channels: Array) -> Array:
    """Orthonormal columns along which each three channels vary: a hinge gets one, a constant joint none."""
    triples = (channels - channels.mean(axis=0)).reshape(len(channels), -1, 3).transpose(1, 2, 0)
    variances, axes = np.linalg.eigh(triples @ triples.swapaxes(1, 2) / len(channels))
    # A fixed sign, so that equal motion gives equal features.
    axes *= np.sign(np.take_along_axis(axes, np.abs(axes).argmax(axis=1, keepdims=True), axis=1))
    triple, rank = np.nonzero(variances[:, ::-1] > _CONSTANT**2)
    basis = np.zeros((len(triples), 3, len(triple)))
    basis[triple, :, np.arange(len(triple))] = axes[triple, :, 2 - rank]
    return basis.reshape(channels.shape[1], len(triple))

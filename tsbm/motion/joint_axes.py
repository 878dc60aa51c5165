"""Matching the axes of joints between exports of one rig, where their rest poses cannot tell."""

import numpy as np

from tsbm.datasets import rotations as quat
from tsbm.motion.curves import Array

# A joint's own bones decide. What hangs further down settles the twist, and its usual rotation the rest.
_OWN_BONE, _USUAL_ROTATION = 1e4, 1e-4


def mean_rotations(turns: Array) -> Array:
    """Each joint's mean of `(frames, joints, 4)` rotations, whatever the quaternions' signs."""
    by_joint = turns.transpose(1, 2, 0)
    return np.array(np.linalg.eigh(by_joint @ by_joint.swapaxes(1, 2))[1][..., -1], dtype=np.float64)


def frames_by_posture(parents: tuple[int, ...], ours: tuple[Array, Array], theirs: tuple[Array, Array]) -> Array:
    """For each joint, the rotation from their axes to ours. Each side gives its bones and its mean pose."""
    from scipy.spatial.transform import Rotation

    our_places, their_places = _places_below(parents, *ours), _places_below(parents, *theirs)
    frames = quat.identity(len(parents) + 1)  # The last is the world's.
    for joint, parent in enumerate(parents):
        usual = quat.multiply(quat.conjugate(ours[1][joint]), quat.multiply(frames[parent], theirs[1][joint]))
        frames[joint] = Rotation.align_vectors(
            np.vstack([our_places[joint], quat.rotate(usual, np.eye(3))]),
            np.vstack([their_places[joint], np.eye(3)]),
            np.append(np.where(np.equal(parents, joint), _OWN_BONE, 1.0), [_USUAL_ROTATION] * 3),
        )[0].as_quat()
    return frames[:-1]


def _places_below(parents: tuple[int, ...], bones: Array, pose: Array) -> Array:
    """`(joints, joints, 3)`: where each joint has those that hang from it, in its own axes; else zero."""
    places, below = np.zeros((len(parents), len(parents), 3)), np.eye(len(parents), dtype=bool)
    for joint in range(len(parents) - 1, 0, -1):
        hanging = below[joint]
        places[parents[joint], hanging] = bones[joint] + quat.rotate(pose[joint], places[joint, hanging])
        below[parents[joint]] |= hanging
    return places

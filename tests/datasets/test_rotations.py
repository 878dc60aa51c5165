from itertools import permutations

import numpy as np
import pytest
from scipy.spatial.transform import Rotation, Slerp

from tsbm.datasets import rotations as quat

ORDERS = ["".join(axes) for axes in permutations("XYZ")]
FEWER = ["".join(axes) for count in (1, 2) for axes in permutations("XYZ", count)]


def gap(first, second):
    return (Rotation.from_quat(first).inv() * Rotation.from_quat(second)).magnitude().max()


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_algebra_matches_scipy(rng):
    a, b = (Rotation.from_quat(rng.normal(size=(50, 4))) for _ in range(2))
    vectors = rng.normal(size=(50, 3))
    assert gap(quat.multiply(a.as_quat(), b.as_quat()), (a * b).as_quat()) < 1e-12
    assert gap(quat.conjugate(a.as_quat()), a.inv().as_quat()) < 1e-12
    np.testing.assert_allclose(quat.rotate(a.as_quat(), vectors), a.apply(vectors))
    np.testing.assert_allclose(quat.to_rotvec(a.as_quat()), a.as_rotvec())
    np.testing.assert_allclose(quat.from_rotvec(vectors), Rotation.from_rotvec(vectors).as_quat())


def test_rotation_vectors_at_zero_and_past_half_a_turn():
    vectors = np.linspace(0, 5, 11)[:, None] * [0.6, 0, 0.8]
    np.testing.assert_allclose(quat.to_rotvec(quat.from_rotvec(vectors), shortest=False), vectors)


def test_slerp_matches_scipy_whatever_the_sign(rng):
    ends, fractions = Rotation.from_quat(rng.normal(size=(2, 4))), np.linspace(0, 1, 7)
    start, end = ends.as_quat()
    for sign in (1, -1):
        assert gap(quat.slerp(start, sign * end, fractions), Slerp([0, 1], ends)(fractions).as_quat()) < 1e-12


def test_make_continuous_undoes_sign_flips(rng):
    smooth = quat.from_rotvec(np.linspace(0, 20, 200)[:, None] * [0, 1, 0])
    signs = np.r_[1, rng.choice([-1, 1], 199)][:, None]
    np.testing.assert_array_equal(quat.make_continuous(smooth * signs), smooth)


@pytest.mark.parametrize("axes", ORDERS + FEWER)
def test_euler_angles_match_scipy_and_come_back(axes, rng):
    angles = rng.uniform(-179, 179, (200, len(axes))) * ([1, 0.5, 1] if len(axes) == 3 else 1)
    expected = Rotation.from_euler(axes, angles, degrees=True).as_quat()
    assert gap(quat.from_euler(angles, axes, degrees=True), expected) < 1e-12
    for sign in (1, -1):
        np.testing.assert_allclose(quat.to_euler(sign * expected, axes, degrees=True), angles, atol=1e-9)


@pytest.mark.parametrize("continuous", [False, True])
@pytest.mark.parametrize("axes", ORDERS)
def test_gimbal_lock_loses_no_precision(axes, continuous, rng):
    angles = rng.uniform(-np.pi, np.pi, (400, 3))
    angles[:, 1] = rng.choice([-1, 1], 400) * np.pi / 2 + rng.choice([0, 1e-13, 1e-10, -1e-8, 1e-5], 400)
    given = Rotation.from_euler(axes, angles).as_quat()
    found = quat.to_euler(given, axes, continuous=continuous)
    assert gap(Rotation.from_euler(axes, found).as_quat(), given) < 1e-8


@pytest.mark.parametrize("axes", ORDERS)
def test_continuous_angles_run_through_the_lock_and_many_turns(axes):
    steps = np.arange(400.0)
    angles = np.column_stack([10 - 3 * steps, 2 * steps, np.full(400, 25)])
    given = Rotation.from_euler(axes, angles, degrees=True).as_quat(canonical=True)
    np.testing.assert_allclose(quat.to_euler(given, axes, degrees=True, continuous=True), angles, atol=1e-6)

"""Exponential, logarithm and random numbers on whole vectors, accurate to about float32's last digit."""

from collections.abc import Callable
from typing import Any, cast

import numba
import numpy as np

from tsbm.jit import Function
from tsbm.kernels.simd import Vector, absolute, bits_of, from_bits, from_signed, lane_numbers, sqrt, where_less

LN2_HIGH, LN2_LOW = 0.693359375, -2.12194440e-4
ROUNDER = 1.5 * 2**23  # Adding it leaves the nearest integer in a float's low bits.
SQRT_HALF_BITS = 0x3F3504F3


def kernel(function: Function) -> Function:
    """Compile into the caller; only the interpreter that calls them all is cached."""
    options = {"error_model": "numpy", "no_cpython_wrapper": True, "no_cfunc_wrapper": True, "_nrt": False}
    jit: Callable[..., Any] = numba.njit(forceinline=True, **options)
    return cast(Function, jit(function))


@kernel
def exp(x: Vector) -> Vector:
    x = where_less(x, -87.0, -87.0, where_less(88.0, x, 88.0, x))
    rounded = x * 1.4426950408889634 + ROUNDER
    n = rounded - ROUNDER
    r = x - n * LN2_HIGH - n * LN2_LOW
    series = 1 + r * (1 + r * (0.49999232 + r * (0.16667114 + r * (0.04189012 + r * 0.00831252))))
    return series * from_bits((bits_of(rounded) + 127) << 23)


@kernel
def log(x: Vector) -> Vector:
    exponent = (bits_of(x) - SQRT_HALF_BITS) & 0xFF800000
    mantissa = from_bits(bits_of(x) - exponent)
    s = (mantissa - 1) / (mantissa + 1)
    t = s * s
    series = s * (2 + t * (2 / 3 + t * (2 / 5 + t * 0.2958)))
    return where_less(0.0, x, from_signed(exponent) * (np.log(2.0) / 2**23) + series, np.nan)


@kernel
def softplus(x: Vector) -> Vector:
    return where_less(x, 0.0, 0.0, x) + log(1 + exp(0 - absolute(x)))


@kernel
def mix(key: np.uint64, value: int) -> np.uint64:
    """Return a new key that depends on every bit of both (SplitMix64)."""
    z = key + np.uint64(value + 1) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))


@kernel
def uniform(key: np.uint64, column: int) -> Vector:
    """Hash the key and each lane's column, so that no draw depends on threads or vector width."""
    x = (lane_numbers() + column) * 0x9E3779B1 + key
    x = ((x ^ (x >> 16)) * 0x21F0AAAD) ^ (key >> np.uint64(32))
    x = (x ^ (x >> 15)) * 0x735A2D97
    x = x ^ (x >> 15)
    return from_signed(x >> 9) * 2.0**-23 + 2.0**-24


@kernel
def normal(key: np.uint64, column: int) -> Vector:
    """Box-Muller, with the sine over half a turn, where a short series serves."""
    radius = sqrt(-2 * log(uniform(key, column)))
    angle = (uniform(key * np.uint64(0xD1342543DE82EF95), column) - 0.5) * np.pi
    t = angle * angle
    return radius * angle * (1 + t * (-0.16666657 + t * (8.3330173e-3 + t * (-1.980662e-4 + t * 2.6e-6))))

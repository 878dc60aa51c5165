"""Numba kernels on plain memory. They know no model."""

from tsbm.kernels.interpreter import needs_compiling

__all__ = ["needs_compiling"]

"""Numba kernels on plain memory. They know no model."""

"""Temporal models, one a file: arrays in, arrays out."""

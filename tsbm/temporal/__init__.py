"""Temporal models, one a file: arrays in, arrays out."""

MODELS = {"crbm": "CRBM", "factored-crbm": "FactoredCRBM"}

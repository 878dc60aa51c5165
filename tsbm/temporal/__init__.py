"""Temporal models, one a file: arrays in, arrays out."""

MODELS = {
    "crbm": "CRBM",
    "factored-crbm": "FactoredCRBM",
    "stacked-crbm": "StackedCRBM",
    "gated-crbm": "GatedCRBM",
    "hierarchical-fcrbm": "HierarchicalFCRBM",
    "implicit-mixture-crbm": "ImplicitMixtureCRBM",
    "trbm": "TRBM",
    "rtrbm": "RTRBM",
    "structured-rtrbm": "StructuredRTRBM",
    "iotrbm": "IOTRBM",
    "factored-iotrbm": "FactoredIOTRBM",
    "rnn-rbm": "RNNRBM",
}

"""One contract, run over every model and kind of visible unit."""

import numpy as np
import pytest

import tsbm
from tsbm.temporal import MODELS
from tsbm.testing import CHECKS, Trial

SMALL = {"n_hidden": 8, "n_epochs": 60, "learning_rate": 1e-2}
TABLE = {name: (name, {}) for name, home in tsbm.registry.CLASSES.items() if "temporal" in home} | {
    "full tensor": ("GatedCRBM", {"n_factors": None}),
    "three layers": ("StackedCRBM", {"n_layers": 3, "order": 2}),
    "given graph": ("StructuredRTRBM", {"groups": [0, 1, 1, 2], "graph": np.eye(3, k=1)}),
    "RTRBM with a window": ("RTRBM", {"order": 2, "history_noise": 0.1, "persistent": True}),
    "pretrained CRBM": ("CRBM", {"pretrain": "autoencoder"}),
    "pretrained TRBM": ("TRBM", {"pretrain": "autoencoder", "n_past_hidden": 2}),
    "batched chains": ("RTRBM", {"cd_steps": 2, "batch_size": 14, "persistent": True, "lookahead": 2}),
    "persistent": ("CRBM", {"persistent": True}),
    "looking ahead": ("RNNRBM", {"lookahead": 3}),
    "momentum": ("CRBM", {"optimizer": "momentum", "init": "random"}),
}
CASES = [(name, visible) for name in TABLE for visible in ("gaussian", "binary")]
CASES += [(name, "spike_slab") for name in ("RTRBM", "StructuredRTRBM", "given graph", "RTRBM with a window")]


@pytest.fixture(scope="module", params=CASES, ids="-".join)
def trial(request):
    name, visible = request.param
    class_name, settings = TABLE[name]
    if class_name == "StructuredRTRBM" and visible != "gaussian":
        settings = settings | {"n_hidden": 32}  # Two units a group cannot keep time.
    return Trial(getattr(tsbm, class_name)(visible=visible, **SMALL | settings))


@pytest.mark.parametrize("check", CHECKS, ids=lambda check: check.__name__)
def test_contract(trial, check):
    check(trial)


def test_every_model_has_a_name_at_the_command_line():
    assert set(MODELS.values()) == {name for name, _ in TABLE.values()}

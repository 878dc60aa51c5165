"""Models from outside the package: the example, registration, and a contract that can fail."""

import runpy
from pathlib import Path

import numpy as np
import pytest

import tsbm
from tsbm.testing import check_model

EXAMPLE = Path(__file__).parents[2] / "examples" / "custom_model.py"
SMALL = {"n_hidden": 4, "order": 2, "n_epochs": 40, "learning_rate": 0.01, "lookahead": 0, "random_state": 0}
WAVES = np.sin(np.arange(40)[:, None] * [0.2, 0.3])


@pytest.fixture(autouse=True)
def fresh_registry(monkeypatch, tmp_path):
    monkeypatch.setattr(tsbm.registry, "_registered", {})
    monkeypatch.chdir(tmp_path)


def test_the_example_keeps_the_contract_and_loads_only_where_it_is_registered(capsys):
    cls = runpy.run_path(str(EXAMPLE), run_name="__main__")["FadingRBM"]
    assert float(capsys.readouterr().out.split()[-1]) < 0.03  # Repeating the last frame scores 0.065.
    model = tsbm.load("fading.h5")
    assert type(model) is cls
    assert (model.weights_["rate"] != -1).all()

    tsbm.registry._registered.clear()
    with pytest.raises(tsbm.TsbmError, match=r"fading.h5.*'FadingRBM' is unknown; import"):
        tsbm.load("fading.h5")


@pytest.mark.parametrize("name", ["Child", "CRBM", "Parent"])
def test_an_unregistered_class_is_never_saved_as_its_parent(name):
    parent = tsbm.register(type("Parent", (tsbm.CRBM,), {}))
    model = type(name, (parent,), {})(**SMALL).fit(WAVES)
    with pytest.raises(tsbm.TsbmError, match=f"{name} is not registered"):
        model.save("model.h5")
    assert not list(Path().iterdir())


def test_a_name_that_is_taken_is_refused():
    tsbm.register(type("Mine", (tsbm.CRBM,), {"__module__": "here"}))
    for name in ("CRBM", "Mine"):
        with pytest.raises(tsbm.TsbmError, match="another name"):
            tsbm.register(type(name, (tsbm.CRBM,), {"__module__": "there"}))


class Untrained(tsbm.CRBM):
    def stages(self):
        return []


class Unrepeatable(tsbm.CRBM):
    def fit(self, *data):
        super().fit(*data).weights_["a"] += np.random.default_rng().normal(0, 0.01)
        return self


class Clairvoyant(tsbm.CRBM):
    def predict(self, x, **cues):
        return super().predict(x, **cues) + 1e-3 * x[-1]


class Forgetful(tsbm.CRBM):
    def _get_state(self):
        return super()._get_state() | {"mean_": self.mean_ + 1}


@pytest.mark.parametrize(
    ("cls", "check"),
    [
        (Untrained, "check_it_learns"),
        (Unrepeatable, "check_random_states"),
        (Clairvoyant, "check_the_future_is_unseen"),
        (Forgetful, "check_saving"),
    ],
)
def test_the_contract_catches_a_broken_model(cls, check):
    with pytest.raises(AssertionError) as broken:
        check_model(tsbm.register(cls)(init="random", **SMALL))
    assert check in [entry.name for entry in broken.traceback]

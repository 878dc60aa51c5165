"""Temporal-autoencoder pretraining (Hausler and Susemihl, 2013), for the CRBM and the TRBM."""

from dataclasses import replace
from typing import Literal

from tsbm.engine.estimator import check_choice
from tsbm.engine.machine import Machine
from tsbm.engine.settings import with_settings
from tsbm.engine.weights import Weights
from tsbm.temporal.base import TemporalModel
from tsbm.temporal.fitting import Stage
from tsbm.temporal.windows import Context

STATIC_WEIGHTS = ("W", "a", "b", "log_sigma")


@with_settings
class Pretrained(TemporalModel):
    """With `pretrain="autoencoder"`, two stages of `n_pretrain_epochs` come before joint training.

    First the static weights learn single frames, by contrastive divergence. Then the temporal ones learn to
    remake each frame from its past, as an autoencoder for which the passing of time is the noise.
    """

    pretrain: Literal["autoencoder"] | None = None
    n_pretrain_epochs: int = 30

    def check_settings(self) -> None:
        super().check_settings()
        check_choice("pretrain", self.pretrain, ("autoencoder", None))

    def stages(self) -> list[Stage]:
        if self.pretrain is None:
            return super().stages()
        temporal, epochs = set(self.layout()) - set(STATIC_WEIGHTS), self.n_pretrain_epochs
        return [
            Stage("Static weights", self._without_past, STATIC_WEIGHTS, epochs, is_last=False),
            Stage("Autoencoder", self.conditional, temporal, epochs, denoises=True, is_last=False),
            *super().stages(),
        ]

    def _without_past(self, w: Weights, context: Context) -> Machine:
        return self.conditional(w, replace(context, past=0 * context.past, state=tuple(0 * x for x in context.state)))

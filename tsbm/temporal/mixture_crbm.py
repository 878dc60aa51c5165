"""The implicit mixture of conditional RBMs (Taylor, Sigal, Fleet and Hinton, 2010)."""

from dataclasses import replace
from typing import Any, Literal

import numpy as np

from tsbm.engine.estimator import check_number
from tsbm.engine.mixture import Mixture, cooled, nearest
from tsbm.engine.settings import Rates, with_settings
from tsbm.engine.tensors import Floats
from tsbm.engine.weights import Weight, Weights, bias, prefixed
from tsbm.temporal.base import TemporalModel
from tsbm.temporal.crbm import crbm, crbm_weights
from tsbm.temporal.fitting import Stage
from tsbm.temporal.windows import Context, Sizes, joined


@with_settings
class ImplicitMixtureCRBM(TemporalModel):
    """`n_components` CRBMs, of which one is in charge of each frame:

        p(k | v, u) = softmax(-F_k(v | u) / T)

    In training `T` falls from `temperature` to 1, so that no component dies early. Fitted with labels, there is
    a component for each, and `style=` picks or blends them; left out, the frames pick. Real-valued styles
    and inputs are appended to `u`. The weights of component 0 are named "0.W", "0.A" and so on.
    """

    n_hidden: int = 100
    n_components: int = 2
    temperature: float = 100.0
    patience: int | Literal["auto"] | None = None
    learning_rate: Rates = 3e-4

    def check_settings(self) -> None:
        super().check_settings()
        check_number("temperature", self.temperature, least=1)

    @property
    def n_components_(self) -> int:
        return len(self.styles_) if self.styles_ else self.n_components

    def declare_weights(self, n: Sizes) -> dict[str, Weight]:
        one = crbm_weights(n.visible, n.context - (n.style if self.styles_ else 0), self.n_hidden)
        weights = {"level": bias(self.n_components_)}
        if self._starts_from_clusters:
            weights["centres"] = Weight(self.n_components, n.visible, role="centres")
        for k in range(self.n_components_):
            weights |= prefixed(f"{k}.", one)
        return weights

    def conditional(self, w: Weights, context: Context) -> Mixture:
        labels, style = (context.style, None) if self.styles_ else (None, context.style)
        u = joined(context.past, style, context.inputs)
        components = [crbm(w.part(f"{k}."), self.units(w), u) for k in range(self.n_components_)]
        if context.progress and not labels:
            return Mixture(components, w.level, cooled(self.temperature, context.progress))
        return Mixture(components, w.level, shares=labels)

    def stages(self) -> list[Stage]:
        first = [Stage("Clusters", self._by_nearest_centre, is_last=False)] if self._starts_from_clusters else []
        return first + super().stages()

    @property
    def _starts_from_clusters(self) -> bool:
        return self.init == "data" and not self.styles_

    def _by_nearest_centre(self, w: Weights, context: Context) -> Mixture:
        shares = nearest(context.previous(self.n_features_in_), w.centres)
        return replace(self.conditional(w, context), temperature=1.0, shares=shares)

    def style_rows(self, style: Any, n_frames: int) -> Floats:
        if style is None and self.styles_:
            return np.zeros((n_frames, 0), np.float32)
        return super().style_rows(style, n_frames)

    def responsibilities(self, x: Any, *, style: Any = None, inputs: Any = None) -> Any:
        """Return each component's probability at each frame, (frames, components), in the order of `styles_`."""
        return self._at_each_frame(x, style, inputs, lambda mixture, _, frame: mixture.responsibilities(frame))

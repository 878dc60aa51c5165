"""The discriminative RBM (Larochelle and Bengio, 2008)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

from tsbm.engine.estimator import check_choice, check_number
from tsbm.engine.mixture import Mixture
from tsbm.engine.rbm import RBM, Dense, Links, Scaled, centred_rbm
from tsbm.engine.settings import Rates, with_settings
from tsbm.engine.tensors import (
    Floats,
    Tensor,
    categorical,
    column_means,
    cut,
    ones,
    row_sums,
    rows_of,
    side_by_side,
    softmax,
    softplus,
    total,
)
from tsbm.engine.units import Counts, Joined, Units
from tsbm.engine.weights import Weight, Weights, bias
from tsbm.static.by_class import ByClass
from tsbm.static.classifier import cross_entropy
from tsbm.static.fitting import Lesson, Stage
from tsbm.static.layers import Sparse, rbm_weights
from tsbm.static.negatives import divergence, persistent_fantasy
from tsbm.static.rows import Batch


@dataclass(frozen=True)
class LabelledRBM:
    """An RBM over `v` and a one-hot label `y`: the label adds `y'U` to the hidden input, and `y'd` to `-E`."""

    rbm: RBM
    U: Tensor
    d: Tensor

    @classmethod
    def of(cls, w: Weights, units: Units, spins: bool) -> "LabelledRBM":
        # A unit that is -1 or +1 is one that is 0 or 1, measured from a half and doubled.
        gain = 2 if spins else 1
        rbm = centred_rbm(units, Scaled(Dense(w.W), gain, gain), w.a, gain * w.b, w.v_mean, w.h_mean)
        return cls(rbm, gain * w.U, w.d - gain * (w.h_mean @ w.U.T))

    def logits(self, v: Tensor) -> Tensor:
        """Return `-F(v, y)` for each class, without the part that all share."""
        shared = self.rbm.hidden_input(v)
        return self.d + side_by_side([row_sums(softplus(shared + u)) for u in self._class_inputs()])

    def joint(self) -> RBM:
        """Return it as one RBM, whose visible units are `v` and `y` side by side."""
        rbm, widths = self.rbm, [self.rbm.visible_bias.cols, self.d.cols]
        units = Joined([rbm.units, Counts(ones(1, 1), 1 / self.d.cols)], widths)
        return RBM(
            units,
            _Beside([rbm.links, Dense(self.U)], widths),
            side_by_side([rbm.visible_bias, self.d]),
            rbm.hidden_bias,
        )

    def marginal(self) -> Mixture:
        """Return the distribution of `v` alone, which has a component for each class."""
        return Mixture([replace(self.rbm, hidden_bias=self.rbm.hidden_bias + u) for u in self._class_inputs()], self.d)

    def _class_inputs(self) -> list[Tensor]:
        return [rows_of(self.U, k, k + 1) for k in range(self.U.rows)]


@dataclass(frozen=True)
class _Beside:
    parts: Sequence[Links]
    widths: Sequence[int]

    def up(self, signal: Tensor) -> Tensor:
        return total(links.up(x) for links, x in zip(self.parts, cut(signal, self.widths), strict=True))

    def down(self, h: Tensor) -> Tensor:
        return side_by_side([links.down(h) for links in self.parts])


def label_weights(n_classes: int, n_hidden: int) -> dict[str, Weight]:
    return {"U": Weight(n_classes, n_hidden, spread=0.03), "d": bias(n_classes)}


@with_settings
class DRBM(ByClass, Sparse):
    """One RBM over a row and its label, in which the label's probability is exact:

        p(y | v) = softmax_y(d_y + sum_j softplus(b_j + U_yj + v'W_j))

    The `objective` is `-log p(y | v)`, or `-log p(v, y)` by contrastive divergence, or the first plus
    `generative_weight` times the second. Rows without labels add `unlabelled_weight` times `-log p(v)`.
    `hidden="spin"` makes the hidden units -1 or +1.

    >>> from sklearn.datasets import load_digits
    >>> X, y = load_digits(return_X_y=True)
    >>> DRBM(random_state=0).fit(X[:100], y[:100], X_unlabelled=X[100:]).predict_proba(X[:3]).shape
    (3, 10)
    """

    hidden: Literal["binary", "spin"] = "binary"
    unlabelled_weight: float = 0.1
    learning_rate: Rates = 1e-2
    weight_decay: float = 0.02

    def check_settings(self) -> None:
        super().check_settings()
        check_choice("hidden", self.hidden, ("binary", "spin"))
        check_number("unlabelled_weight", self.unlabelled_weight)

    def fit(self, X: Any, y: Any = None, X_unlabelled: Any = None) -> Self:
        """Learn from (rows, columns) and their labels, and from more rows that have none."""
        return self._fit_labelled(X, y, unlabelled=X_unlabelled)

    def partial_fit(self, X: Any, y: Any = None, classes: Any = None, X_unlabelled: Any = None) -> Self:
        """Go on learning, with one pass over `X`. The first call needs `classes` if `y` lacks some."""
        return self._fit_labelled(X, y, classes, partial=True, unlabelled=X_unlabelled)

    def layout(self) -> dict[str, Weight]:
        activity = 0.5 if self.hidden == "spin" else self.starting_activity
        weights = rbm_weights(self.coding_.means, self.coding_.base_bias, self.n_hidden, activity, self.first_pace)
        return weights | label_weights(len(self.classes_), self.n_hidden) | self.sigma_weights(self.n_visible)

    def labelled(self, w: Weights) -> LabelledRBM:
        return LabelledRBM.of(w, self.units(w), spins=self.hidden == "spin")

    def machine(self, w: Weights) -> Mixture:
        return self.labelled(w).marginal()

    def class_logits(self, w: Weights, v: Tensor) -> Tensor:
        return self.labelled(w).logits(v)

    def features(self, w: Weights, batch: Batch) -> Tensor:
        return total(cut(self.machine(w).features(batch.v), [self.n_hidden] * len(self.classes_)))

    def stages(self, partial: bool) -> list[Stage]:
        return [Stage("Training", self._loss, self.class_error)]

    def _loss(self, w: Weights, lesson: Lesson) -> Tensor:
        model, v, y = self.labelled(w), self.drawn(lesson.batch.v), lesson.batch.labels
        joint = model.joint()

        def generative(v: Tensor, y: Tensor, name: str) -> Tensor:
            both = side_by_side([v, y])
            if self.persistent:
                return divergence(
                    joint, both, persistent_fantasy(joint, lesson, both, self.batch_size, self.cd_steps, name)
                )
            return divergence(joint, both, joint.chain(both, self.cd_steps, sample_visibles=self.samples_visibles))

        loss = self.weighed(column_means(cross_entropy(model.logits(v), y)), generative(v, y, "labelled"))
        if lesson.unlabelled:
            more = self.drawn(lesson.unlabelled.v)
            guess = categorical(softmax(model.logits(more)))
            loss = loss + self.unlabelled_weight * generative(more, guess, "unlabelled")
        return self.with_sparsity(loss, joint.features(side_by_side([v, y])))

    @property
    def components_(self) -> Floats:
        """The weights, (n_hidden, columns), on the standardised columns where they are real."""
        return self.weights_["W"].T

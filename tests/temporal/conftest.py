"""A float64 twin of every temporal model, from the papers' energies, summed over all hidden states."""

import itertools
from dataclasses import dataclass
from functools import cache
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.special import entr, expit, softmax

import tsbm


@cache
def states(n):
    return np.array(list(itertools.product([0.0, 1.0], repeat=n)))


def log_sum(x):
    top = x.max(axis=-1)
    return top + np.log(np.exp(x - top[..., None]).sum(axis=-1))


class Joint:
    """One frame's distribution. `log_weight(v)` is minus the energy, (cases, hidden states)."""

    def __init__(self, log_weight, n_visible, binary):
        self.log_weight, self.n_visible, self.binary = log_weight, n_visible, binary

    def support(self, step=0.3, reach=9):
        """Return all frames, or a grid of them, and the volume that each stands for."""
        if self.binary:
            return states(self.n_visible), 1.0
        axes = np.meshgrid(*[np.arange(-reach, reach, step)] * self.n_visible)
        return np.stack(axes, axis=-1).reshape(-1, self.n_visible), step**self.n_visible

    def free_energy(self, v):
        return -log_sum(self.log_weight(np.atleast_2d(v)))

    def hidden(self, v):
        (weights,) = self.log_weight(v[None])
        return np.exp(weights - log_sum(weights)) @ states(len(weights).bit_length() - 1)

    def log_p(self, v):
        grid, volume = self.support()
        return -self.free_energy(v) - log_sum(-self.free_energy(grid)) - np.log(volume)


def rbm(sigma, W, a, b):
    """`sigma` is None for binary visibles."""
    h = states(len(b))
    if sigma is None:
        return Joint(lambda v: (v @ a)[:, None] + v @ W @ h.T + h @ b, len(a), True)
    return Joint(lambda v: -(((v - a) / sigma) ** 2).sum(1)[:, None] / 2 + v / sigma @ W @ h.T + h @ b, len(a), False)


def spike_slab(precision, W, P, m, a, b):
    def log_weight(v):
        v = v - a
        spike_input = (v @ W) ** 2 / 2 + m * (v @ W) - v**2 @ P / 2 + b
        return spike_input @ states(len(b)).T - (v**2 @ precision)[:, None] / 2

    return Joint(log_weight, len(a), False)


@dataclass
class Labelled:
    """A mixture whose component is drawn by the style's `shares`."""

    parts: list
    levels: np.ndarray
    shares: np.ndarray

    def free_energy(self, v):
        return self.shares @ ([part.free_energy(v) for part in self.parts] - self.levels[:, None])

    def log_p(self, v):
        return np.log(self.shares @ np.exp([part.log_p(v) for part in self.parts]))


@dataclass
class BeliefNet:
    """`top` is the prior of the hidden units, `bottom` infers them, and `decode(v, h)` is log p(v | h)."""

    bottom: Joint
    decode: object
    top: Joint

    def free_energy(self, v):
        q = self.bottom.hidden(v)
        return self.top.free_energy(q) - self.decode(v, q[None]) - (entr(q) + entr(1 - q)).sum()

    def log_joint(self, v):
        h = states(self.top.n_visible)
        return self.decode(v, h) + self.top.log_p(h)

    def log_p(self, v):
        return np.array([log_sum(self.log_joint(frame)) for frame in np.atleast_2d(v)])

    def bound(self, v):
        q = softmax(self.bottom.log_weight(v[None])[0])
        return q @ self.log_joint(v) + entr(q).sum()


def belief_net(sigma, W, a, b, top):
    def decode(v, h):
        if sigma is None:
            p = expit(a + h @ W.T)
            return np.log(p) @ v + np.log(1 - p) @ (1 - v)
        return -(((v - a - sigma * (h @ W.T)) / sigma) ** 2 / 2 + np.log(sigma * np.sqrt(2 * np.pi))).sum(1)

    return BeliefNet(rbm(sigma, W, a, b), decode, top)


def window(x, t, length):
    """Return the `length` rows before row `t` side by side, padded with the first."""
    return x[np.arange(t - length, t).clip(0)].ravel()


def part(weights, prefix=""):
    rows = ("a", "b", "c", "m", "b_first", "r_first", "level", "log_sigma")
    own = {name.removeprefix(prefix): x for name, x in weights.items() if name.startswith(prefix)}
    return SimpleNamespace(**{name: x[0] if name in rows else x for name, x in own.items()})


def biases(w, u):
    return w.a + u @ w.A, w.b + u @ w.B


def factored(sigma, w, u, y):
    gw, ga, gb = (1 + y @ w.R @ Z for Z in (w.Zw, w.Za, w.Zb)) if len(y) else (1, 1, 1)
    return rbm(sigma, w.Wv * gw @ w.Wh, w.a + (u @ w.Ap * ga) @ w.Av, w.b + (u @ w.Bp * gb) @ w.Bh)


def feed_forward(m, weights, sigma, x, t, y, s):
    w, past, kind = part(weights), window(x, t, m.order), type(m).__name__
    u = np.r_[past, y, s]
    if kind in ("CRBM", "IOTRBM"):
        return rbm(sigma, w.W, *biases(w, u))
    if kind == "GatedCRBM":
        if m.n_factors:
            T = np.einsum("if,fj,kf->ijk", w.Tv, w.Th, w.Tu)
        else:
            T = w.T.reshape(x.shape[1], len(u), -1).swapaxes(1, 2)
        return rbm(sigma, w.W + T @ u, *biases(w, u))
    if kind in ("FactoredCRBM", "FactoredIOTRBM"):
        return factored(sigma, w, np.r_[past, s], y if kind == "FactoredCRBM" else np.r_[y, s])
    if kind == "ImplicitMixtureCRBM":
        own = [part(weights, f"{k}.") for k in range(len(w.level))]
        parts = [rbm(sigma, c.W, *biases(c, np.r_[past, s] if m.styles_ else u)) for c in own]
        if m.styles_:
            return Labelled(parts, w.level, y)

        def log_weight(v):
            return np.hstack([c.log_weight(v) + level for c, level in zip(parts, w.level, strict=True)])

        return Joint(log_weight, x.shape[1], sigma is None)
    low = part(weights, "1.") if kind == "StackedCRBM" else SimpleNamespace(**vars(w), A=0 * w.B[:, :1])
    below = [rbm(sigma, low.W, *biases(low, window(x, k, m.order))) for k in range(t - m.order, t)]
    g = np.concatenate([layer.hidden(x[max(k, 0)]) for k, layer in enumerate(below, t - m.order)])
    if kind == "StackedCRBM":
        top = rbm(None, weights["2.W"], *biases(part(weights, "2."), np.r_[g, y, s]))
    else:
        top = factored(None, part(weights, "top."), np.r_[g, s], y)
    return belief_net(sigma, low.W, *biases(low, past), top)


def graph_masks(m, w):
    if not isinstance(m, tsbm.StructuredRTRBM):
        return 1, 1
    graph = expit(8 * w.n) if hasattr(w, "n") else np.array(m.graph, float)
    np.fill_diagonal(graph, 1)
    return graph[m.groups][:, m.hidden_groups_], graph[m.hidden_groups_][:, m.hidden_groups_]


def recurrent(m, weights, sigma, x, y, s):
    w, r = part(weights), None
    for t, v in enumerate(x):
        u = np.r_[window(x, t, m.order), y[t], s[t]]
        a, b = biases(w, u) if len(u) else (w.a, w.b)
        if isinstance(m, tsbm.RNNRBM):
            r = w.r_first if t == 0 else r
            yield rbm(sigma, w.W, a + r @ w.C, b + r @ w.D)
            r = np.tanh(w.c + np.r_[v, y[t], s[t]] @ w.V + r @ w.U)
        elif isinstance(m, tsbm.TRBM):
            r = np.zeros(len(w.D)) if t == 0 else r
            yield rbm(sigma, w.W, a + r @ w.C, b + r @ w.D)
            # Filtering passes no gradient back, so it keeps to the model's own weights.
            own = part(m.weights_)
            own_sigma = np.exp(own.log_sigma) if hasattr(own, "log_sigma") else sigma
            r = np.r_[r[len(b) :], rbm(own_sigma, own.W, a, biases(own, u)[1] + r @ own.D).hidden(v)]
        else:
            to_visible, to_hidden = graph_masks(m, w)
            W, b = w.W * to_visible, b + (w.b_first - w.b if t == 0 else r @ (w.U * to_hidden))
            if m.visible == "spike_slab":
                P = (w.P + (to_visible * w.W**2).sum(axis=0)) * to_visible  # so that sum W^2 / P <= 1
                frame = spike_slab(sigma**-2, W / sigma[:, None], P / sigma[:, None] ** 2, w.m, a, b)
            else:
                frame = rbm(sigma, W, a, b)
            yield frame
            r = frame.hidden(v)


class Case:
    """A tiny model with sizeable random weights, and a sequence: `x` as given, `z` on unit scale."""

    def __init__(self, name, units, cues="", **settings):
        rng, binary, n = np.random.default_rng(1), units == "binary", 7
        x = rng.integers(0, 2, (3, n, 3)) * 1.0 if binary else rng.normal([50, -3], [8, 0.5], (3, n, 2))
        y = {"labels": ["b", "a", "b"], "values": list(rng.normal(5, 3, (3, n, 2)))}.get(cues.split("+")[0])
        inputs = rng.normal(-4, 2, (3, n, 1)) if "inputs" in cues else None
        cls = getattr(tsbm, name)
        small = {"n_hidden": 4, "order": 2, "n_factors": 3, "n_style_features": 2, "n_recurrent": 3}
        small |= {"n_layers": 2, "n_components": 2, "input_order": 2, "n_past_hidden": 2, "n_epochs": 1}
        small |= {
            "groups": [1, 0, 1][: x.shape[2]],
            "graph": "learned",
            "standardize": True,
            "init": "random",
        }
        small |= {"visible": units if units in ("binary", "spike_slab") else "gaussian", "lookahead": 0}
        small |= {
            "variance": "learned" if units in ("learned", "spike_slab") else 0.64,
            "validation_fraction": 0.0,
        }
        known = cls().get_params()
        self.model = m = cls(**{k: v for k, v in small.items() if k in known} | settings)
        m.fit(list(x), y, inputs)
        for key, array in m.weights_.items():
            values = rng.normal(0, 0.15 if key in ("log_sigma", "n") else 0.4, array.shape)
            m.weights_[key] = (abs(values) if key == "P" else values).astype(np.float32)
        self.weights = {key: array.astype(np.float64) for key, array in m.weights_.items()}

        def unit_scale(a):
            return (a[0] - np.mean(a, axis=(0, 1))) / np.std(a, axis=(0, 1))

        self.mean, self.scale = (0, np.ones(3)) if binary else (x.mean(axis=(0, 1)), x.std(axis=(0, 1)))
        self.x, self.z = x[0], (x[0] - self.mean) / self.scale
        self.cues = {"style": y and y[0], "inputs": None if inputs is None else inputs[0]}
        self.y, self.s = np.zeros((2, n, 0))
        if y:
            self.y = np.tile([0.0, 1.0], (n, 1)) if "labels" in cues else unit_scale(y)
        if inputs is not None:
            rows = 1 + getattr(m, "input_order", 0)
            self.s = np.array([window(unit_scale(inputs), t + 1, rows) for t in range(n)])

    def frames(self, weights=None, z=None):
        """Return the twin's distribution of each frame, given those before."""
        m, weights, z = self.model, weights or self.weights, self.z if z is None else z
        sigma = np.exp(weights["log_sigma"][0]) if "log_sigma" in weights else 0.8
        sigma = None if m.visible == "binary" else sigma
        if hasattr(m, "n_steps_unrolled"):
            return list(recurrent(m, weights, sigma, z, self.y, self.s))
        return [feed_forward(m, weights, sigma, z, t, self.y[t], self.s[t]) for t in range(len(z))]

    def past(self, t):
        return window(self.z, t, self.model.n_seed_frames)


MODELS = {
    "CRBM": ("CRBM", "labels+inputs", {}),
    "narrow CRBM": ("CRBM", "", {"n_hidden": 2}),
    "IOTRBM": ("IOTRBM", "inputs", {}),
    "plain factored": ("FactoredCRBM", "", {}),
    "factored": ("FactoredCRBM", "labels+inputs", {"n_style_features": 3}),
    "factored IOTRBM": ("FactoredIOTRBM", "values+inputs", {}),
    "factored gates": ("GatedCRBM", "", {}),
    "full gates": ("GatedCRBM", "values", {"n_factors": None}),
    "mixture": ("ImplicitMixtureCRBM", "values", {"n_components": 3}),
    "labelled mixture": ("ImplicitMixtureCRBM", "labels+inputs", {}),
    "stack": ("StackedCRBM", "labels+inputs", {}),
    "hierarchy": ("HierarchicalFCRBM", "labels+inputs", {}),
    "TRBM": ("TRBM", "", {}),
    "RNNRBM": ("RNNRBM", "labels+inputs", {"order": 1}),
    "RTRBM": ("RTRBM", "", {"order": 0}),
    "RTRBM with a window": ("RTRBM", "values", {}),
    "given graph": ("StructuredRTRBM", "", {"order": 0, "graph": [[0, 1], [0, 0]]}),
    "learned graph": ("StructuredRTRBM", "", {"order": 0, "graph_penalty": 0.2}),
}
CASES = [(name, units) for name in MODELS for units in ("binary", "fixed", "learned")]
CASES += [(name, "spike_slab") for name, (cls, *_) in MODELS.items() if cls.endswith("RTRBM")]


@pytest.fixture(scope="session")
def make_case():
    @cache
    def make(name, units):
        cls, cues, settings = MODELS[name]
        return Case(cls, units, cues, **settings)

    return make


@pytest.fixture(params=CASES, ids="-".join)
def case(request, make_case):
    return make_case(*request.param)

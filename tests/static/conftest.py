"""Small settings for every class, tiny models with large weights, and their twins from the papers' energies."""

import itertools
from ast import literal_eval
from dataclasses import dataclass
from functools import cache, cached_property
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit, logsumexp

from tsbm import static

SMALL = {
    "n_epochs": 15,
    "n_tuning_epochs": 15,
    "n_pretraining_epochs": 3,
    "n_layer_epochs": 60,
    "learning_rate": 0.03,
    "tuning_rate": 0.03,
    "batch_size": 25,
    "n_sweeps": 2,
    "n_settling_steps": 2,
    "n_layer_units": 30,
    "n_draws": 2,
    "n_prediction_draws": 5,
    "n_components": 3,
    "random_state": 0,
}


def small(name, **settings):
    model = getattr(static, name)()
    own = {key: value for key, value in SMALL.items() if key in model.get_params()}
    return model.set_params(**own | {"n_hidden": (12, 8) if isinstance(model.n_hidden, tuple) else 12} | settings)


@pytest.fixture(name="small", scope="session")
def small_fixture():
    return small


@pytest.fixture(params=static.__all__)
def name(request):
    return request.param


@pytest.fixture(scope="session")
def table():
    """Counts, which every class takes, in three kinds of row."""
    rng = np.random.default_rng(0)
    y = np.arange(150) % 3
    return rng.poisson(np.where(np.arange(9) // 3 == y[:, None], 5, 0.3)).astype(float), y


def states(n):
    return np.array(list(itertools.product([0.0, 1.0], repeat=n)))


def log_bernoulli(x, logits):
    """Return (rows of logits, rows of x)."""
    return logits @ x.T - np.logaddexp(0, logits).sum(axis=1, keepdims=True)


@dataclass
class Plain:
    """`-E = a'v + b'h + v'W h + v'L v / 2` or, with `sigma`, `-|(v R - a) / sigma|^2 / 2 + b'h + (v R / sigma)'W h`."""

    W: np.ndarray
    a: np.ndarray
    b: np.ndarray
    sigma: np.ndarray | None = None
    L: np.ndarray | None = None
    R: np.ndarray | None = None

    @classmethod
    def of(cls, w, prefix="", sigma=None, centred=True):
        """Multiply out `(v - v_mean)'W (h - h_mean)`, and `(v - v_mean)'L (v - v_mean) / 2`."""
        W, R, C = (w.get(prefix + name) for name in "WRC")
        a, b, v_mean, h_mean = (w[prefix + name][0] for name in ("a", "b", "v_mean", "h_mean"))
        L, unit = None if C is None else C @ C.T * (1 - np.eye(len(C))), 1 if sigma is None else sigma
        if centred:
            a, b = a - unit * (W @ h_mean), b - ((v_mean if R is None else v_mean @ R) / unit) @ W
        return cls(W, a if L is None else a - L @ v_mean, b, sigma, L, R)

    def signal(self, v):
        return v if self.sigma is None else (v if self.R is None else v @ self.R) / self.sigma

    def own(self, v):
        if self.sigma is not None:
            return -np.square(self.signal(v) - self.a / self.sigma).sum(axis=1) / 2
        return v @ self.a + (0 if self.L is None else ((v @ self.L) * v).sum(axis=1) / 2)

    def log_joint(self, v):
        h = states(len(self.b))
        return self.own(v)[:, None] + h @ self.b + self.signal(v) @ self.W @ h.T

    def log_weight(self, v):
        return logsumexp(self.log_joint(v), axis=1)

    def hidden_logits(self, v):
        return self.b + self.signal(v) @ self.W

    def hidden(self, v):
        return expit(self.hidden_logits(v))

    def log_p_visible(self, v):
        """Return (rows, hidden states)."""
        drive = states(len(self.b)) @ self.W.T
        if self.sigma is None:
            return log_bernoulli(v, self.a + drive).T
        R = np.eye(len(self.a)) if self.R is None else self.R
        white = stats.norm.logpdf((v @ R)[:, None], self.a + self.sigma * drive, self.sigma).sum(axis=2)
        return white + np.linalg.slogdet(R)[1]


def spike_slab_log_weight(w, sigma, v):
    r, slabs = (v - w["a"]) / sigma, np.arange(-40, 40, 0.5)
    P = w["P"] + np.square(w["W"]).sum(axis=0)
    on = w["b"] - np.square(r) @ P / 2
    on = on + logsumexp((r @ w["W"])[..., None] * slabs - np.square(slabs - w["m"].T) / 2, axis=2)
    return np.logaddexp(on, logsumexp(-np.square(slabs) / 2)).sum(axis=1) - np.square(r).sum(axis=1) / 2


@dataclass
class DeepTwin:
    """`-E = sum b_k'x_k + sum x_(k-1)'W_k x_k`, multiplied out of its centred form."""

    first: Plain
    W: list  # W[k] joins layer k to the one below
    b: list
    means: list

    @classmethod
    def of(cls, w, sigma, depth):
        W = [None, *(w[f"W{k + 1}"] for k in range(depth))]
        b, means = ([w[f"{name}{k}"][0] for k in range(depth + 1)] for name in ("b", "mean"))
        unit = 1 if sigma is None else sigma
        for k in range(1, depth + 1):
            scale = unit if k == 1 else 1
            b[k - 1], b[k] = b[k - 1] - scale * (W[k] @ means[k]), b[k] - (means[k - 1] / scale) @ W[k]
        return cls(Plain(W[1], b[0], b[1], sigma), W, b, means)

    @property
    def hidden_states(self):
        sizes = [len(b) for b in self.b[1:]]
        return np.split(states(sum(sizes)), np.cumsum(sizes)[:-1], axis=1)

    def negative_energy(self, v, *hidden):
        """One value a row, for rows that line up."""
        x = [self.first.signal(v), *hidden]
        return self.first.own(v) + sum(((self.b[k] + x[k - 1] @ self.W[k]) * x[k]).sum(1) for k in range(1, len(x)))

    def log_joint(self, v):
        h = self.hidden_states
        upper = sum(((self.b[k + 1] + h[k - 1] @ self.W[k + 1]) * h[k]).sum(axis=1) for k in range(1, len(h)))
        return self.first.own(v)[:, None] + self.first.hidden_logits(v) @ h[0].T + upper

    def log_weight(self, v):
        return logsumexp(self.log_joint(v), axis=1)

    def conditional(self, k, x, shift=0.0):
        above = x[k + 1] @ self.W[k + 1].T if k + 1 < len(self.W) else 0
        return expit(self.b[k] - shift + x[k - 1] @ self.W[k] + above)

    def mean_field(self, v, n_sweeps=200):
        x = [self.first.signal(v), *self.means[1:]]
        for _ in range(n_sweeps):
            for k in range(1, len(x)):
                x[k] = self.conditional(k, x)
        return x[1:]

    def bound(self, v, q):
        """Return `E_q[-E - log q]`, summed over every hidden state."""
        q, h = np.hstack(q)[:, None], np.hstack(self.hidden_states)
        p = np.where(h == 1, q, 1 - q).prod(axis=2)
        return (p * (self.log_joint(v) - np.log(p + 1e-300))).sum(axis=1)


class Case:
    """A model whose weights are large and random, every row that it can give, and their true probabilities."""

    def __init__(self, name, kind, spread=1.0, **settings):
        rng, self.name, self.kind = np.random.default_rng(1), name, kind
        data = {
            "binary": lambda: rng.integers(2, size=(30, 4)).astype(float),
            "real": lambda: rng.normal(size=(30, 2)) @ [[30, 0.01], [0, 0.02]] + [500, -3],
            "categorical": lambda: np.c_[rng.choice([1, 2.5, 4], 30), rng.choice([0, 7], 30), rng.choice(3, 30)],
        }[kind]()
        self.y = np.arange(30) % 3
        visible = {"visible": "gaussian" if kind == "real" else kind}
        self.model = small(name, **visible | {"n_hidden": 3, "n_epochs": 1} | settings).fit(data, self.y)
        for key, weight in self.model.layout().items():
            role, value = key.rpartition(".")[2], self.model.weights_[key]
            if weight.pace:
                value[:] = rng.normal(0, {"log_sigma": 0.2, "C": 0.6}.get(role, 1) * spread, value.shape)
                value[:] = abs(value) if role == "P" else value
            elif "mean" in role and name != "DRBM":
                value[:] = rng.uniform(0.1, 0.9, value.shape)
        self.w = {key: value.astype(float) for key, value in self.model.weights_.items()}
        if kind == "real":
            grid = np.array(list(itertools.product(np.arange(-12, 12.1, 0.3), repeat=2)))
            self.support = self.model.coding_.centre + self.model.coding_.scale * grid
            self.log_cell = np.log(0.3 * self.model.coding_.scale).sum()
        else:
            self.support, self.log_cell = np.array(list(itertools.product(*map(np.unique, data.T)))), 0.0
        self.picks = rng.choice(len(self.support), 40, p=np.exp(self.log_p + self.log_cell))
        self.X = self.support[self.picks]

    def units(self, X):
        coding = self.model.coding_
        if self.kind == "categorical":
            return (X[:, None] == coding.levels).reshape(len(X), -1).astype(float)
        return (X - coding.centre) / coding.scale if self.kind == "real" else X

    def sigma(self, w):
        if self.kind == "real":
            return np.exp(w["log_sigma"][0]) if "log_sigma" in w else np.full(2, self.model.variance**0.5)
        return None

    def layers(self, w):
        prefixes = [""] if self.name == "RBM" else [f"{k + 1}." for k in range(len(self.model.sizes))]
        return [Plain.of(w, x, None if k else self.sigma(w), self.model.centering) for k, x in enumerate(prefixes)]

    def deep(self, w):
        return DeepTwin.of(w, self.sigma(w), len(self.model.sizes))

    def by_component(self, w, v):
        """Return `log sum_h exp(-E(v, k, h))`, a column for each class or component."""
        sigma = self.sigma(w)
        if self.name != "DRBM":
            parts = [Plain.of(w, f"{k}.", sigma).log_weight(v) for k in range(w["level"].size)]
            return np.transpose(parts) + w["level"]
        h = states(3) * 2 - 1 if self.model.hidden == "spin" else states(3)
        departure = h if self.model.hidden == "spin" else h - w["h_mean"]
        rbm = Plain(w["W"], w["a"][0], w["b"][0], sigma)
        shared = rbm.own(v)[:, None] + h @ rbm.b + rbm.signal(v - w["v_mean"]) @ rbm.W @ departure.T
        return logsumexp(shared[:, None] + w["U"] @ departure.T, axis=2) + w["d"]

    def log_weight(self, w, v):
        if self.model.visible == "spike_slab":
            return spike_slab_log_weight(w, self.sigma(w), v)
        if self.name in ("DRBM", "ClassRBMs", "ImplicitMixtureRBM"):
            return logsumexp(self.by_component(w, v), axis=1)
        if self.name == "DBM":
            return self.deep(w).log_weight(v)
        *lower, top = self.layers(w)
        inputs = [v, *(states(len(rbm.b)) for rbm in lower)]
        log_weight = top.log_weight(inputs.pop())
        for rbm in reversed(lower):
            log_weight = logsumexp(rbm.log_p_visible(inputs.pop()) + log_weight, axis=1)
        return log_weight

    @cached_property
    def log_z(self):
        """Over the visible units as the model codes them."""
        stretch = np.log(self.model.coding_.scale).sum() if self.kind == "real" else 0
        return logsumexp(self.log_weight(self.w, self.units(self.support))) + self.log_cell - stretch

    @cached_property
    def log_p(self):
        """It sums, or integrates in the caller's units, to 1."""
        log_weight = self.log_weight(self.w, self.units(self.support))
        return log_weight - logsumexp(log_weight) - self.log_cell

    def fits(self, draws, log_p=None):
        """Return the p-value of these draws under the true distribution, or another over the same rows."""
        p = np.exp((self.log_p if log_p is None else log_p) + self.log_cell)
        if self.kind == "real":
            cells = np.rint((self.units(draws) + 12) / 0.3).astype(int).clip(0, 80) // 3 @ [27, 1]
            # A cell's probability is the integral of the density over it, which is more than its midpoint's.
            grid = np.pad(p.reshape(81, 81), 1)
            curvature = grid[2:, 1:-1] + grid[:-2, 1:-1] + grid[1:-1, 2:] + grid[1:-1, :-2] - 4 * grid[1:-1, 1:-1]
            p = (grid[1:-1, 1:-1] + curvature / 24).reshape(27, 3, 27, 3).sum(axis=(1, 3)).ravel()
        else:
            hits = (draws[:, None] == self.support).all(axis=2)
            assert hits.any(axis=1).all()
            cells = hits.argmax(axis=1)
        return p_value(np.bincount(cells, minlength=len(p)), p)


def p_value(counts, p):
    """Chi-square, with the rare cells as one."""
    expected = counts.sum() * p / p.sum()
    rare = expected < max(5, np.sort(expected)[(np.cumsum(np.sort(expected)) < 5).sum()] * 1.001)
    return stats.chisquare([*counts[~rare], counts[rare].sum()], [*expected[~rare], expected[rare].sum()]).pvalue


@pytest.fixture(scope="session")
def twins():
    return SimpleNamespace(states=states, log_bernoulli=log_bernoulli, p_value=p_value, Plain=Plain, Case=cache(Case))


@pytest.fixture
def case(request, twins):
    """Give it as text: a class, a kind of data and settings, such as "DBM binary n_hidden=3,2"."""
    name, kind, *settings = request.param.split()
    return twins.Case(name, kind, **{key: _value(text) for key, text in (x.split("=") for x in settings)})


def _value(text):
    return literal_eval(text) if text[0].isdigit() or text in ("True", "False") else text

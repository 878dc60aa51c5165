"""RTRBM, factored CRBM and implicit mixture training as a careful JAX user would write it.

Contrastive divergence with momentum and weight decay in float32, visibles as means, one jitted scan an epoch.
Gradients are derived by hand, and products that can be merged into a larger one are. The timing leaves out
compiling and building the windows.

    python family.py '{"model": "RTRBM", ...}'    # a case of speed_family.py; prints frames a second, as JSON
"""

import json
import math
import sys
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from crbm import DECAY, MOMENTUM, RATE, best_time
from jax import lax
from jax.nn import sigmoid, softmax, softplus

BIASES = ("a", "b", "b_first", "level")  # These do not decay.
TEMPERATURE, COOLING = 100.0, 10


def gibbs(h, uniforms, down, up):
    """From the hidden probabilities `h`, return the chain's last visibles and hidden probabilities."""
    for uniform in uniforms:
        v = down((uniform < h).astype(h.dtype))
        h = up(v)
    return v, h


def rtrbm(w, batch, uniforms, progress):
    """Only the two recurrences go frame by frame. The chains of all frames run as one batch."""
    (stretches,) = batch
    n_frames, n_rows, _ = stretches.shape
    W, U, v = w["W"], w["U"], stretches.reshape(n_frames * n_rows, -1)

    def forward(b_t, drive):
        r = sigmoid(drive + b_t)
        return w["b"] + r @ U, (b_t, r)

    first = jnp.broadcast_to(w["b_first"], (n_rows, len(U)))
    b_t, r = lax.scan(forward, first, (v @ W).reshape(n_frames, n_rows, -1))[1]
    b_t, h0, U_back = b_t.reshape(len(v), -1), r.reshape(len(v), -1), U.T
    v1, h1 = gibbs(h0, uniforms, lambda h: h @ W.T + w["a"], lambda v: sigmoid(v @ W + b_t))

    def backward(later, now):
        r, h1 = now
        delta = r - h1 + (later @ U_back) * r * (1 - r)
        return delta, delta

    delta = lax.scan(backward, jnp.zeros_like(first), (r, h1.reshape(r.shape)), reverse=True)[1]
    delta = delta.reshape(len(v), -1)
    return {
        "W": v.T @ (delta + h1) - v1.T @ h1,
        "U": h0[:-n_rows].T @ delta[n_rows:],
        "a": (v - v1).sum(0),
        "b": delta[n_rows:].sum(0),
        "b_first": delta[:n_rows].sum(0),
    }


def factored(w, batch, uniforms, progress):
    """`P` is Ap and Bp side by side, and `Z` is Zw, Za and Zb."""
    u, v, y = batch
    Wv, Wh = w["Wv"], w["Wh"]
    g, ga, gb = jnp.split(1 + y @ (w["R"] @ w["Z"]), 3, axis=1)
    pa, pb = jnp.split(u @ w["P"], 2, axis=1)
    a_t, b_t = w["a"] + (pa * ga) @ w["Av"], w["b"] + (pb * gb) @ w["Bh"]

    def up(v):
        return sigmoid(((v @ Wv) * g) @ Wh + b_t)

    h0 = up(v)
    v1, h1 = gibbs(h0, uniforms, lambda h: ((h @ Wh.T) * g) @ Wv.T + a_t, up)
    dv, dh = v - v1, h0 - h1
    fv0, fv1, fh0, fh1, da, db = v @ Wv, v1 @ Wv, h0 @ Wh.T, h1 @ Wh.T, dv @ w["Av"].T, dh @ w["Bh"].T
    by_style = y.T @ jnp.hstack([fv0 * fh0 - fv1 * fh1, da * pa, db * pb])
    return {
        "Wv": v.T @ (fh0 * g) - v1.T @ (fh1 * g),
        "Wh": (fv0 * g).T @ h0 - (fv1 * g).T @ h1,
        "P": u.T @ jnp.hstack([da * ga, db * gb]),
        "Av": (pa * ga).T @ dv,
        "Bh": (pb * gb).T @ dh,
        "R": by_style @ w["Z"].T,
        "Z": w["R"].T @ by_style,
        "a": dv.sum(0),
        "b": dh.sum(0),
    }


def mixture(w, batch, uniforms, progress):
    """The components' weights lie side by side. Only the chosen component's hidden units are drawn."""
    u, v = batch
    n, k = len(v), len(w["level"])
    a_t, b_t = (u @ w["A"] + w["a"]).reshape(n, k, -1), u @ w["B"] + w["b"]
    temperature = TEMPERATURE ** jnp.exp(-COOLING * progress)

    def infer(v):
        drive, miss = (v @ w["W"] + b_t).reshape(n, k, -1), v[:, None] - a_t
        q = softmax((softplus(drive).sum(2) - (miss * miss).sum(2) / 2 + w["level"]) / temperature)
        return q[..., None], sigmoid(drive), miss

    q0, h0, miss0 = q1, h1, miss1 = infer(v)
    for uniform in uniforms:
        choice = (q1[:, :-1, 0].cumsum(1) < uniform[:, -1:]).sum(1)
        chosen = jax.nn.one_hot(choice, k)[..., None]
        v1 = (chosen * (uniform[:, None, :-1] < h1)).reshape(n, -1) @ w["W"].T + (chosen * a_t).sum(1)
        q1, h1, miss1 = infer(v1)
    h0, h1, dv = (x.reshape(n, -1) for x in (q0 * h0, q1 * h1, q0 * miss0 - q1 * miss1))
    dh = h0 - h1
    return {
        "W": v.T @ h0 - v1.T @ h1,
        "A": u.T @ dv,
        "B": u.T @ dh,
        "a": dv.sum(0),
        "b": dh.sum(0),
        "level": (q0 - q1).sum((0, 2)),
    }


def uniform(key, shape):
    """Hash a counter, as tsbm does. It fuses with its reader, which makes it faster than `jax.random`."""
    x = lax.iota(jnp.uint32, math.prod(shape)).reshape(shape) * np.uint32(0x9E3779B1) + key[0]
    x = ((x ^ (x >> 16)) * 0x21F0AAAD) ^ key[1]
    x = (x ^ (x >> 15)) * 0x735A2D97
    return ((x ^ (x >> 15)) >> 9).astype(jnp.int32).astype(jnp.float32) * 2.0**-23 + 2.0**-24


def update(statistics, state, batch, uniforms, progress):
    """Take one step. `uniforms` is (Gibbs steps, the batch's frames, draws)."""
    w, velocity = state
    sums, n = statistics(w, batch, uniforms, progress), uniforms.shape[1]
    velocity = {
        name: MOMENTUM * velocity[name] + RATE * (sums[name] / n - (0 if name in BIASES else DECAY * x))
        for name, x in w.items()
    }
    return jax.tree.map(jnp.add, w, velocity), velocity


def problem(case):
    """Return the model's statistics, its weights' shapes, and the arrays that batches are gathered from."""
    d, h, order, n = case["features"], case["n_hidden"], case["order"], case["frames"]
    x = np.random.default_rng(0).standard_normal((n + order, d), dtype=np.float32)
    if case["model"] == "RTRBM":
        return rtrbm, {"W": (d, h), "U": (h, h), "a": d, "b": h, "b_first": h}, [x]
    p = d * order
    data = [np.lib.stride_tricks.sliding_window_view(x.ravel(), p)[::d][:n].copy(), x[order:]]
    if case["model"] == "FactoredCRBM":
        f, z, s = case["n_factors"], case["n_style_features"], case["styles"]
        shapes = {"Wv": (d, f), "Wh": (f, h), "P": (p, 2 * f), "Av": (f, d), "Bh": (f, h), "a": d, "b": h}
        styles = np.eye(s, dtype=np.float32)[np.arange(n) * s // n]
        return factored, shapes | {"R": (s, z), "Z": (z, 3 * f)}, [*data, styles]
    k = case["n_components"]
    return (mixture, {"W": (d, k * h), "A": (p, k * d), "B": (p, k * h), "a": k * d, "b": k * h, "level": k}, data)


def frames_a_second(case):
    statistics, shapes, data = problem(case)
    n, rows, stretch = case["frames"], case["batch_size"], case.get("n_steps_unrolled", 1)
    steps = n // (rows * stretch)
    draws = (case["cd_steps"], rows * stretch, case["n_hidden"] + (statistics is mixture))

    def step(data, state, scanned):
        picks, key, progress = scanned
        if statistics is rtrbm:
            picks = jnp.clip(picks - stretch // 2, 0, n - stretch) + jnp.arange(stretch)[:, None]
        return update(statistics, state, [x[picks] for x in data], uniform(key, draws), progress), None

    @jax.jit
    def epoch(state, data, picks, keys):
        scanned = (picks, keys, jnp.arange(steps) / steps)
        return lax.scan(partial(step, data), state, scanned)[0]

    rng, data = np.random.default_rng(0), list(map(jnp.asarray, data))
    w = {name: jnp.asarray(0.01 * rng.standard_normal(shape, np.float32)) for name, shape in shapes.items()}
    state = (w, jax.tree.map(jnp.zeros_like, w))

    def run():
        picks = rng.permutation(n)[: steps * rows].reshape(steps, rows)  # NumPy shuffles faster than XLA.
        return jax.block_until_ready(epoch(state, data, picks, rng.integers(2**32, size=(steps, 2), dtype=np.uint32)))

    return steps * rows * stretch / best_time(run, repeats=3)


if __name__ == "__main__":
    print(json.dumps({"train": frames_a_second(json.loads(sys.argv[1]))}))

"""Time whole `fit` calls of three more models beside JAX, and a StructuredRTRBM against its graph's density.

    pip install ".[benchmark]"
    python benchmarks/speed_family.py

Both sides do the same arithmetic in float32, each in a process of its own. Every figure is the best of three.
JAX's times leave out compiling and building the windows; ours leave out only Numba's compiling.
"""

import json
import sys
from pathlib import Path
from typing import Any

import numpy as np
from peers import crbm as peer
from speed import PEERS_ALGORITHM, in_own_process

HERE = Path(__file__).parent
FRAMES = 12_800  # in an epoch
RTRBM = {"model": "RTRBM", "features": 49, "order": 0, "n_hidden": 200, "n_steps_unrolled": 50}
FACTORED = {"model": "FactoredCRBM", "features": 58, "order": 12, "n_hidden": 600, "batch_size": 100}
FACTORED |= {"n_factors": 200, "n_style_features": 100, "styles": 10}
MIXTURE = {"model": "ImplicitMixtureCRBM", "features": 49, "order": 3, "batch_size": 100}

# The epochs make each fit last about a second.
CASES = [
    ("49 features, 200 hidden, 1 stretch of 50", RTRBM | {"batch_size": 1}, 1, 20),
    ("49 features, 200 hidden, 1 stretch of 50", RTRBM | {"batch_size": 1}, 10, 10),
    ("49 features, 200 hidden, 16 stretches of 50", RTRBM | {"batch_size": 16}, 1, 20),
    ("49 features, 200 hidden, 16 stretches of 50", RTRBM | {"batch_size": 16}, 10, 10),
    ("58 features, order 12, 600 hidden, 200 factors, 10 styles, batch 100", FACTORED, 1, 4),
    ("58 features, order 12, 600 hidden, 200 factors, 10 styles, batch 100", FACTORED, 10, 2),
    ("49 features, order 3, 2 x 200 hidden, batch 100", MIXTURE | {"n_components": 2, "n_hidden": 200}, 1, 20),
    ("49 features, order 3, 10 x 100 hidden, batch 100", MIXTURE | {"n_components": 10, "n_hidden": 100}, 1, 5),
]

GROUPS, DENSITIES = 20, (1, 0.5, 0.25, 0.1)
LARGE = RTRBM | {"features": 60, "n_hidden": 960, "batch_size": 16, "cd_steps": 1, "n_epochs": 2}


def with_tsbm(case: dict[str, Any]) -> float:
    """Return the frames a second."""
    import tsbm

    name, n_features, n_frames = case.pop("model"), case.pop("features"), case.pop("frames")
    n_styles = case.pop("styles", 0)
    shape = (n_styles or 1, n_frames // (n_styles or 1) + case["order"], n_features)
    sequences = list(np.random.default_rng(0).standard_normal(shape, dtype=np.float32))
    model = getattr(tsbm, name)(**case, **PEERS_ALGORITHM)
    seconds = peer.best_time(lambda: model.fit(sequences, list(range(n_styles)) or None), repeats=3)
    return len(model.history_["train_error"]) * n_frames / seconds


def speed(script: str, case: dict[str, Any]) -> float:
    return in_own_process(HERE / script, json.dumps(case | {"frames": FRAMES}))["train"]


def random_graph(density: float) -> list[list[int]]:
    """Each group reaches itself and as many others, drawn at random, as make up the density."""
    order = np.random.default_rng(0).random((GROUPS, GROUPS)) - np.eye(GROUPS)
    return (order.argsort().argsort() < round(density * GROUPS)).astype(int).tolist()


def main() -> None:
    print("Training, in thousands of frames a second\n")
    print("| model | sizes | CD steps | tsbm | JAX | ratio |\n|---|---|---|---|---|---|")
    for sizes, settings, cd_steps, n_epochs in CASES:
        case = settings | {"cd_steps": cd_steps, "n_epochs": n_epochs}
        ours, theirs = speed("speed_family.py", case), speed("peers/family.py", case)
        figures = f"{ours / 1000:.3g} | {theirs / 1000:.3g} | {ours / theirs:.1f}x"
        print(f"| {case['model']} | {sizes} | {cd_steps} | {figures} |", flush=True)

    n_features, n_frames = LARGE["features"], LARGE["n_epochs"] * FRAMES
    print(f"\n{n_frames:,} frames, {n_features} features in {GROUPS} groups, {LARGE['n_hidden']} hidden\n")
    print("| model | density | seconds | share of the RTRBM's time |\n|---|---|---|---|")
    plain = speed("speed_family.py", LARGE)
    print(f"| RTRBM | | {n_frames / plain:.2f} | 1.00 |", flush=True)
    structured = LARGE | {"model": "StructuredRTRBM", "groups": [i * GROUPS // n_features for i in range(n_features)]}
    for density in DENSITIES:
        ours = speed("speed_family.py", structured | {"graph": random_graph(density)})
        print(f"| StructuredRTRBM | {density:g} | {n_frames / ours:.2f} | {plain / ours:.2f} |", flush=True)


if __name__ == "__main__":
    if len(sys.argv) > 1:
        print(json.dumps({"train": with_tsbm(json.loads(sys.argv[1]))}))
    else:
        main()

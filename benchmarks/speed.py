"""Time whole `CRBM.fit` and `generate` calls beside JAX and PyTorch, on the same algorithm in float32.

    pip install ".[benchmark]"
    python benchmarks/speed.py

Each library runs in a process of its own, one after the other. Every figure is the best of five, but for
our fit at the largest size, which is timed once.
The peers' times leave out compiling and building the windows; ours leave out only Numba's compiling.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
from peers import crbm as peer

SIZES = [(49, 3, 150, 100), (62, 6, 200, 100), (62, 12, 600, 100), (192, 12, 1024, 256)]
EPOCHS, NEW_FRAMES = 20, 1000
BLAS_BRAKES = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")
PEERS_ALGORITHM = {
    "variance": 1.0,
    "init": "random",
    "persistent": False,
    "optimizer": "momentum",
    "learning_rate": peer.RATE,
    "momentum": peer.MOMENTUM,
    "weight_decay": peer.DECAY,
    "schedule": "constant",
    "validation_fraction": 0,
    "random_state": 0,
}


def with_tsbm(features: int, order: int, hidden: int, batch: int) -> dict[str, float]:
    import tsbm

    n = peer.BATCHES * batch
    x = np.random.default_rng(0).standard_normal((n + order, features), dtype=np.float32)
    model = tsbm.CRBM(n_hidden=hidden, order=order, n_epochs=EPOCHS, batch_size=batch, **PEERS_ALGORITHM)
    return {
        "train": EPOCHS * n / peer.best_time(lambda: model.fit(x), repeats=5 if hidden < 1000 else 1),
        "generate": NEW_FRAMES / peer.best_time(lambda: model.generate(x[:order], NEW_FRAMES, peer.GIBBS_STEPS)),
    }


def in_own_process(*command: object) -> dict[str, float]:
    environment = {name: value for name, value in os.environ.items() if name not in BLAS_BRAKES}
    return json.loads(subprocess.check_output([sys.executable, *map(str, command)], env=environment))


def main() -> None:
    print("Thousands of frames a second\n")
    print("| features, order, hidden, batch | task | tsbm | JAX | PyTorch | against the faster |")
    print("|---|---|---|---|---|---|")
    for size in SIZES:
        ours = in_own_process(Path(__file__), *size)
        peers = [in_own_process(peer.__file__, name, *size) for name in ("jax", "torch")]
        for task, speed in ours.items():
            figures = " | ".join(f"{result[task] / 1000:.3g}" for result in (ours, *peers))
            ratio = speed / max(result[task] for result in peers)
            print(f"| {', '.join(map(str, size))} | {task} | {figures} | {ratio:.1f}x |", flush=True)


if __name__ == "__main__":
    if len(sys.argv) > 1:
        print(json.dumps(with_tsbm(*map(int, sys.argv[1:]))))
    else:
        main()

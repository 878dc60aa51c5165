"""What the generate command does with a model of markers."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tsbm.cli import outputs
from tsbm.cli.series_inputs import has_skeleton
from tsbm.errors import TsbmError


def is_series_model(path: str) -> bool:
    from tsbm.engine.model_files import is_model_file

    return is_model_file(path) and not has_skeleton([path])


def generate(
    model: str,
    seed: Any,
    seconds: float | None,
    random_state: int | None,
    paths: Sequence[str],
    inputs: Sequence[Path],
    force: bool,
) -> None:
    import numpy as np

    import tsbm

    learned = tsbm.load(model)
    if not learned.markers_:
        raise TsbmError(f"{model}: this is a model of a table; use tsbm forecast, which draws its futures.")
    outputs.check_outputs(paths, outputs.MARKERS | outputs.FILMS, inputs, force)
    clip = learned.generate(seed, 10 if seconds is None else seconds, np.random.default_rng(random_state))
    print(f"Generated {clip.duration:.1f} s of {len(clip.names)} markers", flush=True)
    for path in paths:
        outputs.write_clip(clip, path, seed)

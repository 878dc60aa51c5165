"""The commands that make and use a model: train, generate, evaluate."""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter, validators

from tsbm.cli import outputs
from tsbm.cli.inputs import AS_SAVED, Reading, files_read, read_model
from tsbm.cli.outputs import Force, Output, Outputs
from tsbm.cli.styles import parse_style
from tsbm.errors import TsbmError
from tsbm.files import expand_home

if TYPE_CHECKING:
    from tsbm.datasets import Motion
    from tsbm.motion import MotionModel

Count = Annotated[int | None, Parameter(validator=validators.Number(gte=1))]
RandomState = Annotated[int, Parameter(validator=validators.Number(gte=0))]


def train(
    *clips: str,
    output: Output,
    model: str | None = None,
    epochs: Count = None,
    hidden: Count = None,
    order: Count = None,
    random_state: RandomState = 0,
    force: Force = False,
    reading: Reading = AS_SAVED,
) -> None:
    """Learn styles of motion from clips, and save the model.

    Example: tsbm train cat=137_04.amc drunk=137_16.amc -o walker.h5

    Parameters
    ----------
    clips
        BVH or AMC files, folders, globs, stores or named sets. STYLE=... gives them a style.
    output
        The model file, ending in .h5.
    model
        factored-crbm (the default), crbm, stacked-crbm, gated-crbm, hierarchical-fcrbm,
        implicit-mixture-crbm, trbm, rtrbm, structured-rtrbm, iotrbm, factored-iotrbm or rnn-rbm.
    epochs
        Passes over the data. By default, fewer the more there is.
    hidden
        Hidden units.
    order
        Past frames that the model sees, at 30 a second.
    random_state
        An equal number gives an equal model.
    """
    motions = reading.read(clips)
    outputs.check_outputs([output], outputs.MODEL, files_read(clips, motions), force)
    given = {"n_epochs": epochs, "n_hidden": hidden, "order": order}
    fit_and_save(motions, output, model, random_state, **{k: v for k, v in given.items() if v is not None})


def fit_and_save(
    clips: Sequence["Motion"], path: str, name: str | None = None, random_state: int = 0, **settings: int
) -> "MotionModel":
    from tsbm.kernels import needs_compiling
    from tsbm.motion import MotionModel

    if needs_compiling():
        print("Compiling the kernels for this machine; later runs skip this.", flush=True)
    started = time.perf_counter()
    model = MotionModel(name, random_state=random_state, verbose=True, settings=settings or None).fit(clips)
    print(f"Trained in {time.perf_counter() - started:.1f} s")
    with outputs.writing(path):
        model.save(path, force=True)  # The path was checked before training.
    return model


def generate(
    model: str,
    /,
    *,
    output: Outputs,
    seed: str | None = None,
    seconds: float = 10,
    style: str | None = None,
    random_state: RandomState | None = None,
    force: Force = False,
    reading: Reading = AS_SAVED,
) -> None:
    """Make new motion from a model.

    Example: tsbm generate walker.h5 --style cat:0.7,drunk:0.3 -o out.bvh -o out.gif

    Parameters
    ----------
    model
        A file from tsbm train.
    output
        A .bvh, .gif or .mp4 file. Repeat -o for several.
    seed
        A clip to go on from.
    seconds
        The length of the new motion.
    style
        A name (cat), a blend (cat:0.7,drunk:0.3) or a timeline (cat,cat+drunk@4,drunk@8).
        Without one, the seed's own.
    random_state
        An equal number gives equal motion. Without one, every run differs.
    """
    seeds = _read_seed(seed, reading)
    inputs = [expand_home(model), *files_read([seed] if seed else [], seeds)]
    outputs.check_outputs(output, outputs.BVH | outputs.FILMS, inputs, force)
    walker, start = read_model(model), next(iter(seeds), None)
    asked = None if style is None else parse_style(style, walker.styles_)
    clip = walker.generate(start, seconds, asked, random_state)
    used = [name for name, weights in (clip.style_weights or {}).items() if weights.any()]
    print(f"Generated {clip.duration:.1f} s of {', '.join(used)}", flush=True)
    for path in output:
        outputs.write_clip(clip, path, start)


def _read_seed(seed: str | None, reading: Reading) -> list["Motion"]:
    if seed is None:
        if given := [name for name, value in vars(reading).items() if value is not None]:
            raise TsbmError(f"--{given[0]} says how to read the seed, but there is none; add --seed or drop it.")
        return []
    if seed.isdecimal() and not Path(seed).exists():
        raise TsbmError(f"--seed takes a clip to go on from; for repeatable motion use --random-state {seed}.")
    clips = reading.read([seed])
    if len(clips) > 1:
        raise TsbmError(f"{seed}: this holds {len(clips)} clips; give one as the seed.")
    return clips


def evaluate(
    model: str,
    /,
    *clips: str,
    seconds: float = 60,
    random_state: RandomState = 0,
    reading: Reading = AS_SAVED,
) -> None:
    """Generate in every style, and print its measures beside those of real motion.

    Parameters
    ----------
    model
        A file from tsbm train.
    clips
        Real clips to measure against, named as for tsbm train. Else the model's training clips.
    seconds
        The length to generate in each style.
    random_state
        An equal number gives equal figures.
    """
    from tsbm import motion

    walker = read_model(model)
    print(motion.evaluate(walker, reading.read(clips) if clips else None, seconds, random_state))

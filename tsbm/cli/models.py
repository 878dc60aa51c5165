"""The commands that make and use a model: train, generate, evaluate."""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter, validators

from tsbm.cli import markers, outputs, series
from tsbm.cli.inputs import AS_SAVED, Reading, files_read, read_model
from tsbm.cli.outputs import Force, Output, Outputs
from tsbm.cli.series import RandomState
from tsbm.cli.series_inputs import AS_FOUND, Modelling, has_skeleton, refuse_options
from tsbm.cli.steering import parse_path, parse_schedule, path_file
from tsbm.cli.styles import parse_style, values_in
from tsbm.cli.table_options import AS_INFERRED, TableReading
from tsbm.errors import TsbmError
from tsbm.files import expand_home

if TYPE_CHECKING:
    from tsbm.datasets import Motion
    from tsbm.motion import MotionModel

Count = Annotated[int | None, Parameter(validator=validators.Number(gte=1))]
Steer = Annotated[str | None, Parameter(allow_leading_hyphen=True)]


def train(
    *clips: str,
    output: Output,
    model: str | None = None,
    epochs: Count = None,
    hidden: Count = None,
    order: Count = None,
    feet: str | None = None,
    mirror: bool = False,
    random_state: RandomState = 0,
    force: Force = False,
    reading: Reading = AS_SAVED,
    modelling: Modelling = AS_FOUND,
    tables: TableReading = AS_INFERRED,
) -> None:
    """Learn styles of motion, markers or tables, and save the model.

    Example: tsbm train cat=137_04.amc drunk=137_16.amc -o walker.h5

    Parameters
    ----------
    clips
        Skeletal, marker or table files, folders, globs, stores or named sets. STYLE=... gives them a style:
        a name, or real values such as speed:1.2,stride:1.4.
    output
        The model file, ending in .h5.
    model
        factored-crbm (the default for skeletons), crbm (for the rest), stacked-crbm, gated-crbm, hierarchical-fcrbm,
        implicit-mixture-crbm, trbm, rtrbm, structured-rtrbm, iotrbm, factored-iotrbm or rnn-rbm.
    epochs
        Passes over the data. By default, fewer the more there is.
    hidden
        Hidden units.
    order
        Past frames that the model sees; of motion, at 30 a second.
    feet
        The joint at the end of each leg, separated by commas, if tsbm info does not find them.
    mirror
        Also learn from the clips with left and right exchanged.
    random_state
        An equal number gives an equal model.
    """
    given = {"n_epochs": epochs, "n_hidden": hidden, "order": order}
    settings = {name: value for name, value in given.items() if value is not None} or None
    if not has_skeleton(clips):
        refuse_options("is for skeletons", feet=feet, mirror=mirror)
        options = reading, tables, modelling
        series.train(clips, output, force, options, model=model, settings=settings, random_state=random_state)
        return
    refuse_options("is for tables", modelling, tables)
    motions = reading.read(clips)
    outputs.check_outputs([output], outputs.MODEL, files_read(clips, motions), force)
    named = None if feet is None else [name.strip() for name in feet.split(",") if name.strip()]
    fit_and_save(motions, output, model=model, random_state=random_state, settings=settings, feet=named, mirror=mirror)


def fit_and_save(clips: Sequence["Motion"], path: str, **arguments: Any) -> "MotionModel":
    from tsbm.kernels import needs_compiling
    from tsbm.motion import MotionModel

    if needs_compiling():
        print("Compiling the kernels for this machine; later runs skip this.", flush=True)
    started = time.perf_counter()
    model = MotionModel(verbose=True, **arguments).fit(clips, values_in([clip.label for clip in clips]))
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
    seconds: float | None = None,
    style: str | None = None,
    speed: Steer = None,
    turn: Steer = None,
    path: Steer = None,
    loop: bool = False,
    in_place: bool = False,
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
        A .bvh (of skeletons), .trc, .c3d, .csv, .gif or .mp4 file. Repeat -o for several.
    seed
        A clip to go on from.
    seconds
        The length of the new motion: 10, or as long as the path takes.
    style
        A name (cat), a blend (cat:0.7,drunk:0.3), real values (speed:1.1,stride:1.3) or a
        timeline (cat,cat+drunk@4,drunk@8). Without one, the seed's own.
    speed
        Metres a second (1.2), or a timeline (0.8,1.4@5).
    turn
        Degrees a second to the left (-20), or a timeline (0,30@2,0@5).
    path
        Metres to the left and ahead of the start: points ('0,0 0,3 2,5'), a file with one on each
        line, or a shape and its radius (circle:3, eight:2).
    loop
        Make whole gait cycles near the asked length, whose end leads into their start.
    in_place
        Take the travel out, for an engine that moves the character itself.
    random_state
        An equal number gives equal motion. Without one, every run differs.
    """
    of_markers = markers.is_series_model(model)
    seeds = _read_seed(seed, reading, of_markers)
    inputs = [expand_home(model), *files_read([seed] if seed else [], seeds), *path_file(path)]
    if of_markers:
        refuse_options("is for skeletons", style=style, speed=speed, turn=turn, path=path, loop=loop, in_place=in_place)
        markers.generate(model, next(iter(seeds), None), seconds, random_state, output, inputs, force)
        return
    outputs.check_outputs(output, outputs.BVH | outputs.MARKERS | outputs.FILMS, inputs, force)
    walker, start = read_model(model), next(iter(seeds), None)
    axes = walker.space.axes
    asked = None if style is None else parse_style(style, axes, one_value=len(walker.values_) == 1)
    speeds, turns, points = parse_schedule("speed", speed), parse_schedule("turn", turn), parse_path(path)
    clip = walker.generate(
        start, seconds, asked, random_state, speed=speeds, turn=turns, path=points, loop=loop, in_place=in_place
    )
    used = [name for name, weights in (clip.style_weights or {}).items() if weights.any()]
    print(f"Generated {'a loop of ' * loop}{clip.duration:.1f} s of {clip.label or ', '.join(used)}", flush=True)
    if (loop or in_place) and not isinstance(asked, list) and len(speeds or ()) < 2:
        pace = walker.stream(start, asked, speed=speeds[0][1] if speeds else None).speed
        print(f"Its feet stay planted when it travels at {pace:.3f} m/s", flush=True)
    for target in output:
        outputs.write_clip(clip, target, None if loop or in_place else start)


def _read_seed(seed: str | None, reading: Reading, of_markers: bool) -> list[Any]:
    if seed is None:
        if given := [name for name, value in vars(reading).items() if value is not None]:
            raise TsbmError(f"--{given[0]} says how to read the seed, but there is none; add --seed or drop it.")
        return []
    if seed.isdecimal() and not Path(seed).exists():
        raise TsbmError(f"--seed takes a clip to go on from; for repeatable motion use --random-state {seed}.")
    clips = list(reading.read_any([seed]) if of_markers else reading.read([seed]))
    if len(clips) > 1:
        raise TsbmError(f"{seed}: this holds {len(clips)} clips; give one as the seed.")
    return clips


def evaluate(
    model: str,
    /,
    *clips: str,
    seconds: float | None = None,
    horizon: str | None = None,
    every: str | None = None,
    train_share: float | None = None,
    by_column: bool = False,
    random_state: RandomState = 0,
    reading: Reading = AS_SAVED,
    modelling: Modelling = AS_FOUND,
    tables: TableReading = AS_INFERRED,
) -> None:
    """Measure generated motion against real motion, or backtest forecasts beside simple baselines.

    Examples: tsbm evaluate walker.h5; tsbm evaluate data.csv --horizon 24h

    Parameters
    ----------
    model
        A file from tsbm train, or a table to train on.
    clips
        Real data to measure against, named as for tsbm train. For skeletons, else the model's training clips.
    seconds
        The length to generate in each style: 60.
    horizon
        How far to forecast: 24 steps, or a duration such as 24h.
    every
        The steps or the time between forecasts. By default, the horizon.
    train_share
        The first part of each series, which is learned and not tested on: 0.8.
    by_column
        Give each column's figures.
    random_state
        An equal number gives equal figures.
    """
    backtest = {"horizon": horizon, "every": every, "train_share": train_share, "by_column": by_column}
    if not has_skeleton([model]):
        refuse_options("is for skeletons", seconds=seconds)
        series.evaluate([model, *clips], random_state, (reading, tables, modelling), **backtest)
        return
    from tsbm import motion

    refuse_options("is for tables", modelling, tables, **backtest)
    walker, real = read_model(model), reading.read(clips) if clips else None
    print(motion.evaluate(walker, real, 60 if seconds is None else seconds, random_state))

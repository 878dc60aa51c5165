"""The commands on tables and markers: forecast and anomalies, and what train, fill and evaluate do with them."""

import contextlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter, validators

from tsbm.cli import outputs
from tsbm.cli.inputs import AS_SAVED, Reading, files_read
from tsbm.cli.outputs import Force
from tsbm.cli.series_inputs import AS_FOUND, Modelling, read_data, read_job, trained
from tsbm.cli.table_options import AS_INFERRED, TableReading
from tsbm.errors import TsbmError

if TYPE_CHECKING:
    import pandas as pd

MaybeOutputs = Annotated[list[str] | None, Parameter(alias="-o")]
RandomState = Annotated[int, Parameter(validator=validators.Number(gte=0))]
_MOST_PRINTED = 50


def forecast(
    *sources: str,
    horizon: str = "24",
    output: MaybeOutputs = None,
    future: str | None = None,
    quantiles: str = "0.05,0.25,0.5,0.75,0.95",
    samples: Annotated[int, Parameter(validator=validators.Number(gte=1))] = 200,
    random_state: RandomState = 0,
    force: Force = False,
    modelling: Modelling = AS_FOUND,
    tables: TableReading = AS_INFERRED,
    reading: Reading = AS_SAVED,
) -> None:
    """Forecast a table or markers, with intervals. Without a model, one is trained on the spot.

    Example: tsbm forecast data.csv --horizon 24h -o ahead.csv -o ahead.png

    Parameters
    ----------
    sources
        The data to go on from, after a model file from tsbm train if you have one.
    horizon
        A number of steps, or a duration such as 24h, 7d or 3months.
    output
        A table (.csv, .xlsx, .parquet) of means and quantiles, or a fan chart (.png, .svg, .pdf). Repeat -o
        for several. Without one, the forecast is printed.
    future
        A table of the inputs ahead, unless they are in the data's last rows.
    quantiles
        The shares to write beside each mean.
    samples
        The paths to draw.
    random_state
        An equal number gives an equal forecast.
    """
    from tsbm import viz
    from tsbm.series import Forecasts
    from tsbm.series.calendars import steps_in

    shares, paths = _shares(quantiles), output or []
    model, data, files = read_job(sources, reading, tables, modelling, random_state)
    plans = read_data([future], AS_SAVED, tables) if future else []
    _check_outputs(paths, data, files + files_read([future] if future else [], plans), force, clips=True)
    if len(plans) > 1:
        raise TsbmError(f"{future}: this holds {len(plans)} tables; give one as the future.")
    if hasattr(data[0], "timeline"):
        steps_in(horizon, data[0].timeline, "--horizon")
    made = trained(model, data).forecast(data, horizon, next(iter(plans), None), samples, random_state)
    ahead: Any = made[0] if len(made) == 1 else Forecasts(dict(zip(_names(data), made, strict=True)))
    if not paths:
        _print(ahead.to_frame([shares[0], shares[-1]]))
    for path in paths:
        if _is_clip(path, data):
            outputs.write_clip(ahead.markers(), path, data[0])
        else:
            _write(path, lambda: ahead.to_frame(shares), lambda: viz.plot_forecast(ahead, _as_table(data[0])))


def anomalies(
    *sources: str,
    output: MaybeOutputs = None,
    false_alarm_rate: Annotated[float, Parameter(validator=validators.Number(gte=1e-12, lt=0.5))] = 0.001,
    scores: str | None = None,
    random_state: RandomState = 0,
    force: Force = False,
    modelling: Modelling = AS_FOUND,
    tables: TableReading = AS_INFERRED,
    reading: Reading = AS_SAVED,
) -> None:
    """List spikes, stuck values and stretches that do not fit. Without a model, one is trained on the spot.

    Example: tsbm anomalies data.csv -o events.csv -o events.png

    Parameters
    ----------
    sources
        The data to search, after a model file from tsbm train if you have one.
    output
        A table of the events (.csv, .xlsx, .parquet), or a picture (.png, .svg, .pdf). Repeat -o for several.
    false_alarm_rate
        The share of clean rows that may lie in an event.
    scores
        A table to write every cell's score to.
    random_state
        An equal number gives an equal model.
    """
    from tsbm import viz

    paths = output or []
    model, data, files = read_job(sources, reading, tables, modelling, random_state)
    _check_outputs([*paths, *filter(None, [scores])], data, files, force)
    outputs.check_outputs([scores] if scores else [], outputs.TABLES, files, force)
    found = _stacked(data, trained(model, data).anomalies(data, false_alarm_rate))
    events = found.droplevel(-1).reset_index() if len(data) > 1 else found
    print(f"Found {len(events):,} event(s) in {sum(map(len, data)):,} frames", flush=True)
    if len(events):
        _print(events.nlargest(_MOST_PRINTED, "score").sort_index(), index=False)
    for path in paths:
        _write(path, lambda: events, lambda: viz.plot_anomalies(_as_table(data[0]), _by_coordinate(events)))
    if scores:
        _write(scores, lambda: _stacked(data, model.anomaly_scores(data)))


def train(
    sources: Sequence[str],
    output: str,
    force: bool,
    options: tuple[Reading, TableReading, Modelling],
    **arguments: Any,
) -> None:
    data = read_data(sources, *options[:2])
    outputs.check_outputs([output], outputs.MODEL, files_read(sources, data), force)
    model = trained(options[2].untrained(data, **arguments), data)
    with outputs.writing(output):
        model.save(output, force=True)  # The path was checked before training.


def fill(
    sources: Sequence[str], paths: Sequence[str], force: bool, options: tuple[Reading, TableReading, Modelling]
) -> None:
    import numpy as np

    from tsbm import viz

    model, data, files = read_job(sources, *options, random_state=0)
    if len(data) > 1:
        raise TsbmError(f"{sources[-1]}: this holds {len(data)} tables or clips; fill one at a time.")
    _check_outputs(paths, data, files, force, clips=True, whole=True)
    (gappy,) = data
    filled, report = gappy, "There are no gaps"
    if np.isnan(gappy.values).any():
        model = trained(model, data)
        filled = model.fill(gappy)
        targets = slice(None) if model.markers_ else np.isin(gappy.names, model.targets_)
        before, after = (int(np.isnan(clip.values[:, targets]).sum()) for clip in (gappy, filled))
        report = f"Filled {before - after:,} of {before:,} missing value(s)" if before else "The targets have no gaps"
    print(report, flush=True)
    for path in paths:
        if _is_clip(path, data):
            outputs.write_clip(filled, path)
        else:
            _write(path, lambda: filled, lambda: viz.plot_filled(_as_table(gappy), _as_table(filled)))


def evaluate(
    sources: Sequence[str], random_state: int, options: tuple[Reading, TableReading, Modelling], **backtest: Any
) -> None:
    from tsbm import series

    model, data, _ = read_job(sources, *options, random_state)
    report = series.evaluate(model, data, **{name: value for name, value in backtest.items() if value is not None})
    unit = report.attrs.get("unit", "units of each column's deviation in training")
    print(f"{report.attrs['origins']} forecasts of {report.attrs['horizon']} steps; errors are in {unit}")
    print(report.to_string(float_format="{:.3f}".format))


def _shares(text: str) -> list[float]:
    with contextlib.suppress(ValueError):
        shares = sorted({float(word) for word in text.split(",")})
        if all(0 <= share <= 1 for share in shares):
            return shares
    raise TsbmError(f"--quantiles is {text!r}; give shares from 0 to 1, as in 0.1,0.5,0.9.")


def _is_clip(path: str, data: Sequence[Any]) -> bool:
    return hasattr(data[0], "points") and outputs.suffix_of(path) in (".c3d", ".trc", *outputs.FILMS)


def _check_outputs(
    paths: Sequence[str],
    data: Sequence[Any],
    files: Sequence[Path],
    force: bool,
    clips: bool = False,
    whole: bool = False,
) -> None:
    """With `clips`, markers may be written as such. With `whole` they must, since the result is a clip."""
    kinds = outputs.TABLES | outputs.PICTURES
    if clips and hasattr(data[0], "points"):
        kinds = outputs.MARKERS | outputs.FILMS | (outputs.PICTURES if whole else kinds)
    outputs.check_outputs(paths, kinds, files, force)
    n_series = sum(len(clip.split()) if hasattr(clip, "split") else 1 for clip in data)
    for path in paths:
        if n_series > 1 and outputs.suffix_of(path) not in outputs.TABLES:
            raise TsbmError(f"{path}: this shows one series, but there are {n_series}; write a table, or give one.")


def _as_table(clip: Any) -> Any:
    from tsbm.datasets import Table
    from tsbm.series.markers_forecasts import coordinate_names

    return clip if isinstance(clip, Table) else Table(clip.values, coordinate_names(clip.names), clip.fps)


def _by_coordinate(events: "pd.DataFrame") -> "pd.DataFrame":
    """A marker's event is drawn on the axis along which it is furthest off."""
    if "axis" not in events or not len(events):
        return events
    return events.assign(column=events["column"] + " " + events["axis"])


def _names(data: Sequence[Any]) -> list[str]:
    from tsbm.datasets.names import distinct

    return distinct([Path(clip.source or clip.label).name for clip in data])


def _stacked(data: Sequence[Any], frames: Sequence["pd.DataFrame"]) -> "pd.DataFrame":
    import pandas as pd

    return frames[0] if len(frames) == 1 else pd.concat(frames, keys=_names(data), names=["file"])


def _print(frame: "pd.DataFrame", index: bool = True) -> None:
    print(frame.to_string(index=index, max_rows=_MOST_PRINTED, float_format="{:.5g}".format), flush=True)


def _write(path: str, table: Callable[[], Any], picture: Callable[[], Any] | None = None) -> None:
    from tsbm import datasets
    from tsbm.files import atomic_write

    with outputs.writing(path):
        if picture is None or outputs.suffix_of(path) not in outputs.PICTURES:
            datasets.write(table(), path)
            return
        from matplotlib import pyplot

        pyplot.switch_backend("agg")
        figure = picture()
        with atomic_write(path) as temporary:
            figure.savefig(temporary, dpi=110)
        pyplot.close(figure)

"""Tables against time: fan charts, filled gaps and anomalies. Each column gets a panel."""

from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from tsbm.datasets.notices import listed, logger
from tsbm.datasets.table import Table
from tsbm.errors import TsbmError
from tsbm.viz.plots import plain_text

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Columns = Hashable | Sequence[Hashable] | None
MOST_PANELS = 12
_SEEN, _MADE, _ALARM = "#2c3446", "#2b8cde", "#e0452b"
_BANDS = (0.05, 0.95, "90%", 0.2), (0.25, 0.75, "50%", 0.4)


def plot_forecast(forecast: Any, history: Any = None, columns: Columns = None, actual: Any = None) -> "Figure":
    """A fan chart: the end of `history`, then the forecast's median within its 50% and 90% intervals.

    `history` and `actual`, what came to pass, are DataFrames, Tables or arrays. Categories show each value's chance.

    >>> viz.plot_forecast(model.forecast(frame, "24h"), frame).savefig("fan.png")
    """
    if isinstance(forecast, dict | list):
        raise TsbmError(f"These are forecasts of {len(forecast)} series; plot one at a time.")
    median, times = forecast.median, _times(forecast.index)
    bands = [(forecast.quantile(low), forecast.quantile(high), label, alpha) for low, high, label, alpha in _BANDS]
    before = None if history is None else _frame(history)
    if before is not None:
        earlier = before[before.index < forecast.index[0]] if before.index.dtype.kind in "Mf" else before
        before = earlier.iloc[-max(4 * len(times), 48) :]
    after = None if actual is None else _frame(actual)
    figure, panels = _panels(forecast.columns, columns, forecast.index)
    for name, ax in panels.items():
        if before is not None:
            _line(ax, before, name, "observed")
        if name in forecast.unordered:
            for value, chances in forecast.probabilities(name).items():
                level = [plain_text(value) if isinstance(value, str) else value] * len(times)
                ax.scatter(times, level, 60 * chances, _MADE, linewidths=0)
        else:
            # A single step has no width to fill.
            edge = 0 if len(times) > 1 else 6
            for low, high, label, alpha in bands:
                crossed = low[name] > high[name]  # An angle's interval may run through the top of its range.
                style: dict[str, Any] = {"color": _MADE, "alpha": alpha, "linewidth": edge}
                ax.fill_between(times, low[name], high[name], ~crossed, label=label, **style)
                if crossed.any():
                    drawn = forecast.samples[..., forecast.columns.index(name)]
                    ax.fill_between(times, low[name], drawn.max(), crossed, **style)
                    ax.fill_between(times, drawn.min(), high[name], crossed, **style)
            ax.plot(times, median[name], color=_MADE, label="median", marker="." if edge else "")
        if after is not None:
            _line(ax, after, name, "actual", color=_ALARM)
    return _finished(figure)


def plot_filled(gappy: Any, filled: Any, columns: Columns = None) -> "Figure":
    """A table with what was filled in colour. By default, the columns that had gaps.

    >>> viz.plot_filled(frame, model.fill(frame)).savefig("filled.png")
    """
    before, after = _frame(gappy), _frame(filled)
    if not before.index.equals(after.index):
        raise TsbmError("The two tables have different rows; give a table and what fill made of it.")
    new = {name: (before[name].isna() & after[name].notna()).to_numpy() for name in before if name in after}
    changed = [name for name, rows in new.items() if rows.any()]
    figure, panels = _panels(list(new), changed or None if columns is None else columns, after.index)
    for name, ax in panels.items():
        _line(ax, before, name, "observed")
        joined = np.convolve(new[name], [1, 1, 1], "same") > 0
        _line(ax, after, name, "filled", color=_ALARM, rows=joined if after[name].dtype.kind in "biuf" else new[name])
    return _finished(figure)


def plot_anomalies(data: Any, events: "pd.DataFrame", columns: Columns = None) -> "Figure":
    """A table with each event shaded, and its stretch in colour. By default, the columns that have events.

    >>> viz.plot_anomalies(frame, model.anomalies(frame)).savefig("anomalies.png")
    """
    frame = _frame(data)
    struck = [name for name in frame if name in set(events["column"].map(str))]
    figure, panels = _panels(list(frame), struck or None if columns is None else columns, frame.index)
    for name, ax in panels.items():
        _line(ax, frame, name, "observed")
        own, flagged = events[events["column"].map(str) == name], np.zeros(len(frame), bool)
        for start, end in zip(own["start"], own["end"], strict=True):
            within = np.asarray((frame.index >= start) & (frame.index <= end))
            flagged |= within
            if within.any():
                ax.axvspan(*_times(frame.index[within][[0, -1]]), color=_ALARM, alpha=0.2, linewidth=3)
        _line(ax, frame, name, "anomaly", color=_ALARM, marker=".", rows=flagged)
    return _finished(figure)


def _frame(data: Any) -> "pd.DataFrame":
    """With time as its index, missing-value codes as gaps, and names as text."""
    if isinstance(data, np.ndarray):
        data = Table(data.reshape(len(data), -1))
    table = data if isinstance(data, Table) else Table.from_frame(data)
    if len(table.split()) > 1:
        raise TsbmError(f"This table holds a series for each {table.group!r}; plot one at a time.")
    return table.to_frame()


def _times(index: "pd.Index") -> Any:
    return np.asarray(index.tz_localize(None) if hasattr(index, "tz") else index)


def _panels(names: Sequence[Hashable], asked: Any, index: "pd.Index") -> tuple["Figure", dict[Any, "Axes"]]:
    from matplotlib import dates, pyplot

    known = {str(name): name for name in names}
    chosen = list(map(str, known if asked is None else [asked] if isinstance(asked, str | int) else asked))
    if unknown := [name for name in chosen if name not in known]:
        raise TsbmError(f"There is no column {unknown[0]!r} to plot; choose from {listed(known, 20)}.")
    if len(chosen) > MOST_PANELS:
        logger.warning("The picture shows the first %d of %d columns.", MOST_PANELS, len(chosen))
    chosen = chosen[:MOST_PANELS]
    size = 11, 1.0 + 1.5 * max(len(chosen), 2)
    figure, axes = pyplot.subplots(len(chosen), squeeze=False, sharex=True, figsize=size, layout="constrained")
    for name, ax in zip(chosen, axes[:, 0], strict=True):
        ax.set_title(plain_text(name), loc="left", fontsize=10)
        ax.spines[["top", "right"]].set_visible(False)
        ax.margins(x=0.005)
    if index.dtype.kind == "M":
        ax.xaxis.set_major_locator(locator := dates.AutoDateLocator())  # type: ignore[no-untyped-call]
        ax.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]
    else:
        ax.set_xlabel("time (s)" if index.dtype.kind == "f" else "step")
    return figure, {known[name]: ax for name, ax in zip(chosen, axes[:, 0], strict=True)}


def _line(
    ax: "Axes",
    frame: "pd.DataFrame",
    name: Hashable,
    label: str,
    color: str = _SEEN,
    marker: str = "",
    rows: Any = True,
) -> None:
    if str(name) not in frame:
        return
    values, times = frame[str(name)], _times(frame.index)
    seen = values.notna().to_numpy() & rows
    if values.dtype.kind in "biuf":
        alone = seen & (np.convolve(seen, [1, 1, 1])[1:-1] == 1)
        dots: dict[str, Any] = {"marker": ".", "markersize": 4, "markevery": list(seen if marker else alone)}
        ax.plot(times, np.where(seen, values, np.nan), color=color, linewidth=0.9, label=label, **dots)
    else:
        ax.plot(times[seen], [plain_text(word) for word in values[seen]], ".", color=color, markersize=4, label=label)


def _finished(figure: "Figure") -> "Figure":
    entries = {
        label: handle for ax in figure.axes for handle, label in zip(*ax.get_legend_handles_labels(), strict=True)
    }
    if entries:
        figure.legend(entries.values(), entries.keys(), loc="outside upper right", ncols=len(entries), frameon=False)
    return figure

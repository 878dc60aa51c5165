"""What a Store keeps of a Table beside its values."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tsbm.datasets.table import Table
from tsbm.datasets.tables.timeline import Timeline

_FIELDS = ("names", "types", "categories", "group", "codes", "units")


def pack(table: Table) -> tuple[dict[str, Any], NDArray[Any]]:
    """What JSON can hold of a table, and each frame's time as a number."""
    index = table.index
    about = {field: getattr(table, field) for field in _FIELDS}
    about |= {"time": index.name, "step": table.timeline.step_as_json()}
    if not isinstance(index, pd.DatetimeIndex):
        return about, index.to_numpy()
    zone = index.tz and str(index.dtype).partition(", ")[2][:-1].replace("tzfile('", "dateutil/").removesuffix(
        "')"
    ).replace("tzutc()", "UTC")
    return about | {"unit": index.unit, "zone": zone}, index.asi8


def unpack(about: dict[str, Any], values: NDArray[Any], times: NDArray[Any], label: str | None, source: str) -> Table:
    index = pd.Index(times.astype(f"M8[{about['unit']}]") if "unit" in about else times, name=about["time"])
    if about.get("zone"):
        index = index.tz_localize("UTC").tz_convert(about["zone"])
    elif times.dtype.kind == "i" and "unit" not in about and np.array_equal(times, np.arange(len(times))):
        index = pd.RangeIndex(len(times), name=about["time"])
    timeline = Timeline(index, Timeline.step_from_json(about["step"]))
    return Table(values, label=label, source=source, timeline=timeline, **{field: about[field] for field in _FIELDS})

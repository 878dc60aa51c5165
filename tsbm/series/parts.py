"""The learned parts of a SeriesModel as plain dictionaries, for its file."""

from typing import Any

from tsbm.series import kinds, markers
from tsbm.series.coding import Coding
from tsbm.series.detector import Detector
from tsbm.series.forecaster import Forecaster
from tsbm.series.guide import Guide
from tsbm.series.machine import Machine
from tsbm.series.relations import Relation
from tsbm.series.situations import Situations
from tsbm.series.spread import Spread
from tsbm.series.tables import TableModel
from tsbm.temporal.autoregression import Autoregression

_KINDS = kinds.Amount, kinds.Angle, kinds.Choice, kinds.Constant, kinds.MostlyZero
_LEARNERS = Autoregression, Coding, Detector, Forecaster, Guide, Machine, Relation, Situations, Spread, TableModel
_PARTS: dict[str, type] = {part.__name__: part for part in (*_KINDS, *_LEARNERS, *markers.PARTS)}


def packed(value: Any) -> Any:
    if type(value) in _PARTS.values():
        return {"part": type(value).__name__, "fields": {name: packed(own) for name, own in vars(value).items()}}
    return list(map(packed, value)) if isinstance(value, list) else value


def unpacked(value: Any) -> Any:
    match value:
        case {"part": str(name), "fields": dict(fields)}:
            return _PARTS[name](**{field: unpacked(own) for field, own in fields.items()})
        case list():
            return list(map(unpacked, value))
    return value

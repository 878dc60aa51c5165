"""Numbers that stand for "no value", such as -9999. The same number is data where it lies among its like."""

import re
from collections import Counter
from contextlib import suppress
from itertools import compress

import numpy as np

from tsbm.datasets.formats.text import quoted
from tsbm.datasets.notices import listed
from tsbm.datasets.rotations import Floats
from tsbm.datasets.tables.cells import Column
from tsbm.datasets.tables.options import Settings, option
from tsbm.datasets.tables.sheet import Sheet

_NINES = [sign * (10.0**digits - less) for sign in (-1, 1) for digits in range(3, 10) for less in (1, 0.1, 0.01, 0.001)]
_CODES = np.array(
    [*_NINES, -99, -99.9, -99.99, -200, -888, -8888, -7777, -6999, -7999, -999.25, -32768, -32767, 32767, 65535]
)
# Too often data to be dropped unasked.
_DOUBTFUL = np.array([-1, -9, -9.9, -9.99, 99, 99.9, 99.99, -100, -127, -1000, -10000])
_FILLS = np.array([1e20, 1e30, 1e35, 1e36, 9.96921e36, 9.9e37, 9.91e37, 1e38, 3.4028235e38, 2**31 - 1, 2**32 - 1])
_SURE = np.concatenate([_CODES, _FILLS, -_FILLS])


def clear_codes(sheet: Sheet, columns: dict[str, Column], options: Settings) -> dict[str, list[float]]:
    """Turn missing-value codes and infinities into gaps, and say so. Returns the codes by column."""
    numbers = {name: column.values for name, column in columns.items() if column.kind in ("real", "integer")}
    words: Counter[str] = Counter()
    for name, values in numbers.items():
        words += (columns[name].dropped or Counter()) + Counter(inf=int(np.isinf(values).sum()))
        values[np.isinf(values)] = np.nan
    if words:
        sheet.notice(f"{words.total()} cell(s) among numbers became gaps: {listed(map(quoted, words))}.")
    given = []
    for text in options.get("missing", []):
        with suppress(ValueError):
            given.append(float(str(text).replace(",", ".")))
    codes = _clear(numbers, dict.fromkeys(numbers, given))
    if options.get("missing") == []:
        return codes
    texts = {name: own for name, own in columns.items() if own.kind == "text" and name not in options.get("text", ())}
    for name, column in texts.items() if not given else ():
        if found := [word for word in column.words if re.fullmatch(r"-9{3,}([.,][09]+)?", word)]:
            _drop_words(column, found)
            sheet.notice(f"{listed(found)} in {name!r} became gaps; if it is text, give {option('text', name)}.")
    sure, doubtful = _find(numbers)
    if given:
        doubtful = {name: sure.get(name, []) + doubtful.get(name, []) for name in sure | doubtful}
    elif sure:
        count = sum(int(np.isin(numbers[name], found).sum()) for name, found in sure.items())
        codes = _clear(numbers, sure)
        sheet.notice(
            f"{_spelt(sure)} was taken for a missing-value code, and {count:,} cell(s) of {listed(sure, 5)} "
            f"became gaps; if it is data, give {option('missing', 'none')}."
        )
    if doubtful:
        sheet.notice(
            f"{_spelt(doubtful)} in {listed(doubtful, 5)} may be a missing-value code, but was kept as data; "
            f"if it marks gaps, name it in {option('missing')}."
        )
    return codes


def _clear(numbers: dict[str, Floats], codes: dict[str, list[float]]) -> dict[str, list[float]]:
    cleared: dict[str, list[float]] = {}
    for name, found in codes.items():
        for code in found:
            if (cells := _is_near(numbers[name], code)).any():
                numbers[name][cells] = np.nan
                cleared.setdefault(name, []).append(code)
    return cleared


def _drop_words(column: Column, words: list[str]) -> None:
    kept = ~np.isin(column.words, words)
    places = np.append(np.where(kept, kept.cumsum() - 1, np.nan), np.nan)
    column.values = places[np.nan_to_num(column.values, nan=-1).astype(np.intp)]
    column.words = tuple(compress(column.words, kept))


def _spelt(codes: dict[str, list[float]]) -> str:
    return " and ".join(dict.fromkeys(f"{code:.10g}" for found in codes.values() for code in found))


def _is_near(values: Floats | float, code: float) -> np.ndarray:
    """Equal, or as near as float32 can hold the code."""
    with np.errstate(over="ignore"):
        return np.asarray((values == code) | (values == float(np.float32(code))))


def _find(columns: dict[str, Floats]) -> tuple[dict[str, list[float]], dict[str, list[float]]]:
    """By column: the values that are surely codes, and those that may be."""
    verdicts = {name: _judge(values) for name, values in columns.items()}
    settled = {value for verdict in verdicts.values() for value, sure in verdict.items() if sure}
    sure = {name: [value for value in verdict if value in settled] for name, verdict in verdicts.items()}
    doubtful = {name: [value for value in verdict if value not in settled] for name, verdict in verdicts.items()}
    return {name: found for name, found in sure.items() if found}, {n: found for n, found in doubtful.items() if found}


def _among(value: float, codes: Floats) -> bool:
    return bool((np.abs(codes - value) <= np.abs(codes) * (1e-6 if abs(value) > 1e9 else 6e-8)).any())


def _judge(values: Floats) -> dict[float, bool]:
    """The column's suspects, each with whether it is surely a code."""
    low, high = np.fmin.reduce(values, initial=np.inf), np.fmax.reduce(values, initial=-np.inf)
    if not (low < -99 or any(_among(end, codes) for end in (low, high) for codes in (_SURE, _DOUBTFUL))):
        return {}
    levels, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    start, stop = 0, len(levels)
    while start < stop and levels[start] < 0 and _among(levels[start], _SURE):
        start += 1
    while start < stop and levels[stop - 1] > 0 and _among(levels[stop - 1], _SURE):
        stop -= 1
    rest, verdict = levels[start:stop], {}
    if not len(rest):
        return {float(level): bool(level <= -999) for level in levels}
    span, spacing = rest[-1] - rest[0], np.median(np.diff(rest)) if len(rest) > 1 else 0
    for at in (*range(start), *range(stop, len(levels))):
        code = float(levels[at])
        gap = max(rest[0] - code, code - rest[-1])
        if gap <= max(5 * spacing, abs(code) / 20):
            continue
        # Apart by more than the column's range, or far below a column that is hardly ever negative.
        far = gap > abs(code) / 2 and (gap > span or (code < 0 and rest[0] > code / 10))
        if far or counts[at] > 1 or gap > span / 4:
            verdict[code] = bool(far and (len(rest) > 1 or code <= -999))
    for at, inner in ((start, start + 1), (stop - 1, stop - 2)) if len(rest) > 3 else ():
        gap = abs(levels[at] - levels[inner])
        if (
            _among(levels[at], _DOUBTFUL)
            and gap > max(5 * spacing, abs(levels[at]) / 2)
            and (counts[at] > 1 or gap > span / 2)
        ):
            verdict[float(levels[at])] = False
    # A code inside the column's range shows only by how often it comes.
    often = (counts >= max(5, 10 * np.median(counts))) & (levels <= -99)
    for at in np.flatnonzero(often[start:stop]) + start:
        if _among(levels[at], _SURE) and counts[at] > 5 * np.median(counts[max(at - 3, 0) : at + 4]):
            verdict[float(levels[at])] = False
    return verdict

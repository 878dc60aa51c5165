"""What a column holds: numbers in any locale's spelling, booleans or text."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from tsbm.datasets.formats.text import quoted
from tsbm.datasets.rotations import Floats
from tsbm.datasets.tables.options import option
from tsbm.datasets.tables.sheet import Sheet

_GAP = re.compile(
    r"|[-+]?(nan|inf(inity)?)|n[/.]?a\.?|<na>|nat|null|none|nil|missing|#\w[\w/]*[!?]?|[-\u2013\u2014.?*]+|\\n", re.I
)
_GROUPING = "'\u2019 \u00a0\u202f\u2009"
_NUMBER = re.compile(
    r"(?P<open>\()?(?P<sign>[-+\u2212\u2013])?(?P<before>[$€£¥₹] ?|(?:USD|EUR|GBP|CHF) )?(?P<inner>-)?"
    rf"(?P<digits>\d{{1,3}}(?:[{_GROUPING}]\d{{3}})+(?:[.,]\d*)?|\d[\d.,]*|[.,]\d+)(?P<power>[eEdD][-+]?\d+)?"
    r"(?P<after>\s?[%‰$€£°][A-Z]?|\s[^\W\d][\w/²³]{0,5})?(?P<trailing>-)?(?(open)\))"
)
_PLAIN = re.compile(r"-?\d+(?:([.,])(?:\d\d?|\d{4,}))?")  # Most cells, told quickly.
# With the other mark between thousands, in threes or as in India.
_SPELT_WITH = {
    mark: re.compile(rf"(\d*|[1-9]\d{{0,2}}([{other}]\d{{2,3}})*[{other}]\d{{3}})([{mark}]\d*)?")
    for mark, other in (".,", ",.")
}
BOOLEANS = {"true": 1.0, "false": 0.0, "wahr": 1.0, "falsch": 0.0, "vrai": 1.0, "faux": 0.0}
_IDENTIFIER = re.compile(r"(^|[\W_])(id|code|zip|postcode|station|site|sku|serial)([\W_]|$)", re.I)


@dataclass
class Column:
    """`words` are the categories of text; `dropped` counts the words among numbers that became gaps."""

    values: Floats
    kind: str
    words: tuple[str, ...] = ()
    dropped: Counter[str] | None = None


def is_gap(cell: str) -> bool:
    """Whether a cell among numbers is one of the usual spellings of "no value"."""
    return bool(_GAP.fullmatch(cell))


def marks_of(cell: str) -> str:
    """The decimal marks with which a cell is a number: ".", ",", both, or none."""
    if plain := _PLAIN.fullmatch(cell):
        return plain[1] or ".,"
    found = _NUMBER.fullmatch(cell)
    if found is None:
        return ""
    digits = re.sub(f"[{_GROUPING}]", "", found["digits"])
    return "".join(mark for mark, spelling in _SPELT_WITH.items() if spelling.fullmatch(digits))


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark of most cells that can be read in one way only."""
    votes = Counter(marks for cell in cells if len(marks := marks_of(cell)) == 1)
    return votes.most_common(1)[0][0] if votes else None


def reads_two_ways(cell: str) -> bool:
    """Such as 1,234."""
    return ("," in cell or "." in cell) and len(marks_of(cell)) == 2


def two_ways_message(cell: str) -> str:
    return f"{quoted(cell)} may hold a decimal mark or a thousands mark; give {option('decimal')} as '.' or ','."


def texts_of(cells: pd.Series) -> tuple[Any, list[str]]:
    """Each cell's place among the distinct cells, -1 for none, and those as text."""
    try:
        places, found = pd.factorize(cells)
    except TypeError:  # Lists, which cannot be hashed.
        places, found = pd.factorize(cells.map(str, na_action="ignore"))
    return places, [str(int(c)) if isinstance(c, float) and c.is_integer() else str(c) for c in found.tolist()]


def read_column(
    sheet: Sheet, place: int, missing: Sequence[str] = (), as_text: bool = False, decimal: str | None = None
) -> Column:
    """One column as floats. `missing` are the words for a gap, and `decimal` the mark, that the user gave."""
    cells = sheet.cells[place]
    if cells.dtype == object:
        cells = cells.infer_objects()
    kind = cells.dtype.kind
    if kind == "c":
        raise sheet.error(f"{sheet.names[place]!r} holds complex numbers; save their parts as two columns.")
    if kind in "biuf" and not as_text:
        values = cells.to_numpy(np.float64, copy=True, na_value=np.nan)
        if kind not in "iu" or not (np.abs(values) >= 2**53).any():  # Floats would round such identifiers.
            whole = kind in "iu" or (place in sheet.integers and is_whole(values))
            return Column(values, "boolean" if kind == "b" else "integer" if whole else "real")
        as_text = True
    places, texts = texts_of(cells)
    bare = [unicodedata.normalize("NFC", text).strip() for text in texts]
    bare = ["" if text in missing else text for text in bare]
    may_be_numbers = not as_text and not isinstance(cells.dtype, pd.CategoricalDtype)
    if may_be_numbers and (column := _numbers(sheet, place, places, bare, decimal)):
        return column
    texts = texts if sheet.lines is None else bare
    words = sorted({text for text, word in zip(texts, bare, strict=True) if word})
    codes = {word: float(code) for code, word in enumerate(words)}
    values = np.array([*(codes.get(text, np.nan) for text in texts), np.nan])[places]
    alike = {_gist(word): word for word in words} if len(words) < 100 else {}
    if twin := next((word for word in words if _gist(word) and alike.get(_gist(word), word) != word), None):
        pair = f"{quoted(twin)} and {quoted(alike[_gist(twin)])}"
        sheet.notice(f"{pair} are two categories of {sheet.names[place]!r}; if they are one, spell them alike.")
    return Column(values, "text", tuple(words)) if words else Column(values, "real")


def _gist(word: str) -> str:
    return unicodedata.normalize("NFKC", word).casefold().strip(" .")


def is_whole(values: Floats) -> bool:
    return np.array_equal(values, np.rint(values), equal_nan=True)


def _numbers(sheet: Sheet, place: int, places: Any, texts: list[str], decimal: str | None) -> Column | None:
    """A column of text as numbers or booleans, if that is what it mostly holds."""
    name, cells = sheet.names[place], sheet.cells[place].to_numpy()
    seen, firsts, counts = np.unique(places, return_index=True, return_counts=True)
    firsts, counts = firsts[seen >= 0], counts[seen >= 0]
    filled = np.array([text[-1:].isdigit() or not is_gap(text) for text in texts], bool)
    sample = [texts[at] for at in np.flatnonzero(filled)[:: max(len(texts) // 500, 1)]]
    if not filled.any() and "none" in map(str.lower, texts):  # With no number beside it, this is a category.
        return None
    if all(text.lower() in BOOLEANS for text, full in zip(texts, filled, strict=True) if full):
        values = np.array([*(BOOLEANS.get(text.lower(), np.nan) for text in texts), np.nan])[places]
        return Column(values, "boolean" if filled.any() else "real")
    found = [match for text in sample if marks_of(text) and (match := _NUMBER.fullmatch(text))]
    padded = any(re.fullmatch(r"0\d+", text) for text in sample) and _IDENTIFIER.search(name)
    if len(found) < len(sample) / 10 or padded or all(re.fullmatch(r"-?\d{16,}", text) for text in sample):
        return None
    # A workbook's or a DataFrame's own numbers, among text, follow no locale.
    typed = np.array([isinstance(cell, str) for cell in cells[firsts]], bool)
    mark = decimal or decimal_mark(text for text in sample if typed.all()) or sheet.decimal
    mark = mark or decimal_mark(texts[at] for at in np.flatnonzero(typed))
    unit = Counter(_unit(match) for match in found if _unit(match)).most_common(1)
    numbers = np.full(len(texts) + 1, np.nan)
    for own, where in ((mark, filled & typed), (".", filled & ~typed)):
        numbers[:-1][where] = _floats(
            [texts[at] for at in np.flatnonzero(where)], own, unit[0][0] if unit else "", decimal is not None
        )
    odd = np.flatnonzero(filled & np.isnan(numbers[:-1]))
    unsure = [at for at in odd if reads_two_ways(texts[at]) and mark is None]
    # Words among numbers are faults if they are rare, or few among many different numbers. Else this is text.
    share = (counts[odd].sum() - counts[unsure].sum()) / counts[filled].sum()
    if share > 0.8 or (share > 0.1 and filled.sum() <= 3 * (len(odd) - len(unsure))):
        return None
    if unsure:
        raise sheet.error(two_ways_message(texts[unsure[0]]), firsts[unsure[0]])
    for at in odd.tolist():
        if re.search(r"\d", texts[at]):
            raise sheet.error(
                f"{quoted(texts[at])} among the numbers of {name!r} is no number; correct it, "
                f"name it in {option('missing')}, or name the column in {option('text')}.",
                firsts[at],
            )
    whole = is_whole(numbers) and not any((mark or ".") in text for text in sample)
    dropped = Counter({texts[at]: int(counts[at]) for at in odd})
    return Column(numbers[places], "integer" if whole else "real", dropped=dropped)


def _unit(number: re.Match[str]) -> str:
    return f"{number['before'] or ''}{number['after'] or ''}".strip()


def _floats(texts: list[str], mark: str | None, unit: str, strict: bool) -> Any:
    """NaN for what is no number, bears another unit, or cannot be read without knowing the mark."""
    joined = "\t".join(texts)
    if not any(sign in joined for sign in {".": "_", ",": "_.", None: "_."}[mark]):
        with suppress(ValueError):
            return np.array([float(text.replace(",", ".") if mark == "," else text) for text in texts])
    values = np.full(len(texts), np.nan)
    for at, text in enumerate(texts):
        marks, found = marks_of(text), _NUMBER.fullmatch(text)
        if not marks or not found or _unit(found) not in ("", unit):
            continue
        own = marks if len(marks) == 1 else mark
        if (own is None and reads_two_ways(text)) or (strict and own != mark):
            continue
        digits = re.sub(rf"[^\d{own or ''}]", "", found["digits"]).replace(",", ".")
        negative = found["open"] or found["inner"] or found["trailing"] or found["sign"] not in (None, "+")
        values[at] = float(f"{'-' if negative else ''}{digits}e{(found['power'] or 'e0')[1:]}")
    return values

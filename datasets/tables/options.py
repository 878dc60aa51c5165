"""The options that settle what a table leaves ambiguous."""

from collections.abc import Mapping, Sequence
from typing import Any, TypedDict

from tsbm.datasets.notices import listed
from tsbm.errors import TsbmError


class TableOptions(TypedDict, total=False):
    """Options of `read`, `read_all` and `Table.from_frame`. What is left out, or None, is inferred."""

    sep: str | None
    decimal: str | None
    encoding: str | None
    header: int | str | None
    sheet: str | int | None
    key: str | Sequence[str] | None
    time: str | Sequence[str] | None
    dayfirst: bool | None
    date_format: str | None
    timezone: str | None
    step: str | float | None
    repeats: str | None
    group: str | None
    missing: str | float | Sequence[str | float] | None
    text: str | Sequence[str] | None
    keep_empty: bool | None


Settings = Mapping[str, Any]  # The options once checked: those that were given, each in one spelling.

_SEPARATORS = {"tab": "\t", "\\t": "\t", "space": " ", "\\s+": " ", "comma": ",", "semicolon": ";"}
_CHOICES = {"decimal": (".", ","), "repeats": ("first", "last", "mean"), "dayfirst": (True, False)}


def checked(options: Mapping[str, Any]) -> Settings:
    if unknown := options.keys() - TableOptions.__annotations__.keys():
        raise TsbmError(f"There is no option {listed(unknown)}; choose from {', '.join(TableOptions.__annotations__)}.")
    given = {name: value for name, value in options.items() if value is not None}
    for name, choices in _CHOICES.items():
        if given.get(name, choices[0]) not in choices:
            raise TsbmError(f"{name} is {given[name]!r}; give {' or '.join(map(repr, choices))}.")
    if "sep" in given:
        given["sep"] = _SEPARATORS.get(str(given["sep"]), str(given["sep"]))
        if len(given["sep"].encode()) != 1 or given["sep"] in '"\r\n':
            raise TsbmError(f"sep is {given['sep']!r}; give one character such as ';', or 'tab' or 'space'.")
    if "header" in given:
        header = str(given["header"]).lower()
        header = {"none": "0", "false": "0", "true": "1"}.get(header, header)
        if not header.isdecimal() or (given["header"] is not False and str(given["header"]) == "0"):
            raise TsbmError(f"header is {given['header']!r}; give the line of the names, counted from 1, or 'none'.")
        given["header"] = int(header) or "none"
    for name in given.keys() & {"time", "missing", "text", "key"}:
        value = given[name]
        items = list(value) if hasattr(value, "__iter__") and not isinstance(value, str) else [value]
        given[name] = [] if value is False or items == ["none"] else [str(item) for item in items]
    return given


def option(name: str, value: object = None) -> str:
    """An option as a message names it, for Python and for the command line."""
    flag = f"--{name.replace('_', '-')}"
    return f"{name}= ({flag})" if value is None else f"{name}={value!r} ({flag} {value})"


class NoTableError(TsbmError):
    """A file holds no table at all, so that in a folder it is skipped. A damaged table is never skipped."""

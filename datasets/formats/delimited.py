"""Tables in text: CSV, TSV, and columns set apart by spaces."""

import csv
import io
import re
import warnings
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tsbm.datasets.formats.dialects import find_decimal_mark, find_separator
from tsbm.datasets.formats.text import error_at
from tsbm.datasets.names import as_text, from_text
from tsbm.datasets.notices import notice
from tsbm.datasets.tables.cells import marks_of
from tsbm.datasets.tables.footers import TAIL_ROWS, count_footer, rows_to_keep
from tsbm.datasets.tables.layout import Layout, Row, find_layout, head_rows, thinned
from tsbm.datasets.tables.options import NoTableError, Settings, option
from tsbm.datasets.tables.sheet import Sheet, Spelling
from tsbm.errors import TsbmError

# Before version 3.1, pandas gets the last digit of a float right only when asked.
_EXACT = {"float_precision": "round_trip"} if tuple(map(int, pd.__version__.split(".")[:2])) < (3, 1) else {}
_PLAIN_NUMBER = re.compile(r"[-+]?[\d.,' ]*([eE][-+]?\d+)?%?")


def parse(text: str, encoding: str, path: Path, options: Settings) -> Sheet:
    """The cells of a text table. Python looks at its two ends, and pandas' C parser reads the rest."""
    head = text.split("\n", head_rows(options))[: head_rows(options)]
    sep = options.get("sep") or find_separator(head)
    rows = [row[1:] if sep == " " and row[:1] == ["#"] else row for row in _rows(head, sep, path)]
    all_quoted = [line[:1] == line[-1:] == '"' for line in head[:2]]
    layout = find_layout(rows, str(path), options, all_quoted == [True, False] and head[1][:1] != '"')
    body = _body(text[sum(len(line) + 1 for line in head[: layout.start]) :], sep, layout, path, options)
    sample = thinned(rows[layout.start :][: body.count("\n") + 1])
    sample = [row for row in sample if layout.is_data(row)] or sample
    if _lacks_first_name(layout, sample, sep):
        layout.labels = ["", *(layout.labels or ())]
    width = max(map(len, [*sample, layout.labels or [""]]))
    labels = layout.labels and [from_text(name) for name in _padded(layout.labels, width)]
    decimal = options.get("decimal") or find_decimal_mark(sample, sep, path)
    columns = ["\n".join(row[place] for row in sample if place < len(row)) for place in range(width)]
    texts = [
        place
        for place, column in enumerate(columns)
        if layout.kinds[place : place + 1] == ["word"]
        or re.search(r"(?m)^(-?\d{16,}|0\d+)$", column)  # These may be identifiers.
        or (labels and labels[place] in options.get("text", ()))
        or decimal == sep
    ]
    read = partial(_read, body.encode(), sep, width, path, layout.start + 1)
    cells = read(dict.fromkeys(texts, str), "." if decimal in (None, sep) else decimal)
    lines = layout.start + _line_numbers(body, len(cells), sep, path)
    _check_lengths(body, cells, lines, sep, sample, layout, path)
    keep = rows_to_keep(cells, lines, str(path), layout, options)
    if width == 1 and '""' in body:  # As pandas writes a gap in a table of one column.
        keep |= np.array([line == '""' for line in body.split("\n")])[lines - layout.start - 1]
    cells = cells[keep].reset_index(drop=True)
    return Sheet(
        _unescaped(cells) if "'" in body else cells,
        labels or None,
        str(path),
        lines[keep],
        decimal,
        {place for place, column in enumerate(columns) if column.strip() and not re.search(r"[.,eE]", column)},
        _padded(layout.units, width) if layout.units else [],
        Spelling(sep, decimal or ".", encoding, partial(_typed, read, keep)),
    )


def _body(text: str, sep: str, layout: Layout, path: Path, options: Settings) -> str:
    """The text from the first row of data on, without its footer. Comments leave an empty line."""
    end = text.find("\n", len(text.rstrip(f"\n\t {sep}\0\x1a")))
    body = text if end < 0 else text[:end]
    tail = body.rsplit("\n", TAIL_ROWS)[-TAIL_ROWS:]
    if footer := count_footer(_rows(tail, sep, path), str(path), layout):
        body = body[: max(len(body) - sum(len(line) + 1 for line in tail[-footer:]), 0)]
    elif options.get("keep_empty"):
        body = text.removesuffix("\n")
    if "\n#" in body:
        body = re.sub(rf"(?m)^#([ #].*|[a-z][^\n{re.escape(sep)}]*)$", "", body)
    if not body or body.isspace():
        raise NoTableError(f"{path}: there are no rows of data; give a table with at least one.")
    return body


def _records(lines: Iterable[str], sep: str, path: Path) -> Iterator[tuple[int, Row]]:
    """Each row's last line, and its cells."""
    lines = (line.replace("\t", " ").strip() if sep == " " else line for line in lines)
    reader = csv.reader((f"{line}\n" for line in lines), delimiter=sep, skipinitialspace=True)
    try:
        for row in reader:
            yield reader.line_num, [cell.strip() for cell in row]
    except csv.Error as error:
        raise TsbmError(f"{path}: a quote is never closed, or a cell is far too long; correct it.") from error


def _rows(lines: list[str], sep: str, path: Path) -> list[Row]:
    """A row for each line. One that spans several lines stands at its last."""
    rows: list[Row] = [[] for _ in lines]
    for line, row in _records(lines, sep, path):
        rows[line - 1] = row
    return rows


def _line_numbers(body: str, rows: int, sep: str, path: Path) -> Any:
    if '"' not in body or rows > body.count("\n"):
        return 1 + np.arange(rows)
    return np.array([line for line, _ in _records(body.split("\n"), sep, path)])[:rows]


def _lacks_first_name(layout: Layout, sample: list[Row], sep: str) -> bool:
    """R gives its row labels no name, and spaces part a date from its time of day."""
    filled = [len(row) for row in sample if row and row[-1]]
    if not layout.labels or len(filled) <= len(sample) / 2 or set(filled) != {len(layout.labels) + 1}:
        return False
    if sep == " " and layout.kinds[:2] == ["time", "time"]:
        return True
    firsts = [row[0] for row in sample]
    if layout.kinds[0] == "number":
        return firsts[0] in ("0", "1") and all(map(str.isdecimal, firsts)) and len(set(firsts)) == len(firsts)
    # Or else the last number has a decimal comma.
    return len(set(firsts)) == len(firsts) and not (sep == "," and marks_of(",".join(sample[0][-2:])))


def _padded(cells: Row, width: int) -> Row:
    return [*cells, *[""] * width][:width]


def _read(
    data: bytes, sep: str, width: int, path: Path, first_line: int, dtype: Any, decimal: str, in_chunks: bool = True
) -> pd.DataFrame:
    """A row for every line, blank ones too, so that a row's number gives its line."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("error", pd.errors.ParserWarning)
            warnings.simplefilter("error", pd.errors.DtypeWarning)
            return pd.read_csv(
                io.BytesIO(data),
                sep=r"\s+" if sep == " " else sep,
                header=None,
                names=range(width),
                index_col=False,
                dtype=dtype,
                decimal=decimal,
                na_values=[""],
                keep_default_na=False,
                skip_blank_lines=False,
                skipinitialspace=sep != " ",
                low_memory=in_chunks,
                **_EXACT,
            )
    except pd.errors.DtypeWarning:  # Chunks are faster, but each was given a type of its own.
        return _read(data, sep, width, path, first_line, dtype, decimal, False)
    except (pd.errors.ParserError, pd.errors.ParserWarning) as error:
        for line, row in _records(data.decode().split("\n"), sep, path):
            if len(row) > width:
                raise _too_long(path, first_line + line - 1, len(row), width) from error
        raise TsbmError(f"{path}: a quote is never closed; correct it, or export the file again.") from error


def _too_long(path: Path, line: int, cells: int, width: int) -> TsbmError:
    remedy = f"quote cells that hold the separator, or give {option('sep')} or {option('header')}"
    return error_at(path, line, f"{cells} cells stand under {width} columns; {remedy}.")


def _check_lengths(
    body: str, cells: pd.DataFrame, lines: Any, sep: str, sample: list[Row], layout: Layout, path: Path
) -> None:
    """In a row that is too long or too short, values may stand under the wrong names."""
    named = len(layout.labels or ()) or int(np.median([len(row) for row in sample]))
    extra = cells.iloc[:, named:].select_dtypes("number").notna().any(axis=1).to_numpy()
    if extra.any() and (layout.labels or extra.mean() < 0.1):
        raise _too_long(path, lines[extra.argmax()], cells.shape[1], named)
    last = max((place for place, kind in enumerate(layout.kinds[:named]) if kind), default=0)
    all_whole = sep != " " and body.count(sep) == len(cells) * (cells.shape[1] - 1)
    if all_whole or not (cells[last].isna() & cells.notna().any(axis=1)).any():
        return
    for line, row in _records(body.split("\n"), sep, path):
        if len(row) <= last and layout.is_data(row):
            line, problem = layout.start + line, f"there are {len(row)} cells for {last + 1} columns"
            if sep == " ":
                raise error_at(path, line, f"{problem}; write NaN for each gap, or give {option('sep')}.")
            notice(f"{path}, line {line}", f"{problem}; rows that end early were given gaps at their end.")
            return


def _unescaped(cells: pd.DataFrame) -> pd.DataFrame:
    for place, column in cells.items():
        if column.dtype.kind == "O":
            plain = [from_text(cell) if isinstance(cell, str) and cell[:1] == "'" else cell for cell in column.tolist()]
            cells[place] = pd.Series(plain, dtype=object)
    return cells


def _typed(read: Any, keep: Any) -> pd.DataFrame:
    return _unescaped(read(object, ".")[keep].reset_index(drop=True))


def write(frame: pd.DataFrame, path: Path, heads: list[Row], sep: str, decimal: str, encoding: str) -> None:
    """The rows of `heads`, then the frame's. Text that a spreadsheet would run gets an apostrophe before it."""

    def spell(cell: Any) -> Any:
        if isinstance(cell, str):
            return cell if _PLAIN_NUMBER.fullmatch(cell) else as_text(cell)
        return repr(float(cell)).replace(".", decimal) if isinstance(cell, float) and cell == cell else cell

    columns = {
        place: pd.Series(list(map(spell, column.tolist())), dtype=object) if column.dtype.kind == "O" else column
        for place, column in frame.items()
    }
    with path.open("w", encoding=encoding, newline="") as file:
        for row in heads:
            # Quotes tell names such as 400 from data.
            quoting: Any = csv.QUOTE_ALL if all(map(marks_of, row)) else csv.QUOTE_MINIMAL
            csv.writer(file, delimiter=sep, lineterminator="\n", quoting=quoting).writerow(map(as_text, row))
        na_rep = "NaN" if sep == " " else ""
        pd.DataFrame(columns).to_csv(
            file, sep=sep, decimal=decimal, na_rep=na_rep, header=False, index=False, lineterminator="\n"
        )

"""Tables in text: CSV, TSV, and columns set apart by spaces."""

import csv
import io
import re
import warnings
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tsbm.datasets.formats.text import error_at, quoted
from tsbm.datasets.names import as_text, from_text
from tsbm.datasets.notices import notice
from tsbm.datasets.tables import cells as numbers
from tsbm.datasets.tables.layout import HEAD_ROWS, TAIL_ROWS, Layout, Row, count_footer, find_layout, rows_to_keep
from tsbm.datasets.tables.options import TableOptions, option
from tsbm.datasets.tables.sheet import Sheet, Spelling
from tsbm.errors import TsbmError

# Before version 3.1, pandas gets the last digit of a float right only when asked.
_EXACT = {"float_precision": "round_trip"} if tuple(map(int, pd.__version__.split(".")[:2])) < (3, 1) else {}
_PLAIN_NUMBER = re.compile(r"[-+]?[\d.,' ]*([eE][-+]?\d+)?%?")


def parse(text: str, path: Path, options: TableOptions) -> Sheet:
    """The cells of a text table. Python looks at its two ends, and pandas' C parser reads the rest."""
    header = options.get("header")
    head = text.split("\n", HEAD_ROWS + (header if isinstance(header, int) else 0))
    head = head[:-1] if len(head) > HEAD_ROWS + (header if isinstance(header, int) else 0) else head
    sep = options.get("sep") or _separator(head)
    rows = _rows(head, sep, path)
    if sep == " ":
        rows = [row[1:] if row[:1] == ["#"] else row for row in rows]
    names_first = (
        len(head) > 1
        and head[0].endswith('"')
        and head[0].startswith('"')
        and not head[1].endswith('"')
        and not head[1].startswith('"')
    )
    layout = find_layout(rows, str(path), options, names_first)
    start = sum(len(line) + 1 for line in head[: layout.start])
    body = (
        text[start:].rstrip(f"\n\r\t {sep}\0\x1a") if not options.get("keep_empty") else text[start:].removesuffix("\n")
    )
    body = text[start : (text + "\n").index("\n", start + len(body))] if body else ""
    tail = body.rsplit("\n", TAIL_ROWS)[-TAIL_ROWS:]
    if footer := count_footer(_rows(tail, sep, path), str(path), layout):
        body = body[: max(len(body) - sum(len(line) + 1 for line in tail[-footer:]), 0)]
    if "\n#" in body:
        body = re.sub(rf"(?m)^#([ #].*|[^\W_A-Z][^\n{re.escape(sep)}]*)$", "", body)
    if not body.strip():
        raise TsbmError(f"{path}: there are no rows of data; give a table with at least one.")
    sample = [row for row in rows[layout.start :] if layout.is_data(row)] or rows[layout.start :]
    sample = sample[:: max(len(sample) * len(layout.kinds) // 6000, 1)]
    width = _width(layout, sample, sep, options)
    if width == 1 and sep == "," and any(len(row) > 1 for row in sample):
        return parse(text, path, options | {"sep": ";"})
    decimal = options.get("decimal") or _decimal_mark(sample, sep, path)
    columns = [[row[place] for row in sample if place < len(row) and row[place]] for place in range(width)]
    # Long or padded digits may be identifiers, and without a known mark the parser must not choose one.
    texts = [
        place
        for place, column in enumerate(columns)
        if layout.kinds[place : place + 1] in (["word"], ["time"])
        or any(re.fullmatch(r"-?\d{16,}|0\d+", cell) for cell in column)
    ]
    texts += [
        place for place, name in enumerate(layout.labels or ()) if name in options.get("text", ()) and place < width
    ]
    data = body.encode()
    read = partial(_read, data, sep, width, path, layout.start + 1)
    cells = read(dict.fromkeys(texts, object), decimal or ".")
    lines = layout.start + 1 + np.arange(len(cells))
    if '"' in body and len(cells) <= body.count("\n"):
        breaks = sum(
            (
                column.str.count("\n").fillna(0).to_numpy(int)
                for _, column in cells.items()
                if column.dtype == object and pd.api.types.infer_dtype(column) == "string"
            ),
            np.zeros(len(cells), int),
        )
        lines += np.cumsum(breaks) - breaks
    _check_lengths(body, cells, sep, sample, layout, path)
    keep = rows_to_keep(cells, lines, str(path), layout, options)
    if sep != " " and '""' in body and width == 1:  # As pandas writes a gap in a table of one column.
        keep |= np.array([line == '""' for line in body.split("\n")])[lines - lines[0]]
    labels = layout.labels and [from_text(name) for name in _padded(layout.labels, width)]
    return Sheet(
        _unescaped(cells[keep].reset_index(drop=True), b"'" in data),
        labels or None,
        str(path),
        lines[keep],
        decimal,
        {place for place, column in enumerate(columns) if column and not re.search(r"[.,eE]", "".join(column))},
        layout.units and _padded(layout.units, width),
        Spelling(sep, decimal or ".", partial(_typed, read, keep)),
    )


def _separator(lines: list[str]) -> str:
    """The dialect library chooses among the marks that most lines hold."""
    from clevercsv import Detector

    if told := re.fullmatch(r'"?sep=(.)"?', lines[0].strip(" ")):
        return told[1]
    filled = [line for line in lines if re.search(r"\d", line)] or lines
    late = filled[len(filled) // 3 :]
    sample = [line[:2000] for line in late[:: max(len(late) // 20, 1)]]
    bare = [re.sub(r'"[^"]*"', "x", line) for line in sample]
    marks = [mark for mark in ";\t|," if sum(mark in line for line in bare) > len(bare) / 2]
    in_values = not any(re.search(r"(?<!\d),|,(?!\d| \d{4}\b)", line) for line in bare[:-1] or bare)
    if (
        "," in marks
        and in_values
        and (len(marks) > 1 or all(len(line.split()) > 1 and all(map(numbers.marks_of, line.split())) for line in bare))
    ):
        marks.remove(",")
    if not marks:
        words = [line.split() for line in bare]
        return (
            " "
            if sum((len(row) > 1 and not numbers.marks_of(" ".join(row))) or len(row) > 2 for row in words)
            > len(words) / 2
            or len({*map(len, words)}) == 1 < len(words[0])
            else ","
        )
    dialect = Detector().detect("\n".join(sample), delimiters=marks)
    return str(dialect.delimiter) if dialect and dialect.delimiter in marks else marks[0]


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


def _width(layout: Layout, sample: list[Row], sep: str, options: TableOptions) -> int:
    """How many columns to read. A header that is one short gets an empty name, for the row labels that R writes."""
    width = max(map(len, sample), default=1)
    if layout.labels is None:
        return width
    filled = [len(row) for row in sample if row and row[-1]]
    if (
        len(layout.labels) == 1
        and sep == ","
        and "sep" not in options
        and all(numbers.marks_of(",".join(row)) for row in sample)
    ):
        return 1  # One column, with decimal commas.
    if len(filled) > len(sample) / 2 and set(filled) == {len(layout.labels) + 1} and layout.labels[-1]:
        labelled = len({row[0] for row in sample}) == len(sample) and (
            layout.kinds[0] != "number" or sample[0][0] in ("0", "1")
        )
        if (
            (labelled
            and (sep != "," or not numbers.marks_of(",".join(sample[0][-2:])) or layout.kinds[0] == "number"))
            or (sep == " " and layout.kinds[:2] == ["time"] * 2)
        ):
            layout.labels = ["", *layout.labels]
    return max(width, len(layout.labels))


def _padded(cells: Row, width: int) -> Row:
    return [*cells, *[""] * width][:width]


def _decimal_mark(sample: list[Row], sep: str, path: Path) -> str | None:
    """From any cell that reads one way only. Else from the separator, where custom leaves little doubt."""
    cells = [cell for row in sample for cell in row if "." in cell or "," in cell]
    if mark := numbers.decimal_mark(cell for cell in cells if not re.fullmatch(r"\d\d?\.\d\d\.\d+", cell)):
        return mark
    unsure = [(place, cell) for row in sample for place, cell in enumerate(row) if numbers.reads_two_ways(cell)]
    if not unsure:
        return None
    place, cell = unsure[0]
    mark = "," if "," in cell else "."
    # Thousands marks come and go with a number's size, but a fixed count of decimals does not.
    mixed = any(
        re.fullmatch(r"-?[1-9]\d{1,2}", row[at]) for at in {at for at, _ in unsure} for row in sample if at < len(row)
    )
    if mark == "." and sep != ";":
        return mark
    if mixed or sep != ";":
        raise TsbmError(f"{path}, column {place + 1}: {numbers.two_ways_message(cell)}")
    notice(path, f"the mark in numbers such as {quoted(cell)} was taken for a decimal mark; see {option('decimal')}.")
    return mark


def _read(data: bytes, sep: str, width: int, path: Path, first_line: int, dtype: Any, decimal: str) -> pd.DataFrame:
    """A row for every line, blank ones too, so that a row's number gives its line."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("error", pd.errors.ParserWarning)
            return pd.read_csv(
                io.BytesIO(data),
                sep=r"\s+" if sep == " " else sep,
                header=None,
                names=range(width),
                index_col=False,
                dtype=dtype,
                decimal="." if decimal == sep else decimal,
                na_values=[""],
                keep_default_na=False,
                skip_blank_lines=False,
                skipinitialspace=sep != " ",
                low_memory=False,
                **_EXACT,
            )
    except (pd.errors.ParserError, pd.errors.ParserWarning) as error:
        for line, row in _records(data.decode().split("\n"), sep, path):
            if len(row) > width:
                raise _too_long(path, first_line + line - 1, len(row), width) from error
        raise TsbmError(f"{path}: a quote is never closed; correct it, or export the file again.") from error


def _too_long(path: Path, line: int, cells: int, width: int) -> TsbmError:
    return error_at(
        path,
        line,
        f"{cells} cells stand under {width} columns; quote cells that hold the separator, or give {option('sep')} or {option('header')}.",
    )


def _check_lengths(body: str, cells: pd.DataFrame, sep: str, sample: list[Row], layout: Layout, path: Path) -> None:
    """In a row that is too long or too short, values may stand under the wrong names."""
    named = len(layout.labels or ()) or int(np.median([len(row) for row in sample]))
    extra = cells.iloc[:, named:].notna().any(axis=1).to_numpy()
    numeric = any(column.dtype.kind in "iuf" and column.notna().any() for _, column in cells.iloc[:, named:].items())
    if numeric and (layout.labels or extra.mean() < 0.1):
        raise _too_long(path, layout.start + 1 + int(extra.argmax()), cells.shape[1], named)
    last = max((place for place, kind in enumerate(layout.kinds[:named]) if kind), default=0)
    suspects = (cells[last].isna() & cells.notna().any(axis=1)).to_numpy()
    if not suspects.any() or (sep != " " and body.count(sep) == len(cells) * (cells.shape[1] - 1)):
        return
    rows = _records(body.split("\n"), sep, path)
    for line, row in islice(((line, row) for line, row in rows if len(row) <= last and layout.is_data(row)), 1):
        problem = f"there are {len(row)} cells for {last + 1} columns"
        if sep == " ":
            raise error_at(path, layout.start + line, f"{problem}; write NaN for each gap, or give {option('sep')}.")
        notice(f"{path}, line {layout.start + line}", f"{problem}; rows that end early were given gaps at their end.")


def _unescaped(cells: pd.DataFrame, has_apostrophes: bool) -> pd.DataFrame:
    for place, column in cells.items() if has_apostrophes else ():
        if column.dtype.kind == "O":
            cells[place] = column.map(lambda cell: from_text(cell) if isinstance(cell, str) else cell).astype(object)
    return cells


def _typed(read: Any, keep: Any) -> pd.DataFrame:
    return _unescaped(read(object, ".")[keep].reset_index(drop=True), True)


def write(frame: pd.DataFrame, path: Path, heads: list[Row], sep: str, decimal: str) -> None:
    """The rows of `heads`, then the frame's. Text that a spreadsheet would run gets an apostrophe before it."""

    def spell(cell: Any) -> Any:
        if isinstance(cell, str):
            return cell if _PLAIN_NUMBER.fullmatch(cell) else as_text(cell)
        return repr(float(cell)).replace(".", decimal) if isinstance(cell, float) and cell == cell else cell

    columns = {
        place: pd.Series(list(map(spell, column.astype(object))), dtype=object) if column.dtype.kind == "O" else column
        for place, column in frame.items()
    }
    with path.open("w", encoding="utf-8", newline="") as file:
        for row in heads:
            # Quotes tell names such as 400 from data.
            quoting = csv.QUOTE_ALL if all(map(numbers.marks_of, row)) else csv.QUOTE_MINIMAL
            csv.writer(file, delimiter=sep, lineterminator="\n", quoting=quoting).writerow(map(as_text, row))
        na_rep = "NaN" if sep == " " else ""
        pd.DataFrame(columns).to_csv(
            file, sep=sep, decimal=decimal, na_rep=na_rep, header=False, index=False, lineterminator="\n"
        )

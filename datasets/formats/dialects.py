"""The separator and the decimal mark of a text table."""

import re
from pathlib import Path

from clevercsv import Detector

from tsbm.datasets.formats.text import quoted
from tsbm.datasets.notices import notice
from tsbm.datasets.tables.cells import decimal_mark, marks_of, reads_two_ways, two_ways_message
from tsbm.datasets.tables.layout import Row
from tsbm.datasets.tables.options import option
from tsbm.errors import TsbmError

_DOTTED_DATE = re.compile(r"(\d\d?\.)?(0[1-9]|1[0-2])\.(19|20)\d\d\b")


def find_separator(lines: list[str]) -> str:
    """The dialect library's choice among the marks that most lines hold. A space stands for any run of them."""
    if told := re.fullmatch(r'"?sep=(.)"?', lines[0].strip(" ")):
        return told[1]
    filled = [line for line in lines if re.search(r"\d", line)] or lines
    late = filled[len(filled) // 3 :]
    sample = [line[:2000] for line in late[:: max(len(late) // 20, 1)]]
    bare = [re.sub(r'"[^"]*"', "x", line) for line in sample]
    marks = [mark for mark in ";\t|," if sum(mark in line for line in bare) > len(bare) / 3]
    if "," in marks and _commas_are_in_values(bare, lines, len(marks) > 1):
        marks = marks[:-1] or ([" "] if " " in bare[0].strip() else [";"])
    if not marks:
        return " " if sum(len(line.split()) > 1 for line in bare) > 0.8 * len(bare) else ","
    dialect = Detector().detect("\n".join(sample), delimiters=marks)
    return str(dialect.delimiter) if dialect and dialect.delimiter in marks else marks[0]


def _commas_are_in_values(sample: list[str], lines: list[str], has_other_marks: bool) -> bool:
    """As in 1,5 and "May 4, 2024". Alone on a line, 1,5 is one number only under a header of one name."""
    if any(re.search(r"(?<!\d),|,(?!\d| \d{4}\b)", line) for line in sample[:-1] or sample):
        return False
    if has_other_marks:
        return True
    if not all(marks_of(word) for line in sample for word in line.split()):
        return False
    first = next((at for at, line in enumerate(lines) if marks_of(line.strip())), 0)
    return all(len(line.split()) > 1 for line in sample) or (
        first > 0 and bool(re.fullmatch("[^,]+", lines[first - 1]))
    )


def find_decimal_mark(sample: list[Row], sep: str, path: Path) -> str | None:
    """From the cells that read one way only. Else from the separator, where custom leaves little doubt."""
    marked = [cell for row in sample for cell in row if "." in cell or "," in cell]
    dates = set(filter(_DOTTED_DATE.match, marked))
    if mark := decimal_mark(cell for cell in marked if cell not in dates):
        return mark
    unsure = {place: cell for row in sample[::-1] for place, cell in enumerate(row) if reads_two_ways(cell)}
    if not unsure:
        return None
    place, cell = min(unsure.items())
    mark = "," if "," in cell else "."
    # Thousands marks come and go with a number's size, but a fixed count of decimals does not.
    mixed = any(re.fullmatch(r"-?[1-9]\d\d", row[at]) for at in unsure for row in sample if at < len(row))
    if mark == "." and (sep == "," or (sep != ";" and not mixed)):
        return mark
    # Those who write dates with dots put them between thousands, too.
    if mixed or sep != ";" or (dates and mark == "."):
        raise TsbmError(f"{path}, column {place + 1}: {two_ways_message(cell)}")
    notice(path, f"the mark in numbers such as {quoted(cell)} was taken for a decimal mark; see {option('decimal')}.")
    return mark

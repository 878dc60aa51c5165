"""What the text formats for markers share: rows of cells, their numbers, and the frame that each row is."""

import csv
import io
import math
import re
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tsbm.datasets.formats.text import error_at, number, quoted
from tsbm.datasets.markers import Markers
from tsbm.datasets.notices import notice
from tsbm.datasets.rotations import Floats
from tsbm.errors import TsbmError

# In a signature: what may come before a line's first cell, and what ends a cell.
START, END = r'^[ \t,;|"]*', r'"? *(?P<separator>[\t,;|]) *"?'
# Skipped frames become gaps, up to this many points or ten times those in the file.
_MOST_POINTS = 5_000_000
_NO_VALUE = {"", "nan", "-nan", "na", "n/a", "#n/a", "null", "none", "-", "-nan(ind)", "1.#qnan", "-1.#ind"}

Row = list[str]


class Rows:
    """A file's rows that are not blank, without the empty columns on their left. `line` is the last one's."""

    def __init__(self, text: str, path: Path, separator: str) -> None:
        self.path, self._ends_whole, self._left = path, text.endswith("\n"), 0
        self._reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
        self.line = 0

    def __iter__(self) -> Iterator[Row]:
        try:
            for row in self._reader:
                self.line = self._reader.line_num
                if any(map(str.strip, row[self._left :])):
                    yield row[self._left :]
        except csv.Error as error:
            raise self.error(f"the text after this cannot be split into cells ({error}); check its quotes.") from None

    def error(self, problem: str) -> TsbmError:
        return error_at(self.path, self.line, problem)

    def take(self, what: str) -> Row:
        """The next row, which the header must have."""
        for row in self:
            return [cell.strip() for cell in row]
        raise TsbmError(f"{self.path}: the file ends before {what}; export it again.")

    def find(self, first_cell: str, what: str) -> Row:
        """The next row whose first cell that is not empty fits a pattern. That cell's column is now the first."""
        while True:
            row = self.take(what)
            left = next(column for column, cell in enumerate(row) if cell)
            if re.fullmatch(first_cell, row[left], re.IGNORECASE):
                self._left += left
                return row[left:]

    def numbers(
        self, columns: Sequence[int], until: Callable[[Row], bool] = lambda _: False, after: str = ""
    ) -> "Body":
        """These columns of the remaining rows. The first holds the frame; a row that stops short ends in gaps.

        A first row that starts with the pattern `after` is still the header's.
        """
        values, lines, needed = array("d"), list[int](), max(columns) + 1
        widths, with_comma, with_point = [0, 0], 0, False
        for row in self:
            if after and not lines and re.match(after, "".join(row).strip(), re.IGNORECASE):
                continue
            if until(row):
                break
            widths = [widths[1], len(row)]
            row += [""] * (needed - len(row))
            cells = [row[column] for column in columns]
            with_point = with_point or "." in "".join(cells)
            try:
                values.extend([float(cell) if cell else math.nan for cell in cells])
            except ValueError:
                with_comma = with_comma or ("," in "".join(cells) and self.line)
                values.extend(map(self._number, cells))
            lines.append(self.line)
        if with_comma and with_point:
            raise error_at(self.path, with_comma, "numbers here have commas, others points; save all one way.")
        if not self._ends_whole and widths[1] < min(widths[0], needed):
            notice(self.path, "the last row is cut short, and was left out.")
            lines.pop()
        if not lines:
            raise TsbmError(f"{self.path}: there are no frames after the header; export the file again.")
        table = np.frombuffer(values).reshape(-1, len(columns))[: len(lines)]
        for row_number in np.flatnonzero(np.isinf(table).any(axis=1))[:1]:
            raise error_at(self.path, lines[row_number], "a value is infinite; leave the cell empty for a gap.")
        return Body(self.path, table, np.array(lines))

    def _number(self, cell: str) -> float:
        if cell.strip().lower() in _NO_VALUE:
            return math.nan
        return number(cell.replace("\N{MINUS SIGN}", "-"), self.path, self.line)


@dataclass
class Body:
    """The numbers of a file's rows, `(rows, columns)`, and the line of each. The first column holds the frame."""

    path: Path
    values: Floats
    lines: np.typing.NDArray[np.intp]

    def __post_init__(self) -> None:
        frames = self.values[:, 0]
        for row in np.flatnonzero(~(np.abs(frames) < 2**53) | (frames != frames.round()))[:1]:
            raise error_at(self.path, self.lines[row], "the row does not start with a frame number; correct it.")
        _, firsts, copy_of = np.unique(frames, return_index=True, return_inverse=True)
        if len(firsts) < len(frames) or (np.diff(firsts) < 0).any():
            same = np.isclose(self.values, self.values[firsts[copy_of]], 0, 0, equal_nan=True).all(axis=1)
            for row in np.flatnonzero(~same)[:1]:
                problem = f"frame {frames[row]:.0f} comes twice, with other values; keep one take in a file."
                raise error_at(self.path, self.lines[row], problem)
            notice(self.path, "rows were repeated or out of order, and were put in the order of their frames.")
            self.values, self.lines = self.values[firsts], self.lines[firsts]
        self._frames = (self.values[:, 0] - self.values[0, 0]).astype(np.int64)
        # A file of every n-th frame has no gaps, only a lower rate.
        self.step = int(np.gcd.reduce(self._frames)) if len(self._frames) > 2 else 1

    def rate(self, declared: float | None, times: Floats | None = None) -> float:
        """Rows a second. The header's frame rate stands unless the rows' `times` say otherwise."""
        timed = np.flatnonzero(np.isfinite(times)) if times is not None else np.empty(0, np.intp)
        if times is None or len(timed) < 2 or times[timed[-1]] <= times[timed[0]]:
            if declared is None:
                raise TsbmError(f"{self.path}: the file gives no frame rate; set it with fps (--fps).")
            return declared / self.step
        steps, seconds = (self._frames[timed] - self._frames[timed[0]]) / self.step, times[timed] - times[timed[0]]
        measured = float(steps[-1] / seconds[-1])
        # Times are often rounded to a hundredth of a second.
        for row in timed[np.abs(seconds - steps / measured) > max(0.75 / measured, 0.011)][:1]:
            problem = "the time does not keep step with the frame number; correct it, or set the rate with fps (--fps)."
            raise error_at(self.path, self.lines[row], problem)
        for rate in () if declared is None else (declared / self.step, declared):
            if abs(seconds[-1] - steps[-1] / rate) <= max(0.002 * seconds[-1], min(0.011, 0.2 * seconds[-1])):
                return rate
        if declared is not None:
            notice(self.path, f"the header says {declared:g} fps, but the times say {measured:.5g}, which was used.")
        return float(f"{measured:.7g}")

    def on_frames(self, points: Floats) -> Floats:
        """The rows' `(rows, markers, axes)` points at even steps, with skipped frames as gaps."""
        frames = self._frames // self.step
        count = int(frames[-1]) + 1
        if count == len(points):
            return points
        if count > max(10 * len(points), _MOST_POINTS // points.shape[1]):
            row = int(np.diff(frames).argmax()) + 1
            problem = f"the frame number jumps by {np.diff(self._frames).max()}; correct it, or split the file here."
            raise error_at(self.path, self.lines[row], problem)
        jumps = int((np.diff(frames) > 1).sum())
        notice(self.path, f"the frame number jumps {jumps} time(s); the {count - len(points)} frames skipped are gaps.")
        spread = np.full((count, *points.shape[1:]), np.nan)
        spread[frames] = points
        return spread


def rate_in(cell: str, rows: Rows) -> float | None:
    """A header's frame rate, None where it is empty or zero."""
    rate = number(cell, rows.path, rows.line) if cell else 0
    if rate < 0:
        raise rows.error(f"the frame rate is {quoted(cell)}; correct it.")
    return rate or None


def write_rows(path: Path, header: Iterable[Row], first: int, clip: Markers, axes: int, separator: str) -> None:
    """The header, then each frame's number, time and coordinates, with gaps left empty."""
    values = clip.points[..., :axes].reshape(len(clip), -1)
    pattern = separator.join(["%d", "%.10g", *["%.10g"] * values.shape[1]]) + "\n"
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter=separator, lineterminator="\n").writerows(header)
        for frame, row in enumerate(values):
            file.write((pattern % (first + frame, frame / clip.fps, *row.tolist())).replace("nan", ""))

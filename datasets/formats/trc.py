"""TRC, the marker format of Motion Analysis and OpenSim. Its counts go stale, so only names and rows are trusted."""

import re
from pathlib import Path

from tsbm.datasets.formats.marker_fields import in_metric_units, markers_from, needs_up, one_line, zeros_as_gaps
from tsbm.datasets.formats.marker_rows import END, START, Row, Rows, rate_in, write_rows
from tsbm.datasets.markers import Markers
from tsbm.datasets.names import as_text, from_text
from tsbm.datasets.notices import notice

_FLAGS = re.IGNORECASE | re.MULTILINE
SIGNATURE = re.compile(rf"{START}(PathFileType\b|DataRate\W+CameraRate\b)", _FLAGS)
_SEPARATED = re.compile(rf"{START}Frame ?#?{END}Time", _FLAGS)
_UP = re.compile(r"^.*\(up (-?[xyz])\)")


def parse(text: str, path: Path, fps: float | None = None) -> Markers:
    separated = _SEPARATED.search(text)
    rows = Rows(text if separated else _with_tabs(text), path, separated["separator"] if separated else "\t")
    keys = _words(rows.find(r"DataRate\b.*", "its DataRate line"))
    values = rows.take("its rates and counts")
    fields = dict(zip(map(str.lower, keys), values if any(values[1:]) else _words(values), strict=False))
    declared = rate_in(fields.get("datarate", ""), rows)
    names = _names(rows.find("Frame ?#?", "its Frame# line")[2:], rows, bool(separated))
    width, widths = 2 + 3 * len(names), set[int]()

    def measure(row: Row) -> bool:
        widths.add(width + 1 if any(map(str.strip, row[width:])) else min(len(row), width))
        if not separated and len(row) < width:
            raise rows.error("values are missing, and without tabs it is unclear which; export the file with tabs.")
        return False

    body = rows.numbers(range(width), until=measure, after="[A-Z]")
    if max(widths) > width:
        notice(path, "columns beyond the named markers were left out.")
    points = zeros_as_gaps(body.values[:, 2:].reshape(len(body.values), -1, 3), path)
    rate = fps or body.rate(declared, body.values[:, 1])
    clip = markers_from(path, names, body.on_frames(points), rate, fields.get("units", ""))
    return clip.replace(up=up[1]) if (up := _UP.match(text)) else clip


def _with_tabs(text: str) -> str:
    return re.sub(r"[^\S\n]+", "\t", re.sub(r"^[^\S\n]+|[^\S\n]+$", "", text, flags=re.MULTILINE))


def _words(row: Row) -> list[str]:
    return " ".join(row).split()


def _names(cells: Row, rows: Rows, separated: bool) -> list[str]:
    """Names stand over each marker's X, or else side by side."""
    while cells and not cells[-1]:
        cells.pop()
    if not cells:
        raise rows.error("no marker is named here; export the file again.")
    spaced = separated and not any(cells[1::3] + cells[2::3])
    return [from_text(name) for name in (cells[::3] if spaced else filter(None, cells))]


def write(clip: Markers, path: Path, name: str) -> None:
    """`name` is what the file will be called."""
    clip, unit = in_metric_units(clip)
    rate, count, numbers = f"{clip.fps:.10g}", str(len(clip)), range(1, len(clip.names) + 1)
    # The format has no field for the up axis, but readers ignore what follows the file's name.
    title = as_text(one_line([name])[0]) + f" (up {clip.up})" * needs_up(clip)
    header = [
        ["PathFileType", "4", "(X/Y/Z)", title],
        "DataRate CameraRate NumFrames NumMarkers Units OrigDataRate OrigDataStartFrame OrigNumFrames".split(),  # noqa: SIM905
        [rate, rate, count, str(len(clip.names)), unit, rate, "1", count],
        ["Frame#", "Time", *(cell for marker in one_line(clip.names) for cell in (as_text(marker), "", ""))],
        ["", "", *(f"{axis}{number}" for number in numbers for axis in "XYZ")],
        [],
    ]
    write_rows(path, header, 1, clip, 3, "\t")

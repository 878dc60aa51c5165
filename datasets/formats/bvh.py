"""Biovision Hierarchy (BVH) files."""

import re
from collections import deque
from decimal import Decimal
from pathlib import Path

import numpy as np

from tsbm.datasets.formats.numbers import Words, to_text
from tsbm.datasets.formats.text import error_at, number, quoted
from tsbm.datasets.motion import Motion
from tsbm.datasets.names import distinct
from tsbm.datasets.notices import listed, notice
from tsbm.datasets.rotations import Floats
from tsbm.datasets.skeleton import CHANNELS, Skeleton
from tsbm.errors import TsbmError

SIGNATURE = re.compile(r"^[^\S\n]*(?:HIERARCHY\s+ROOT\b|ROOT\b[^{\n]*\s*\{)", re.IGNORECASE | re.MULTILINE)

_TRAILING_COMMENT = re.compile(r"(?:^|(?<=\s))(?:#|//).*|\x1a")
# As Python, C and older Windows programs print it.
_NAN = re.compile(r"[-+]?(nan(\(\w*\))?|1[.,]#(QNAN|IND|QO|IO|J|R)\d*)", re.IGNORECASE)
_COMMON_RATES = (24, 25, 30, 48, 50, 60, 90, 100, 120, 240, *(rate / 1.001 for rate in (24, 30, 60, 120)))
_AGAIN = "correct the line or export the file again."
_CUT = "it was cut short, so copy or export it again."


def _split(row: str) -> deque[str]:
    return deque(row.replace("{", " { ").replace("}", " } ").replace(":", " : ").split())


class _Header:
    """The words before the first frame, however they are spread over lines."""

    def __init__(self, text: str, start: int, path: Path) -> None:
        self.text, self.next_line_at, self.path = text, start, path
        self.line = text.count("\n", 0, start)
        self._row = ""
        self._words: deque[str] = deque()

    def error(self, problem: str) -> TsbmError:
        # Whatever is wrong with the last word of a file, the cause is that the rest is missing.
        if self.next_line_at >= len(self.text) and len(self._words) < 2 and not self._row.endswith("\n"):
            problem = f"the file ends before its first frame; {_CUT}"
        return error_at(self.path, self.line, problem)

    def word(self) -> str:
        while not self._words or self._words[0][0] in "#/":
            if self.next_line_at >= len(self.text):
                raise self.error(f"the file ends before its first frame; {_CUT}")
            end = self.text.find("\n", self.next_line_at) + 1 or len(self.text)
            self._row, self.next_line_at = self.text[self.next_line_at : end], end
            self._words = _split(self._row)
            self.line += 1
        return self._words.popleft()

    def skip(self, keyword: str) -> bool:
        word = self.word()
        if word.upper() == keyword.upper():
            return True
        self._words.appendleft(word)
        return False

    def expect(self, *keywords: str) -> None:
        for keyword in keywords:
            if not self.skip(keyword):
                raise self.error(f"found {quoted(self.word())} where {keyword!r} belongs; {_AGAIN}")

    def name(self, keyword: str) -> str:
        """The rest of the line after the keyword just read, up to a brace that opens the joint."""
        name, brace, rest = self._row.partition(keyword)[2].partition("{")
        self._row = brace + rest
        self._words = _split(self._row)
        return name.strip()

    def number(self) -> float:
        return number(self.word(), self.path, self.line)

    def count(self) -> int:
        value = self.number()
        if value < 0 or not value.is_integer():
            raise self.error(f"{value:g} is not a count; {_AGAIN}")
        return int(value)

    def offset(self) -> tuple[float, float, float]:
        return self.number(), self.number(), self.number()

    def channels(self) -> tuple[str, ...]:
        found: list[str] = []
        for _ in range(self.count()):
            word = self.word().capitalize()
            if word not in CHANNELS or word in found:
                raise self.error(
                    f"{quoted(word)} cannot be this joint's next channel; check the count, and export "
                    "only X, Y and Z position and rotation, each at most once."
                )
            found.append(word)
        return tuple(found)


def parse(text: str, path: Path, fps: float | None = None, gaps: bool = False) -> Motion:
    """The clip in the text of a BVH file. `fps` overrules the file's frame time."""
    header = _header_of(text, path)
    skeleton = _parse_skeleton(header)
    if header.skip("ROOT"):
        raise header.error("a second figure starts here; export each figure to a file of its own.")
    header.expect("MOTION", "Frames")
    header.skip(":")
    declared = header.count()
    if not header.skip("FrameTime"):
        header.expect("Frame", "Time")
    header.skip(":")
    frame_time = header.word()
    fps = _frame_rate(frame_time, header) if fps is None else fps
    values = _parse_frames(text[header.next_line_at :], header.line, declared, len(skeleton.channel_names), path, gaps)
    return Motion(skeleton, values, fps, source=str(path), gaps=gaps)


def parse_skeleton(text: str, path: Path) -> Skeleton:
    """The rig in the text of a BVH file, which need hold no frames."""
    return _parse_skeleton(_header_of(text, path))


def _header_of(text: str, path: Path) -> _Header:
    start = SIGNATURE.search(text)
    return _Header(text, start.start() if start else 0, path)


def _parse_skeleton(header: _Header) -> Skeleton:
    names: list[str] = []
    parents: list[int] = []
    offsets: dict[int, tuple[float, float, float]] = {}
    channels: dict[int, tuple[str, ...]] = {}
    end_sites = []
    open_joints = [-1]
    header.skip("HIERARCHY")
    while not names or len(open_joints) > 1:
        word, joint = header.word(), open_joints[-1]
        keyword = word.upper()
        if keyword == ("JOINT" if names else "ROOT"):
            open_joints.append(len(names))
            names.append(header.name(word) or "joint")
            parents.append(joint)
            header.expect("{")
        elif names and keyword == "OFFSET" and joint not in offsets:
            offsets[joint] = header.offset()
        elif names and keyword == "CHANNELS" and joint not in channels:
            channels[joint] = header.channels()
        elif names and keyword in ("END", "ENDSITE"):
            header.name(word)
            header.expect("{", "OFFSET")
            end_sites.append((joint, header.offset()))
            header.expect("}")
        elif names and keyword == "}":
            if open_joints.pop() not in offsets:
                raise header.error(f"joint {quoted(names[joint])} ends without an OFFSET; {_AGAIN}")
        else:
            raise header.error(f"{quoted(word)} does not belong here; check the braces, or export it again.")
    joints = range(len(names))
    return Skeleton(
        _distinct(names, header.path),
        tuple(parents),
        np.array([offsets[joint] for joint in joints]),
        tuple(channels.get(joint, ()) for joint in joints),
        tuple(sorted(end_sites, key=lambda site: site[0])),
    )


def _distinct(names: list[str], path: Path) -> tuple[str, ...]:
    """Rigs match by joint name, so later joints of one name are numbered."""
    result = distinct(names)
    if renamed := [new for old, new in zip(names, result, strict=True) if old != new]:
        notice(path, f"joints share a name, so the later ones are now {listed(renamed)}.")
    return tuple(result)


def _frame_rate(word: str, header: _Header) -> float:
    """The rate that was rounded to this frame time: 0.0083333 is 120 fps, not 120.0005."""
    seconds = number(word, header.path, header.line)
    if not 1e-6 <= seconds <= 1e6:
        raise header.error(f"the frame time is {word}; correct it, or give the frame rate as fps.")
    last_digit = 10.0 ** min(int(Decimal(word.replace(",", ".")).as_tuple().exponent), 0)
    slack = min(max(last_digit, 1e-4 * seconds), 0.021 * seconds)
    whole = max(round(1 / seconds), 1)
    common = min(_COMMON_RATES, key=lambda rate: abs(1 / rate - seconds))
    # A rate such as 59.94 is taken literally only from a time with the digits to tell it from 60/1.001.
    literal = max(round(1 / seconds, 3), 1e-3) if last_digit <= 1e-9 else whole
    if abs(1 / literal - seconds) <= 1e-7 * seconds:
        return float(literal)
    near = (rate for rate in (round(common), common, whole) if abs(1 / rate - seconds) <= slack)
    return float(next(near, 1 / seconds))


def _parse_frames(text: str, start: int, declared: int, width: int, path: Path, gaps: bool) -> Floats:
    """The frames in `text`, which follows line `start`."""
    words = Words(text)
    if not words or not width:
        remedy = _CUT if declared and width else "export it with its animation."
        raise error_at(path, start, f"the file holds a skeleton but no frames; {remedy}")
    values = words.table(width) if words.fill_lines([width]) else None
    if values is None:
        values = _irregular_frames(text, start, declared, width, path, gaps)
    if len(values) < max(declared - 1, 1):
        last = start + 1 + text.rstrip().count("\n")
        raise error_at(path, last, f"the file ends after {len(values)} of {declared} frames; {_CUT}")
    if len(values) != declared:
        gap = f"{abs(len(values) - declared)} {'fewer' if len(values) < declared else 'more'}"
        notice(path, f"read all the frames, which are {gap} than the header says.")
    return values


def _irregular_frames(text: str, start: int, declared: int, width: int, path: Path, gaps: bool) -> Floats:
    """The frames among rows that are not one clean table, or the place of the fault."""
    every = enumerate(text.split("\n"), start + 1)
    rows = {line: words for line, row in every if (words := _TRAILING_COMMENT.sub("", row).split())}
    frames = [line for line, row in rows.items() if len(row) == width]
    rest = [line for line, row in rows.items() if len(row) != width]
    if not frames and sum(map(len, rows.values())) == declared * width:
        frames, rest = rest, []  # Each frame is wrapped over several lines.
    elif rest:
        line, count = rest[0], len(rows[rest[0]])
        if line == max(rows) and count < width and len(frames) < declared:
            raise error_at(path, line, f"the file ends inside frame {len(frames) + 1} of {declared}; {_CUT}")
        before = sum(frame < line for frame in frames)
        # Rows can follow the motion, but one odd row in the place of a frame is that frame, damaged.
        if before < len(frames) or before < max(declared - (len(rest) > 1), 1):
            raise error_at(path, line, f"{count} values where the skeleton has {width} channels; {_AGAIN}")
        notice(path, "ignored the rows that follow the last frame.")
    joined = " ".join(" ".join(rows[line]) for line in frames)
    tidy = Words(joined if "." in joined else joined.replace(",", "."))
    values = tidy.table(width) if tidy.fill_lines([len(frames) * width]) else None
    if values is None:
        # Beside decimal points, a comma could be a thousands mark, so it is not guessed at.
        comma = "." not in joined
        values = np.array([_value(word, path, line, comma, gaps) for line in frames for word in rows[line]])
    return values.reshape(-1, width)


def _value(word: str, path: Path, line: int, comma: bool, gaps: bool) -> float:
    if not _NAN.fullmatch(word):
        return number(word, path, line, comma)
    if not gaps:
        raise error_at(
            path,
            line,
            f"{quoted(word)} is not a finite number; rebuild the gap with tsbm fill, or read it with gaps=True.",
        )
    return np.nan


def write(clip: Motion, path: Path) -> None:
    """Write every joint, End Site and channel of the clip, with six decimals."""
    header = [
        *_hierarchy(clip.skeleton),
        "MOTION",
        f"Frames: {len(clip)}",
        f"Frame Time: {1 / clip.fps:.10f}\n",
    ]
    with path.open("wb") as file:
        file.write("\n".join(header).encode())
        for start in range(0, len(clip), 256):
            file.write(to_text(clip.values[start : start + 256]))


def _hierarchy(skeleton: Skeleton) -> list[str]:
    lines = ["HIERARCHY"]
    open_joints: list[int] = []

    def add(*new: str) -> None:
        lines.extend("\t" * len(open_joints) + line for line in new)

    def close_up_to(parent: int) -> None:
        while open_joints and open_joints[-1] != parent:
            open_joints.pop()
            add("}")

    offset = "OFFSET {:.6f} {:.6f} {:.6f}".format
    for joint, name in enumerate(skeleton.names):
        if not name or name != name.strip() or re.search("[{\r\n]", name):
            raise TsbmError(f"BVH cannot hold the joint name {name!r}; rename the joint.")
        close_up_to(skeleton.parents[joint])
        add(f"{'JOINT' if joint else 'ROOT'} {name}", "{")
        open_joints.append(joint)
        own = skeleton.channels[joint]
        add(offset(*skeleton.offsets[joint]), " ".join(["CHANNELS", str(len(own)), *own]))
        for owner, tip in skeleton.end_sites:
            if owner == joint:
                add("End Site", "{", "\t" + offset(*tip), "}")
    close_up_to(-1)
    return lines

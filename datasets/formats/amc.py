"""Acclaim motion (AMC) files."""

import re
from pathlib import Path

import numpy as np

from tsbm.datasets import rotations as quat
from tsbm.datasets.formats import asf
from tsbm.datasets.formats.numbers import Words
from tsbm.datasets.formats.text import error_at, number, quoted
from tsbm.datasets.motion import Motion
from tsbm.datasets.notices import listed, notice
from tsbm.datasets.rotations import Floats
from tsbm.datasets.stance import infer_up, standing_height
from tsbm.errors import TsbmError

SIGNATURE = re.compile(
    r"^[^\S\n]*(?::(?:FULLY-SPECIFIED|DEGREES|RADIANS)\b|\d+[^\S\n]*\n\s*root[^\S\n]+[-+.\d])",
    re.IGNORECASE | re.MULTILINE,
)
DEFAULT_FPS = 120.0

_FRAME_NUMBER = re.compile(r"^[^\S\n]*\d+[^\S\n]*$", re.MULTILINE)
_CUT = "the file is cut short or damaged, so copy it again."
_AGAIN = "correct the line or copy the file again."


def parse(text: str, path: Path, fps: float | None = None, skeleton: Path | None = None) -> Motion:
    """The clip in the text of an AMC file, on the ASF file `skeleton` or the one beside it."""
    rig = asf.read(skeleton or find_skeleton(path))
    first = _FRAME_NUMBER.search(text)
    if first is None:
        raise TsbmError(f"{path}: the file holds no frames; it was cut short, so copy it again.")
    header, body = text[: first.start()], text[first.start() :]
    keywords = {
        words[0].upper(): (line, words[-1])
        for line, words in enumerate(map(str.split, header.split("\n")), start=1)
        if words
    }
    degrees = ":DEGREES" in keywords or (rig.degrees and ":RADIANS" not in keywords)
    if fps is None:
        line, rate = keywords.get(":SAMPLES-PER-SECOND", (0, str(DEFAULT_FPS)))
        if (fps := number(rate, path, line)) <= 0:
            raise error_at(path, line, f"the frame rate is {rate}; correct it, or give the frame rate as fps.")
    widths = {bone.name.lower(): len(bone.dofs) for bone in rig.bones}
    columns = _regular_frames(body, widths) or _frames_by_line(text, widths, path, rig.path)
    turns, moves = _poses(rig, columns, degrees)
    clip = Motion.from_poses(rig.skeleton, turns, moves, fps, source=str(path))
    # Unlike BVH offsets, an ASF rest pose is a figure standing in the world, even if the clip lies down.
    up = infer_up(clip.body, expected=clip.replace(values=np.zeros_like(clip.values[:1])).up)
    scale = rig.metres_per_unit
    if scale and clip.body.legs and not 0.2 < scale * standing_height(clip.body, up) < 4:
        scale = None  # Some programs write "length 1" whatever their unit.
    return clip.replace(up=up, metres_per_unit=scale)


def find_skeleton(path: Path) -> Path:
    """The only .asf file beside a clip, or the one that the clip is named after: 137.asf for 137_04.amc."""
    beside = sorted(
        file for file in path.parent.iterdir() if file.suffix.lower() == ".asf" and not file.name.startswith(".")
    )
    if not beside:
        raise TsbmError(f"{path}: no .asf skeleton is beside it; put it there, or name it with --asf or skeleton=.")
    stem = path.stem.lower()
    named = [file for file in beside if re.match(re.escape(file.stem.lower()) + r"($|[\W_])", stem)]
    if named:
        return max(named, key=lambda file: len(file.stem))
    if len(beside) > 1:
        names = ", ".join(file.name for file in beside)
        raise TsbmError(f"{path}: its skeleton could be any of {names}; name one with --asf or skeleton=.")
    # CMU's subjects share bone names, so another subject's skeleton would fit and be silently wrong.
    subject = re.fullmatch(r"(\d+)_\d+", stem)
    if subject and beside[0].stem.isdecimal() and int(beside[0].stem) != int(subject[1]):
        raise TsbmError(
            f"{path}: {subject[1]}.asf is not beside it, only {beside[0].name}; "
            "put it there, or name the other with --asf or skeleton=."
        )
    return beside[0]


def _regular_frames(body: str, widths: dict[str, int]) -> dict[str, Floats] | None:
    """Each bone's `(frames, dofs)` values at once, if all frames are sound and list bones alike."""
    words = Words(body)
    waiting = {name: width for name, width in widths.items() if width}
    period = 1 + len(waiting) + sum(waiting.values())
    if len(words) % period:
        return None
    names, counts, numeric = [], [1], [0]
    while waiting:
        at = sum(counts)
        name = words[at].lower()
        if name not in waiting or not words.all_same(slice(at, None, period)):
            return None
        names.append(name)
        counts.append(1 + waiting.pop(name))
        numeric += range(at + 1, at + counts[-1])
    table = words.table(period, numeric) if words.fill_lines(counts) else None
    if table is None or (np.diff(table[:, 0]) != 1).any():
        return None
    stops = np.cumsum([1, *(widths[name] for name in names)])
    return {name: table[:, stops[index] : stops[index + 1]] for index, name in enumerate(names)}


def _frames_by_line(text: str, widths: dict[str, int], path: Path, rig: Path) -> dict[str, Floats]:
    """The same for frames with comments, or bones in any order; and the place of any fault."""
    frames: list[tuple[int, dict[str, list[float]]]] = []
    last_number = 0
    rows = text.rstrip().split("\n")
    for line, row in enumerate(rows, start=1):
        words = row.partition("#")[0].split()
        if not words or words[0].startswith(":"):
            continue
        name = words[0].lower()
        if len(words) == 1 and name.isdecimal():
            if frames and number(name, path, line) != last_number + 1:
                raise error_at(path, line, f"frame {name} follows frame {last_number}; copy the file again.")
            last_number = int(number(name, path, line))
            frames.append((line, {}))
        elif not frames:
            continue
        elif line == len(rows) and len(words) <= widths.get(name, len(words)):
            raise error_at(path, line, f"the file ends inside frame {last_number}; it was cut short, so copy it again.")
        elif name not in widths or len(words) - 1 != widths[name]:
            fault = f"{widths[name]} values, not {len(words) - 1}," if name in widths else "no place"
            problem = f"bone {quoted(words[0])} has {fault} in {rig.name}; give the clip's own skeleton."
            raise error_at(path, line, problem)
        elif name in frames[-1][1]:
            raise error_at(path, line, f"bone {quoted(words[0])} comes twice in frame {last_number}; {_AGAIN}")
        else:
            frames[-1][1][name] = [number(word, path, line) for word in words[1:]]
    # Bones that never appear stay at rest, unless a lone frame is all that is left of the file.
    moving = {name for _, frame in frames for name in frame} if len(frames) > 1 else set(widths)
    moving = {name for name in moving if widths[name]} or {"root"}
    for line, frame in frames:
        if missing := moving - frame.keys():
            problem = f"the frame that starts here lacks bone {min(missing)!r}; {_CUT}"
            raise error_at(path, line, problem)
    if resting := [name for name in widths if widths[name] and name not in moving]:
        notice(path, f"bones without motion stay at rest: {listed(resting)}.")
    return {name: np.array([frame[name] for _, frame in frames]) for name in moving}


def _poses(rig: asf.Rig, columns: dict[str, Floats], degrees: bool) -> tuple[Floats, Floats]:
    count = len(next(iter(columns.values())))
    turns = quat.identity(count, len(rig.bones))
    moves = np.repeat(rig.skeleton.offsets[None], count, axis=0)
    for joint, bone in enumerate(rig.bones):
        if (values := columns.get(bone.name.lower())) is None:
            continue
        # Acclaim lists rotations in the order applied, which is the reverse of the matrix product.
        angles = [column for column, dof in enumerate(bone.dofs) if dof[0] == "r"][::-1]
        turn = quat.from_euler(values[:, angles], "".join(bone.dofs[column][1] for column in angles), degrees)
        # axis * turn * axis^-1 is the same angle about the turned axis.
        own_axes = quat.rotate(bone.axis, np.eye(3))
        turns[:, joint, :3], turns[:, joint, 3] = turn[:, :3] @ own_axes, turn[:, 3]
        for column, dof in enumerate(bone.dofs):
            if dof[0] == "t":
                direction = (own_axes if joint else np.eye(3))["xyz".index(dof[1])]
                moves[:, joint] += values[:, column, None] * direction
    return turns, moves

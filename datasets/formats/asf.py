"""Acclaim skeleton (ASF) files, which AMC clips are read against."""

import math
import re
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from tsbm.datasets import rotations as quat
from tsbm.datasets.formats.text import decode, error_at, number, quoted, read_bytes
from tsbm.datasets.rotations import Floats
from tsbm.datasets.skeleton import POSITION_CHANNELS, ROTATION_CHANNELS, Skeleton
from tsbm.datasets.units import INCH
from tsbm.errors import TsbmError

SIGNATURE = re.compile(r"^[^\S\n]*:(?:version|units|documentation|root)\b", re.IGNORECASE | re.MULTILINE)

_DOFS = {"tx", "ty", "tz", "rx", "ry", "rz"}
_AGAIN = "correct it or copy the skeleton again."


@dataclass
class Bone:
    """`axis` turns the bone's own frame into the world's at rest; `tip` is its end, from its start."""

    name: str
    dofs: tuple[str, ...]
    axis: Floats
    tip: Floats


@dataclass
class Rig:
    """An ASF file. Each bone is the skeleton's joint of the same index, placed at the bone's start."""

    path: Path
    skeleton: Skeleton
    bones: list[Bone]
    degrees: bool
    metres_per_unit: float | None


@dataclass
class _Block:
    """Lines of a keyword and its values: a section, or one bone."""

    path: Path
    line: int
    entries: dict[str, tuple[int, list[str]]] = field(default_factory=dict)

    def words(self, key: str) -> list[str]:
        return self.entries.get(key, (0, []))[1]

    def error(self, key: str, problem: str) -> TsbmError:
        return error_at(self.path, self.entries.get(key, (self.line,))[0], f"{problem}; {_AGAIN}")

    def numbers(self, key: str, count: int, optional: bool = False) -> Floats:
        if optional and key not in self.entries:
            return np.zeros(count)
        if len(self.words(key)) < count:
            raise self.error(key, f"'{key}' with {count} number{'s' * (count > 1)} is needed here")
        line, words = self.entries[key]
        return np.array([number(word, self.path, line) for word in words[:count]])

    def dofs(self, key: str) -> tuple[str, ...]:
        dofs = tuple(word.lower() for word in self.words(key))
        if len(_DOFS.intersection(dofs)) < len(dofs):
            raise self.error(key, f"only tx, ty, tz, rx, ry and rz can be read, each once, not {' '.join(dofs)}")
        return dofs

    def rotation(self, key: str, order: list[str], degrees: bool) -> Floats:
        axes = "".join(order).upper() or "XYZ"
        if sorted(axes) != ["X", "Y", "Z"]:
            raise self.error("axis", f"{quoted(axes)} is not an order of X, Y and Z")
        # Acclaim lists axes in the order applied, which is the reverse of the matrix product.
        angles = self.numbers(key, 3, optional=True)[["XYZ".index(axis) for axis in axes[::-1]]]
        return quat.from_euler(angles, axes[::-1], degrees)


def read(path: Path) -> Rig:
    """The rig in an ASF file."""
    sections, blocks, links = _split(decode(read_bytes(path)), path)
    if "root" not in sections or not links:
        raise TsbmError(f"{path}: this is not a whole ASF skeleton (it needs :root and :hierarchy); copy it again.")
    units, root = sections.get("units", _Block(path, 1)), sections["root"]
    degrees = not "".join(units.words("angle")).lower().startswith("rad")
    scale = float(units.numbers("length", 1)[0]) if "length" in units.entries else math.inf
    if scale <= 0:
        raise units.error("length", "the length unit must be above zero")
    facing = root.rotation("orientation", root.words("axis"), degrees)
    bones = {"root": Bone("root", root.dofs("order"), facing, np.zeros(3))}
    for block in blocks:
        name = "".join(block.words("name")[:1])
        if not name or name.lower() in bones:
            raise block.error("name", "this bone needs a name of its own")
        direction = block.numbers("direction", 3)
        tip = direction * block.numbers("length", 1)
        axis = block.rotation("axis", block.words("axis")[3:], degrees)
        bones[name.lower()] = Bone(name, block.dofs("dof"), axis, tip)
    ordered, parents = _depth_first(bones, links, path)
    skeleton = _skeleton(ordered, parents, root.numbers("position", 3, optional=True))
    # The file's lengths are inches multiplied by its length unit.
    return Rig(path, skeleton, ordered, degrees, INCH / scale or None)


def _split(text: str, path: Path) -> tuple[dict[str, _Block], list[_Block], list[tuple[int, list[str]]]]:
    """The sections, the bones, and the hierarchy's lines."""
    sections: dict[str, _Block] = {}
    blocks: list[_Block] = []
    links = []
    section, block, is_open = "", _Block(path, 1), False
    for line, row in enumerate(text.split("\n"), start=1):
        if not (words := row.partition("#")[0].split()):
            continue
        key = words[0].lower()
        if key.startswith(":"):
            section = key[1:]
            block = sections[section] = _Block(path, line)
        elif section in ("bonedata", "hierarchy") and key in ("begin", "end") and len(words) == 1:
            is_open = key == "begin"
            if is_open and section == "bonedata":
                blocks.append(block := _Block(path, line))
        elif section == "hierarchy":
            links.append((line, words))
        else:
            block.entries[key] = (line, words[1:])
    if is_open:
        raise error_at(path, line, "the file ends inside a block; it was cut short, so copy it again.")
    return sections, blocks, links


def _depth_first(
    bones: dict[str, Bone], links: list[tuple[int, list[str]]], path: Path
) -> tuple[list[Bone], list[int]]:
    children: dict[str, list[str]] = {name: [] for name in bones}
    placed = {"root"}
    for line, words in links:
        for place, word in enumerate(words):
            if word.lower() not in bones:
                raise error_at(path, line, f"no bone is named {quoted(word)}; {_AGAIN}")
            if place:
                if word.lower() in placed:
                    raise error_at(path, line, f"bone {quoted(word)} has a place already; {_AGAIN}")
                placed.add(word.lower())
                children[words[0].lower()].append(word.lower())
    ordered: list[Bone] = []
    parents, waiting, loose = [], [("root", -1)], dict(bones)
    while waiting:
        name, parent = waiting.pop()
        waiting += [(child, len(ordered)) for child in reversed(children[name])]
        ordered.append(loose.pop(name))
        parents.append(parent)
    if loose:
        raise error_at(path, links[-1][0], f"bone {quoted(min(loose))} does not hang from the root; {_AGAIN}")
    return ordered, parents


def _skeleton(bones: list[Bone], parents: list[int], position: Floats) -> Skeleton:
    """Every joint gets three rotation channels, since a bone's own axes are not the world's."""
    slides = [any(dof[0] == "t" for dof in bone.dofs) for bone in bones]
    # With the heading first, a figure that turns a corner does not pass through gimbal lock.
    orders = [("Yrotation", "Xrotation", "Zrotation"), *[ROTATION_CHANNELS[::-1]] * (len(bones) - 1)]
    return Skeleton(
        tuple(bone.name for bone in bones),
        tuple(parents),
        np.array([position, *(bones[parent].tip for parent in parents[1:])]),
        tuple(POSITION_CHANNELS * slide + order for slide, order in zip(slides, orders, strict=True)),
        tuple((joint, tuple(bone.tip)) for joint, bone in enumerate(bones) if joint not in parents),
    )

"""Names of joints, markers and columns: each its own, and text wherever it is written."""

import re
from collections.abc import Sequence

_FORMULA = re.compile(r"'*[=+\-@\t\r]")


def distinct(names: Sequence[str]) -> list[str]:
    """The names, with a number after each one that an earlier one has taken."""
    taken, copies, result = set(names), dict.fromkeys(names, 0), []
    for name in names:
        copies[name] += 1
        while copies[name] > 1 and f"{name}_{copies[name]}" in taken:
            copies[name] += 1
        result.append(name if copies[name] == 1 else f"{name}_{copies[name]}")
    return result


def as_text(cell: str) -> str:
    """A cell that a spreadsheet will not run as a formula: "=A1" gets an apostrophe before it."""
    return f"'{cell}" if _FORMULA.match(cell) else cell


def from_text(cell: str) -> str:
    """What `as_text` was given."""
    return cell.removeprefix("'") if _FORMULA.match(cell) else cell

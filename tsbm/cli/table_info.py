"""What `tsbm info` says of tables."""

import re
from collections.abc import Sequence

import numpy as np

from tsbm.datasets import Table
from tsbm.datasets.notices import listed
from tsbm.datasets.runs import runs

Rows = list[Sequence[object]]

_MOST_COLUMNS = 60


def blocks(tables: Sequence[Table]) -> list[tuple[str, Rows]]:
    """Titles with their rows: one table in full, or several at a line each."""
    if len(tables) > 1:
        rows: Rows = [("table", "label", "frames", "step", "columns", "missing")]
        for table in tables:
            shape = (len(table), _step(table), len(table.names))
            rows.append(
                (
                    re.sub(r"^.*[/\\](?=[^/\\]*\.\w+(:|$))", "", table.source or "-"),
                    table.label,
                    *shape,
                    _share(np.isnan(table.values)),
                )
            )
        return [(f"{len(tables)} tables, {sum(map(len, tables))} frames", rows)]
    (table,) = tables
    columns: Rows = [("column", "type", "missing", "longest gap", "values")]
    columns += [_column(table, name) for name in table.names[:_MOST_COLUMNS]]
    if len(table.names) > _MOST_COLUMNS:
        columns.append((f"and {len(table.names) - _MOST_COLUMNS} more", "", "", "", ""))
    return [(str(table.source or table.label), _summary(table)), ("", columns)]


def _summary(table: Table) -> Rows:
    rows: Rows = [("size", f"{len(table)} frames of {len(table.names)} columns"), ("step", _step(table))]
    if table.fps and len(table):
        first, last = table.index.min(), table.index.max()
        zone = getattr(first, "tz", None)
        rows.append(
            (
                "time",
                f"{first:g} s to {last:g} s"
                if isinstance(first, float)
                else f"{first} to {last}{f' ({zone})' * bool(zone)}",
            )
        )
    if table.saved and table.saved.clock:
        rows.append(("time from", listed(table.saved.sheet.names[place] for place in table.saved.clock.forms)))
    if table.group is not None:
        rows.append(("series", f"{len(names := table.split())} by {table.group}: {listed(names)}"))
    skipped = len(table) - len(np.unique(table.rows[table.rows >= 0]))
    gaps = np.isnan(table.values)
    rows.append(
        ("gaps", f"{_share(gaps)} of cells{f', {skipped} skipped step(s)' * bool(skipped)}" if gaps.any() else "none")
    )
    if table.saved and (spelling := table.saved.sheet.spelling):
        header = "no header" if table.saved.sheet.labels is None else "a header"
        rows.append(("text", f"{spelling.sep!r} between cells, {spelling.decimal!r} in decimals, {header}"))
    return rows


def _step(table: Table) -> str:
    if table.fps is None:
        return "no time"
    return table.timeline.describe_step() + f" ({table.fps:.5g} fps)" * (table.fps > 1)


def _share(gaps: np.ndarray) -> str:
    return f"{max(gaps.mean(), 0.001):.1%}" if gaps.any() else "0"


def _column(table: Table, name: str) -> Sequence[object]:
    values = table.values[:, table.names.index(name)]
    gaps = np.isnan(values)
    if gaps.all():
        return name, "empty", "100%", len(values), ""
    if name in table.categories:
        words = table.categories[name]
        held = f"{len(words)}: {listed((repr(word[:20]) for word in words), 4)}"
    else:
        low, high = np.nanmin(values), np.nanmax(values)
        held = f"always {low:.6g}" if low == high else f"{low:.6g} to {high:.6g}"
        held += f" {table.units[name]}" if name in table.units else ""
    if name in table.codes:
        held += f"; {listed(f'{code:.10g}' for code in table.codes[name])} marks gaps"
    _, starts, stops = runs(gaps[:, None])
    return name, table.types[name], _share(gaps), (stops - starts).max(initial=0), held

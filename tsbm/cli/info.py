"""The info command: what tsbm makes of clips, folders, stores and model files."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tsbm.cli.inputs import AS_SAVED, Reading
from tsbm.cli.series_inputs import summary
from tsbm.cli.table_options import AS_INFERRED, TableReading

if TYPE_CHECKING:
    from tsbm.datasets import Markers, Motion


def info(*sources: str, reading: Reading = AS_SAVED, tables: TableReading = AS_INFERRED) -> None:
    """Say what is in clips, tables, folders, stores or model files.

    Parameters
    ----------
    sources
        Skeletal, marker or table files, folders, globs, stores, named sets or model files.
    """
    import tsbm
    from tsbm.datasets import Markers, Motion, Table
    from tsbm.datasets.store import is_hdf5, is_store
    from tsbm.datasets.table_files import is_foreign_hdf5

    # Whatever is HDF5, but no store or other program's, goes to `load`, which says best what is wrong with it.
    models = [source for source in sources if is_hdf5(source) and not (is_store(source) or is_foreign_hdf5(source))]
    others = [source for source in sources if source not in models]
    blocks = [_model(path, tsbm.load(path)) for path in models]
    if others or not models:
        found = reading.read_all(others, tables.options)
        if clips := [clip for clip in found if isinstance(clip, Motion)]:
            blocks.append(_clip(clips[0]) if len(clips) == 1 else _clips(clips))
        if markers := [clip for clip in found if isinstance(clip, Markers)]:
            blocks.append(_markers(markers[0]) if len(markers) == 1 else _marker_clips(markers))
        if read := [clip for clip in found if isinstance(clip, Table)]:
            from tsbm.cli import table_info

            blocks += [f"{title}\n{_table(rows)}".lstrip("\n") for title, rows in table_info.blocks(read)]
    print("\n\n".join(blocks))


def _clip(clip: "Motion") -> str:
    from tsbm.datasets import anatomy

    rows = [
        ("style", clip.label),
        ("length", f"{len(clip)} frames at {clip.fps:.5g} fps, {clip.duration:.2f} s"),
        ("rig", f"{len(clip.names)} joints, {clip.values.shape[1]} channels"),
        ("up", clip.up),
        ("units", _units(clip)),
        ("travels on", clip.names[anatomy.travelling_joint(clip)]),
        ("feet", ", ".join(clip.names[foot[0]] for foot in anatomy.feet(clip)) or "none found"),
        ("joints", ", ".join(clip.names)),
    ]
    return f"{clip.source or clip.label}\n{_table(rows)}"


def _clips(clips: Sequence["Motion"]) -> str:
    rigs = list(dict.fromkeys((frozenset(clip.names)) for clip in clips))
    rows: list[Sequence[object]] = [("clip", "style", "frames", "fps", "seconds", "joints", "rig", "up", "units")]
    for clip in clips:
        timing = (len(clip), f"{clip.fps:.5g}", f"{clip.duration:.1f}")
        rig = (len(clip.names), rigs.index(frozenset(clip.names)) + 1, clip.up, _units(clip))
        rows.append((Path(clip.source or "-").name, clip.label, *timing, *rig))
    styles, seconds = {clip.label for clip in clips}, sum(clip.duration for clip in clips)
    return f"{len(clips)} clips, {seconds:.1f} s, {len(styles)} style(s), {len(rigs)} rig(s)\n{_table(rows)}"


def _markers(clip: "Markers") -> str:
    from tsbm.datasets.notices import listed

    lost = dict(zip(clip.names, clip.missing.sum(axis=0), strict=True))
    gaps = [stop - start for name, start, stop in clip.gaps() if lost[name] < len(clip)]
    worst = sorted((name for name in lost if 0 < lost[name] < len(clip)), key=lambda name: -lost[name])
    rows = [
        ("length", f"{len(clip)} frames at {clip.fps:.5g} fps, {clip.duration:.2f} s"),
        ("up", clip.up),
        ("units", _units(clip)),
        ("markers", f"{len(clip.names)}{' in 2D' * clip.flat}: {', '.join(clip.names)}"),
        ("gaps", f"{len(gaps)}, the longest {max(gaps) / clip.fps:.2f} s" if gaps else "none"),
        ("missing", listed(f"{name} {lost[name] / len(clip):.1%}" for name in worst)),
        ("never seen", listed(name for name in lost if lost[name] == len(clip))),
    ]
    return f"{clip.source or clip.label}\n{_table([row for row in rows if row[1]])}"


def _marker_clips(clips: Sequence["Markers"]) -> str:
    rows: list[Sequence[object]] = [("clip", "frames", "fps", "seconds", "markers", "missing", "up", "units")]
    for clip in clips:
        timing = (len(clip), f"{clip.fps:.5g}", f"{clip.duration:.1f}")
        missing = f"{clip.missing.sum() / max(clip.missing.size, 1):.1%}"
        rows.append((Path(clip.source or "-").name, *timing, len(clip.names), missing, clip.up, _units(clip)))
    return f"{len(clips)} clips of markers, {sum(clip.duration for clip in clips):.1f} s\n{_table(rows)}"


def _model(path: str, model: Any) -> str:
    if hasattr(model, "targets_"):
        return f"{path}\n{_table(summary(model))}"
    if not hasattr(model, "skeleton_"):
        return f"{path}\n{_table([('model', type(model).__name__), *model.get_params(deep=False).items()])}"
    settings = model.model_.get_params(deep=False)
    rows = [
        ("model", f"{type(model.model_).__name__} on poses at {model.fps_:g} fps"),
        ("settings", ", ".join(f"{name}={value}" for name, value in settings.items() if name != "verbose")),
        ("feet", ", ".join(model.feet_) or "none"),
        ("joints", ", ".join(model.skeleton_.names)),
    ]
    styles = [(style, model.n_clips_[style], f"{model.seconds_[style]:.1f}") for style in model.styles_]
    return f"{path}\n{_table(rows)}\n\n{_table([('style', 'clips', 'seconds'), *styles])}"


def _units(clip: "Motion | Markers") -> str:
    from tsbm.datasets.units import METRES_PER_UNIT

    if getattr(clip, "in_pixels", False):
        return "pixels"
    names = (name for name, metres in METRES_PER_UNIT.items() if abs(clip.metres_per_unit / metres - 1) < 1e-3)
    return next(names, f"{clip.metres_per_unit:.3g} m")


def _table(rows: Sequence[Sequence[object]]) -> str:
    cells = [[str(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join(f"  {'  '.join(map(str.ljust, row, widths))}".rstrip() for row in cells)

"""The info command: what tsbm makes of clips, folders, stores and model files."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tsbm.cli.inputs import AS_SAVED, Reading

if TYPE_CHECKING:
    from tsbm.datasets import Motion


def info(*sources: str, reading: Reading = AS_SAVED) -> None:
    """Say what is in clips, folders, stores or model files.

    Parameters
    ----------
    sources
        BVH or AMC files, folders, globs, stores, named sets or model files.
    """
    import tsbm
    from tsbm.datasets.store import is_hdf5, is_store

    # Whatever is HDF5 and no store goes to `load`, which says best what is wrong with it.
    models = [source for source in sources if is_hdf5(source) and not is_store(source)]
    others = [source for source in sources if source not in models]
    blocks = [_model(path, tsbm.load(path)) for path in models]
    if others or not models:
        clips = reading.read(others)
        blocks.append(_clip(clips[0]) if len(clips) == 1 else _clips(clips))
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


def _model(path: str, model: Any) -> str:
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


def _units(clip: "Motion") -> str:
    from tsbm.datasets.units import METRES_PER_UNIT

    names = (name for name, metres in METRES_PER_UNIT.items() if abs(clip.metres_per_unit / metres - 1) < 1e-3)
    return next(names, f"{clip.metres_per_unit:.3g} m")


def _table(rows: Sequence[Sequence[object]]) -> str:
    cells = [[str(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join(f"  {'  '.join(map(str.ljust, row, widths))}".rstrip() for row in cells)

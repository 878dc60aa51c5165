"""The commands that need no model: view, convert."""

import re
from collections.abc import Sequence
from pathlib import Path, PurePath
from typing import TYPE_CHECKING

from tsbm.cli import outputs
from tsbm.cli.inputs import AS_SAVED, Reading, files_read
from tsbm.cli.outputs import Force, Output, Outputs
from tsbm.cli.table_options import AS_INFERRED, TableReading
from tsbm.errors import TsbmError
from tsbm.files import expand_home

if TYPE_CHECKING:
    from tsbm.datasets.files import Clip


def view(
    *clips: str,
    output: Outputs | None = None,
    size: str | None = None,
    angle: float = 55,
    force: Force = False,
    reading: Reading = AS_SAVED,
) -> None:
    """Animate clips, side by side if there are several.

    Example: tsbm view real=137_04.amc generated=out.bvh -o both.gif

    Parameters
    ----------
    clips
        Skeletal or marker files, folders, globs, stores or named sets. TITLE=... gives them a title.
    output
        A .gif or .mp4 file. Else a new GIF in this folder, named after the first clip.
    size
        Pixels, such as 1280x720.
    angle
        Where the camera stands: 0 in front, 90 on the figure's left, 180 behind.
    """
    pixels = re.fullmatch(r"(\d+)\s*[xX,]\s*(\d+)", size or "")
    if size is not None and not pixels:
        raise TsbmError(f"--size {size}: give a width and a height in pixels, such as 1280x720.")
    motions = reading.read_any(clips)
    if not output:
        # The user did not choose this name, so it replaces nothing.
        taken = {file.stem for file in Path().glob("*.[gG][iI][fF]")}
        output = [f"{_names(motions[:1], taken)[0]}.gif"]
    outputs.check_outputs(output, outputs.FILMS, files_read(clips, motions), force)
    for path in output:
        outputs.write_film(motions, path, size=pixels and (int(pixels[1]), int(pixels[2])), angle=angle)


def convert(
    *clips: str,
    output: Output,
    resample: float | None = None,
    force: Force = False,
    reading: Reading = AS_SAVED,
    tables: TableReading = AS_INFERRED,
) -> None:
    """Write clips and tables in another format, or gather them into a store.

    Example: tsbm convert 137_04.amc --resample 30 -o cat.bvh

    Parameters
    ----------
    clips
        Skeletal, marker or table files, folders, globs, stores or named sets. STYLE=... gives them a style.
    output
        A .bvh, .c3d, .trc or .csv file for one clip, a .h5 store for any number, or a folder (ending in /) for a
        file each: BVH of skeletons, TRC of markers, CSV of tables. A table can also go to .tsv, .xlsx, .parquet,
        .npz or .npy; it is written clean, with a row for every step.
    resample
        A new frame rate.
    """
    from tsbm.datasets import Markers, Motion, Store, Table, write

    motions = reading.read_all(clips, tables.options)
    inputs = files_read(clips, motions)
    if resample is not None:
        if any(isinstance(clip, Table) for clip in motions):
            raise TsbmError("--resample is for skeletons and markers; give a table a longer step with --step.")
        motions = [clip.resample(resample) for clip in motions if not isinstance(clip, Table)]
    if output.endswith(("/", "\\")) or expand_home(output).is_dir():
        folder = outputs.make_folder(output)
        suffixes = [{Motion: ".bvh", Markers: ".trc", Table: ".csv"}[type(clip)] for clip in motions]
        paths = [str(folder / f"{name}{suffix}") for name, suffix in zip(_names(motions), suffixes, strict=True)]
    else:
        paths = [output]
    for clip, path in zip(motions, paths, strict=False):
        kinds = outputs.TABLES if isinstance(clip, Table) else outputs.BVH | outputs.MARKERS
        outputs.check_outputs([path], kinds | outputs.STORE, inputs, force)
    if outputs.suffix_of(paths[0]) in outputs.STORE:
        with outputs.writing(output), Store(output, "w", force=force) as store:
            store.update(zip(_names(motions), motions, strict=True))
    elif len(motions) > len(paths):
        raise TsbmError(f"{output}: this file holds one clip, not {len(motions)}; write to a folder/ or a .h5 store.")
    else:
        for clip, path in zip(motions, paths, strict=True):
            with outputs.writing(path):
                write(clip.replace(saved=None) if isinstance(clip, Table) else clip, path)


def _names(clips: Sequence["Clip"], taken: set[str] | None = None) -> list[str]:
    """A safe file name for each clip, unlike the others even where case is ignored."""
    from tsbm.datasets import is_store

    names, used = [], {name.lower() for name in taken or ()}
    for clip in clips:
        file, *inside = re.split(r"\.\w{2,4}:", clip.source or "", maxsplit=1)
        stem = PurePath(file).stem or clip.label or ""
        if inside:
            stem = inside[0] if is_store((clip.source or "")[: -len(inside[0]) - 1]) else f"{stem}_{inside[0]}"
        stem = re.sub(r'[\x00-\x1f/\\:*?"<>|]', "_", stem).lstrip(".~") or "clip"
        name, number = stem, 1
        while name.lower() in used:
            number += 1
            name = f"{stem}-{number}"
        used.add(name.lower())
        names.append(name)
    return names

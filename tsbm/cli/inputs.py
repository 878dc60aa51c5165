"""Clips as the command line names them: files, folders, globs, stores, named sets, and style=any of these."""

import glob
import itertools
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from tsbm.errors import TsbmError
from tsbm.files import expand_home

if TYPE_CHECKING:
    from tsbm.datasets import Markers, Motion
    from tsbm.datasets.files import Clip
    from tsbm.datasets.tables.options import TableOptions
    from tsbm.motion import MotionModel


@Parameter(name="*", group="Reading clips")
@dataclass(frozen=True, kw_only=True)
class Reading:
    """How clips are read.

    Parameters
    ----------
    labels
        Where the style is in file names, such as '*_walk_{label}_*'. Else it is the subfolder or name.
    fps
        The clips' true frame rate, if their files give none or a wrong one.
    up
        The up axis (x, y, z, -x, -y or -z), if it is inferred wrongly.
    units
        m, cm, mm, in, or the metres in one unit, if they are inferred wrongly.
    asf
        The skeleton of AMC clips, if it is not the .asf beside them; or of AMASS clips, as a BVH file.
    start
        Leave out what comes before this many seconds into each clip.
    end
        Leave out what comes after this many seconds into each clip.
    """

    labels: str | None = None
    fps: float | None = None
    up: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None
    units: str | None = None
    asf: Annotated[str | None, Parameter(alias="--skeleton")] = None
    start: float | None = None
    end: float | None = None

    def read(self, sources: Sequence[str]) -> list["Motion"]:
        """The skeletal clips of all the sources, in order. Other kinds are passed over."""
        from tsbm.datasets import Motion
        from tsbm.datasets.notices import listed, notice

        clips = self.read_any(sources)
        motions = [clip for clip in clips if isinstance(clip, Motion)]
        others = listed(clip.source or clip.label for clip in clips if not isinstance(clip, Motion))
        if not motions:
            raise TsbmError(f"{others}: there is no skeleton here, and this needs one; give BVH or AMC clips.")
        if others:
            notice(others, "skipped, since there is no skeleton in it.")
        return motions

    def read_any(self, sources: Sequence[str]) -> list["Motion | Markers"]:
        """The skeletons and markers of all the sources, in order. Tables are passed over."""
        from tsbm.datasets import Table
        from tsbm.datasets.notices import listed

        clips = self.read_all(sources, None)
        if figures := [clip for clip in clips if not isinstance(clip, Table)]:
            return figures
        raise TsbmError(f"{listed(sources)}: a table has no skeleton or markers; give BVH, AMC, C3D or TRC clips.")

    def read_all(self, sources: Sequence[str], tables: "TableOptions | None") -> list["Clip"]:
        """The clips of all the sources, in order. Files of tables are read only if their options are given."""
        from tsbm import datasets

        if not sources:
            raise TsbmError(f"No clips were given; name files, folders, a store, or {' or '.join(datasets.NAMES)}.")
        clips = []
        for style, group in itertools.groupby(map(split_style, sources), key=lambda pair: pair[0]):
            found: list[str | Clip] = []
            for _, place in group:
                found += datasets.load(place) if place in datasets.NAMES and not os.path.lexists(place) else [place]
            labels = None if style else self.labels
            settings = (labels, self.fps, self.up, self.units, self.asf, tables is not None)
            for clip in datasets.read_all(found, *settings, **(tables or {})):
                clips.append(self._cut(clip.replace(label=style or clip.label)))
        return clips

    def _cut(self, clip: "Clip") -> "Clip":
        if self.start is None and self.end is None:
            return clip
        if clip.fps is None:
            raise TsbmError(f"{clip.source or clip.label}: --start and --end are seconds; give this table's --fps.")
        duration = len(clip) / clip.fps
        start, end = self.start or 0, duration if self.end is None else min(self.end, duration)
        if not (0 <= start < end and round(start * clip.fps) < round(end * clip.fps)):
            raise TsbmError(
                f"{clip.source or clip.label}: --start and --end leave no frame; "
                f"choose a span within its {duration:.2f} s."
            )
        return clip[round(start * clip.fps) : round(end * clip.fps)]


AS_SAVED = Reading()


def split_style(source: str) -> tuple[str | None, str]:
    """The style and the place in "cat=takes/cat.bvh". A path that only holds an equals sign has none."""
    style, equals, place = source.partition("=")
    if not equals or "/" in style or _matches(source):
        return None, source
    if not style.strip() or not place:
        raise TsbmError(f"{source}: write a style and its clips with no space, as in cat=137_04.amc.")
    return style.strip(), place


def files_read(sources: Sequence[str], clips: Sequence["Clip"] = ()) -> list[Path]:
    """What `sources` name or match, the BVH files in their folders, and the files of `clips`."""
    paths = [path for source in sources for path in _matches(split_style(source)[1])]
    inside = [file for path in paths if path.is_dir() for file in path.rglob("*.[bB][vV][hH]")]
    return [
        *paths,
        *inside,
        *(
            Path(name)
            for clip in clips
            if clip.source
            for name in (clip.source, clip.source.rpartition(":")[0])
            if name
        ),
    ]


def _matches(pattern: str) -> list[Path]:
    """What the text names as it stands, and as a glob."""
    text = str(expand_home(pattern))
    return [Path(name) for name in (text, *glob.glob(text, recursive=True)) if os.path.lexists(name)]  # noqa: PTH207


def read_model(path: str) -> "MotionModel":
    """A model file that holds a trained MotionModel."""
    from tsbm.engine.model_files import load
    from tsbm.motion import MotionModel

    model = load(path)
    if not isinstance(model, MotionModel) or not hasattr(model, "styles_"):
        raise TsbmError(f"{path}: this holds no trained model of skeletal motion; give a file from tsbm train.")
    return model

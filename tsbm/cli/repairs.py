"""The commands that mend clips with a model: fill, denoise, between."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from tsbm.cli import outputs, series
from tsbm.cli.inputs import Reading, files_read, read_model
from tsbm.cli.outputs import Force, Outputs
from tsbm.cli.series_inputs import AS_FOUND, Modelling, has_skeleton, refuse_options
from tsbm.cli.table_options import AS_INFERRED, TableReading
from tsbm.errors import TsbmError
from tsbm.files import expand_home

if TYPE_CHECKING:
    from tsbm.datasets import Motion

Words = Annotated[list[str] | None, Parameter(consume_multiple=True)]


@Parameter(name="*", group="Reading clips")
@dataclass(frozen=True, kw_only=True)
class WholeFile:
    """How a clip is read. Nothing is cut, so that the result lines up with the file.

    Parameters
    ----------
    fps
        The clip's true frame rate, if its file gives none or a wrong one.
    up
        The up axis (x, y, z, -x, -y or -z), if it is inferred wrongly.
    units
        m, cm, mm, in, or the metres in one unit, if they are inferred wrongly.
    asf
        The skeleton of an AMC clip, if it is not the .asf beside it.
    """

    fps: float | None = None
    up: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None
    units: str | None = None
    asf: str | None = None

    def read(self, path: str, gaps: bool = False) -> "Motion":
        from tsbm import datasets

        clip = datasets.read(path, self.fps, self.up, self.units, self.asf, gaps)
        if not isinstance(clip, datasets.Motion):
            raise TsbmError(f"{path}: there is no skeleton here, and this needs one; give a BVH or AMC clip.")
        return clip


AS_SAVED = WholeFile()


def fill(
    model: str,
    clip: str | None = None,
    /,
    *,
    output: Outputs,
    joints: Words = None,
    seconds: Words = None,
    frames: Words = None,
    dropouts: bool = False,
    force: Force = False,
    reading: WholeFile = AS_SAVED,
    modelling: Modelling = AS_FOUND,
    tables: TableReading = AS_INFERRED,
) -> None:
    """Rebuild what is missing in a clip or a table, from both sides of each gap. Other values stay as they are.

    Values saved as nan are missing, and so is whatever the options name.

    Example: tsbm fill walker.h5 take.bvh --joints left-leg --seconds 2:3 -o mended.bvh

    A table or markers need no model: tsbm fill data.csv -o filled.csv -o filled.png

    Parameters
    ----------
    model
        A file from tsbm train, or a table or markers to train on and fill.
    clip
        A BVH or AMC file, markers or a table.
    output
        A file of the same kind, a film (.gif, .mp4), or of a table a picture (.png). Repeat -o for several.
    joints
        Names, patterns ('Left*'), a joint with all below it (Spine+), or left-leg, right-leg, legs,
        left-arm, right-arm, arms, upper-body. Without it, all joints in the spans.
    seconds
        Spans such as 2:3 or 2:3,7.5:8. Without a span, the joints are missing throughout.
    frames
        Spans such as 240:360, counted from 0 and without the last.
    dropouts
        Also rebuild joints that are frozen or zeroed for a while.
    """
    if not has_skeleton([model]):
        refuse_options("is for skeletons", joints=joints, seconds=seconds, frames=frames, dropouts=dropouts)
        series.fill([model, *filter(None, [clip])], output, force, (Reading(**vars(reading)), tables, modelling))
        return
    refuse_options("is for tables", modelling, tables)
    if clip is None:
        raise TsbmError(f"{model}: a skeleton is filled by a model; give both, as in tsbm fill walker.h5 take.bvh.")
    import numpy as np

    from tsbm.motion import damage

    _check_outputs(output, model, [clip], force)
    gappy = reading.read(clip, gaps=True)
    # A joint's own name may hold a comma.
    names = joints and [
        name for word in joints for name in ([word] if word in gappy.names else word.split(",")) if name
    ]
    in_frames, in_seconds = _spans(frames, "--frames 240:360"), _spans(seconds, "--seconds 2:3")
    if not (names or frames or seconds or np.isnan(gappy.values).any()):
        if not (suspects := damage.dropouts(gappy)).any():
            raise TsbmError(
                f"{clip}: nothing is nan, frozen or zeroed; name the gap with --joints, --seconds or --frames."
            )
        if not dropouts:
            where = damage.described(gappy, suspects)
            raise TsbmError(f"{clip}: nothing is nan, but some values are frozen or zeroed ({where}); add --dropouts.")
    mended = read_model(model).fill(gappy, names, frames=in_frames, seconds=in_seconds, dropouts=dropouts)
    if (changed := mended.values != gappy.values).any():
        print(f"Rebuilt {damage.described(mended, changed)}", flush=True)
    _write(mended, output)


def denoise(
    model: str,
    clip: str,
    /,
    *,
    output: Outputs,
    strength: float = 1,
    force: Force = False,
    reading: WholeFile = AS_SAVED,
) -> None:
    """Take the jitter out of a clip.

    Example: tsbm denoise walker.h5 take.bvh -o clean.bvh

    Parameters
    ----------
    model
        A file from tsbm train.
    clip
        A BVH or AMC file.
    output
        A .bvh, .gif or .mp4 file. Repeat -o for several.
    strength
        Multiplies the noise that is measured in the clip: 2 smooths more, 0.5 less.
    """
    _check_outputs(output, model, [clip], force)
    _write(read_model(model).denoise(reading.read(clip), strength), output)


def between(
    model: str,
    first: str,
    second: str,
    /,
    *,
    output: Outputs,
    seconds: float | None = None,
    keep_place: bool = False,
    force: Force = False,
    reading: WholeFile = AS_SAVED,
) -> None:
    """Join two clips with new motion between them.

    Example: tsbm between walker.h5 walk.bvh run.bvh -o both.bvh

    Parameters
    ----------
    model
        A file from tsbm train.
    first
        The clip that comes first, and gives the skeleton and the frame rate.
    second
        The clip that follows.
    output
        A .bvh, .gif or .mp4 file. Repeat -o for several.
    seconds
        The length of the new motion. By default about a second, chosen so that the steps come out even.
    keep_place
        Leave the second clip where it is, rather than move it to where the new motion arrives.
    """
    _check_outputs(output, model, [first, second], force)
    _write(read_model(model).between(reading.read(first), reading.read(second), seconds, keep_place), output)


def _check_outputs(paths: Sequence[str], model: str, clips: Sequence[str], force: bool) -> None:
    outputs.check_outputs(paths, outputs.BVH | outputs.FILMS, [expand_home(model), *files_read(clips)], force)


def _write(clip: "Motion", paths: Sequence[str]) -> None:
    for path in paths:
        outputs.write_clip(clip, path)


def _spans(words: list[str] | None, example: str) -> list[tuple[float | None, float | None]] | None:
    if not words:
        return None
    spans = []
    for span in filter(None, ",".join(words).split(",")):
        try:
            start, stop = (float(end) if end else None for end in span.split(":" if ":" in span else "-"))
        except ValueError:
            raise TsbmError(f"Cannot read the span {span!r}; write a start and a stop, as in {example}.") from None
        spans.append((start, stop))
    return spans

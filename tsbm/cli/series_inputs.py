"""What the commands on tables and markers read: the data, and a model that is loaded or trained on the spot."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

from tsbm.cli.inputs import Reading, files_read, split_style
from tsbm.cli.table_options import TableReading
from tsbm.errors import TsbmError

if TYPE_CHECKING:
    from tsbm.series import SeriesModel


@Parameter(name="*", group="Modelling tables")
@dataclass(frozen=True, kw_only=True)
class Modelling:
    """How a table is modelled. Separate several values by commas, or repeat the option.

    Parameters
    ----------
    targets
        The columns to answer for. The others still inform them.
    inputs
        Columns that are known in advance, such as a price or a holiday flag.
    kinds
        Kinds that are inferred wrongly, as in wind=circular: real, non-negative, mostly-zero, binary,
        categorical or circular.
    seasons
        Lengths of cycles, in steps or as durations (24h,7d), if they are not found.
    no_calendar
        Hide the time of day, week and year from the model.
    """

    targets: Annotated[list[str] | None, Parameter(alias="--target")] = None
    inputs: Annotated[list[str] | None, Parameter(alias="--input")] = None
    kinds: Annotated[list[str] | None, Parameter(alias="--kind")] = None
    seasons: Annotated[list[str] | None, Parameter(alias="--season")] = None
    no_calendar: bool = False

    def untrained(self, data: Sequence[Any], **arguments: Any) -> "SeriesModel":
        from tsbm.series import SeriesModel

        names, kinds = {name for clip in data for name in clip.names}, {}
        for pair in _split(self.kinds, names) or ():
            name, equals, kind = pair.rpartition("=")
            kinds[name] = kind
            if not (name and equals):
                raise TsbmError(f"--kinds is {pair!r}; write a column and its kind, as in wind=circular.")
        arguments.update(targets=_split(self.targets, names), inputs=_split(self.inputs, names), kinds=kinds or None)
        return SeriesModel(seasons=_split(self.seasons, set()), calendar=not self.no_calendar, **arguments)


AS_FOUND = Modelling()


def _split(words: list[str] | None, names: set[str]) -> list[str] | None:
    """A column's own name may hold a comma."""
    whole = [[word] if {word, word.rpartition("=")[0]} & names else word.split(",") for word in words or ()]
    return [part if part in names else part.strip() for parts in whole for part in parts if part.strip()] or None


def refuse_options(why: str, *groups: Any, **options: Any) -> None:
    """Refuse an option that would have no effect."""
    for name, value in {**{name: value for group in groups for name, value in vars(group).items()}, **options}.items():
        if value is not None and value is not False:
            raise TsbmError(f"--{name.replace('_', '-')} {why}; leave it out.")


def has_skeleton(sources: Sequence[str]) -> bool:
    """Whether any of the sources is skeletal motion, or a model of it, going by the start of each file."""
    from tsbm import datasets
    from tsbm.engine.model_files import is_model_file, load

    if any(split_style(source)[1] in datasets.NAMES and not Path(source).exists() for source in sources):
        return True
    for path in files_read(sources):
        for file in path.rglob("*") if path.is_dir() else [path]:
            if not file.is_file():
                continue
            if datasets.is_store(file):
                with datasets.Store(file) as store:
                    if any(isinstance(clip, datasets.Motion) for clip in store.values()):
                        return True
            elif file == path and is_model_file(file):
                return type(load(file)).__name__ != "SeriesModel"
            elif file.suffix.lower() in (".bvh", ".amc") or datasets.format_of(file) in ("bvh", "amc", "amass"):
                return True
    return False


def read_data(sources: Sequence[str], reading: Reading, tables: TableReading) -> list[Any]:
    """Tables, or markers."""
    from tsbm.datasets import Motion

    data = reading.read_all(sources, tables.options)
    for clip in data:
        if isinstance(clip, Motion):
            raise TsbmError(f"{clip.source or clip.label}: this is skeletal motion; give a table or markers.")
    return data


def read_job(
    sources: Sequence[str], reading: Reading, tables: TableReading, modelling: Modelling, random_state: int
) -> tuple["SeriesModel", list[Any], list[Path]]:
    """The model that the sources begin with, or else an untrained one; their data; and the files that were read."""
    from tsbm.engine.model_files import is_model_file, load
    from tsbm.series import SeriesModel

    saved = [source for source in sources if is_model_file(source)]
    if not (others := [source for source in sources if source not in saved]) or len(saved) > 1:
        raise TsbmError("Name a table or markers, after one model file if you have one, as in: model.h5 data.csv")
    model = load(saved[0]) if saved else None
    if saved:
        if not isinstance(model, SeriesModel):
            raise TsbmError(f"{saved[0]}: this is no model of tables or markers; give one that was trained on them.")
        refuse_options(f"is for training, and {saved[0]} is trained", modelling)
    data = read_data(others, reading, tables)
    return model or modelling.untrained(data, random_state=random_state), data, files_read(sources, data)


def trained(model: "SeriesModel", data: list[Any]) -> "SeriesModel":
    """The model, fitted to the data unless it came fitted."""
    from tsbm.kernels import needs_compiling

    if not hasattr(model, "targets_"):
        if needs_compiling():
            print("Compiling the kernels for this machine; later runs skip this.", flush=True)
        started = time.perf_counter()
        model.fit(data)
        print(f"Trained on {sum(map(len, data)):,} frames in {time.perf_counter() - started:.1f} s", flush=True)
        for title, text in summary(model)[1:]:
            print(f"  {title}: {text}", flush=True)
    return model


def summary(model: "SeriesModel") -> list[tuple[str, str]]:
    """What a fitted model made of its columns."""
    from tsbm.datasets.notices import listed

    rows = [("model", f"{type(model.model_).__name__} on {'markers' if model.markers_ else 'a table'}")]
    if model.markers_:
        return [*rows, ("markers", listed(model.targets_))]
    kinds, coding = model.kinds_, model.tables.coding
    rows += [(kind, listed(name for name in kinds if kinds[name] == kind)) for kind in dict.fromkeys(kinds.values())]
    others = {
        "targets": model.targets_ if len(model.targets_) < len(coding.columns) else [],
        "inputs": [column.name for column in coding.inputs],
        "calendar": coding.cycles,
        "seasons": [f"{season} steps" for season in model.seasons_],
    }
    return rows + [(title, listed(names)) for title, names in others.items() if names]

"""Sets of labelled clips by name, and the CMU database by number."""

from collections.abc import Iterable, Sequence

from tsbm.datasets.downloads import data_folder, fetch
from tsbm.datasets.files import read
from tsbm.datasets.motion import Motion
from tsbm.errors import TsbmError

NAMES = ("walkers", "cmu-styles", "cmu-walk-run")
CMU_CREDIT = (
    "The data used in this project was obtained from mocap.cs.cmu.edu. "
    "The database was created with funding from NSF EIA-0196217."
)

_CMU = "http://mocap.cs.cmu.edu/subjects/{subject:02}/{file}"
# Bruce Hahne's conversion of the whole database, at a fixed commit.
_CMU_AS_BVH = (
    "https://raw.githubusercontent.com/una-dinosauria/cmu-mocap/"
    "5d98bb6b62b4735d89ff5f53e96899de2b92d8b4/data/{subject:03}/{file}"
)
_STYLES = {
    4: "cat",
    8: "chicken",
    12: "dinosaur",
    16: "drunk",
    20: "gangly",
    24: "graceful",
    29: "normal",
    33: "old",
    38: "sexy",
    42: "strong",
}
_WALK_RUN = {trial: "run" if 17 <= trial <= 26 else "walk" for trial in range(1, 35) if trial != 27}


def load(name: str) -> list[Motion]:
    """The labelled clips of a named set.

    "walkers" is built in. "cmu-styles" (ten styles of walk) and "cmu-walk-run" are downloaded once, or
    read from the folder that TSBM_DATA names.

    >>> [clip.label for clip in load("cmu-styles")][:3]
    ['cat', 'chicken', 'dinosaur']
    """
    key = str(name).strip().lower().replace("_", "-")
    if key == "walkers":
        from tsbm.datasets import walkers

        return walkers.clips()
    if key not in NAMES:
        raise TsbmError(f"No set is named {name!r}; choose from {', '.join(NAMES)}, or read files with read_all.")
    subject, labels, suffix = (137, _STYLES, "amc") if key == "cmu-styles" else (35, _WALK_RUN, "bvh")
    clips = _read_trials(subject, list(labels), suffix)
    return [clip.replace(label=label) for clip, label in zip(clips, labels.values(), strict=True)]


def cmu(subject: int | str, trials: int | str | Iterable[int | str], fps: float | None = None) -> list[Motion]:
    """Trials of one subject of the CMU database, labelled like "137_04" and fetched as `load` fetches.

    CMU's files hold no frame rate: give `fps` for the trials that its site lists at other than 120.

    >>> [clip.label for clip in cmu(137, [4, 16])]
    ['137_04', '137_16']
    """
    number = _number(subject, "subject")
    several = trials if isinstance(trials, Iterable) and not isinstance(trials, str) else [trials]
    numbers = [_number(trial, "trial") for trial in several]
    if not numbers:
        raise TsbmError(f"No trial of CMU subject {number} was given; give a number or a list of numbers.")

    def all_at_hand(suffix: str) -> bool:
        folder = data_folder()
        return folder is not None and all((folder / _trial_name(number, trial, suffix)).is_file() for trial in numbers)

    return _read_trials(number, numbers, "bvh" if all_at_hand("bvh") and not all_at_hand("amc") else "amc", fps)


def _number(value: object, what: str) -> int:
    text = str(value).strip()
    if not text.isdecimal() or not int(text):
        raise TsbmError(f"The CMU {what} is {value!r}; give a whole number from 1 up.")
    return int(text)


def _trial_name(subject: int, trial: int, suffix: str) -> str:
    return f"cmu{subject:02}/{subject:02}_{trial:02}.{suffix}"


def _read_trials(subject: int, trials: Sequence[int], suffix: str, fps: float | None = None) -> list[Motion]:
    names = [_trial_name(subject, trial, suffix) for trial in trials]
    rig = f"cmu{subject:02}/{subject:02}.asf"
    address, files = (_CMU, [rig, *names]) if suffix == "amc" else (_CMU_AS_BVH, names)
    paths = fetch({name: address.format(subject=subject, file=name.partition("/")[2]) for name in files})
    clips = [read(paths[name], fps, up="y", units="cmu", skeleton=paths.get(rig)) for name in names]
    return [clip for clip in clips if isinstance(clip, Motion)]

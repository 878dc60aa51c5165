"""Channels against time."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tsbm.datasets.motion import Motion
from tsbm.errors import TsbmError
from tsbm.viz import colours

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Array = NDArray[np.float64]


def plot_continuation(
    seed: Motion | ArrayLike,
    continuation: Motion | ArrayLike,
    channels: int | str | Sequence[int | str] | None = None,
    fps: float | None = None,
    names: Sequence[str] | None = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """Plot channels of a seed (faint, on a grey band) and of what follows it, and return the axes.

    Both are Motions, or arrays of shape (frames, channels) or (frames,). `channels` are names or column
    numbers, by default the four that move most (of a Motion, joint angles only). An array's columns can
    have `names`, and with `fps` its time is in seconds. Time 0 is the continuation's first frame.

    >>> from tsbm.datasets import walkers
    >>> clip = walkers.walk(seconds=4)
    >>> plot_continuation(clip[:30], clip[30:], ["LeftLeg.Xrotation", "RightLeg.Xrotation"]).get_xlabel()
    'time (s)'
    """
    before, after = _columns(seed, "seed"), _columns(continuation, "continuation")
    motions = [clip for clip in (continuation, seed) if isinstance(clip, Motion)]
    if before.shape[1] != after.shape[1] or len({clip.skeleton.channel_names for clip in motions}) > 1:
        raise TsbmError(
            f"The seed's {before.shape[1]} channels are not the continuation's {after.shape[1]}; "
            "give the seed that it was generated from."
        )
    if names is None:
        names = motions[0].skeleton.channel_names if motions else [f"channel {i}" for i in range(after.shape[1])]
    names = [str(name) for name in names]
    if len(names) != after.shape[1]:
        raise TsbmError(f"There are {len(names)} names for {after.shape[1]} channels; give one for each.")
    rate = fps or (motions[0].fps if motions else None)
    seed_rate = seed.fps if isinstance(seed, Motion) and not fps else rate
    seed_time, time = np.arange(-len(before), 0) / (seed_rate or 1), np.arange(len(after)) / (rate or 1)
    chosen = _liveliest(after, motions) if channels is None else _find(channels, names)

    if ax is None:
        from matplotlib import pyplot

        _, ax = pyplot.subplots(figsize=(9, 3.6), layout="constrained")
    band = ax.axvspan(seed_time[0], 0, color=colours.SEED[1] / 255, alpha=0.2, linewidth=0)
    lines = []
    for column in chosen:
        lines += ax.plot(time, after[:, column], label=names[column])
        lead_in = np.append(before[:, column], after[0, column])
        ax.plot(np.append(seed_time, 0), lead_in, color=lines[-1].get_color(), alpha=0.4)
    labels = ["seed", *(plain_text(names[column]) for column in chosen)]
    ax.legend([band, *lines], labels, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    ax.set_xlabel("time (s)" if rate else "frame")
    if motions and all(names[column].endswith("rotation") for column in chosen):
        ax.set_ylabel("degrees")
    ax.margins(x=0)
    return ax


def plain_text(text: str) -> str:
    """Matplotlib would read text between dollar signs as a formula."""
    return text.replace("$", r"\$")


def _columns(clip: Motion | ArrayLike, role: str) -> Array:
    values = np.asarray(clip, dtype=np.float64)
    if values.ndim not in (1, 2) or not values.size:
        raise TsbmError(f"The {role} has shape {values.shape}; give a Motion or a (frames, channels) array.")
    return values.reshape(len(values), -1)


def _liveliest(values: Array, motions: list[Motion]) -> list[int]:
    movement = np.ma.masked_invalid(values).std(axis=0).filled(0)
    if motions:
        # Travel and heading grow without limit, and would flatten the gait beside them.
        skeleton = motions[0].skeleton
        gait = [name.endswith("rotation") for name in skeleton.channel_names]
        gait[: len(skeleton.channels[0])] = [False] * len(skeleton.channels[0])
        movement = np.where(gait & (np.ptp(values, axis=0) < 180), movement, -1)
    return sorted(np.argsort(-movement, kind="stable")[:4].tolist())


def _find(channels: int | str | Sequence[int | str], names: list[str]) -> list[int]:
    columns = []
    for channel in [channels] if isinstance(channels, str | int | np.integer) else channels:
        if channel not in (names if isinstance(channel, str) else range(-len(names), len(names))):
            raise TsbmError(
                f"There is no channel {channel!r}; give a number below {len(names)} or one of {', '.join(names)}."
            )
        columns.append(names.index(channel) if isinstance(channel, str) else channel)
    return columns

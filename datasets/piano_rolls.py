"""Piano rolls from and to MIDI files: a row for each frame, and a column for each of the 88 keys."""

import io
import math
import threading
from bisect import bisect_right
from collections import defaultdict
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tsbm.datasets.formats.text import read_bytes
from tsbm.datasets.notices import notice
from tsbm.datasets.units import check_positive
from tsbm.errors import TsbmError
from tsbm.files import PathLike, atomic_write, expand_home

LOWEST_NOTE, N_KEYS = 21, 88  # A0 to C8
MOST_FRAMES = 1_000_000  # 35 hours of sixteenth notes at 120 beats a minute

_DRUM_CHANNEL = 9
_ALL_OFF_CONTROLS = (120, 123)
_TICKS_PER_BEAT, _VELOCITY = 480, 80
_parsing = threading.Lock()


def read_midi(path: PathLike, frames_per_beat: int = 4, trim: bool = False) -> NDArray[np.uint8]:
    """Return (frames, 88): 1 where a key is down in any track but the drums. Column 0 is A0, MIDI note 21.

    A beat is a quarter note, whatever the tempo. Each note starts and ends at the nearest frame, and lasts
    at least one. `trim` drops the silence before the first note and after the last.

    >>> read_midi("chorale.mid", frames_per_beat=1).shape
    (64, 88)
    """
    _check_grid(frames_per_beat)
    midi = _parse(expand_home(path))
    notes, last_tick = _notes(midi.tracks, path)
    playable = [note for note in notes if 0 <= note[0] - LOWEST_NOTE < N_KEYS]
    if not playable:
        raise TsbmError(f"{path}: it has no notes on a piano's keys, drums aside; give a file with a tune.")
    if len(playable) < len(notes):
        notice(path, "left out the notes beyond a piano's 88 keys.")

    def in_frames(tick: int) -> float:
        # The cap keeps a damaged time from overflowing; the length is then refused below.
        return float(min(tick, 2**40) * int(frames_per_beat) / midi.ticks_per_beat)

    spans = []
    for pitch, on, off in playable:
        # Halves round outwards, so that a note between two frames stays in the one that it sounds in.
        start = math.ceil(in_frames(on) - 0.5)
        spans.append((pitch - LOWEST_NOTE, start, max(math.floor(in_frames(off) + 0.5), start + 1)))
    first, end = min(start for _, start, _ in spans), max(stop for _, _, stop in spans)
    if not trim:
        first, end = 0, max(end, round(in_frames(last_tick)))
    if end - first > MOST_FRAMES:
        raise TsbmError(
            f"{path}: it would take {end - first:,} frames, and the limit is {MOST_FRAMES:,}; "
            "lower frames_per_beat, pass trim=True, or export it again if its times are damaged."
        )
    roll = np.zeros((end - first, N_KEYS), np.uint8)
    for key, start, stop in spans:
        roll[start - first : stop - first, key] = 1
    return roll


def write_midi(roll: ArrayLike, path: PathLike, frames_per_beat: int = 4, bpm: float = 120) -> None:
    """Write (frames, 88) values from 0 to 1 as a piano piece. A key is down where its value is above 0.5.

    A key that is down in frames that follow each other is one held note.

    >>> write_midi(model.generate(roll[:8], 128), "new.mid", bpm=90)
    """
    import mido

    _check_grid(frames_per_beat)
    if Path(path).suffix.lower() not in (".mid", ".midi"):
        raise TsbmError(f"{path}: piano rolls are written as MIDI; end the name in .mid.")
    beats_a_minute = check_positive(bpm, "bpm")
    if not 4 <= beats_a_minute <= 10_000:
        raise TsbmError(f"bpm is {bpm!r}; give 4 to 10,000 beats a minute.")
    down = _keys_down(roll, path)
    changes = np.diff(down.astype(np.int8), axis=0, prepend=np.int8(0), append=np.int8(0))
    frames, keys = np.nonzero(changes)
    frame_ticks = math.ceil(_TICKS_PER_BEAT / frames_per_beat)
    *waits, last_wait = (np.diff(frames, prepend=0, append=len(down)) * frame_ticks).tolist()
    track = mido.MidiTrack([mido.MetaMessage("set_tempo", tempo=mido.bpm2tempo(beats_a_minute))])
    for wait, key, change in zip(waits, keys.tolist(), changes[frames, keys], strict=True):
        kind = "note_on" if change > 0 else "note_off"
        track.append(mido.Message(kind, note=LOWEST_NOTE + key, velocity=_VELOCITY, time=wait))
    track.append(mido.MetaMessage("end_of_track", time=last_wait))
    with atomic_write(path) as temporary:
        mido.MidiFile(type=0, ticks_per_beat=frame_ticks * int(frames_per_beat), tracks=[track]).save(temporary)


def _check_grid(frames_per_beat: object) -> None:
    if not isinstance(frames_per_beat, Integral) or not 1 <= int(frames_per_beat) <= _TICKS_PER_BEAT:
        raise TsbmError(f"frames_per_beat is {frames_per_beat!r}; give a whole number from 1 to {_TICKS_PER_BEAT}.")


def _keys_down(roll: ArrayLike, path: PathLike) -> NDArray[np.bool_]:
    try:
        values = np.asarray(roll, np.float32)
    except (TypeError, ValueError):
        raise TsbmError(f"{path}: the roll is not an array of numbers; give one of (frames, 88).") from None
    if values.shape[1:] != (N_KEYS,) or not 1 <= len(values) <= MOST_FRAMES:
        raise TsbmError(
            f"{path}: the roll has shape {values.shape}; give (frames, 88), with 1 to {MOST_FRAMES:,} frames."
        )
    for frame, key in np.argwhere(~((values >= 0) & (values <= 1)))[:1]:
        raise TsbmError(f"{path}: frame {frame}, key {key} holds {values[frame, key]:g}; give values from 0 to 1.")
    return values > 0.5


def _parse(file: Path) -> Any:
    from unittest.mock import patch

    import mido

    def unread_meta(kind: int, data: list[int], delta: int = 0) -> Any:
        """Only the time matters. mido drops it from unknown kinds, and refuses odd key signatures."""
        return mido.UnknownMetaMessage(kind, data, time=delta)

    data = read_bytes(file)
    start = data.find(b"MThd", 0, 256)  # RIFF and MacBinary files wrap the MIDI data.
    if start < 0:
        raise TsbmError(f"{file}: this is not a MIDI file; export the music as standard MIDI (.mid).")
    stream = io.BytesIO(data)
    stream.seek(start)
    try:
        with _parsing, patch.object(mido.midifiles.midifiles, "build_meta_message", unread_meta):
            midi = mido.MidiFile(file=stream)
    except (EOFError, LookupError, OSError, TypeError, ValueError) as error:
        fault = "cut short" if isinstance(error, EOFError) else "damaged"
        raise TsbmError(f"{file}, byte {stream.tell()}: the MIDI file is {fault}; copy or export it again.") from error
    if midi.ticks_per_beat <= 0:
        raise TsbmError(f"{file}: its times are in SMPTE frames or have no beat; export it in bars and beats.")
    if midi.type == 2 and len(midi.tracks) > 1:
        raise TsbmError(f"{file}: its tracks are separate pieces (type 2); export each as type 0 or 1.")
    return midi


def _notes(tracks: list[Any], path: PathLike) -> tuple[list[tuple[int, int, int]], int]:
    """Return each note's pitch, first tick and last tick, and the tick at which the tracks with notes end."""
    ons: defaultdict[tuple[int, int], list[int]] = defaultdict(list)
    offs: defaultdict[tuple[int, int], list[int]] = defaultdict(list)
    all_offs: defaultdict[int, list[int]] = defaultdict(list)
    last_tick = 0
    for track in tracks:
        tick, has_notes = 0, False
        for message in track:
            tick += message.time
            if message.type in ("note_on", "note_off") and message.channel != _DRUM_CHANNEL:
                is_on = message.type == "note_on" and message.velocity > 0
                (ons if is_on else offs)[message.channel, message.note].append(tick)
                has_notes = True
            elif message.type == "control_change" and message.control in _ALL_OFF_CONTROLS:
                all_offs[message.channel].append(tick)
        last_tick = max(last_tick, tick * has_notes)

    notes, never_ended = [], False
    for (channel, pitch), ticks in ons.items():
        starts, ends = sorted(ticks), sorted(offs[channel, pitch])
        if len(starts) != len(ends) or any(end < start for start, end in zip(starts, ends, strict=True)):
            # Pairing in order would let one lost note-off stretch every later note of this key.
            stops = sorted([*ends, *all_offs[channel]])
            never_ended |= not stops or stops[-1] < starts[-1]
            stops.append(last_tick)
            ends = [stops[bisect_right(stops, start, hi=len(stops) - 1)] for start in starts]
        notes += [(pitch, start, end) for start, end in zip(starts, ends, strict=True)]
    if never_ended:
        notice(path, "some notes are never released, so they are held to the end.")
    return notes, last_tick

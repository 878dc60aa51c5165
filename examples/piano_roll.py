"""Learn music and write more: python piano_roll.py [SONG.mid ...]. With no files it learns four chords."""

import sys

import numpy as np

import tsbm
from tsbm import datasets

FRAMES_PER_BEAT = 2
CHORDS = [(48, 60, 64, 67), (45, 57, 60, 64), (41, 57, 60, 65), (43, 59, 62, 67)]  # C, Am, F, G


def broken_chords() -> np.ndarray:
    """Each chord for a bar: the bass is held, and the other notes take turns."""
    roll = np.zeros((len(CHORDS), 8, 88), np.uint8)
    for bar, chord in zip(roll, CHORDS, strict=True):
        bass, *upper = np.array(chord) - 21  # Column 0 is MIDI note 21.
        bar[:, bass] = 1
        bar[np.arange(8), np.take(upper, [0, 1, 2, 1, 0, 1, 2, 1])] = 1
    return np.tile(roll.reshape(-1, 88), (40, 1))


rolls = [datasets.read_midi(name, FRAMES_PER_BEAT, trim=True) for name in sys.argv[1:]] or [broken_chords()]
model = tsbm.RTRBM(visible="binary", n_hidden=100, n_epochs=200, batch_size=8, learning_rate=0.01, random_state=0)
model.set_params(cd_steps=5, patience=None, verbose=True).fit(rolls)

music = model.generate(rolls[0][:16], 128, random_state=0)
datasets.write_midi(music, "music.mid", FRAMES_PER_BEAT, bpm=100)
print("Wrote music.mid")

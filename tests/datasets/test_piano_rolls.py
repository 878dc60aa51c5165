"""Files are spelled out byte by byte, at 96 ticks a beat, so that nothing here rests on the MIDI library."""

import struct

import numpy as np
import pytest

from tsbm.datasets import read_midi, write_midi
from tsbm.errors import TsbmError

C, E = 39, 43  # the columns of MIDI notes 3C and 40
CLEAN = "00 903C40  60 803C40  00 904040  30 804040"


def midi(*tracks, kind=1, division=96):
    bodies = [bytes.fromhex(track + "00 FF2F00") for track in tracks]
    chunks = b"".join(b"MTrk" + struct.pack(">I", len(body)) + body for body in bodies)
    return b"MThd" + struct.pack(">IHHH", 6, kind, len(tracks), division) + chunks


@pytest.fixture
def file(tmp_path):
    return tmp_path / "song.mid"


@pytest.fixture
def keys(file):
    def read(data, **options):
        file.write_bytes(data)
        return [np.flatnonzero(frame).tolist() for frame in read_midi(file, **options)]

    return read


SPELLINGS = {
    "type 0": midi(CLEAN, kind=0),
    "tracks": midi("00 FF5103 0F4240  8F00 FF0100", "00 903C40 60 803C40", "60 914040 30 814040"),
    "running status": midi("00 903C40  60 3C00  00 4040  30 4000"),
    "humanised": midi("05 903C40  55 904040  0B 803C40  26 804040"),
    "drums": midi(CLEAN, "00 992440  8300 892440"),
    "overlap": midi("00 903C40  18 903C40  18 803C40  30 803C40  00 904040  30 804040"),
    "unison": midi(CLEAN, "18 913C40  18 813C40"),
    "lost note-off": midi("00 903C40  30 903C40  30 803C40  00 904040  30 804040"),
    "spare note-off": midi("00 803C40 " + CLEAN),
    "all notes off": midi("00 903C40  60 B07B00  00 904040  30 804040"),
    "unknown meta event": midi("00 903C40  30 FF4B0100  30 803C40  00 904040  30 804040"),
    "odd key signature": midi("00 FF5902 20FF " + CLEAN),
    "finer ticks": midi("00 903C40  8360 803C40  00 904040  8170 804040", division=480),
    "RIFF": b"RIFF\0\0\0\0RMIDdata\0\0\0\0" + midi(CLEAN) + b"LIST",
}


@pytest.mark.parametrize("name", SPELLINGS)
def test_every_spelling_of_a_tune_gives_the_same_roll(keys, name, caplog):
    assert keys(SPELLINGS[name]) == [[C]] * 4 + [[E]] * 2
    assert not caplog.text


def test_notes_shorter_than_a_frame_are_kept(keys):
    eighths = midi("00 903C40  30 3C00  00 4040  30 4000  00 3C40  00 3C00")
    assert keys(eighths, frames_per_beat=1) == [[C, E], [C]]


def test_silence_is_kept_unless_trimmed(keys):
    pickup = midi("8140 903C40  60 803C40  60 B04000")
    assert keys(pickup, frames_per_beat=1) == [[], [], [C], []]
    assert keys(pickup, frames_per_beat=1, trim=True) == [[C]]


def test_a_note_never_released_is_held_to_the_end(keys, caplog):
    assert keys(midi("00 903C40  60 904040  60 804040"), frames_per_beat=1) == [[C], [C, E]]
    assert "never released" in caplog.text


def test_notes_beyond_the_keys_are_left_out(keys, caplog):
    assert keys(midi("00 901440 00 1540 00 6C40 00 6D40  18 1400 00 1500 00 6C00 00 6D00")) == [[0, 87]]
    assert "88 keys" in caplog.text


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "not a MIDI file"),
        (midi(CLEAN)[:-6], "byte 36: .* cut short"),
        (midi("00 3C40"), "damaged"),
        (midi("00 992440 60 892440"), "no notes"),
        (midi(CLEAN, division=0xE728), "SMPTE"),
        (midi(CLEAN, division=0), "no beat"),
        (midi(CLEAN, CLEAN, kind=2), "type 2"),
        (midi("00 903C40 FFFFFF7F 803C40"), "limit"),
        (midi("00 903C40" + "FF" * 200 + "7F 803C40"), "limit"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_unusable_files_are_refused_in_one_line(keys, data, message):
    with pytest.raises(TsbmError, match=rf"song\.mid.*{message}[^\n]*$"):
        keys(data)


def test_random_damage_gives_a_roll_or_a_refusal(keys):
    rng, refused = np.random.default_rng(0), 0
    for _ in range(400):
        data = np.frombuffer(SPELLINGS["tracks"], np.uint8).copy()
        data[rng.integers(len(data), size=2)] = rng.integers(256, size=2)
        try:
            assert any(keys(data.tobytes()))
        except TsbmError:
            refused += 1
    assert 100 < refused < 400


def test_probabilities_are_written_as_these_bytes(file):
    roll = np.full((4, 88), 0.2)
    roll[1:3, C] = 0.9
    write_midi(roll, file, bpm=60)
    expected = midi("00 FF5103 0F4240  78 903C50  8170 803C50", kind=0, division=480)
    assert file.read_bytes() == expected[:-4] + bytes.fromhex("78 FF2F00")


@pytest.mark.parametrize("frames_per_beat", [1, 4, 7, 480])
def test_a_roll_survives_a_round_trip(file, frames_per_beat):
    roll = np.pad(np.random.default_rng(0).random((60, 88)) < 0.3, ((3, 5), (0, 0)))
    write_midi(roll, file, frames_per_beat)
    np.testing.assert_array_equal(read_midi(file, frames_per_beat), roll)


def test_chorales_survive_a_round_trip(file, real_data):
    roll = np.load(real_data / "music" / "jsb_chorales.npz")["valid"][:1000]
    write_midi(roll, file, 1)
    np.testing.assert_array_equal(read_midi(file, 1), roll, strict=True)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"roll": np.ones((88, 5))}, "shape"),
        ({"roll": np.ones((0, 88))}, "shape"),
        ({"roll": "tune"}, "numbers"),
        ({"roll": np.eye(88) * 100}, "frame 0, key 0 .* 100"),
        ({"roll": np.full((2, 88), np.nan)}, "nan"),
        ({"frames_per_beat": 0.5}, "whole number"),
        ({"bpm": 1}, "bpm"),
        ({"path": "song.bvh"}, r"\.mid"),
    ],
)
def test_a_refused_roll_leaves_the_old_file(file, settings, message):
    file.write_bytes(b"old")
    with pytest.raises(TsbmError, match=message):
        write_midi(**{"roll": np.eye(88), "path": file} | settings)
    assert file.read_bytes() == b"old"

"""Frames of decimal numbers to and from text, several times faster than NumPy's own text functions.

Eight characters are handled at once as the bytes of one integer, and all words at once as an array.
Numba would be faster still, but takes longer to import than most clips take to read.
"""

import numpy as np
from numpy.typing import NDArray

from tsbm.datasets.rotations import Floats

Places = NDArray[np.intp]

_BLOCK = 1 << 14  # Words a step, so that the arrays in between stay in the cache.
_EACH_BYTE = 0x0101010101010101
_POWERS = 10.0 ** np.arange(9)


class Words:
    """Where each word of a text starts and ends, and how many words each line that has any holds."""

    def __init__(self, text: str) -> None:
        self._data = b"".join([b"\n", text.encode(), b"\n" * 24])
        self._bytes = np.frombuffer(self._data, np.uint8)
        self._eights = np.ndarray(len(self._data) - 7, "<u8", self._data, strides=(1,))
        blank = self._bytes <= ord(" ")
        edges = np.flatnonzero(blank[1:] != blank[:-1])
        edges += 1
        self.starts, self.ends = edges[::2], edges[1::2]

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, index: int) -> str:
        return self._data[self.starts[index] : self.ends[index]].decode()

    def fill_lines(self, pattern: list[int]) -> bool:
        """Whether the lines that are not blank hold these counts of words, over and over."""
        breaks = np.flatnonzero(self._bytes == ord("\n"))
        counts = np.diff(np.searchsorted(self.starts, breaks))
        counts = counts[counts > 0]
        return len(counts) % len(pattern) == 0 and bool((counts.reshape(-1, len(pattern)) == pattern).all())

    def all_same(self, words: slice) -> bool:
        """Whether these words are spelt alike."""
        starts, lengths = self.starts[words], self.ends[words] - self.starts[words]
        if (lengths != lengths[0]).any():
            return False
        letters = self._bytes[starts[:, None] + np.arange(lengths[0])]
        return bool((letters == letters[0]).all())

    def table(self, width: int, columns: list[int] | slice = slice(None)) -> Floats | None:
        """Some columns of the words set in rows of `width`, exactly as `float` reads them.

        None if any is not a finite number.
        """
        starts, ends = self.starts.reshape(-1, width), self.ends.reshape(-1, width)
        step = max(_BLOCK // width, 1)
        try:
            blocks = [
                self._numbers(starts[row : row + step, columns].ravel(), ends[row : row + step, columns].ravel())
                for row in range(0, len(starts), step)
            ]
            values = np.concatenate(blocks).reshape(len(starts), -1)
        except ValueError:
            return None
        return values if np.isfinite(values).all() else None

    def _numbers(self, starts: Places, ends: Places) -> Floats:
        negative = self._bytes[starts] == ord("-")
        at = starts + negative
        whole, whole_digits = self._digits(at)
        at += whole_digits
        at += self._bytes[at] == ord(".")
        fraction, decimals = self._digits(at)
        # Under 16 digits, the numerator is exact, so the one division rounds correctly.
        scale = _POWERS[decimals]
        values: Floats = (whole * scale + fraction) / (scale * (1 - 2 * negative.view(np.int8)))
        others = np.flatnonzero((at + decimals != ends) | (whole_digits == 8) | (whole_digits + decimals == 0))
        spans = zip(starts[others].tolist(), ends[others].tolist(), strict=True)
        values[others] = [float(self._data[start:end]) for start, end in spans]
        return values

    def _digits(self, at: Places) -> tuple[NDArray[np.int64], Places]:
        """The value and the length of the run of up to eight digits at each place."""
        digits = self._eights[at]
        digits ^= ord("0") * _EACH_BYTE
        above_nine = ((digits + 0x76 * _EACH_BYTE) | digits) & (0x80 * _EACH_BYTE)
        count = np.bitwise_count((above_nine - 1) & ~above_nine) >> 3
        digits <<= 64 - 8 * count
        # Neighbours merge into pairs, fours and all eight.
        for bits, power, mask in (
            (8, 10, 0x00FF00FF00FF00FF),
            (16, 100, 0x0000FFFF0000FFFF),
            (32, 10**4, 2**32 - 1),
        ):
            digits *= (power << bits) + 1
            digits >>= bits
            digits &= mask
        return digits.view(np.int64), count.astype(np.intp)


def to_text(values: Floats) -> bytes:
    """A line for each row of `(rows, columns)` finite values, with six decimals."""
    if np.abs(values).max() >= 1e9:
        return "".join(" ".join(f"{value:.6f}" for value in row) + "\n" for row in values).encode()
    millionths = np.rint(values * 1e6).ravel()
    whole, fraction = (part.astype(np.uint32) for part in np.divmod(np.abs(millionths).astype(np.int64), 10**6))
    # Every number gets a sign and as many digits as the largest; zero bytes mark what it does not need.
    point = 1 + len(str(whole.max()))
    letters = np.empty((point + 8, len(whole)), np.uint8)
    letters[0], letters[point], letters[-1] = (millionths < 0) * np.uint8(ord("-")), ord("."), ord(" ")
    letters[-1, values.shape[1] - 1 :: values.shape[1]] = ord("\n")
    for number, places in ((whole, range(point - 1, 0, -1)), (fraction, range(point + 6, point, -1))):
        for place in places:
            rest = number // 10
            letters[place] = number - 10 * rest + ord("0")
            if place < point - 1:
                letters[place] *= number > 0
            number = rest
    return letters.T.tobytes().translate(None, b"\0")

"""Square patches of natural photographs."""

import numpy as np
from common import static_file


def photographs():
    """Return grey images, each with mean 0 and deviation 1."""
    return [(image - image.mean()) / image.std() for image in np.load(static_file("natural_grey.npz")).values()]


def whitened(image):
    """Flatten the spectrum, but for its noisy top (Olshausen and Field, 1997)."""
    frequency = np.hypot(np.fft.fftfreq(image.shape[0])[:, None], np.fft.fftfreq(image.shape[1]))
    flat = np.fft.ifft2(np.fft.fft2(image) * frequency * np.exp(-((frequency / 0.4) ** 4))).real
    return flat[8:-8, 8:-8] / flat[8:-8, 8:-8].std()  # The transform wraps around, which makes edges at the rim.


def patches(images, side, n, part):
    """Return (n, side * side) from the images' left 60% ("train"), the next 20% ("valid") or the rest ("test")."""
    first, last = {"train": (0, 0.6), "valid": (0.6, 0.8), "test": (0.8, 1)}[part]
    rng, found = np.random.default_rng(0), []
    for image in images:
        strip = image[:, int(first * image.shape[1]) : int(last * image.shape[1])]
        windows = np.lib.stride_tricks.sliding_window_view(strip, (side, side))
        found.append(windows[tuple(rng.integers(windows.shape[:2], size=(-(-n // len(images)), 2)).T)])
    return np.float32(rng.permutation(np.vstack(found))[:n].reshape(n, -1))

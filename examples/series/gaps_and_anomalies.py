"""Fill a gap and find faults in three sensors that measure related things."""

import numpy as np
import pandas as pd

import tsbm
from tsbm import viz

rng, hours = np.random.default_rng(0), pd.date_range("2024-01-01", periods=1200, freq="h")
weather = np.convolve(rng.normal(size=1200), np.hanning(48) / 2, "same") + 4 * np.sin(2 * np.pi * hours.hour / 24)
readings = {"outside": weather, "wall": 0.5 * weather + 10, "heating": np.exp(-weather / 8)}
frame = pd.DataFrame(readings, hours) + rng.normal(0, [0.3, 0.2, 0.02], (1200, 3))
model = tsbm.SeriesModel().fit(frame[:900])

faulty = frame[900:].copy()
faulty.iloc[40:76, 0] = np.nan
faulty.iloc[130, 1] += 6
faulty.iloc[200:224, 2] = faulty.iloc[199, 2]

events = model.anomalies(faulty)
print(events.to_string())
viz.plot_filled(faulty, model.fill(faulty)).savefig("filled.png")
viz.plot_anomalies(faulty, events).savefig("anomalies.png")
print("Wrote filled.png and anomalies.png")

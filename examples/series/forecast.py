"""Forecast a table and draw a fan chart: python forecast.py [data.csv]

Without a file, a shop's sales are made up, which follow the week and a discount that is known in advance.
"""

import sys

import numpy as np
import pandas as pd

import tsbm
from tsbm import datasets, viz

if len(sys.argv) > 1:
    frame, inputs = datasets.read(sys.argv[1]).to_frame(), None
else:
    rng, days = np.random.default_rng(0), pd.date_range("2023-01-01", periods=500)
    discount, inputs = (rng.random(500) < 0.15).astype(int), ["discount"]
    sales = rng.poisson(40 + 25 * (days.day_of_week >= 5) + 30 * discount)
    frame = pd.DataFrame({"sales": sales, "discount": discount}, days)

past, later = frame[:-24], frame[-24:]
model = tsbm.SeriesModel(inputs=inputs).fit(past)
ahead = model.forecast(past, horizon=24, future=later[inputs] if inputs else None)
print(ahead.to_frame([0.05, 0.95]).head())

# Each sample is a whole path, so any question about the future is a question about the samples.
low, high = np.quantile(ahead.samples[:, :, 0].sum(axis=1), [0.05, 0.95])
print(f"The total of {ahead.columns[0]} lies between {low:.0f} and {high:.0f}, nine times in ten")

viz.plot_forecast(ahead, past, actual=later).savefig("forecast.png")
print("Wrote forecast.png")

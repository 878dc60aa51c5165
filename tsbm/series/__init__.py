"""Tables of measurements: forecasts, filled gaps and anomalies."""

from tsbm.series.backtest import evaluate
from tsbm.series.forecasts import Forecast, Forecasts
from tsbm.series.model import SeriesModel

__all__ = ["Forecast", "Forecasts", "SeriesModel", "evaluate"]

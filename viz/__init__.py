"""Pictures of motion and of models: animations and plots. Neither needs a display."""

from tsbm.viz.animation import Animation, animate
from tsbm.viz.graphs import plot_graph
from tsbm.viz.plots import plot_continuation
from tsbm.viz.series import plot_anomalies, plot_filled, plot_forecast
from tsbm.viz.tiles import plot_filters, plot_samples
from tsbm.viz.topics import plot_topics

__all__ = [
    "Animation",
    "animate",
    "plot_anomalies",
    "plot_continuation",
    "plot_filled",
    "plot_filters",
    "plot_forecast",
    "plot_graph",
    "plot_samples",
    "plot_topics",
]

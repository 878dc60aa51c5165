"""Pictures of motion: animations and plots. Neither needs a display."""

from tsbm.viz.animation import Animation, animate
from tsbm.viz.graphs import plot_graph
from tsbm.viz.plots import plot_continuation

__all__ = ["Animation", "animate", "plot_continuation", "plot_graph"]

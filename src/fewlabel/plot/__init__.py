"""Figures. Each function draws plain data on matplotlib axes and returns them.

Without `ax`, a function makes a new pyplot figure. With it, pyplot is never imported.
"""

from fewlabel.plot.curves import class_counts, class_performance, learning_curves, reliability
from fewlabel.plot.maps import decision_regions, label_map

__all__ = [
    "class_counts",
    "class_performance",
    "decision_regions",
    "label_map",
    "learning_curves",
    "reliability",
]

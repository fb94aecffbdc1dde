"""Tables too large for one machine: fit on a sample, and label every partition on Dask."""

from fewlabel.cluster.connection import connected
from fewlabel.cluster.frames import fit, predict, predict_proba, sample

__all__ = ["connected", "fit", "predict", "predict_proba", "sample"]

"""The default: several methods blended by held-out evidence, and how good the result is."""

from fewlabel.auto.assessment import Assessment, assess
from fewlabel.auto.classifier import AutoClassifier
from fewlabel.auto.prepared import Prepared, prepare

__all__ = ["Assessment", "AutoClassifier", "Prepared", "assess", "prepare"]

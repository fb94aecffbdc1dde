"""Folds and scores that respect gaps: unlabelled rows always train, and are never scored."""

from fewlabel.model_selection.comparison import compare, learning_curve
from fewlabel.model_selection.folds import LabeledKFold
from fewlabel.model_selection.scorers import labeled_scorer

__all__ = ["LabeledKFold", "compare", "labeled_scorer", "learning_curve"]

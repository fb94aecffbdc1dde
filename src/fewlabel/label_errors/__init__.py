"""Which of the given labels are wrong."""

from fewlabel.label_errors.find import LabelErrors, find_label_errors

__all__ = ["LabelErrors", "find_label_errors"]

"""Tables and text to numbers."""

from fewlabel.features.columns import Column
from fewlabel.features.encoder import TableEncoder

__all__ = ["Column", "TableEncoder"]

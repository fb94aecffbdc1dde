"""What all figures share: axes, colours, legends and checks."""

from collections.abc import Sequence
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from fewlabel.rows import count_rows

GREY = (0.72, 0.72, 0.72)
MOST_NAMED = 12
_LONGEST_NAME = 28


def class_palette(n_colours: int) -> np.ndarray:
    """Distinct colours as RGB rows. None is grey, which marks rows without a label."""
    tableau = np.delete(mpl.colormaps["tab10"](np.arange(10))[:, :3], 7, axis=0)
    dark = mpl.colors.to_rgba_array(["#1b2a6b", "#f2c500", "#005f4b"])[:, :3]
    steps = np.arange(max(n_colours - 12, 0))
    hsv = [steps * 0.618034 % 1, 0.55 + 0.2 * (steps % 3), 0.9 - 0.25 * (steps % 2)]
    return np.vstack([tableau, dark, mpl.colors.hsv_to_rgb(np.column_stack(hsv))])[:n_colours]


def add_legend(
    ax: Axes, names: Sequence[Any], colours: np.ndarray, title: str | None = None
) -> None:
    if not names:
        return
    handles = [Line2D([], [], color=colour, marker="o", linestyle="") for colour in colours]
    legend = ax.legend(
        handles,
        ["name"] * len(names),  # the real names follow, since matplotlib may hide "_name"
        title=title,
        loc="upper left",
        bbox_to_anchor=(1, 1),
        frameon=False,
        fontsize="small",
        title_fontsize="small",
        handletextpad=0.2,
    )
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set(text=shorten(name), parse_math=False, usetex=False)


def shorten(name: Any) -> str:
    """One printable line. Long names often differ only at the end, so the middle goes."""
    text = str(int(name) if isinstance(name, float) and name.is_integer() else name)
    text = "".join(letter if letter.isprintable() else " " for letter in text)
    half = _LONGEST_NAME // 2
    return text if len(text) <= _LONGEST_NAME else f"{text[: half - 1]}…{text[-half:]}"


def axes_or_new(ax: Axes | None) -> Axes:
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def read_confidence(values: Any) -> np.ndarray:
    values = np.asarray(values, dtype=float)
    if values.ndim != 1 or not ((values >= 0) & (values <= 1 + 1e-6)).all():
        raise ValueError(
            "confidence must be one number from 0 to 1 for each row, such as proba.max(axis=1)."
        )
    return values


def require_same_rows(**inputs: Any) -> None:
    counts = {name: count_rows(rows) for name, rows in inputs.items()}
    if len(set(counts.values())) > 1 or 0 in counts.values():
        listed = ", ".join(f"{name} has {count:,}" for name, count in counts.items())
        raise ValueError(f"A plot needs at least one row, and one entry for each: {listed}.")

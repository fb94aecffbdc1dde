"""Figures. Each function draws plain data on matplotlib axes and returns them.

Without `ax`, a function makes a new pyplot figure. With it, pyplot is never imported.
"""

from collections.abc import Sequence
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, PercentFormatter
from scipy import sparse

from fewlabel.labels import UNLABELED, Labels, read_labels
from fewlabel.messages import check_choice
from fewlabel.rows import count_rows, take_rows
from fewlabel.scaling import sample_rows
from fewlabel.threads import serial_blas

__all__ = [
    "class_counts",
    "class_performance",
    "decision_regions",
    "label_map",
    "learning_curves",
    "reliability",
]

_MOST_DOTS = 3000
_DOTS_PER_CLASS = 5
_MOST_NAMED = 12
_LONGEST_NAME = 28
_GRID_STEPS = 200
_GREY = (0.72, 0.72, 0.72)


def learning_curves(table: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """Accuracy against the number of labels: each strategy's mean and range over the seeds.

    Parameters
    ----------
    table : DataFrame
        From `fewlabel.active.simulate`, or with its columns strategy, seed, round, n_labels
        and accuracy.
    """
    _require_columns(table, ["strategy", "seed", "round", "n_labels", "accuracy"])
    ax = _axes(ax)
    runs = table.drop_duplicates(["strategy", "seed", "round"])
    strategies = runs.groupby("strategy", sort=False, observed=True)
    names, colours = [name for name, _ in strategies], _palette(strategies.ngroups)
    for (_, rows), colour in zip(strategies, colours, strict=True):
        rounds = rows.groupby("round")
        n_labels, accuracy = rounds["n_labels"].mean(), rounds["accuracy"]
        ax.fill_between(n_labels, accuracy.min(), accuracy.max(), color=colour, alpha=0.15, lw=0)
        ax.plot(n_labels, accuracy.mean(), color=colour, marker="o", markersize=3)
    ax.set(xlabel="Labels", ylabel="Accuracy")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    _legend(ax, names, colours)
    return ax


def class_counts(table: pd.DataFrame, *, strategy: Any = None, ax: Axes | None = None) -> Axes:
    """How many labels each class has gathered, as a mean over the seeds.

    With more than 12 classes, the legend names the 12 that end with the fewest.

    Parameters
    ----------
    table : DataFrame
        From `fewlabel.active.simulate`.
    strategy : str, optional
        Which strategy to show; needed if the table has several.
    """
    ax = _class_lines(table, "class_labels", strategy, ax)
    ax.set_ylabel("Labels in the class")
    ax.set_ylim(bottom=0)
    ax.yaxis.set_major_locator(MaxNLocator(integer=True))
    return ax


def class_performance(
    table: pd.DataFrame, *, metric: str = "recall", strategy: Any = None, ax: Axes | None = None
) -> Axes:
    """Each class's recall or precision against the number of labels, as a mean over the seeds.

    With more than 12 classes, the legend names the 12 that end lowest.

    Parameters
    ----------
    table : DataFrame
        From `fewlabel.active.simulate`.
    metric : {"recall", "precision"}
    strategy : str, optional
        Which strategy to show; needed if the table has several.
    """
    check_choice("metric", metric, ["recall", "precision"])
    ax = _class_lines(table, metric, strategy, ax)
    ax.set(ylabel=metric.capitalize(), ylim=(-0.02, 1.02))
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    return ax


def label_map(
    points: Any,
    labels: Any,
    confidence: Any = None,
    *,
    given: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """A 2-D map of rows, coloured by label and paler where the confidence is lower.

    Wide data is shown by its first two principal components, so classes that overlap on the
    map may still be apart in the data. Large data is sampled, with every class kept.

    Parameters
    ----------
    points : array, sparse matrix or DataFrame of shape (n_rows, n_features)
        Finite numbers; `TableEncoder` makes them from any table.
    labels : array-like of shape (n_rows,)
        Rows with a blank label are grey. Every other value, -1 included, is a class.
    confidence : array-like of shape (n_rows,), optional
        Between 0 and 1.
    given : array-like of bool, of shape (n_rows,), optional
        The rows whose label was given, which get a dark ring.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> ax = label_map([[0, 0], [0, 1], [5, 5]], ["ash", "ash", "oak"], ax=Figure().subplots())
    >>> [text.get_text() for text in ax.get_legend().get_texts()]
    ['ash', 'oak']
    """
    read = read_labels(labels, unlabeled=None)
    n_rows = len(read.codes)
    strength = np.ones(n_rows) if confidence is None else _confidence(confidence)
    ringed = np.zeros(n_rows, bool) if given is None else np.asarray(given, bool)
    _require_same_rows(points=points, labels=read.codes, confidence=strength, given=ringed)
    rows = _rows_to_show(read.codes, ringed)
    xy, axis_names = _flatten(take_rows(points, rows))
    ax = _axes(ax)
    colours = _palette(len(read.classes))
    _dots(ax, xy, read.codes[rows], colours, strength[rows], ringed[rows])
    _class_legend(ax, read, colours)
    notes = [f"{len(rows):,} of {n_rows:,} rows" if len(rows) < n_rows else f"{n_rows:,} rows"]
    if confidence is not None:
        notes.append("pale is unsure")
    if ringed.any():
        notes.append("rings mark given labels")
    ax.set_title("; ".join(notes), loc="left", fontsize="small")
    _name_axes(ax, axis_names)
    return ax


def decision_regions(model: Any, X: Any, y: Any = None, *, ax: Axes | None = None) -> Axes:
    """What a fitted classifier predicts over the plane, with the rows on top.

    Parameters
    ----------
    model : classifier
        Fitted on two number columns. Regions fade where its `predict_proba` is unsure.
    X : array or DataFrame of shape (n_rows, 2)
    y : array-like of shape (n_rows,), optional
        Rows that have one of the model's classes get its colour and a ring; the rest are grey.
    """
    if np.shape(X)[1:] != (2,):
        raise ValueError(
            f"Decision regions need exactly two columns, but X has the shape {np.shape(X)}. "
            "Use label_map for wider data."
        )
    if not hasattr(model, "classes_"):
        raise ValueError("The model has no classes_. Pass a classifier, and fit it first.")
    xy, axis_names = _flatten(X)
    classes = pd.Index(model.classes_)
    codes = np.full(len(xy), UNLABELED)
    if y is not None:
        read = read_labels(y, unlabeled=None)
        codes = np.append(classes.get_indexer(read.classes), UNLABELED)[read.codes]
    _require_same_rows(X=xy, y=codes)
    ax = _axes(ax)
    colours = _palette(len(classes))
    _shade_regions(ax, model, xy, getattr(X, "columns", None), colours)
    rows = _rows_to_show(codes, codes != UNLABELED)
    _dots(ax, xy[rows], codes[rows], colours, np.ones(len(rows)), codes[rows] != UNLABELED)
    _class_legend(ax, Labels(classes.to_numpy(), codes, None), colours)
    _name_axes(ax, axis_names)
    return ax


def reliability(confidence: Any, correct: Any, *, bins: int = 10, ax: Axes | None = None) -> Axes:
    """How often predictions of each confidence were right, with 95% Wilson intervals.

    Points below the diagonal are overconfident. A point's area grows with its number of rows.

    Parameters
    ----------
    confidence : array-like of shape (n_rows,)
        The probability of each predicted class, on rows whose label the model did not see.
    correct : array-like of bool, of shape (n_rows,)
        Whether each prediction was right.
    bins : int
        How many equal ranges of confidence to use.
    """
    confidence, correct = _confidence(confidence), np.asarray(correct)
    _require_same_rows(confidence=confidence, correct=correct)
    if not np.isin(correct, (0, 1)).all():
        raise ValueError("correct must be True or False for each row: pass predicted == truth.")
    if bins < 1:
        raise ValueError(f"bins={bins} must be at least 1.")
    place = np.unique(np.minimum(confidence * bins, bins - 1).astype(int), return_inverse=True)[1]
    counts = np.bincount(place)
    claimed = np.bincount(place, confidence) / counts
    right = np.bincount(place, correct.astype(float)) / counts
    ax = _axes(ax)
    colour = _palette(1)[0]
    ax.plot([0, 1], [0, 1], color=_GREY, linestyle="--", linewidth=1)
    ax.vlines(claimed, *_wilson(right, counts), color=colour, linewidth=1)
    ax.scatter(claimed, right, s=12 + 150 * counts / counts.max(), color=colour, zorder=3)
    error = np.average(np.abs(claimed - right), weights=counts)
    ax.set_title(f"{len(place):,} rows; mean gap {error:.1%}", loc="left", fontsize="small")
    ax.set(xlabel="Confidence", ylabel="Share right", xlim=(0, 1.04), ylim=(-0.02, 1.04))
    for axis in ax.xaxis, ax.yaxis:
        axis.set_major_formatter(PercentFormatter(1))
    return ax


def _wilson(share: np.ndarray, n: np.ndarray, z: float = 1.96) -> np.ndarray:
    half = z * np.sqrt(share * (1 - share) / n + (z / (2 * n)) ** 2)
    return (share + z**2 / (2 * n) + np.array([-half, half])) / (1 + z**2 / n)


def _class_lines(table: pd.DataFrame, value: str, strategy: Any, ax: Axes | None) -> Axes:
    _require_columns(table, ["strategy", "round", "n_labels", "label", value])
    strategies = table["strategy"].unique().tolist()
    if strategy is None and len(strategies) == 1:
        strategy = strategies[0]
    if strategy not in strategies:
        raise ValueError(f"Say which strategy to show: pass strategy= one of {strategies}.")
    rows = table[table["strategy"] == strategy]
    n_labels = rows.groupby("round")["n_labels"].mean()
    means = rows.groupby(["round", "label"], observed=True)[value].mean().unstack()
    named = np.sort(np.argsort(means.iloc[-1].fillna(0).to_numpy(), kind="stable")[:_MOST_NAMED])
    colours = _palette(len(named))
    ax = _axes(ax)
    if len(others := means.columns.delete(named)):
        ax.plot(n_labels.to_numpy(), means[others].to_numpy(), color=_GREY, lw=0.5, alpha=0.6)
    for at, colour in zip(named, colours, strict=True):
        ax.plot(n_labels.to_numpy(), means.iloc[:, at].to_numpy(), color=colour, marker=".")
    ax.set_xlabel("Labels")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    title = f"Lowest {len(named)} of {means.shape[1]:,}" if len(others) else None
    _legend(ax, means.columns[named].tolist(), colours, title)
    return ax


def _rows_to_show(codes: np.ndarray, favoured: np.ndarray) -> np.ndarray:
    """A random sample in random order, with some rows of each class and the favoured rows."""
    order = np.random.default_rng(0).permutation(len(codes))
    shuffled = pd.Series(codes[order])
    keep = shuffled.groupby(shuffled).cumcount().to_numpy() < _DOTS_PER_CLASS
    keep[:_MOST_DOTS] = True
    keep[np.flatnonzero(favoured[order])[: _MOST_DOTS // 10]] = True
    return order[keep]


def _flatten(points: Any) -> tuple[np.ndarray, list[Any] | None]:
    """Two coordinates for each row, and the axes' names if they are the data's own."""
    from sklearn.utils.validation import check_array

    names = list(getattr(points, "columns", ["", ""]))
    try:
        points = check_array(points, accept_sparse="csr", dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(
            "A plot needs a 2-D table of finite numbers; TableEncoder makes one from any table. "
            + str(error).splitlines()[0]
        ) from error
    if points.shape[1] > 2:
        return _principal_plane(points), None
    points = points.toarray() if sparse.issparse(points) else points
    if points.shape[1] == 1:
        jitter = np.random.default_rng(0).uniform(size=len(points))
        return np.column_stack([points, jitter]), None
    return points, names


def _principal_plane(points: Any) -> np.ndarray:
    """Subspace iteration, centred on the fly so that sparse rows stay sparse."""
    if not sparse.issparse(points):
        points = points - points.mean(axis=0)
    fitted = sample_rows(points, 1000)
    basis = np.random.default_rng(0).normal(size=(points.shape[1], 8))
    with serial_blas():
        for _ in range(6):
            scores = fitted @ basis
            basis = fitted.T @ np.linalg.qr(scores - scores.mean(axis=0))[0]
        directions = np.linalg.svd(basis, full_matrices=False)[0][:, :2]
        plane = points @ directions
    return np.pad(plane, [(0, 0), (0, 2 - plane.shape[1])])


def _shade_regions(ax: Axes, model: Any, xy: np.ndarray, columns: Any, colours: np.ndarray) -> None:
    margin = 0.06 * np.where(np.ptp(xy, axis=0) > 0, np.ptp(xy, axis=0), 1)
    low, high = xy.min(axis=0) - margin, xy.max(axis=0) + margin
    centres = np.linspace(low, high, 2 * _GRID_STEPS + 1)[1::2]
    grid = np.stack(np.meshgrid(*centres.T), axis=-1).reshape(-1, 2)
    rows = grid if columns is None else pd.DataFrame(grid, columns=columns)
    codes = pd.Index(model.classes_).get_indexer(model.predict(rows))
    alpha = np.full(len(grid), 0.35)
    if hasattr(model, "predict_proba"):
        alpha *= _above_chance(model.predict_proba(rows).max(axis=1), len(colours))
    image = np.column_stack([colours[codes], alpha]).reshape(_GRID_STEPS, _GRID_STEPS, 4)
    extent = low[0], high[0], low[1], high[1]
    ax.imshow(image, extent=extent, origin="lower", aspect="auto", interpolation="bilinear")


def _above_chance(confidence: np.ndarray, n_classes: int) -> np.ndarray:
    """An opacity: faint at a guess, full at certainty."""
    return np.interp(confidence, [1 / max(n_classes, 2), 1], [0.2, 1])


def _dots(
    ax: Axes,
    xy: np.ndarray,
    codes: np.ndarray,
    colours: np.ndarray,
    confidence: np.ndarray,
    ringed: np.ndarray,
) -> None:
    strength = _above_chance(confidence, len(colours))[:, None]
    faces = 1 - strength * (1 - np.vstack([colours, _GREY])[codes])
    x, y = xy.T
    size = float(np.clip(20_000 / len(xy), 7, 30))
    ax.scatter(x[~ringed], y[~ringed], s=size, c=faces[~ringed], linewidths=0, rasterized=True)
    if ringed.any():
        size *= 3 if ringed.mean() < 0.2 else 1.2
        ax.scatter(x[ringed], y[ringed], s=size, c=faces[ringed], edgecolors="0.1", linewidths=0.6)


def _palette(n_colours: int) -> np.ndarray:
    """Distinct colours as RGB rows. None is grey, which marks rows without a label."""
    tableau = np.delete(mpl.colormaps["tab10"](np.arange(10))[:, :3], 7, axis=0)
    dark = mpl.colors.to_rgba_array(["#1b2a6b", "#f2c500", "#005f4b"])[:, :3]
    steps = np.arange(max(n_colours - 12, 0))
    hsv = [steps * 0.618034 % 1, 0.55 + 0.2 * (steps % 3), 0.9 - 0.25 * (steps % 2)]
    return np.vstack([tableau, dark, mpl.colors.hsv_to_rgb(np.column_stack(hsv))])[:n_colours]


def _class_legend(ax: Axes, labels: Labels, colours: np.ndarray) -> None:
    named = np.sort(np.argsort(-labels.counts, kind="stable")[:_MOST_NAMED])
    title = f"Largest {len(named)} of {len(colours):,}" if len(named) < len(colours) else None
    _legend(ax, labels.classes[named].tolist(), colours[named], title)


def _legend(ax: Axes, names: Sequence[Any], colours: np.ndarray, title: str | None = None) -> None:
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
        text.set(text=_shorten(name), parse_math=False, usetex=False)


def _shorten(name: Any) -> str:
    """One printable line. Long names often differ only at the end, so the middle goes."""
    text = str(int(name) if isinstance(name, float) and name.is_integer() else name)
    text = "".join(letter if letter.isprintable() else " " for letter in text)
    half = _LONGEST_NAME // 2
    return text if len(text) <= _LONGEST_NAME else f"{text[: half - 1]}…{text[-half:]}"


def _name_axes(ax: Axes, names: list[Any] | None) -> None:
    if names is None:
        ax.set(xticks=[], yticks=[])
        return
    ax.set_xlabel(_shorten(names[0]), parse_math=False, usetex=False)
    ax.set_ylabel(_shorten(names[1]), parse_math=False, usetex=False)


def _axes(ax: Axes | None) -> Axes:
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def _confidence(values: Any) -> np.ndarray:
    values = np.asarray(values, dtype=float)
    if values.ndim != 1 or not ((values >= 0) & (values <= 1 + 1e-6)).all():
        raise ValueError(
            "confidence must be one number from 0 to 1 for each row, such as proba.max(axis=1)."
        )
    return values


def _require_same_rows(**inputs: Any) -> None:
    counts = {name: count_rows(rows) for name, rows in inputs.items()}
    if len(set(counts.values())) > 1 or 0 in counts.values():
        listed = ", ".join(f"{name} has {count:,}" for name, count in counts.items())
        raise ValueError(f"A plot needs at least one row, and one entry for each: {listed}.")


def _require_columns(table: pd.DataFrame, names: list[str]) -> None:
    missing = [name for name in names if name not in getattr(table, "columns", ())]
    if missing or not len(table):
        lacks = f"the columns {missing}" if missing else "rows"
        raise ValueError(f"The table lacks {lacks}. Pass the result of fewlabel.active.simulate.")

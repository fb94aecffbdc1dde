import io
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy import sparse, stats
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

from fewlabel import plot


@pytest.fixture
def ax():
    return Figure().subplots()


def simulated(classes=("a", "b"), strategies=("auto", "random")):
    return pd.DataFrame(
        {
            "strategy": strategy, "seed": seed, "round": step, "n_labels": 10 * (step + 1),
            "accuracy": 0.5 + 0.1 * step + 0.02 * seed - 0.1 * (strategy == "random"),
            "label": label, "recall": (step + at) / 200, "precision": 0.5 if step else np.nan,
            "class_labels": step * at + seed,
        }
        for strategy in strategies for seed in range(3) for step in range(4)
        for at, label in enumerate(classes)
    )  # fmt: skip


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def dots(ax):
    return np.vstack([collection.get_offsets() for collection in ax.collections])


def test_learning_curves_show_the_mean_and_range_over_seeds(ax):
    assert plot.learning_curves(simulated(), ax=ax) is ax
    assert legend(ax) == ["auto", "random"]
    np.testing.assert_allclose(
        ax.lines[0].get_xydata(), [[10, 0.52], [20, 0.62], [30, 0.72], [40, 0.82]]
    )
    band = ax.collections[0].get_paths()[0].vertices[:, 1]
    assert (band.min(), band.max()) == pytest.approx((0.5, 0.84))


def test_class_counts_are_means_over_seeds(ax):
    plot.class_counts(simulated(), strategy="auto", ax=ax)
    assert [line.get_ydata().tolist() for line in ax.lines] == [[1, 1, 1, 1], [1, 2, 3, 4]]


def test_undefined_precision_is_a_gap_and_not_zero(ax):
    plot.class_performance(simulated(strategies=["auto"]), metric="precision", ax=ax)
    np.testing.assert_array_equal(ax.lines[0].get_ydata(), [np.nan, 0.5, 0.5, 0.5])


def test_many_classes_are_all_drawn_and_the_weakest_named(ax):
    plot.class_performance(simulated(range(150, 0, -1), ["auto"]), ax=ax)
    assert len(ax.lines) == 150
    assert legend(ax) == [str(label) for label in range(139, 151)]


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array, sparse.coo_matrix])
def test_the_map_shows_the_principal_plane(container, ax):
    points = np.random.default_rng(0).normal(size=(300, 20)) * [9, 5, *[1] * 18] + 100
    plot.label_map(container(points), np.arange(300) % 3, ax=ax)
    exact = PCA(2).fit_transform(points)
    np.testing.assert_allclose(dots(ax).std(axis=0), exact.std(axis=0), rtol=1e-3)


def test_a_sampled_map_keeps_rare_classes_and_given_rows(ax):
    points = np.arange(100_000.0)[:, None] * [1, 1]
    labels = np.arange(100_000) % 149
    labels[77] = 149
    plot.label_map(points, labels, given=np.arange(100_000) == 5, ax=ax)
    assert len(dots(ax)) < 4000
    assert {5, 77} <= set(dots(ax)[:, 0])
    assert len(np.unique(ax.collections[0].get_facecolors(), axis=0)) == 150
    assert ax.get_legend().get_title().get_text() == "Largest 12 of 150"


def test_less_confident_rows_are_paler_and_blanks_are_grey(ax):
    plot.label_map([[0, 0], [1, 1], [2, 2]], [-1, -1, None], [1, 0.6, 1], ax=ax)
    sure, unsure, blank = ax.collections[0].get_facecolors()[dots(ax)[:, 0].argsort(), :3]
    assert (unsure > sure).all()
    assert np.ptp(blank) == 0
    assert legend(ax) == ["-1"]


@pytest.mark.parametrize("shape", [(1, 1), (1, 5), (2, 5), (6, 1), (6, 3)])
def test_degenerate_points_are_drawn(shape, ax):
    plot.label_map(np.ones(shape), ["a"] * shape[0], ax=ax)
    assert np.isfinite(dots(ax)).all()
    assert len(dots(ax)) == shape[0]


def test_names_stay_text():
    names = ["$5 to $\\bad{", "$x^2$", "_hidden"]
    X = pd.DataFrame(np.eye(3)[:, :2], columns=["$\\no$", "$_$"])
    figure = Figure()
    axes = figure.subplots(4)
    plot.label_map(X, names, ax=axes[0])
    plot.decision_regions(LogisticRegression().fit(X, names), X, names, ax=axes[1])
    plot.learning_curves(simulated(strategies=names), ax=axes[2])
    plot.class_counts(simulated(names, ["auto"]), ax=axes[3])
    figure.savefig(io.BytesIO(), format="png", dpi=30)
    assert [legend(ax) for ax in axes] == [names] * 4


@pytest.mark.parametrize("model", [LogisticRegression(), LinearSVC()])
def test_regions_have_the_colour_of_the_rows_in_them(model, ax):
    X = np.array([[0, 0], [9, 0], [0, 9], [4, 4.0]])
    plot.decision_regions(model.fit(X[:3], [7, 3, 5]), X, [7, 3, 5, -1], ax=ax)
    image, ringed = ax.images[0].get_array(), ax.collections[1]
    assert len(ringed.get_offsets()) == 3
    for (x, y), colour in zip(ringed.get_offsets(), ringed.get_facecolors(), strict=True):
        np.testing.assert_allclose(image[-int(y > 0), -int(x > 0), :3], colour[:3])


def test_reliability_matches_counts_and_scipy_intervals(ax):
    plot.reliability([0.62, 0.68, 1, 1, 0.94, 0.98], [1, 0, 1, 1, 1, 0], ax=ax)
    intervals, points = ax.collections
    np.testing.assert_allclose(points.get_offsets(), [[0.65, 0.5], [0.98, 0.75]])
    expected = stats.binomtest(3, 4).proportion_ci(method="wilson")
    np.testing.assert_allclose(intervals.get_segments()[1][:, 1], expected, atol=1e-4)


@pytest.mark.parametrize(
    ("draw", "arguments", "message"),
    [
        (plot.learning_curves, [simulated().drop(columns="seed")], "seed"),
        (plot.learning_curves, [simulated()[:0]], "lacks rows"),
        (plot.class_counts, [simulated()], "'auto', 'random'"),
        (plot.label_map, [np.eye(3), [0, 1]], "points has 3, labels has 2"),
        (plot.label_map, [np.eye(2), [0, 1], [50, 90]], "from 0 to 1"),
        (plot.label_map, [[[np.nan, 1]], [0]], "TableEncoder"),
        (plot.decision_regions, [LinearSVC(), np.eye(3)], "two columns"),
        (plot.decision_regions, [LinearSVC(), np.eye(2)], "fit it first"),
        (plot.reliability, [[0.5], ["cat"]], "predicted == truth"),
    ],
)
def test_bad_input_is_explained(draw, arguments, message, ax):
    with pytest.raises(ValueError, match=message):
        draw(*arguments, ax=ax)


def test_pyplot_is_imported_only_when_no_axes_are_given():
    script = """
import sys, matplotlib
from matplotlib.figure import Figure
from fewlabel import plot
plot.label_map([[0, 1, 2], [3, 4, 6]], [0, 1], ax=Figure().subplots())
assert "matplotlib.pyplot" not in sys.modules
matplotlib.use("agg")
assert plot.reliability([0.5], [True]).figure.number == 1
"""
    subprocess.run([sys.executable, "-c", script], check=True)

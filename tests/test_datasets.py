from collections import Counter

import numpy as np
import pytest

from fewlabel.datasets import hide_labels, make_half_circles, make_spirals


def test_spiral_rows_lie_on_their_arm():
    X, y = make_spirals(201, noise=0)
    angle = (X**2).sum(axis=1) + np.pi * y
    np.testing.assert_allclose(np.exp(1j * angle), np.exp(1j * np.arctan2(X[:, 1], X[:, 0])))


def test_half_circle_rows_lie_on_their_ring():
    X, y = make_half_circles(500)
    radius = np.hypot(X[:, 0] - 0.5 * (2 * y - 1), X[:, 1])
    assert 0.7 <= radius.min() < 0.72
    assert 1.28 < radius.max() <= 1.3


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(("keep", "expected"), [(3, 3), (10, 10), (0.2, 20)])
def test_hiding_keeps_true_labels_of_every_class(keep, expected, seed):
    y = np.array(["a"] * 97 + ["b"] * 2 + ["c"])
    hidden = hide_labels(y, keep, random_state=seed)
    kept = hidden != None  # noqa: E711
    assert kept.sum() == expected
    assert (hidden[kept] == y[kept]).all()
    assert set(hidden[kept]) == {"a", "b", "c"}


def test_hiding_per_class_and_refusing_too_few():
    y = [0] * 9 + [1] * 2
    assert Counter(hide_labels(y, 3, per_class=True)) == {0: 3, 1: 2, None: 6}
    with pytest.raises(ValueError, match="at least 2"):
        hide_labels(y, 1)

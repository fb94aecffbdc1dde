import json

import numpy as np
import pytest
from scipy.stats import binomtest

from fewlabel.auto import assess

AB = np.array(["a", "<b>"])


def test_figures_on_a_case_counted_by_hand():
    truth = np.repeat([0, 1], [30, 10])
    predicted = np.repeat([0, 1, 0, 1], [27, 3, 5, 5])
    result = assess(AB, truth, predicted, supervised=np.zeros(40, int))
    assert (result.accuracy, result.balanced_accuracy) == pytest.approx((0.8, 0.7))
    assert result.recall == pytest.approx({"a": 0.9, "<b>": 0.5})
    assert (result.majority_accuracy, result.supervised_accuracy) == pytest.approx((0.75, 0.75))
    assert (result.gain, result.verdict) == (pytest.approx(0.05), "cannot tell yet")
    assert assess(AB, truth, predicted, shares=np.array([0.1, 0.9])).accuracy == pytest.approx(0.54)


def test_the_interval_is_wider_than_wilsons_and_tends_to_it():
    for n, slack in [(20, 0.06), (20_000, 1e-4)]:
        truth = np.arange(n) % 2
        low, high = assess(
            AB, truth, np.where(np.arange(n) < n // 5, 1 - truth, truth)
        ).accuracy_interval
        wilson = binomtest(n - n // 5, n).proportion_ci(method="wilson")
        assert 0 < wilson.low - low < 2 * slack
        assert 0 < high - wilson.high < slack


def test_verdicts():
    truth = np.arange(100) % 2
    worse = np.where(np.arange(100) < 30, 1 - truth, truth)
    assert assess(AB, truth, truth, worse).verdict == "helped"
    assert assess(AB, truth, worse, truth).verdict == "hurt"


def test_an_untested_class_lowers_the_interval_and_is_named():
    truth = np.array([0, 1] * 10 + [2])
    result = assess(np.arange(3), truth, np.where(truth == 2, -1, truth))
    assert result.accuracy_interval[0] < assess(AB, truth[:20], truth[:20]).accuracy_interval[0]
    assert "1 of the 3 classes" in str(result)


@pytest.mark.parametrize("n", [0, 6, 40])
def test_it_prints_as_text_html_and_json(n):
    truth = np.arange(n) % 2
    result = assess(AB, truth, truth, truth)
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["is_known"] == (n == 40)
    assert "random" in str(result)
    assert "<b>" not in result._repr_html_()

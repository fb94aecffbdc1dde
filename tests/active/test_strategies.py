import numpy as np
import pytest
from scipy import stats

from fewlabel.active import Strategy, disagreement, entropy, least_confidence, margin


def test_scores_match_their_definitions():
    probas = np.random.default_rng(0).dirichlet(np.ones(4), size=(3, 50))
    proba, ordered = probas[0], np.sort(probas[0])
    assert least_confidence(proba) == pytest.approx(1 - ordered[:, -1])
    assert margin(proba) == pytest.approx(1 - ordered[:, -1] + ordered[:, -2])
    assert entropy(proba) == pytest.approx(stats.entropy(proba, axis=1))
    divergences = [stats.entropy(member, probas.mean(axis=0), axis=1) for member in probas]
    assert disagreement(probas) == pytest.approx(np.mean(divergences, axis=0))


def first_shares(strategy, scores):
    rng = np.random.default_rng(0)
    firsts = [strategy.rank(np.array(scores), rng)[0] for _ in range(4000)]
    return np.bincount(firsts, minlength=len(scores)) / len(firsts)


def test_the_top_score_comes_first_with_ties_at_random():
    assert first_shares(Strategy(margin), [1.0, 3, 3]) == pytest.approx([0, 0.5, 0.5], abs=0.03)


def test_sampling_follows_the_scores_and_is_uniform_when_all_are_zero():
    sampled = Strategy(margin, sampled=True)
    assert first_shares(sampled, [0.0, 1, 3]) == pytest.approx([0, 0.25, 0.75], abs=0.03)
    assert first_shares(sampled, [0.0, 0]) == pytest.approx([0.5, 0.5], abs=0.03)


@pytest.mark.parametrize(
    ("strategy", "message"),
    [
        (Strategy(lambda proba: proba), "one finite score"),
        (Strategy(lambda proba: proba[:, 0] * np.nan), "2 NaN"),
        (Strategy(lambda proba: -proba[:, 0], sampled=True), "negative"),
    ],
)
def test_unusable_scores_are_refused(strategy, message):
    with pytest.raises(ValueError, match=message):
        strategy.scores_of(np.full((2, 2), 0.5))

import numpy as np
from scipy.stats import multivariate_normal
from sklearn.covariance import oas
from sklearn.datasets import load_iris
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.neighbors import NearestCentroid
from sklearn.utils.estimator_checks import parametrize_with_checks

from fewlabel.methods.gaussians import WeightedGaussianClassifier, fit_gaussians

X, Y = (part[:120] for part in load_iris(return_X_y=True))
WEIGHTS = np.random.default_rng(0).dirichlet([1, 1, 1], 120)


@parametrize_with_checks([WeightedGaussianClassifier(model="qda")])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_weighted_qda_matches_the_closed_form():
    log_joint = fit_gaussians(X, WEIGHTS, "qda", 2.0).log_joint(X)
    for weights, column in zip(WEIGHTS.T, log_joint.T, strict=True):
        covariance = np.cov(X.T, aweights=weights, bias=True) + 2 * np.eye(4) / weights.sum()
        density = multivariate_normal(np.average(X, axis=0, weights=weights), covariance)
        np.testing.assert_allclose(column, density.logpdf(X) + np.log(weights.mean()))


def test_lda_and_nearest_mean_match_scikit_learn():
    expected = LinearDiscriminantAnalysis(solver="lsqr").fit(X, Y).predict_proba(X)
    ours = WeightedGaussianClassifier(penalty=1e-9).fit(X, Y)
    np.testing.assert_allclose(ours.predict_proba(X), expected, atol=1e-6)
    nearest = fit_gaussians(X, np.eye(3)[Y], "nearest_mean", 1).log_joint(X).argmax(axis=1)
    np.testing.assert_array_equal(nearest, NearestCentroid().fit(X, Y).predict(X))


def test_oas_matches_scikit_learn():
    whitener = fit_gaussians(X, np.eye(3)[Y], "qda", 1e-12, oas=True).whiteners[0]
    np.testing.assert_allclose(np.linalg.inv(whitener @ whitener.T), oas(X[Y == 0])[0])

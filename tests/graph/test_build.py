import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.datasets import load_wine
from sklearn.decomposition import PCA

from fewlabel.graph import build_graph
from fewlabel.graph.space import principal_axes

rng = np.random.default_rng(0)
X = rng.normal(size=(200, 5))


def weights(*args, **options):
    return build_graph(*args, **options).weights.toarray()


def test_default_weights_follow_their_formula():
    squared = cdist(X, X, "sqeuclidean")
    np.fill_diagonal(squared, np.inf)
    radius = np.sort(squared, axis=1)[:, 9:10]
    directed = np.exp(-4 * squared / radius) * (squared <= radius)
    expected = 0.9 * np.minimum(directed, directed.T) + 0.1 * (directed + directed.T) / 2
    np.testing.assert_allclose(weights(X), expected, atol=1e-6)


def test_all_pairs_with_a_fixed_width_is_the_gaussian_kernel():
    expected = np.exp(-cdist(X, X, "sqeuclidean") / (2 * 0.7**2)) - np.eye(len(X))
    np.testing.assert_allclose(weights(X, n_neighbors=None, width=0.7), expected, atol=1e-6)


def test_units_and_offsets_change_nothing():
    wine = load_wine().data
    np.testing.assert_allclose(weights(1000 * X + 1e9), weights(X), atol=1e-5)
    np.testing.assert_allclose(weights(1e-30 * X), weights(X), atol=1e-5)
    np.testing.assert_allclose(weights(wine * [1e3, *[1] * 12]), weights(wine), atol=1e-5)


def test_cosine_ignores_the_length_of_rows():
    stretched = X * rng.uniform(0.1, 10, (len(X), 1))
    directions = X / np.linalg.norm(X, axis=1, keepdims=True)
    np.testing.assert_allclose(weights(stretched, metric="cosine"), weights(directions), atol=1e-5)


@pytest.mark.parametrize("n_columns", [20, 400])
@pytest.mark.parametrize("options", [{}, {"scale": True}, {"metric": "cosine"}])
def test_sparse_rows_give_the_dense_graph(n_columns, options):
    values = np.random.default_rng(0).random((150, n_columns))
    rows = sparse.csr_array(values * (values < 0.4))
    np.testing.assert_allclose(
        weights(rows, **options), weights(rows.toarray(), **options), atol=1e-3
    )


def test_sparse_rows_too_wide_to_be_dense():
    columns = rng.integers(0, 300, (3000, 8)) * 1000
    rows = sparse.csr_array((np.ones(24_000), columns.ravel(), np.arange(0, 24_001, 8)))
    assert build_graph(rows).weights.shape == (3000, 3000)


def test_principal_axes_match_scikit_learn():
    wide = (rng.normal(size=(1500, 120)) * 0.8 ** np.arange(120) + 3).astype(np.float32)
    overlap = PCA(5).fit(wide).components_ @ principal_axes(wide, 5, rng, 1)
    np.testing.assert_allclose(np.abs(overlap), np.eye(5), atol=1e-2)


def test_copies_share_a_node():
    graph = build_graph(np.vstack([X, np.tile(X[3], (50, 1))]))
    assert graph.node_of_row.tolist() == [*range(200), *[3] * 50]
    assert build_graph(np.ones((30, 2))).n_nodes == 1


@pytest.mark.parametrize("storage", [np.asarray, sparse.coo_array, sparse.csr_matrix])
def test_a_directed_matrix_is_averaged_and_left_untouched(storage):
    given = storage(np.array([[5.0, 2, 0], [0, 0, 4], [0, 2, 0]]))
    assert weights(given, kernel="precomputed").tolist() == [[0, 1, 0], [1, 0, 3], [0, 3, 0]]
    assert given.sum() == 13


@pytest.mark.parametrize(
    ("rows", "options", "cause"),
    [
        ([[0, -1], [1, 0]], {"kernel": "precomputed"}, "negative weights"),
        ([[0, np.nan], [1, 0]], {"kernel": "precomputed"}, "NaN or infinite weights"),
        (X, {"kernel": "precomputed"}, "one column for each"),
        (X, {"kernel": lambda A, B: A @ B.T}, "negative weights"),
        (X, {"kernel": lambda a, b: 1.0}, "each object in A"),
        (X, {"kernel": "rbf"}, "'gaussian', 'precomputed'"),
        (X, {"metric": "l1"}, "'euclidean', 'cosine'"),
        (X, {"width": 0}, "width"),
        (X, {"n_neighbors": 0}, "n_neighbors"),
        ([[0, 1], [2, np.nan]], {}, "row 1, column 1"),
        (sparse.csr_array([[0, 1], [0, np.inf]]), {}, "row 1, column 1"),
    ],
)
def test_bad_input_names_its_cause(rows, options, cause):
    with pytest.raises(ValueError, match=cause):
        build_graph(rows, **options)


def test_all_pairs_of_many_rows_is_refused_at_once():
    with pytest.raises(MemoryError, match=r"GiB.*n_neighbors=10"):
        build_graph(np.zeros((1_000_000, 1)), n_neighbors=None)

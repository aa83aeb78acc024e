import itertools

import numpy as np
import pandas as pd
import pytest
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist, squareform
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from skcluster import PAM, Agglomerative, Divisive, PairwiseDistance
from skcluster.hierarchy import bakers_gamma, cophenetic_correlation, optimal_leaf_order, to_newick
from skcluster.selection import NoSplit
from tests.r import r_cases


@r_cases("dendextend")
def test_correlations_are_r_s(table, params, expected):
    tree, average = Agglomerative(**params).fit(table), Agglomerative(linkage="average").fit(table)
    assert cophenetic_correlation(tree) == pytest.approx(expected["own"])
    assert cophenetic_correlation(tree, average) == pytest.approx(expected["with_average"])
    assert bakers_gamma(tree, average) == pytest.approx(expected["gamma"])


def test_a_precomputed_tree_needs_its_input_again(rng):
    X = rng.normal(size=(30, 2))
    pipeline = make_pipeline(PairwiseDistance(), Divisive(metric="precomputed")).fit(X)
    expected = pytest.approx(cophenetic_correlation(Divisive().fit(X)))
    assert cophenetic_correlation(pipeline, X=X) == expected
    assert cophenetic_correlation(pipeline[-1], X=pdist(X)) == expected
    with pytest.raises(ValueError, match="Pass X"):
        cophenetic_correlation(pipeline[-1])


def test_a_precomputed_tree_gets_its_input_through_any_wrapping(rng):
    X, plain = rng.normal(size=(30, 2)), Divisive()
    pipeline = make_pipeline(PairwiseDistance(), Divisive(metric="precomputed"))
    search = GridSearchCV(pipeline, {"divisive__n_clusters": [2, 3]}, cv=NoSplit())
    expected = pytest.approx(cophenetic_correlation(plain.fit(X)))
    for wrapped in search.fit(X), make_pipeline(pipeline).fit(X):
        assert cophenetic_correlation(wrapped, X=X) == expected
        assert optimal_leaf_order(wrapped, X).tolist() == optimal_leaf_order(plain).tolist()


def test_only_trees_of_the_same_rows_compare(customers):
    tree = Agglomerative().fit(customers)
    for other in customers[1:], customers.rename(index={"c0": "new"}):
        with pytest.raises(ValueError, match=r"same rows|matched by name"):
            bakers_gamma(tree, Agglomerative().fit(other))
    with pytest.raises(ValueError, match="got PAM"):
        bakers_gamma(tree, PAM(2).fit(customers))


def leaf_orders(node):
    if node.is_leaf():
        return [[node.id]]
    pairs = itertools.product(leaf_orders(node.left), leaf_orders(node.right))
    return [order for left, right in pairs for order in (left + right, right + left)]


@pytest.mark.parametrize("seed", range(16))
@pytest.mark.parametrize("linkage", ["single", "average", "centroid"])
def test_no_flip_shortens_the_optimal_order(seed, linkage):
    X = np.random.default_rng(seed).normal(size=(3 + seed % 8, 2))
    tree, matrix = Agglomerative(linkage=linkage).fit(X), squareform(pdist(X))
    orders = leaf_orders(hierarchy.to_tree(tree.linkage_matrix_))
    found = optimal_leaf_order(tree).tolist()
    assert found in orders
    shortest = min(matrix[order[1:], order[:-1]].sum() for order in orders)
    assert matrix[found[1:], found[:-1]].sum() == pytest.approx(shortest)


@pytest.mark.parametrize(
    ("name", "written"),
    [
        ("Zürich", "Zürich"),
        ("a b", "'a b'"),
        ("a_b", "a_b"),
        ("it's", "it\u2019s"),
        ("(a:1,b);", "'(a:1,b);'"),
        ("[x]", "'[x]'"),
        ("a\nb", "'a b'"),
        ("", "''"),
    ],
)
def test_newick_quotes_what_needs_it(name, written):
    tree = Agglomerative(linkage="single").fit(pd.DataFrame({"x": [0, 1.5]}, [name, "z"]))
    assert to_newick(tree) == f"({written}:1.5,z:1.5);"


def test_newick_of_a_tree_deeper_than_the_recursion_limit():
    tree = Agglomerative(linkage="single").fit(np.arange(1500.0)[:, None] ** 2)
    text = to_newick(tree)
    assert text.startswith("(1499:2997.0,(1498:2995.0,(")
    assert text.count("(") == text.count(")") == 1499

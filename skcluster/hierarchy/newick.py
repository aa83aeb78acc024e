"""Write a tree in the Newick format."""

import re
from collections.abc import Sequence
from typing import Any

from sklearn.base import BaseEstimator

from skcluster._table import align_rows
from skcluster.hierarchy.compare import fitted_tree, leaf_names
from skcluster.hierarchy.tree import node_heights

_BARE = re.compile(r"[^\s()\[\]:;,]+")  # ape keeps any quotes as part of the name


def to_newick(tree: BaseEstimator, names: Sequence[Any] | None = None) -> str:
    """Write a fitted tree as Newick text, for tree viewers and R's ``ape``.

    A branch's length is the difference between the heights at its ends. ``as.phylo`` halves that.

    Parameters
    ----------
    tree : fitted Agglomerative or Divisive, or a Pipeline that ends in one
        A tree.
    names : sequence, optional
        A name for each row. By default the index of the frame that the tree was fitted on, or the
        positions. Only names with a space or one of ``()[]:;,`` are quoted. An apostrophe becomes
        the typographic one, U+2019.

    Returns
    -------
    str
        One line, ending in a semicolon.

    Examples
    --------
    >>> from skcluster import Agglomerative
    >>> from skcluster.hierarchy import to_newick
    >>> tree = Agglomerative(linkage="single").fit([[0], [1], [5]])
    >>> print(to_newick(tree, ["Oslo", "St. Gallen", "Rome"]))
    (Rome:4.0,(Oslo:1.0,'St. Gallen':1.0):3.0);
    """
    model = fitted_tree(tree)
    if names is None:
        names = leaf_names(model).tolist()
    elif len(names := list(align_rows("names", names, model.row_names_in_))) != len(model.labels_):
        raise ValueError(
            f"names needs one name for each of the {len(model.labels_)} rows; got {len(names)}."
        )
    else:
        names = [names[row] for row in model.leaf_indices_]
    labels, n_samples = [_quoted(str(name)) for name in names], len(names)
    complete, joins = node_heights(model.linkage_matrix_)
    lengths, children = (joins - complete).tolist(), model.children_.tolist()

    pieces: list[str] = []
    pending: list[int | str] = [";", 2 * n_samples - 2]  # a stack, since trees can be very deep
    while pending:
        item = pending.pop()
        if isinstance(item, str) or item < n_samples:
            pieces.append(item if isinstance(item, str) else labels[item])
        else:
            left, right = children[item - n_samples]
            pending += [f":{lengths[right]!r})", right, f":{lengths[left]!r},", left, "("]
    return "".join(pieces)


def _quoted(name: str) -> str:
    name = " ".join(name.splitlines())  # the format allows no line break, even in quotes
    name = name.replace("'", "\N{RIGHT SINGLE QUOTATION MARK}")  # ape cannot read a doubled quote
    return name if _BARE.fullmatch(name) else f"'{name}'"

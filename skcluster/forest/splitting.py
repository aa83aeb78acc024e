"""Find a node's best split on one column, by the Gini criterion, for any number of classes.

The node's rows are counted into a histogram by code and class. Two levels of bitmap list the
codes that occur, in order, so the cost follows the node's size and not the column's.
Breiman, Friedman, Olshen and Stone (1984), "Classification and regression trees".
"""

from typing import NamedTuple

import numpy as np

from skcluster._runtime.arrays import Floats, Integers
from skcluster._runtime.intrinsics import bit, pop_lowest_bit
from skcluster._runtime.jit import inlined, kernel


class Sample(NamedTuple):
    """The rows that one tree is grown on."""

    codes: Integers  # (columns, rows)
    classes: Integers
    draws: Integers  # how often the bootstrap drew each row


class Tally(NamedTuple):
    """Working space. The histogram and the bitmaps are all zero between searches."""

    histogram: Integers  # (codes, classes)
    bitmap: Integers
    bitmap_index: Integers  # a bit for each word of the bitmap
    present: Integers  # the codes in the node
    keys: Floats
    totals: Floats  # the node's rows by class
    left: Floats


class Split(NamedTuple):
    """The first ``n_left`` codes of ``Tally.present`` go left."""

    score: float  # over both sides, the sum of the squared class counts over the side's size
    n_left: int
    n_present: int
    missing_left: bool  # ordered columns only: besides those codes, missing values go left


def make_tally(n_codes: int, n_classes: int) -> Tally:
    bitmap, index = np.zeros(n_codes // 64 + 1, np.uint64), np.zeros(n_codes // 4096 + 1, np.uint64)
    totals, left = np.empty((2, n_classes))
    histogram = np.zeros((n_codes, n_classes), np.int32)
    return Tally(
        histogram, bitmap, index, np.empty(n_codes, np.uint32), np.empty(n_codes), totals, left
    )


@kernel
def best_split(
    sample: Sample,
    rows: Integers,
    column: int,
    missing_code: int,
    is_nominal: bool,
    min_leaf: int,
    tally: Tally,
) -> Split:
    """Search one column. The score is -1 if it cannot split the rows."""
    n_present = _count(sample, rows, column, missing_code, tally)
    present, n_classes = tally.present[:n_present], len(tally.totals)
    missing_left, best, best_n_left = False, -1.0, 0
    if is_nominal:
        # For two classes, the best subset is a prefix of the levels in order of one's share.
        # For more, each class is tried against the rest. A missing value is one more level.
        best_class = 0
        for target in range(1 if n_classes == 2 else n_classes):
            _sort_by_share(tally, present, target)
            score, n_left = _best_prefix(tally, present, -1, min_leaf)
            if score > best:
                best, best_n_left, best_class = score, n_left, target
        if n_classes > 2:
            _sort_by_share(tally, present, best_class)
    else:
        best, best_n_left = _best_prefix(tally, present, -1, min_leaf)
        if present[-1] == missing_code:
            score, n_left = _best_prefix(tally, present[:-1], missing_code, min_leaf)
            if score > best:
                best, best_n_left, missing_left = score, n_left, True
    for code in present:
        for label in range(n_classes):
            tally.histogram[code, label] = 0
    return Split(best, best_n_left, n_present, missing_left)


@inlined
def _count(sample: Sample, rows: Integers, column: int, missing_code: int, tally: Tally) -> int:
    codes = sample.codes[column]
    for row in rows:
        code = codes[row]
        tally.histogram[code, sample.classes[row]] += sample.draws[row]
        tally.bitmap[code >> np.uint32(6)] |= bit(code & 63)
        tally.bitmap_index[code >> np.uint32(12)] |= bit((code >> 6) & 63)
    n_present = 0
    for page in range(missing_code // 4096 + 1):
        words, tally.bitmap_index[page] = tally.bitmap_index[page], 0
        while words:
            word, words = pop_lowest_bit(words)
            word += 64 * page
            bits, tally.bitmap[word] = tally.bitmap[word], 0
            while bits:
                offset, bits = pop_lowest_bit(bits)
                tally.present[n_present] = 64 * word + offset
                n_present += 1
    return n_present


@inlined
def _best_prefix(tally: Tally, codes: Integers, also_left: int, min_leaf: int) -> tuple[float, int]:
    """Score every cut between ``codes``; the code ``also_left``, unless -1, starts on the left."""
    histogram, totals, left = tally.histogram, tally.totals, tally.left
    n_total = 0.0
    for label in range(len(totals)):
        left[label] = 0 if also_left < 0 else histogram[also_left, label]
        n_total += totals[label]
    best, best_n_left = -1.0, 0
    for position in range(len(codes) - 1):
        n_left = left_squares = right_squares = 0.0
        for label in range(len(totals)):
            count = left[label] + histogram[codes[position], label]
            left[label] = count
            n_left += count
            left_squares += count * count
            right_squares += (totals[label] - count) * (totals[label] - count)
        n_right = n_total - n_left
        score = (left_squares * n_right + right_squares * n_left) / (n_left * n_right)
        if score > best and min(n_left, n_right) >= min_leaf:
            best, best_n_left = score, position + 1
    return best, best_n_left


@inlined
def _sort_by_share(tally: Tally, codes: Integers, target: int) -> None:
    keys = tally.keys
    for position in range(len(codes)):
        counts, total = tally.histogram[codes[position]], 0
        for count in counts:
            total += count
        keys[position] = counts[target] / total
    sort_together(keys, codes)


@inlined
def sort_together(keys: Floats, codes: Integers) -> None:
    """Shell sort by key, then by code: in place, and quick for a few levels as for thousands."""
    stride = 1
    while stride < len(codes) // 3:
        stride = 3 * stride + 1
    while stride:
        for position in range(stride, len(codes)):
            key, code, hole = keys[position], codes[position], position
            while hole >= stride and (
                keys[hole - stride] > key
                or (keys[hole - stride] == key and codes[hole - stride] > code)
            ):
                keys[hole], codes[hole] = keys[hole - stride], codes[hole - stride]
                hole -= stride
            keys[hole], codes[hole] = key, code
        stride //= 3

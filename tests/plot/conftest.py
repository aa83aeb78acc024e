import pandas as pd
import pytest
from sklearn.datasets import make_blobs


@pytest.fixture
def blobs():
    """Three plain groups, with names for the rows and the columns."""
    centers = [[0, 0, 0], [9, 0, 3], [0, 14, 1]]
    X, _ = make_blobs([16, 12, 8], centers=centers, random_state=0)
    return pd.DataFrame(X, [f"r{row}" for row in range(36)], ["a", "b", "c"])

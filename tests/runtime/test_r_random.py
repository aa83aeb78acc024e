from numpy.testing import assert_array_equal

from skcluster._runtime.r_random import RStream
from tests.r import r_cases


@r_cases("sample")
def test_draws_as_r(table, params, expected):
    stream = RStream(params["seed"])
    for draw in "first", "second":
        assert_array_equal(stream.sample(params["n"], params["size"]), expected[draw])

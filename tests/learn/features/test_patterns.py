import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from oncomart.learn.features.patterns import group_rows

WHOLE = st.sampled_from([0.0, 1, -3, 2**29, -(2**29)])
ANY = WHOLE | st.sampled_from([0.5, 2.0**40, np.inf, np.nan])


@given(st.lists(st.tuples(WHOLE, WHOLE, ANY, WHOLE, ANY), max_size=12))
def test_groups_are_the_distinct_rows_in_order(rows):
    x = np.array(rows).reshape(-1, 5)
    group, member = group_rows(x.T, len(x))
    comparable = np.nan_to_num(x, nan=2e300, posinf=1e300)
    distinct, wanted = np.unique(comparable, axis=0, return_inverse=True)
    assert group.tolist() == wanted.ravel().tolist()
    assert np.array_equal(comparable[member], distinct)

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from edged.io.sinks.digits import csv_rows


def test_numbers_are_written_without_needless_zeros():
    watts = np.array([[0, 1000.5], [0.05, 999.999], [1_002_003, 7]])
    assert csv_rows(np.array([0.08, 1768392000]), watts) == b"0.08,0,0.05,1002003\n1768392000,1000.5,1000,7\n"


@given(st.lists(st.tuples(st.floats(0, 4e9), st.floats(0, 1e7), st.floats(0, 10)), min_size=1))
def test_what_is_written_reads_back(rows):
    table = np.array(rows)
    text = csv_rows(table[:, 0], table[:, 1:].T).decode()
    assert_allclose(np.loadtxt(text.splitlines(), delimiter=",", ndmin=2), table, rtol=0, atol=0.00501)

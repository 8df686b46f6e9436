"""The values that the statistics take and return."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]
Counts = NDArray[Any]  # how many rows each pattern stands for, as integers or floats


class NotEstimable(Exception):
    """The data cannot give this number. The message says why, and holds no patient's values."""


class Estimate(NamedTuple):
    """A value with its 95% interval, where one can be computed."""

    value: float
    low: float | None = None
    high: float | None = None


class Test(NamedTuple):
    statistic: float
    df: float | None
    p_value: float

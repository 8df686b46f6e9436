"""Intervals and p-values from a statistic and its reference distribution."""

from oncomart.stats.types import Estimate, Test

Z_95 = 1.959963984540054


def wald_interval(value: float, se: float, df: float | None = None) -> Estimate:
    """A symmetric 95% interval: normal, or Student's when there are degrees of freedom."""
    from scipy import special

    margin = se * (Z_95 if df is None else special.stdtrit(df, 0.975))
    return Estimate(float(value), float(value - margin), float(value + margin))


def two_sided_p(statistic: float, df: float | None = None) -> float:
    from scipy import special

    tail = special.ndtr(-abs(statistic)) if df is None else special.stdtr(df, -abs(statistic))
    return float(2 * tail)


def chi_square_test(statistic: float, df: int) -> Test:
    from scipy import special

    statistic = max(float(statistic), 0.0)  # rounding can leave a zero just below itself
    return Test(statistic, df, float(special.chdtrc(df, statistic)))

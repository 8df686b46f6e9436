import pytest

from oncomart.presentation import numbers


@pytest.mark.parametrize(
    ("write", "value", "text"),
    [
        (numbers.ratio, 16, "16.0"),
        (numbers.ratio, 0.421, "0.42"),
        (numbers.ratio, 0.004, "0.004"),
        (numbers.ratio, 4.6e9, ">999"),
        (numbers.p_value, 0.712, "0.71"),
        (numbers.p_value, 0.009, "0.009"),
        (numbers.p_value, 0.0499, "0.049"),
        (numbers.p_value, 1e-30, "<0.001"),
        (numbers.percent, 0.002, "0.20%"),
        (numbers.percent, 1e-7, "<0.01%"),
        (numbers.percent, 0.99999, ">99.9%"),
        (numbers.percent, 0, "0%"),
        (numbers.per_thousand, 0.00001, "<0.1"),
        (numbers.per_thousand, 0.9997, "999.7"),
        (numbers.threshold, 0.01815, "1.81%"),
        (numbers.threshold, 0.1, "10%"),
        (numbers.measure, 12004.2, "12,004"),
        (numbers.measure, 99.99, "100"),
        (numbers.decimal, -0.0001, "0.000"),
        (numbers.ratio, None, "–"),
    ],
)
def test_rounding_never_changes_what_a_number_says(write, value, text):
    assert write(value) == text


def test_a_rounded_count_is_written_as_its_range():
    written = [numbers.rough_count(n, 10) for n in (0, 10, 40, 1310)]
    assert written == ["0", "1–10", "31–40", "about 1,310"]
    assert numbers.rough_count(7, 0) == "7"

import pytest

from oncomart.presentation import numbers

WRITTEN = {
    numbers.ratio: {16: "16.0", 0.421: "0.42", 0.004: "0.004", 4.6e9: ">999", None: "–"},
    numbers.p_value: {0.712: "0.71", 0.009: "0.009", 0.0499: "0.049", 1e-30: "<0.001"},
    numbers.percent: {0.002: "0.20%", 1e-7: "<0.01%", 0.99999: ">99.9%", 0: "0%"},
    numbers.per_thousand: {0.00001: "<0.1", 0.9997: "999.7"},
    numbers.threshold: {0.01815: "1.81%", 0.1: "10%"},
    numbers.measure: {12004.2: "12,004", 99.99: "100"},
    numbers.decimal: {-0.0001: "0.000"},
}


@pytest.mark.parametrize("write", WRITTEN)
def test_rounding_never_changes_what_a_number_says(write):
    assert {value: write(value) for value in WRITTEN[write]} == WRITTEN[write]


def test_a_rounded_count_is_written_as_its_range():
    written = [numbers.rough_count(n, 10) for n in (0, 10, 40, 1310)]
    assert written == ["0", "1–10", "31–40", "about 1,310"]
    assert numbers.rough_count(7, 0) == "7"

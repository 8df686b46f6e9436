import random

from oncomart.scoring.worklists import worklist


def listed(nights, columns="record_id", as_of=None):
    table = worklist(nights.next(as_of), "s", nights.scores, days=30, synthetic=False)
    rows = nights.read(table, f"rank, {columns}")
    return [row[1] if len(row) == 2 else row[1:] for row in sorted(rows)]


def record(name, probability=None, day="2026-06-20", **rest):
    flagged = (probability or 0) >= 0.5
    return {
        "record_id": name,
        "probability": probability,
        "record_date": day,
        "flagged": flagged,
    } | rest


def test_rule_positive_patients_without_a_score_come_first_whatever_the_row_order(nights):
    rows = [
        record("psa 300", rule_positive=True),
        record("high", 0.9, rule_positive=False),
        record("tie a", 0.4),
        record("tie b", 0.4),
        record("low", 0.1, rule_positive=True),
        record("no psa"),
    ]
    for seed in range(3):
        nights.rebuild(*random.Random(seed).sample(rows, len(rows)))
        assert listed(nights) == [row["record_id"] for row in rows]


def test_each_undiagnosed_patient_appears_once_with_their_latest_pending_record(nights):
    nights.add(
        record("a earlier", 0.9, "2026-06-10", patient_id="a"),
        record("a latest", 0.3, patient_id="a"),
        record("b cancer", 0.5, "2019-01-01", patient_id="b", outcome=True, diagnosed=True),
        record("b pending", 0.8, patient_id="b"),
        record("c benign", 0.5, "2025-01-01", patient_id="c", outcome=False, diagnosed=False),
        record("c pending", 0.2, patient_id="c"),
        record("b", 0.1),  # a record's id that happens to equal a diagnosed patient's
    )
    assert listed(nights) == ["a latest", "c pending", "b"]


def test_the_window_follows_the_as_of_date_and_keeps_undated_and_booked_records(nights):
    nights.add(
        record("31 days", 0.9, "2026-05-30"),
        record("30 days", 0.8, "2026-05-31"),
        record("undated", 0.7, None),
        record("booked", 0.6, "2026-07-15"),
    )
    assert listed(nights, as_of="2026-06-30") == ["30 days", "undated", "booked"]
    assert listed(nights, as_of="2027-01-01") == ["undated"]


def test_where_dates_cannot_say_which_record_is_latest_the_more_urgent_is_listed(nights):
    nights.add(
        record("a dated", 0.2, patient_id="a"),
        record("a undated", 0.9, None, patient_id="a"),
        record("b scored", 0.7, patient_id="b"),
        record("b beyond range", patient_id="b", rule_positive=True),
    )
    assert listed(nights) == ["b beyond range", "a undated"]


def test_a_record_dated_in_the_future_hides_nothing(nights):
    nights.add(
        record("a urgent", 0.9, patient_id="a"),
        record("a mistyped", 0.1, "2062-06-20", patient_id="a"),
        record("b urgent", 0.8, patient_id="b"),
        record("b mistyped", 0.1, "2026-07-01", patient_id="b", outcome=True, diagnosed=True),
        record("c earlier", 0.95, "2026-06-10", patient_id="c"),
        record("c latest", 0.2, patient_id="c"),
        record("c booked", 0.3, "2026-07-15", patient_id="c"),
    )
    assert listed(nights, as_of="2026-06-30") == ["a urgent", "b urgent", "c booked"]


def test_records_that_share_an_id_and_name_no_patient_are_two_people(nights):
    nights.add(record("1", 0.9, record_qualifier="2025"), record("1", 0.2, record_qualifier="2026"))
    assert listed(nights, "record_qualifier") == ["2025", "2026"]


def test_being_newly_above_lasts_through_idle_nights_until_the_scores_change(nights):
    columns = "record_id, newly_above, above_since::varchar"
    nights.add(record("a", 0.9), record("b", 0.2))
    first = [("a", True, "2026-06-21"), ("b", False, None)]
    assert listed(nights, columns, "2026-06-21") == first
    assert listed(nights, columns, "2026-06-22") == first
    nights.add(record("b", 0.6))
    second = [("a", False, "2026-06-21"), ("b", True, "2026-06-23")]
    assert listed(nights, columns, "2026-06-23") == second
    assert listed(nights, columns, "2026-06-24") == second

from oncomart.scoring.draft import MAX_PARTS
from oncomart.scoring.first_scores import all_first_scores, extend_first_scores


def history(nights):
    first = extend_first_scores(nights.next(), "s", nights.scores)
    return sorted(nights.read(first, "record_id, probability, model_version, release"))


def test_only_a_score_given_before_the_outcome_is_kept_and_it_never_changes(nights):
    nights.add(
        {"record_id": "pending", "probability": 0.2},
        {"record_id": "known", "probability": 0.3, "outcome": True},
        {"record_id": "no psa yet"},
    )
    assert history(nights) == [("pending", 0.2, "v1", "r1")]
    nights.add(
        {"record_id": "pending", "probability": 0.5},
        {"record_id": "no psa yet", "probability": 0.6},
    )
    both = [("no psa yet", 0.6, "v1", "r2"), ("pending", 0.2, "v1", "r1")]
    assert history(nights) == both
    nights.rebuild({"record_id": "pending", "probability": 0.9, "model_version": "v2"})
    assert history(nights) == both


def test_the_same_id_in_another_year_is_another_record(nights):
    for year in ("2011", "2012"):
        nights.add({"record_id": "1", "record_qualifier": year, "probability": 0.1})
        found = history(nights)
    assert [row[-1] for row in found] == ["r1", "r2"]


def test_parts_already_seen_are_not_read_again(nights):
    [seen] = nights.add({"record_id": "a", "probability": 0.1}).parts
    history(nights)
    (nights.draft.workspace.root / seen.path).unlink()
    nights.add({"record_id": "b", "probability": 0.2})
    assert [row[0] for row in history(nights)] == ["a", "b"]


def test_many_nights_make_few_files_and_lose_no_row(nights):
    for night in range(MAX_PARTS + 2):
        nights.add({"record_id": str(night), "probability": 0.1})
        first = extend_first_scores(nights.next(), "s", nights.scores)
    assert len(first.parts) == 2
    assert nights.read(first, "count(*), count(distinct release)") == [(MAX_PARTS + 2,) * 2]


def test_history_outlives_its_study(nights):
    nights.add({"record_id": "a", "probability": 0.1})
    history(nights)
    all_first_scores(nights.next())
    assert nights.read(all_first_scores(nights.next()), "record_id") == [("a",)]

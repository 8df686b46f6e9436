from datetime import UTC, datetime, timedelta

from oncomart.intake.batch_log import read_log
from oncomart.intake.records.accepted import commit
from oncomart.operations.attention import needs_attention


def pass_days(desk, days):
    then = f"{datetime.now(UTC) - timedelta(days):%Y-%m-%d %H:%M:%S}"
    commit(desk.workspace, [batch.but(loaded_at=then) for batch in read_log(desk.workspace)])


def quiet(desk):
    found = [c.message for c in needs_attention(desk.workspace) if c.kind == "stale_source"]
    return [message.partition(".yml")[0].rpartition("/")[2] for message in found]


def test_each_mapping_is_overdue_by_its_own_deliveries(desk):
    north, south = (
        desk.save(
            f"{{expect_every_days: 7, columns: {{site: {{constant: {name}}}}}}}", f"{name}.yml"
        )
        for name in ("north", "south")
    )
    desk.load("record_id\n1\n", mapping=north)
    old = desk.save("record_id\n2\n")
    desk.load(old, mapping=south)
    pass_days(desk, 6.9)
    assert quiet(desk) == []
    pass_days(desk, 7.1)
    desk.load("record_id\n3\n", mapping=north)
    assert quiet(desk) == ["south"]

    south.write_text("expect_every_days: 7", "utf-8")
    desk.load(old, mapping=south)
    assert quiet(desk) == ["south"]  # reading an old file anew is no delivery
    south.write_text("expect_every_days: 30", "utf-8")
    assert quiet(desk) == []


def test_a_pull_that_has_never_brought_anything_is_overdue_from_when_it_was_written(desk):
    pull = "{source: polyps, url: 'sqlite:///x', query: select 1, expect_every_days: DAYS}"
    for days, expected in (("1", []), ("1e-12", ["lab"])):
        desk.save(pull.replace("DAYS", days), "workspace/pulls/lab.yml")
        assert quiet(desk) == expected

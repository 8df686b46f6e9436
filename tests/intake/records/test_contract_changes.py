import pytest

from oncomart.errors import InputError
from oncomart.intake.quality.repair import withdraw
from oncomart.intake.records.accepted import read_accepted


def write_contract(desk, kind, unit="mm"):
    text = f"""
        sources:
          - name: raw
            tables:
              - name: scans
                columns:
                  - {{name: record_id, data_type: varchar, config: {{meta: {{required: true}}}}}}
                  - {{name: size, data_type: {kind}, config: {{meta: {{unit: {unit}}}}}}}
    """
    desk.save(text, "workspace/dbt_project/models/scans.yml")


@pytest.mark.parametrize(
    ("before", "cell", "after", "cause"),
    [
        ("double", "4.6", ["integer"], "is now integer, which would change 1 of the values"),
        ("double", "4.6", ["boolean"], "is now boolean"),
        ("varchar", "007", ["bigint"], "stored as varchar"),
        ("bigint", "3000000000", ["integer"], "stored as bigint"),
        ("double", "4.6", ["double", "cm"], "is now in cm, but its stored values are in mm"),
    ],
)
def test_a_change_that_would_alter_stored_values_is_refused(desk, before, cell, after, cause):
    write_contract(desk, before)
    path = desk.save(f"record_id,size\n1,{cell}\n")
    batch = desk.load(path, "scans")
    write_contract(desk, *after)
    for command in (lambda: read_accepted(desk.workspace), lambda: desk.load(path, "scans")):
        with pytest.raises(InputError, match=f"scans, column size: .*{cause}.*{batch.batch_id}"):
            command()
    withdraw(desk.workspace, batch.batch_id)
    again = desk.load(path, "scans")
    assert (again.sequence, again.status) == (batch.sequence, "accepted")


def test_a_change_that_keeps_every_value_is_allowed(desk):
    write_contract(desk, "double")
    desk.load("record_id,size\n1,4\n", "scans")
    write_contract(desk, "integer", "millimetres")
    assert desk.current("size", "scans") == {"1": 4}

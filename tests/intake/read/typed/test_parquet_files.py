import uuid
from datetime import timedelta

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from oncomart.errors import InputError

pytestmark = pytest.mark.usefixtures("no_batch_checks")


@pytest.mark.parametrize("unit", ["s", "ms", "ns"])
def test_a_duration_is_days_and_a_uuid_is_its_usual_text(desk, unit):
    person = uuid.UUID(int=0xAB << 120)
    table = {
        "patient_id": pa.array([person.bytes] * 3, pa.uuid()),
        "marker": ["psa"] * 3,
        "day": pa.array([timedelta(1), timedelta(-400.5), None], pa.duration(unit)),
        "value": [4, 5, 6],
    }
    pq.write_table(pa.table(table), path := desk.folder / "a.parquet")
    batch = desk.load(path, "marker_results")
    assert desk.column(batch, "day") == [1, -400.5]
    assert desk.column(batch, "patient_id") == [str(person)] * 2


def test_bytes_that_are_no_text_are_named_as_the_cause(desk):
    pq.write_table(pa.table({"record_id": [b"\xff"]}), path := desk.folder / "a.parquet")
    with pytest.raises(InputError, match="not UTF-8"):
        desk.load(path)

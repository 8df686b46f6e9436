"""Format 1 at its edges. `tests/operations/format_1` has a whole workspace by that release."""

import hashlib

import pyarrow as pa
import pyarrow.parquet as pq

from oncomart.files import write_json
from oncomart.intake.erasing.format_1_batches import upgrade_batches
from oncomart.intake.erasing.raw_erasure import unblock


def store(desk, *files, erased=()):
    batches = []
    for sequence, columns in enumerate(files, 1):
        id, rows = f"{sequence:012}", len(columns["record_id"])
        part = f"data/raw/prostate_biopsies/{id}.parquet"
        marks = {"_batch_id": [id] * rows, "_line": range(2, rows + 2)}
        pq.write_table(pa.table(columns | marks), desk.save("", f"workspace/{part}"))
        batches.append(
            {"source": "prostate_biopsies", "batch_id": id, "sequence": sequence, "parts": [part]}
            | {"status": "accepted", "file": f"{sequence}.csv", "sha256": id, "columns": [*columns]}
            | {"rows_read": rows, "rows_loaded": rows, "rows_filtered": 0, "rows_quarantined": 0}
            | {"loaded_at": "2026-01-01 00:00:00", "missing": dict.fromkeys(columns, 0)}
        )
    write_json(desk.workspace.data / "batches.json", {"batches": batches})
    hashes = [hashlib.sha256(f"keypatient_id\x1f{id}".encode()).hexdigest() for id in erased]
    blocklist = {"secret": "key", "hashes": {"patient_id": hashes}}
    write_json(desk.workspace.data / "erased.json", blocklist)


def test_ids_are_respelt_and_outcomes_wait_and_both_are_announced(desk):
    biopsies = {"record_id": ["'007", "8.00", "9"], "psa_ng_ml": [4.0, 5.0, 6.0]}
    store(desk, biopsies, {"record_id": ["8", "10"], "cancer": [True, False]})
    assert list(upgrade_batches(desk.workspace)) == [
        "1.csv: 2 ids lost their quotes or number formatting.",
        "2.csv: 1 outcomes match no record, and now wait for theirs.",
    ]
    assert desk.current("cancer") == {"007": None, "8": True, "9": None}
    before = desk.stored_bytes()
    list(upgrade_batches(desk.workspace))
    assert (desk.stored_bytes(), b"8.00" in before) == (before, False)


def test_the_old_blocklist_covers_other_spellings_and_those_who_came_back_are_named(desk):
    patients = {"record_id": ["1", "2", "3"], "patient_id": ["00456", "77", "7700123"]}
    store(desk, patients, erased=["00123", "MRN9", "00077", "7700123", "typo", "123 456 789"])
    spared, returned = upgrade_batches(desk.workspace)
    assert spared.startswith("1 stored ids differ from an erased one")
    assert returned.startswith("1.csv, line 4: an erased patient was loaded again")
    unblock(desk.workspace, "typo")
    batch = desk.load("record_id,mrn\n4,123.0\n5,mrn9\n6,77\n7,00077\n8,typo\n9,123 456 789\n")
    assert desk.column(batch, "patient_id") == ["77", "typo"]

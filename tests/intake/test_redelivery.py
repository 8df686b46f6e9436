import os

import pytest

from oncomart.intake.batch_log import read_log
from oncomart.intake.ingest import ingest
from oncomart.intake.quality.repair import withdraw


def deliver(desk, name, psa, **options):
    path = desk.save(f"record_id,psa\n1,{psa}\n", name)
    os.utime(path, (1e9, 1e9 + len(read_log(desk.workspace))))
    return desk.load(path, **options)


def psa(desk):
    return desk.current("psa_ng_ml")["1"]


@pytest.mark.parametrize(
    "names",
    [
        ["export.csv"] * 3,
        ["mon.csv", "tue.csv", "wed.csv"],
        ["PsaDonnerstag.csv", "PsaFreitag.csv", "PsaMontag.csv"],
        ["30-Jan-26/export.csv", "31-Jan-26/export.csv", "01-Feb-26/export.csv"],
        ["week 9.csv", "week 10.csv", "week 11.csv"],
        [f"2026-01-0{day}/export.csv" for day in (1, 2, 3)],
    ],
)
def test_a_delivery_that_reverts_a_change_counts(desk, names, capsys):
    for name, value in zip(names, (40, 0.4, 40), strict=True):
        deliver(desk, f"nightly/{name}", value)
        assert psa(desk) == value
    assert "withdraw" not in capsys.readouterr().err
    log = read_log(desk.workspace)
    ingest(desk.workspace, "prostate_biopsies", desk.folder / "nightly")
    assert read_log(desk.workspace) == log


def test_an_old_file_undoes_no_correction_when_loaded_again_moved_or_copied(desk):
    first = deliver(desk, "export.csv", 40)
    deliver(desk, "correction.csv", 0.4)
    moved = (desk.folder / "export.csv").rename(desk.folder / "archived.csv")
    assert desk.load(moved) == deliver(desk, "export.csv", 40) == first
    assert "would undo batch" in deliver(desk, "copy.csv", 40).alarms[0]
    assert psa(desk) == 0.4


def test_a_weekdays_file_counts_each_week_but_not_when_its_folder_is_copied(desk):
    for name, value in (("mon", 40), ("tues", 0.4), ("mon", 40), ("tues", 0.4)):
        deliver(desk, f"nightly/{name}.csv", value)
        assert psa(desk) == value
    for name in ("mon", "tues"):
        (desk.folder / f"nightly/{name}.csv").touch()
    ingest(desk.workspace, "prostate_biopsies", desk.folder / "nightly")
    assert len(read_log(desk.workspace)) == 4


def test_a_withdrawn_file_that_comes_again_is_held(desk):
    withdraw(desk.workspace, deliver(desk, "export.csv", 400).batch_id)
    deliver(desk, "export.csv", 4)
    assert (deliver(desk, "export.csv", 400).status, psa(desk)) == ("held", 4)


def test_a_renamed_mapping_changes_nothing_and_still_corrects_itself(desk):
    mapping = desk.save("columns: {site: {constant: A}}", "old.yml")
    first = deliver(desk, "export.csv", 40, mapping=mapping)
    deliver(desk, "correction.csv", 0.4)
    mapping = mapping.rename(desk.folder / "new.yml")
    assert deliver(desk, "export.csv", 40, mapping=mapping) == first
    mapping.write_text("columns: {site: {constant: B}}")
    assert deliver(desk, "export.csv", 40, mapping=mapping).sequence == first.sequence
    assert (psa(desk), desk.current("site")) == (0.4, {"1": "B"})

    copy = desk.save("columns: {site: {constant: B}, cores: {constant: 12}}", "copy.yml")
    assert (deliver(desk, "export.csv", 40, mapping=copy).status, psa(desk)) == ("held", 0.4)


@pytest.mark.parametrize("is_withdrawn", [False, True])
def test_a_file_that_is_read_again_keeps_its_place(desk, is_withdrawn):
    path = desk.save("record_id,psa\n1,40\n2,5\n")
    first = desk.load(path)
    deliver(desk, "correction.csv", 0.4)
    if is_withdrawn:
        withdraw(desk.workspace, first.batch_id)
    assert desk.load(path).batch_id == first.batch_id
    anew = desk.load(path, again=True)
    assert [batch.status for batch in read_log(desk.workspace)] == ["withdrawn", *["accepted"] * 2]
    assert (anew.sequence, desk.current("psa_ng_ml")) == (first.sequence, {"1": 0.4, "2": 5})
    assert desk.load(path) == anew

import gzip
from datetime import date

import polars as pl
import pytest

from oncomart.errors import InputError
from oncomart.intake.ingest import ingest

ROOT = '<NaaccrData baseDictionaryUri="http://naaccr.org/naaccrxml/naaccr-dictionary-{}.xml">'


def items(**values):
    return "".join(f'<Item naaccrId="{name}">{value}</Item>' for name, value in values.items())


def patient(number, *tumours, **own):
    numbered = (
        {"tumorRecordNumber": f"{number:02}", "primarySite": "C619"} | tumour
        for number, tumour in enumerate(tumours, 1)
    )
    lines = [f"<Tumor>{items(**tumour)}</Tumor>" for tumour in numbered]
    return "\n".join([f"<Patient>{items(patientIdNumber=number, **own)}", *lines, "</Patient>"])


def document(*patients, version=250, **own):
    return "\n".join([ROOT.format(version) + items(**own), *patients, "</NaaccrData>"])


def test_items_apply_to_everything_below_them_and_to_nobody_else(file, load):
    dead = {"vitalStatus": 0, "causeOfDeath": "C61", "dateOfLastContact": "202103"}
    patients = (
        patient("007", {"dateOfDiagnosis": "20210320"}, {"dateOfDiagnosis": "2019"}, **dead),
        patient("008"),
        patient("009", {"dateOfDiagnosis": "201905"}, sexAssignedAtBirth=1, race1="02"),
    )
    batch, rows = load(
        "registry_cases", file("a.xml", document(*patients, version=260, registryId=15))
    )
    assert (batch.format, batch.rows_filtered) == ("naaccr", 1)
    wanted = "record_id patient_id year diagnosis_date last_contact_date cause_of_death sex race"
    assert rows.select(wanted.split()).rows() == [
        ("15-007-01", "15-007", 2021, date(2021, 3, 20), date(2021, 3, 20), "C61", None, None),
        ("15-007-02", "15-007", 2019, None, date(2021, 3, 15), "C61", None, None),
        ("15-009-01", "15-009", 2019, date(2019, 5, 15), None, None, "male", "black"),
    ]


def test_psa_and_gleason_of_either_era(file, load):
    factors = {f"csSiteSpecificFactor{n}": v for n, v in {1: "045", 6: "007", 8: "009"}.items()}
    cases = [
        ({"psaLabValue": "4.5", "gleasonScoreClinical": "07"}, (4.5, None, 7)),
        ({"psaLabValue": "0.1", "gleasonScoreClinical": "X9"}, (0.1, "<=", None)),
        ({"psaLabValue": "XXX.1"}, (1000, ">=", None)),
        ({"psaLabValue": "XXX.7"}, (None, None, None)),
        (factors | {"dateOfDiagnosis": "20090101"}, (4.5, None, 7)),
        (factors | {"dateOfDiagnosis": "20150101"}, (4.5, None, 9)),
        (factors | {"dateOfDiagnosis": "20150101", "primarySite": "C509"}, (None, None, None)),
    ]
    tumours = [*(tumour for tumour, _ in cases), {"behaviorCodeIcdO3": "7"}]
    batch, rows = load("registry_cases", file("a.xml", document(patient(1, *tumours))))
    assert rows.select("psa_ng_ml", "psa_qualifier", "gleason_score").rows() == [
        m for _, m in cases
    ]
    assert [(r.first_line, r.column_name) for r in batch.reasons] == [(10, "behaviour")]


def test_no_name_or_address_is_stored_or_can_be_mapped(desk):
    person = {"nameLast": "Zebedee", "addrAtDxCity": "Zebedee", "medicalRecordNumber": "M1"}
    text = document(patient(1, {}, {"primarySite": "bad"}, **person))
    path = desk.save(gzip.compress(text.encode("utf-16")), "a.xml.gz")
    batch = desk.load(path, "registry_cases", "columns: {patient_id: medicalRecordNumber}")
    assert (desk.column(batch, "patient_id"), batch.rows_quarantined) == (["M1"], 1)
    assert b"Zebedee" not in desk.stored_bytes()
    with pytest.raises(InputError, match="the file lacks"):
        desk.load(path, "registry_cases", "columns: {patient_id: nameLast}")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('<!DOCTYPE a [<!ENTITY e "1">]>' + document(patient("&e;", {})), "DOCTYPE"),
        (document(patient(1, {}))[:-20], "line 4, column 1: not well-formed"),
        (document(version=160), "versions 18 to 26"),
        ('<?xml version="1.0"?><rows/>', "only in NAACCR's format"),
        (document("<Tumor/>"), "line 2: a Tumor must be inside a Patient"),
        (
            document(patient(1, {}).replace("<Tumor>", items(patientIdNumber=2) + "<Tumor>")),
            "twice",
        ),
        (document(patient("1" * 5_000_000, {})), "limit"),
    ],
    ids=lambda text: text[:20],
)
def test_a_file_that_is_not_sound_is_refused(file, load, text, cause):
    with pytest.raises(InputError, match=cause):
        load("registry_cases", file("a.xml", text))


@pytest.mark.parametrize("version", ["v180", "v250"])
def test_the_published_samples_give_the_counts_that_r_does(
    new_workspace, public_data, expected, version
):
    workspace, path = new_workspace(), public_data / f"naaccr_{version}_incidence.xml.gz"
    (batch,) = ingest(workspace, "registry_cases", path)
    rows = pl.read_parquet(workspace.root / batch.parts[0])
    # The newer sample's PSA values are random, with a median of 465, which is rightly doubted.
    assert (batch.reasons, len(batch.alarms)) == ((), version == "v250")
    # R counts psaLabValue alone. Earlier years have their PSA in a site-specific factor.
    psa = rows.filter(pl.col("year") >= 2018)["psa_ng_ml"]
    assert expected["naaccr"][version] == {
        "patients": rows["patient_id"].n_unique(),
        "tumours": rows["record_id"].n_unique(),
        "prostate_site": (rows["primary_site"] == "C619").sum(),
        "psa_values": psa.count(),
        "psa_sum": pytest.approx(psa.sum()),
    }


def test_the_line_offered_for_ids_known_without_their_zeros_works(desk):
    desk.load("record_id,patient_id,psa\n1,104,4\n")
    path = desk.save(document(patient("00000104", {})), "a.xml")
    line = desk.load(path, "registry_cases").alarms[0].split("`")[1]
    batch = desk.load(path, "registry_cases", line)
    assert desk.column(batch, "patient_id") == ["104"]

import csv
import gzip
import io
from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from oncomart.errors import InputError
from oncomart.intake.read import text_blocks

pytestmark = pytest.mark.usefixtures("no_batch_checks")

CLEAN = (
    "record_id,site,exam_date,psa_ng_ml,cancer\n"
    "R1,Zürich,2012-03-14,4.5,true\n"
    "R2,Genève,2012-04-02,12,false\n"
    "R3,Zürich,2013-11-30,,\n"
)
HEADER, BODY = CLEAN.split("\n", 1)
EXPECTED = [
    ("R1", "Zürich", date(2012, 3, 14), 4.5, None, True),
    ("R2", "Genève", date(2012, 4, 2), 12.0, None, False),
    ("R3", "Zürich", date(2013, 11, 30), None, None, None),
]
VARIANTS = {
    "clean": CLEAN,
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace("4.5", "4,5"),
    "Excel's separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "spaces around cells": CLEAN.replace(",", " , "),
    "all quoted": "".join('"' + row.replace(",", '","') + '"\n' for row in CLEAN.splitlines()),
    "quoted after a space": CLEAN.replace(",Zürich", ', "Zürich"'),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "DOS end of file": CLEAN + "\x1a",
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators below the header": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "empty rows": "\n\n" + CLEAN.replace("\n", "\n\n,,,,\n  \n"),
    "padded title": "Biopsies of 2012,,,,\nExported,2013-12-01,,,\n,,,,\n" + CLEAN,
    "title with commas": "Biopsies, by site, for Dr Smith\n\n" + CLEAN,
    "footer": CLEAN + "\n(3 rows affected)\n",
    "totals": CLEAN + "Total,,,16.5,\nExported by the laboratory,,,,\n",
    "repeated header": CLEAN.replace("R3", HEADER + "\nR3"),
    "other headers": "Record ID, CENTRE ,Biopsy date,PSA (µg/L),Cancer\n" + BODY,
    "index column": "," + HEADER + "\n" + "".join(f"0,{row}\n" for row in BODY.splitlines()),
    "gzip": gzip.compress(CLEAN.encode()),
    **{name: CLEAN.encode(name) for name in ("utf-8-sig", "cp1252", "utf-16", "utf-16-be")},
}


@pytest.mark.parametrize("name", VARIANTS)
def test_a_file_as_users_save_it_gives_the_clean_result(desk, name):
    batch = desk.load(VARIANTS[name])
    assert [tuple(row.values()) for row in desk.records(batch)] == EXPECTED
    assert batch.rows_quarantined == 0


def test_a_row_with_an_extra_cell_is_quarantined_alone(desk):
    batch = desk.load("record_id,psa\n1,4.1\n2,5.0\n3,6,2\n")
    assert desk.column(batch, "psa_ng_ml") == [4.1, 5.0]
    assert desk.faults(batch) == [(4, "", "has 3 cells where the header has 2")]


def test_columns_bind_by_header_not_position(desk):
    batch = desk.load("age,record_id,psa\n61,1,70\n")
    assert (desk.column(batch, "age_years"), desk.column(batch, "psa_ng_ml")) == ([61], [70])


def test_lines_are_those_of_the_file(desk):
    batch = desk.load('Title\n\nrecord_id,note,psa\n1,"two\n\nlines",4\n\n2,,high\n3,,5\n4\n')
    assert desk.column(batch, "_line") == [4, 9]
    assert [line for line, *_ in desk.faults(batch)] == [8, 10]


@pytest.mark.parametrize("later", ["", '"', '"x"'])
def test_a_stray_quote_swallows_no_other_row(desk, later):
    batch = desk.load(f'record_id,psa,note\n1,4,"open\n2,5,\n3,6,\n4,7,b{later}\n')
    assert desk.column(batch, "record_id") == ["2", "3", "4"]
    assert [line for line, *_ in desk.faults(batch)] == [2]


@pytest.mark.parametrize("first", ["finding\naverage", "site\nPage Memorial"])
def test_a_last_record_that_begins_like_a_footer_is_kept(desk, first):
    header, cell = first.split("\n")
    batch = desk.load(f"{header},record_id,age\n{cell},1,60\n{cell},2,61\n", "colonoscopies")
    assert batch.rows_loaded == 2


def test_an_encoding_that_shows_late_is_refused_until_named(desk, monkeypatch):
    monkeypatch.setattr(text_blocks, "_SAMPLE_BYTES", 20)
    path = desk.save(CLEAN.encode("cp1252"))
    with pytest.raises(InputError, match=r"line 2: .*--encoding cp1252"):
        desk.load(path)
    assert desk.column(desk.load(path, encoding="cp1252"), "site")[0] == "Zürich"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        ("psa,age\n4,60\n", "requires record_id"),
        ("record_id,psa,PSA\n1,2,3\n", "both `psa` and `PSA`"),
        ("record_id,psa,psa\n1,2,3\n", "both `psa` and `psa #2`"),
        ("record_id,Age (group)\n1,7\n", "at the exam, in years"),
        (gzip.compress(CLEAN.encode())[:-12], "damaged or cut short"),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(256)), "not a kind of file"),
    ],
)
def test_a_refusal_names_its_cause_and_leaves_nothing(desk, content, cause):
    with pytest.raises(InputError, match=cause):
        desk.load(content)
    assert [path.name for path in desk.workspace.data.rglob("*.*")] in ([], ["writer.lock"])


@given(
    sites=st.lists(st.text('ab"\n ;', max_size=6), min_size=1, max_size=25),
    gaps=st.lists(st.integers(0, 2), min_size=25, max_size=25),
    block=st.integers(5, 80),
)
def test_records_and_lines_agree_with_the_csv_module_at_any_block_size(
    new_desk, sites, gaps, block
):
    content, lines = io.StringIO(), []
    writer = csv.writer(content, lineterminator="\n")
    writer.writerow(["record_id", "site", "psa"])
    for number, site in enumerate(sites):
        content.write("\n" * gaps[number])
        lines.append(content.getvalue().count("\n") + 1)
        writer.writerow([number, f"x{site}y", number])
    desk = new_desk()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(text_blocks, "BLOCK_CHARACTERS", block)
        batch = desk.load(content.getvalue())
    assert desk.column(batch, "_line") == lines
    assert desk.column(batch, "site") == [" ".join(f"x{site}y".split()) for site in sites]


PIECES = [*',,,,\n\n"; 145.-<', "abc", "yes", "N/A", "\r", "é", "\0", "2012-01-31", "1e999"]


@given(st.lists(st.sampled_from(PIECES), max_size=60).map("".join))
def test_for_any_input_each_line_is_loaded_filtered_or_quarantined(new_desk, noise):
    desk = new_desk()
    content = f"record_id,psa,cancer\nR1,4,no\n{noise}"
    try:
        batch = desk.load(content, mapping="{header_line: 1, separator: ',', encoding: utf-8}")
    except InputError as refusal:
        assert "mapping line" in str(refusal)
        return
    loaded, quarantined = set(desk.column(batch, "_line")), {f[0] for f in desk.faults(batch)}
    assert len(quarantined) == batch.rows_quarantined
    assert not loaded & quarantined
    if '"' not in noise:
        lines = io.StringIO(content, newline=None).readlines()[1:]
        assert batch.rows_read == sum(bool(line.strip(", \n")) for line in lines)

import csv
import json
import stat

import openpyxl
import pytest

from oncomart.errors import InputError

FILE = """\
Referrals, March
MRN;Age;PSA (µg/L);African ancestry;DRE abnormal;Remark
007;65;4,0;no;;=1+1
008;65;4000 pg/mL;N;unknown;-3
009;65;>100;no;;
010;65;high;no;;
011;;4,0;no;;
012;65;4,0;maybe;;
013;65
014;70;12,5 H;yes;yes;"a; b"
"""


def predict(lab, text, name="out.csv", model="pbcg_2018", *more):
    file, out = lab.workspace.root / "in.csv", lab.workspace.root / name
    file.write_text(text, encoding="utf-8")
    return lab.command("predict", model, "--file", file, "--out", out, *more), out


def rows_of(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def typed(lab, *values):
    return json.loads(lab.command("predict", "pbcg_2018", *values, "--json"))["probability"]


def test_each_row_gets_what_typing_it_would_give_or_a_reason(lab):
    printed, out = predict(lab, FILE)
    rows = rows_of(out)
    usual = typed(lab, "age_years=65", "psa_ng_ml=4", "african_ancestry=no")
    last = typed(lab, "age_years=70", "psa_ng_ml=12.5", "african_ancestry=yes", "dre_abnormal=yes")
    risks = [row["probability"] and float(row["probability"]) for row in rows]
    assert risks == [usual, usual, "", "", "", "", "", last]
    causes = [
        "psa_ng_ml is outside",
        "psa_ng_ml: not a",
        "age_years is missing",
        "yes or no",
        "cells",
    ]
    for row, cause in zip(rows[2:7], causes, strict=True):
        assert cause in row["reason_not_scored"]
    assert (rows[0]["MRN"], [row["Remark"] for row in rows[:2]]) == ("007", ["'=1+1", "-3"])
    assert "8 rows" in printed and "5 are not scored" in printed and "family_history" in printed
    assert stat.S_IMODE(out.stat().st_mode) == 0o600


def test_a_mapping_for_loading_serves_and_excel_is_written(lab):
    mapping = lab.workspace.root / "m.yml"
    mapping.write_text(
        "columns: {record_id: n, psa_ng_ml: a, age_years: b, african_ancestry: {constant: no}}",
        encoding="utf-8",
    )
    _, out = predict(lab, "n,a,b\n1,4,65\n", "out.xlsx", "pbcg_2018", "--mapping", mapping)
    header, row = openpyxl.load_workbook(out).active.values
    usual = typed(lab, "age_years=65", "psa_ng_ml=4", "african_ancestry=no")
    assert row[header.index("probability")] == pytest.approx(usual)


@pytest.mark.parametrize(
    ("text", "name", "cause"),
    [
        ("age,african ancestry\n65,no\n", "out.csv", "needs psa_ng_ml"),
        ("age,psa,african ancestry\n65,4,no\n", "out.txt", "must end in"),
        ("age,psa,african ancestry\n65,4,no\n", "in.csv", "the file to be read"),
        ('age,psa,african ancestry\n65,"4,500",no\n', "out.csv", "decimal"),
    ],
)
def test_a_file_that_cannot_be_scored_leaves_nothing(lab, text, name, cause):
    with pytest.raises(InputError, match=cause):
        predict(lab, text, name)
    assert not list(lab.workspace.root.glob("*out*"))

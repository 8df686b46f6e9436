import io
import math
import re

import pytest
from pypdf import PdfReader

from oncomart.errors import InputError
from oncomart.presentation.blocks import Figure, Heading, TextTable
from oncomart.presentation.charts import axis, plain
from oncomart.presentation.rendering import html_document, pdf_document
from oncomart.presentation.report import report, write_report
from oncomart.scoring.prediction import predict
from oncomart.studies.registry.model_versions import open_model


def cells(row):
    return re.findall(r"<td[^>]*>(.*?)</td>", row)


def text_in_pdf(content):
    return "\n".join(page.extract_text() for page in PdfReader(io.BytesIO(content)).pages)


@pytest.fixture(scope="module")
def page(biopsy_workspace, oncomart, tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    oncomart("report", "prostate_biopsy", "-w", biopsy_workspace.root, cwd=folder)
    return (folder / "prostate_biopsy.html").read_text(encoding="utf-8")


def test_it_follows_the_checklist_and_marks_what_a_person_must_supply(page):
    assert list(map(int, re.findall(r"<small>item (\d+)</small>", page))) == list(range(2, 28))
    assert "For the authors to supply" in page.partition("item 17")[2].partition("item 18")[0]
    assert "Synthetic data" in page


def test_it_needs_no_other_file(page):
    assert page.count("<svg") >= 8
    assert not re.search(r"<script|<link|<img|\bsrc=|\bhref=|@import|url\((?!#)", page)
    ids = re.findall(r' id="([^"]+)"', page)
    assert len(ids) == len(set(ids))
    assert set(re.findall(r"url\(#([^)]+)\)", page)) <= set(ids)


def test_a_reader_can_rebuild_the_equation(page, biopsy_workspace):
    section = page.partition("The equation")[2].partition("For comparison")[0]
    rows = {row[0]: row[1:] for row in map(cells, section.split("<tr")[1:]) if row}
    beta = {name: float(row[0]) for name, row in rows.items() if re.match(r"-?\d", row[0])}
    assert rows["PSA"][0] == "x = log₂(the value in ng/ml, or 0.1 if that is more)"
    t, x = [float(knot) for knot in rows["PSA"][1].split("; ")], math.log2(23)
    p = [max(x - knot, 0) ** 3 for knot in t]
    curved = p[0] - p[1] * (t[2] - t[0]) / (t[2] - t[1]) + p[2] * (t[1] - t[0]) / (t[2] - t[1])
    terms = {"Intercept": 1, "Age: x": 68, "Prostate volume: x": math.log2(40)}
    terms |= {"PSA: spline 1": x, "PSA: spline 2": curved / (t[2] - t[0]) ** 2}
    terms["Abnormal rectal exam: yes"] = 1
    given = {"age_years": 68, "psa_ng_ml": 23, "prostate_volume_ml": 40, "dre_abnormal": True}
    given |= dict.fromkeys(["prior_negative_biopsy", "family_history", "african_ancestry"], False)
    given["trus_echogenicity"] = "isoechoic"
    log_odds = sum(beta[name] * value for name, value in terms.items())
    model = open_model(biopsy_workspace, "prostate_biopsy")
    assert 1 / (1 + math.exp(-log_odds)) == pytest.approx(predict(model, given).probability, 1e-5)


def test_it_names_no_patient(page):
    assert not re.search(r"SYN-[A-Z]\d", page)


def test_a_pdf_is_a_real_one_with_the_same_text(biopsy_workspace, page, tmp_path):
    write_report(biopsy_workspace, "prostate_biopsy", tmp_path / "report.PDF")
    text = text_in_pdf((tmp_path / "report.PDF").read_bytes())
    assert list(map(int, re.findall(r"(?m)item (\d+)$", text))) == list(range(2, 28))
    figures = set(re.findall(r">(\d\.\d{3}) \(", page))
    assert len(figures) > 30
    assert all(words in text for words in ("Synthetic data", "Net benefit for each", *figures))


def test_another_kind_of_file_is_refused(biopsy_workspace, tmp_path):
    with pytest.raises(InputError, match=r"must end in \.html or \.pdf"):
        write_report(biopsy_workspace, "prostate_biopsy", tmp_path / "report.docx")


def test_an_unknown_study_is_refused_with_the_choices(biopsies):
    with pytest.raises(InputError, match="Choose from: prostate_biopsy"):
        report(biopsies, "prostate")


def test_markup_stays_text_in_tables_and_charts():
    name = """</text><script>alert("x")</script>' + datum.x + '"""
    rows = [
        {"label": name, "series": series, "x": 1, "low": 0, "high": 2, "tip": name}
        for series in (name, "other")
    ]
    chart = Figure(name, plain.intervals(rows, name, axis("x", name)), name)
    page = html_document(name, [Heading(name), TextTable([name], [[name]]), chart]).decode()
    assert "<script" not in page
    assert "&lt;script&gt;" in page.partition("<svg")[2]
    typst = '#panic("x") $a$ *b* <c> @d'
    assert typst in text_in_pdf(pdf_document(typst, [TextTable([typst], [[typst]]), chart]))


@pytest.mark.slow
@pytest.mark.parametrize(
    "study", ["colorectal", "ovarian_ca125", "inpatient_prostate", "registry_prostate"]
)
def test_every_kind_of_study_has_a_report(demo, study):
    page = report(demo, study).decode()
    assert "ROC curve" in page
    assert not re.search(r">[^<]*\b(None|nan|NaN|undefined)\b(?! of)", page)

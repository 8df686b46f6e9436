"""The pages without a browser."""

import html
import re
import tomllib

import pytest

from oncomart import assets, synth
from oncomart.operations.create import create_workspace
from oncomart.operations.refresh import refresh
from oncomart.presentation.reading import Reading
from oncomart.presentation.report import report
from oncomart.presentation.serving import access
from oncomart.presentation.snapshot import Snapshot
from oncomart.release.reader import open_release
from oncomart.workspace import Workspace
from tests.dashboards.visits import STUDY


def table_rows(markup):
    rows = re.findall(r"<tr.*?</tr>", markup.replace("\xa0", " "), re.S)
    return {tuple(map(html.unescape, re.findall(r"<td[^>]*>(.*?)</td>", row))) for row in rows} - {
        ()
    }


def test_each_figure_is_equal_in_the_dashboard_the_report_and_results(
    visit, biopsy_workspace, copy_workspace
):
    root = copy_workspace(biopsy_workspace).root
    with (root / "oncomart.yml").open("a") as settings:
        settings.write("\nsmall_cell_limit: 0\n")
    workspace = Workspace.open(root)
    shown = visit(workspace)
    in_dashboard = table_rows(shown.walk("Evidence", STUDY) + shown.walk("Decision", STUDY))
    release = open_release(workspace)
    in_report = table_rows(report(Snapshot(release), STUDY).decode())
    assert len(in_dashboard) > 100
    assert in_dashboard <= in_report

    live = "model = 'continuous' and subgroup = 'all' and evaluation = 'cross_validated'"
    queries = [
        """select printf('%.3f (%.3f to %.3f)', value, ci_low, ci_high).replace('-0.000', '0.000')
        from results.metrics where model = 'continuous' and subgroup <> 'patients=common'
            and metric in ('auc', 'calibration_slope', 'observed_over_expected') and ci_low > 0""",
        """select printf('%.2f (%.2f to %.2f)', odds_ratio, ci_low, ci_high)
        from results.odds_ratios where model = 'continuous' and ci_high < 10""",
        "select label, format('{:,}', n), format('{:,}', events) from results.attrition",
        """select format('{:,} ({:.1f}%)', n, share * 100) from results.descriptives
        where level = 'yes' and share >= 0.01""",
        f"""select tp || ' found', fp || ' false alarms'
        from results.decisions where {live} and is_study_threshold""",
        f"""select printf('%.0f (%.0f to %.0f)', avoided * 1e3, avoided_low * 1e3,
            avoided_high * 1e3)
        from results.decisions where {live} and is_study_threshold""",
        f"""select printf('%.1f%% (%.1f%% to', sensitivity * 100, sensitivity_low * 100)
        from results.cutoffs where {live}""",
        f"""select missed_events || ' of ' || events from results.missed
        where {live} and threshold = (select threshold from results.live)""",
    ]
    with release.connect() as connection:
        for query in queries:
            stored = connection.execute(query).fetchall()
            assert stored, query
            for figures in stored:
                assert any(
                    all(any(cell.startswith(figure) for cell in row) for figure in figures)
                    for row in in_dashboard
                ), figures


def test_a_lead_sees_the_tables_of_the_report_and_no_others(visit, biopsy_workspace):
    shown = visit(biopsy_workspace, "lead")
    assert list(shown.pages) == ["Overview", "Decision", "Evidence", "Monitoring", "Data"]
    in_dashboard = table_rows(shown.walk("Evidence", STUDY) + shown.walk("Decision", STUDY))
    assert len(in_dashboard) > 80
    assert in_dashboard <= table_rows(
        report(Snapshot(open_release(biopsy_workspace)), STUDY).decode()
    )


@pytest.mark.parametrize("address", ["0.0.0.0", None])
def test_however_it_was_started_it_shows_nothing_beyond_loopback(visit, biopsy_workspace, address):
    markup = visit(biopsy_workspace, None, address).markup  # nothing listens in an AppTest
    assert "this machine only" in markup
    assert "Prostate" not in markup


def test_without_the_printed_link_only_a_synthetic_workspace_opens(visit, tmp_path):
    assert "newest link" in visit(create_workspace(tmp_path / "real"), None).text
    assert "published" in visit(create_workspace(tmp_path / "demo", synthetic=True), None).text


def test_a_link_says_what_it_could_not_restore(visit, biopsy_workspace):
    page = visit(biopsy_workspace).open("Decision", study="prostate_biopsi")
    assert "no study named “prostate_biopsi”" in page.text
    assert "1,000" not in page.text
    page.open("Decision", model="gone", threshold="0.3001", patients="site=Gone", tab="Gone")
    for said in ("Continuous predictors (live)", "30%", "Everyone", "At this threshold"):
        assert f"so this shows “{said}”" in page.text
    assert "acting from a risk of 30%" in page.text
    assert "so this shows “v1”" in page.open("Evidence", version="v9").text
    assert "Confusion" not in page.open("Evidence", tab="Cohort", cut="nan").text


def test_a_link_to_a_file_marks_it(visit, biopsy_workspace):
    batch = Reading(Snapshot(open_release(biopsy_workspace)), exact=True).activity("batches")[0]
    page, marked = visit(biopsy_workspace), r'class="marked">\s*<td[^>]*>biopsies.csv'
    assert not re.search(marked, page.open("Data", batch="gone").markup)
    assert re.search(
        marked, page.open("Data", source=batch["source"], batch=batch["batch_id"]).markup
    )


def test_broken_settings_let_nobody_in_and_are_not_quoted(visit, tmp_path):
    workspace = create_workspace(tmp_path, synthetic=True)
    (tmp_path / "oncomart.yml").write_text("roles: {clinician: [a@example.org", "utf-8")
    text = visit(workspace, None).text
    assert "The settings cannot be read" in text
    assert "example.org" not in text


def test_plain_streamlit_run_is_private():
    config = tomllib.loads((assets.DASHBOARDS / ".streamlit" / "config.toml").read_text())
    assert access.is_loopback(config["server"]["address"])
    assert config["browser"]["gatherUsageStats"] is False


def test_before_the_first_refresh_it_says_what_to_do(visit, tmp_path):
    assert "oncomart refresh" in visit(create_workspace(tmp_path)).markup


@pytest.mark.slow
def test_a_release_with_no_data_has_every_page_and_steps_that_work(visit, tmp_path, oncomart):
    workspace = create_workspace(tmp_path)
    (workspace.studies / "prostate_significant.yml").unlink()  # one study of biopsies is enough
    refresh(workspace)
    shown = visit(workspace)
    pages = {title: shown.walk(title, STUDY) for title in shown.pages}
    assert "No model yet" in pages["Overview"]
    assert "there are no records yet" in pages["Patient"]
    assert "No study has data" in shown.open("Decision").text
    assert "No file has been loaded" in pages["Data"]

    synth.write("prostate_biopsies", rows=400, seed=1, out=tmp_path / "first.csv")
    steps = re.search("<code>(.*?)</code>", pages["Overview"], re.S)[1]
    for step in (
        steps.replace("FILE", "first.csv").replace("SOURCE", "prostate_biopsies").splitlines()
    ):
        oncomart(*step.split()[1:], cwd=tmp_path)
    assert "For every 1,000 patients" in shown.open("Decision").text


@pytest.mark.slow
@pytest.mark.parametrize("role", ["lead", "clinician"])
def test_every_page_of_every_study_opens(visit, demo_workspace, copy_workspace, role):
    shown = visit(copy_workspace(demo_workspace), role)
    for study in sorted(path.stem for path in demo_workspace.studies.iterdir()):
        for title in sorted(shown.pages.keys() - {"Overview", "Data"}):
            markup = shown.walk(title, study)
            assert "Synthetic data" in markup
            assert shown.control("selectbox", "Study").value == study
            assert not re.search(
                r">[^<]*[a-z]_[a-z]", re.sub("<style.*</style>", "", markup, flags=re.S)
            ), (study, title)
            assert not re.search(r">[^<]*\b(None|nan)\b(?! of)", markup), (study, title)

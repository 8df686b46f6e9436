"""The dashboard in Chromium, on biopsies whose site names and ids are full of markup."""

import csv
import os
import re
import shutil
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from benchmarks.driving import chromium, dashboard, find_chromium, free_port, settle
from oncomart import synth
from oncomart.intake.ingest import ingest
from oncomart.operations.create import create_workspace
from oncomart.operations.demo import AS_OF
from oncomart.operations.refresh import publish_current, refresh
from oncomart.release.audit import read_accesses
from oncomart.release.reader import current_release_id
from oncomart.studies.registry.model_versions import promote
from oncomart.workspace import Workspace
from tests.dashboards.identity_provider import CLIENT, running_provider

pytestmark = [pytest.mark.browser, pytest.mark.xdist_group("browser")]
expect.set_options(timeout=60_000)

STUDY = "prostate_biopsy"
SITE = "<img src=/planted> ![a](/planted) **N** :red[x] $y$"
PATIENT = "=1+1 <img src=/planted> [a](/planted) `b`"
EVIDENCE = {
    "Accuracy": "ROC curve",
    "Subgroups": "Does it work for everyone?",
    "All models": "How well each model ranks",
    "Factors": "Nomogram",
    "Cohort": "Who is included",
    "Fitting": "Coefficients",
}


@pytest.fixture(scope="module")
def browser():
    if not find_chromium():
        stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        stop("Chromium is not on PATH, and ONCOMART_CHROMIUM does not name it")
    with chromium() as running:
        yield running


@pytest.fixture(scope="module")
def workspace(browser, tmp_path_factory):
    made = create_workspace(tmp_path_factory.mktemp("marked-up"))
    for study in made.studies.iterdir():
        if study.stem == STUDY:
            study.write_text(study.read_text().replace("bootstrap: 1000", "bootstrap: 0"))
        else:
            study.unlink()
    file = made.root / "biopsies.csv"
    synth.write("prostate_biopsies", rows=1500, seed=1, out=file)
    rows = list(csv.DictReader(file.read_text().splitlines()))
    for row in rows:
        row["site"] = SITE if "North" in row["site"] else row["site"]
    waiting = {"record_id": "SYN-NEW", "patient_id": PATIENT, "site": SITE, "exam_date": AS_OF}
    with file.open("w", newline="") as out:
        writer = csv.DictWriter(out, rows[0])
        writer.writeheader()
        writer.writerows([*rows, waiting | {"age_years": 70, "psa_ng_ml": 30}])
    ingest(made, "prostate_biopsies", file)
    assert not refresh(made, as_of=AS_OF).problems
    return made


@pytest.fixture(scope="module")
def local(workspace):
    log = workspace.root / "server.log"
    with dashboard(workspace.root, free_port(), log) as url:
        yield url
    assert "Traceback" not in log.read_text()


@pytest.fixture(scope="module")
def guarded(workspace, tmp_path_factory):
    """A copy of the workspace behind sign-in: its address, its provider, and the copy."""
    root, port = (
        shutil.copytree(workspace.root, tmp_path_factory.mktemp("in") / "copy"),
        free_port(),
    )
    with (root / "oncomart.yml").open("a") as settings:
        settings.write("\nroles: {lead: [lead@example.org], clinician: [urology]}\n")
    with running_provider() as provider:
        (root / ".streamlit").mkdir(exist_ok=True)
        (root / ".streamlit" / "secrets.toml").write_text(f"""
            [auth]
            redirect_uri = "http://127.0.0.1:{port}/oauth2callback"
            cookie_secret = "{os.urandom(32).hex()}"
            client_id = "{CLIENT}"
            client_secret = "for tests"
            server_metadata_url = "{provider.url}/.well-known/openid-configuration"
        """)
        with dashboard(root, port, root / "server.log") as url:
            yield url, provider, Workspace.open(root)


@pytest.fixture
def page(browser):
    """Every test also requires that no request left the machine and no markup took effect."""
    context = browser.new_context(viewport={"width": 1280, "height": 900})
    context.set_default_timeout(60_000)
    opened, requests, errors = context.new_page(), [], []
    context.on("request", lambda request: requests.append(request.url))
    opened.on("websocket", lambda socket: requests.append(socket.url))
    opened.on("pageerror", lambda error: errors.append(error.message))
    context.route(re.compile(r"^https?://(?!127\.0\.0\.1[:/])"), lambda route: route.abort())
    yield opened
    context.close()
    assert {urlsplit(url).hostname for url in requests} <= {"127.0.0.1", None}
    assert not [url for url in requests if "planted" in url]
    assert not errors


def go(page, name, *, then):
    page.get_by_test_id("stTopNav").get_by_role("link", name=name).click()
    see(page, then)


def see(page, text):
    expect(page.get_by_test_id("stMain").get_by_text(text).first).to_be_visible()
    settle(page)
    expect(page.get_by_test_id("stException")).to_have_count(0)


def look_up(page, wanted):
    page.get_by_label("Patient or record id").fill(wanted)
    page.keyboard.press("Enter")


def download(page, button):
    with page.expect_download() as started:
        page.get_by_role("button", name=button).click()
    return started.value.path().read_text(encoding="utf-8-sig")


def sign_in(page, guarded, **claims):
    url, provider, _ = guarded
    provider.claims = claims
    page.goto(f"{url}/worklist")
    see(page, "Sign in to see this dashboard")
    assert "SYN" not in page.content()
    page.get_by_role("button", name="Sign in").click()


def test_every_view_opens(page, local):
    page.goto(local)
    see(page, "Holds up here")
    page.get_by_role("link", name="Decision →").click()
    see(page, "For every 1,000 patients")
    before = page.locator("p.lead").inner_text()
    page.get_by_role("slider").press("ArrowRight")
    expect(page.locator("p.lead")).not_to_have_text(before)
    see(page, "false alarms")
    for tab, text in {"Compare models": "Recalibrated", "Decision curve": "Examine nobody"}.items():
        page.get_by_role("tab", name=tab).click()
        see(page, text)
    go(page, "Evidence", then="The evidence")
    for tab, text in EVIDENCE.items():
        page.get_by_role("tab", name=tab).click()
        see(page, text)
    go(page, "Monitoring", then="Did the scores come true?")
    go(page, "Data", then="biopsies.csv")


def test_markup_in_a_site_or_an_id_stays_text(page, local):
    page.goto(f"{local}/worklist")
    see(page, PATIENT)
    expect(page.get_by_role("row").filter(has_text=PATIENT)).to_contain_text(SITE)
    assert f"'{PATIENT}" in download(page, "Export to CSV")
    go(page, "Patient", then="Each lookup is logged")
    look_up(page, PATIENT)
    see(page, f"Patient {PATIENT}")
    see(page, "What each factor adds")
    printed = download(page, "Printable page")
    assert "&lt;img src=/planted&gt;" in printed
    assert "<img" not in printed
    go(page, "Decision", then="For every 1,000")
    page.get_by_role("combobox", name="Patients").click()
    page.get_by_role("option", name=f"Site: {SITE}").click()
    go(page, "Evidence", then="The evidence")
    page.get_by_role("tab", name="Subgroups").click()
    see(page, EVIDENCE["Subgroups"])
    expect(page.locator(".stVegaLiteChart")).to_contain_text("Site: <img src=/planted>")
    page.set_content(download(page, "Download the report"))
    expect(page.get_by_role("cell", name=f"Site: {SITE}").first).to_be_visible()


def test_typed_values_give_a_risk_or_a_reason(page, local):
    page.goto(f"{local}/patient")
    page.get_by_role("tab", name="Type values").click()
    page.get_by_label("PSA, ng/ml").first.fill("8.5")
    for age, text in (("72", "95% interval"), ("7", "Age is outside the model's range")):
        page.get_by_label("Age, years").first.fill(age)
        page.get_by_role("button", name="Calculate").click()
        see(page, text)


def test_an_open_page_follows_a_new_release(page, local, workspace):
    page.goto(local)
    see(page, "It is provisional")
    with workspace.writing():
        promote(workspace, STUDY)
        publish_current(workspace)
    see(page, f"Release {current_release_id(workspace)}")
    expect(page.get_by_text("It is provisional")).to_have_count(0)


def test_a_lead_sees_aggregates_and_no_patient(page, guarded):
    frames = []
    page.on("websocket", lambda socket: socket.on("framereceived", lambda f: frames.append(f)))
    sign_in(page, guarded, email="lead@example.org")
    see(page, "lead@example.org, a lead")
    see(page, "counts of 1 to 10 are hidden")
    go(page, "Decision", then="For every 1,000")
    cells = " ".join(page.get_by_role("cell").all_inner_texts())
    assert not re.search(r"(?<![\d,.–])([1-9]|10) (of|found|missed|false|rightly)", cells)
    for path in ("worklist", "patient"):
        page.goto(f"{guarded[0]}/{path}")
        see(page, "Overview")
    assert frames
    assert not re.search(rb"SYN-|=1\+1", b"".join(frames))


def test_a_clinician_sees_patients_and_is_logged(page, guarded):
    sign_in(page, guarded, email="doctor@example.org", groups=["urology"])
    see(page, "doctor@example.org, a clinician")
    go(page, "Patient", then="Each lookup is logged")
    look_up(page, "SYN-NEW")
    see(page, f"Patient {PATIENT}")
    go(page, "Worklist", then="Export to CSV")
    download(page, "Export to CSV")
    assert read_accesses(guarded[2], PATIENT)[-1]["who"] == "doctor@example.org"
    last = read_accesses(guarded[2])[-1]
    assert (last["who"], last["action"]) == ("doctor@example.org", "export worklist")


def test_anyone_else_sees_nothing(page, guarded):
    sign_in(page, guarded, email="visitor@example.org", groups=["catering"])
    see(page, "Your account has no role here")
    assert "Prostate" not in page.content()

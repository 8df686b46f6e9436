"""The dashboard in Chromium, on biopsies whose site names and ids are full of markup."""

import csv
import os
import re
import shutil
from urllib.parse import parse_qs, urlsplit

import pytest
from playwright.sync_api import expect

from benchmarks.driving import chromium, dashboard, find_chromium, free_port, printed_link, settle
from oncomart.operations.refresh import publish_current
from oncomart.presentation.report import report
from oncomart.presentation.snapshot import Snapshot
from oncomart.release.audit import read_accesses
from oncomart.release.catalogue import roll_back
from oncomart.release.reader import current_release_id, open_release
from oncomart.studies.registry.model_versions import promote
from oncomart.workspace import Workspace
from tests.dashboards.hospital_network import CLIENT, PASSWORD, PROGRAMS, behind_sign_in
from tests.dashboards.visits import MARKED_UP, SITE, STUDY

pytestmark = [pytest.mark.browser, pytest.mark.xdist_group("browser")]
expect.set_options(timeout=60_000)

ROLES = "\nroles: {lead: [lead@example.org], clinician: [urology, locum@example.org]}\n"


def require(found, name):
    if not found:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"{name} is not installed")


@pytest.fixture(scope="module")
def browser():
    require(find_chromium(), "Chromium")
    with chromium() as running:
        yield running


@pytest.fixture(scope="module")
def local(browser, clinic, tmp_path_factory):
    """A copy of the workspace with no sign-in: its address, its log, and the copy."""
    root = shutil.copytree(clinic.root, tmp_path_factory.mktemp("local") / "copy")
    log = root.parent / "dashboard.log"
    with dashboard(root, free_port(), log) as url:
        yield url, log, Workspace.open(root)
    assert "Traceback" not in log.read_text("utf-8")


@pytest.fixture(scope="module")
def guarded(browser, clinic, tmp_path_factory):
    """A copy behind sign-in: the network, and the copy."""
    require(all(PROGRAMS.values()), " or ".join(PROGRAMS))
    folder = tmp_path_factory.mktemp("guarded")
    root = shutil.copytree(clinic.root, folder / "copy")
    with (root / "oncomart.yml").open("a", encoding="utf-8") as settings:
        settings.write(ROLES)
    with behind_sign_in(root, folder) as network:
        yield network, Workspace.open(root)
    assert "Traceback" not in (folder / "dashboard.log").read_text("utf-8")


@pytest.fixture
def new_browser(browser):
    """Every test also requires that no request left the machine, that no markup took effect, and
    that no address held a patient's id."""
    contexts, requests, errors = [], [], []

    def watch(page):
        page.on("websocket", lambda socket: requests.append(socket.url))
        page.on("framenavigated", lambda frame: requests.append(frame.url))
        page.on("pageerror", lambda error: errors.append(error.message))

    def start():
        size = {"width": 1280, "height": 900}
        context = browser.new_context(viewport=size, ignore_https_errors=True)
        context.set_default_timeout(60_000)
        context.on("request", lambda request: requests.append(request.url))
        context.on("page", watch)
        context.route(re.compile(r"^https?://(?!127\.0\.0\.1[:/])"), lambda route: route.abort())
        contexts.append(context)
        return context.new_page()

    yield start
    for context in contexts:
        context.close()
    assert {urlsplit(url).hostname for url in requests} <= {"127.0.0.1", None}
    assert not [url for url in requests if "planted" in urlsplit(url).path]
    assert not [url for url in requests if re.search("SYN-|WAITING|LATER", url, re.IGNORECASE)]
    assert not errors


@pytest.fixture
def page(new_browser):
    return new_browser()


def go(page, name, *, then):
    page.get_by_test_id("stTopNav").get_by_role("link", name=name).click()
    see(page, then)


def see(page, text):
    expect(page.get_by_test_id("stMain").get_by_text(text).first).to_be_visible()
    settle(page)
    expect(page.get_by_test_id("stException")).to_have_count(0)


def click(page, name, role="button"):
    page.get_by_role(role, name=name, exact=True).click()


def pick(page, label, option):
    page.get_by_role("combobox", name=label).click()
    page.get_by_role("option", name=option).first.click()


def look_up(page, wanted):
    page.get_by_label("Patient or record id").fill(wanted)
    page.keyboard.press("Enter")


def download(page, button):
    """The file's text, and its address."""
    with page.expect_download() as started:
        click(page, button)
    return started.value.path().read_text(encoding="utf-8-sig"), started.value.url


def sign_in(page, network, name, view=""):
    """The provider's own form is a large script, so its two calls are made directly."""
    page.goto(f"{network.url}/{view}")
    see(page, "Sign in to see this dashboard")
    assert "Prostate" not in page.content()
    with page.expect_request(re.compile("login.html")) as form:
        click(page, "Sign in")
    page.wait_for_url(re.compile("login.html"))
    api = f"{network.provider}/api/auth"
    assert page.request.post(f"{api}/", data={"username": name, "password": PASSWORD}).ok
    assert page.request.put(f"{api}/grant/{CLIENT}", data={"scope": "openid"}).ok
    page.goto(parse_qs(urlsplit(form.value.url).query)["callback_url"][0] + "&g_continue")


def test_the_printed_link_lets_one_browser_in_and_markup_stays_text(new_browser, local):
    url, log, workspace = local
    page, stranger, link = new_browser(), new_browser(), printed_link(log)
    page.goto(link)
    see(page, "Above the threshold")
    assert "token" not in page.url
    click(page, "Worklist →", "link")
    expect(page.get_by_role("row").filter(has_text=MARKED_UP)).to_contain_text(SITE)
    exported, address = download(page, "Export to CSV")
    assert f"'{MARKED_UP}" in exported
    assert len(list(csv.DictReader(exported.splitlines()))) > 220

    stranger.goto(link)
    see(stranger, "Open the newest link")
    assert "Prostate" not in stranger.content()
    assert stranger.request.get(address).status == 403

    click(page, MARKED_UP)
    see(page, f"Patient {MARKED_UP}")
    expect(page.locator(".stVegaLiteChart").nth(1)).to_contain_text("PSA: 30 ng/ml")
    printed, _ = download(page, "Printable page")
    assert "&lt;img src=/planted&gt;" in printed
    assert "<img" not in printed
    for part in ("Printed on", "30 ng/ml", "Continuous predictors, version v1"):
        assert part in printed
    assert read_accesses(workspace, MARKED_UP)[-1]["action"] == "print"

    page.goto(f"{url}/evidence?tab=Subgroups")
    expect(page.locator(".stVegaLiteChart").first).to_contain_text("Site: <img src=/planted>")
    page.set_content(download(page, "Download the report")[0])
    expect(page.get_by_role("cell", name=f"Site: {SITE}").first).to_be_visible()


OVERPRINTED = """() => [...document.querySelectorAll('figure svg')].flatMap(chart => {
    const texts = [...chart.querySelectorAll('text:not([opacity="0"])')]
        .map(text => [text.textContent, text.getBoundingClientRect()]);
    const meet = (p, q) => Math.min(p.right, q.right) > Math.max(p.left, q.left)
        && Math.min(p.bottom, q.bottom) > Math.max(p.top, q.top) + 2;
    return texts.flatMap(([a, p], i) =>
        texts.slice(i + 1).filter(([, q]) => meet(p, q)).map(([b]) => `${a} on ${b}`));
})"""


def test_no_label_of_a_chart_overprints_another(page, biopsy_workspace):
    page.set_content(report(Snapshot(open_release(biopsy_workspace)), STUDY).decode())
    assert page.locator("figure svg").count() > 10
    assert page.evaluate(OVERPRINTED) == []


def test_a_clinic_works_through_its_list_and_types_a_patient_in(page, local):
    page.goto(printed_link(local[1]).replace("/?", "/worklist?site=Annexe&"))
    see(page, "1 to 100 of 220")
    page.get_by_role("searchbox", name="Search").fill("waiting-1")
    see(page, "1 to 100 of 111")
    page.get_by_role("button", name="Next page").click()
    see(page, "101 to 111 of 111")
    for back in (lambda: click(page, "Back to the worklist"), page.go_back):
        click(page, "WAITING-1")
        see(page, "Patient WAITING-1")
        back()
        see(page, "101 to 111 of 111")
    assert "site=Annexe" in page.url
    assert len(download(page, "Export to CSV")[0].splitlines()) == 1 + 111

    go(page, "Patient", then="Each lookup is logged")
    click(page, "Type values", "tab")
    page.get_by_label("Age, years").fill("72")
    for typed, shown in {"4,5": "4.5 ng/ml", ">100": ">100 ng/ml"}.items():
        page.get_by_label("PSA, ng/ml").press_sequentially(typed)
        click(page, "Calculate")
        see(page, "95% interval")
        expect(page.get_by_role("definition").filter(has_text="ng/ml")).to_have_text(shown)
        expect(page.locator(".tile", has_text="Today's rule")).to_contain_text("Positive")
        page.get_by_label("PSA, ng/ml").clear()
        expect(page.get_by_text("95% interval")).to_have_count(0)


def test_a_view_outlasts_a_new_release_and_a_rollback(page, local):
    _, log, workspace = local
    page.goto(printed_link(log).replace("/?", "/decision?"))
    see(page, "For every 1,000")
    pick(page, "Model", "Kuo's recipe")
    pick(page, "Patients", f"Site: {SITE}")
    page.wait_for_url(re.compile("patients="))
    settle(page)
    page.get_by_role("slider").press("ArrowRight")
    page.wait_for_url(re.compile("threshold="))
    click(page, "Compare models", "tab")
    see(page, "Recalibrated")
    view, model = page.url, page.get_by_role("combobox", name="Model")
    with workspace.writing():
        promote(workspace, STUDY, model="kuo_recipe")
        publish_current(workspace)
    see(page, f"Release {current_release_id(workspace)}")
    expect(model).to_have_value("Kuo's recipe (live)")
    roll_back(workspace)
    see(page, f"Release {current_release_id(workspace)}")
    expect(model).to_have_value("Kuo's recipe")
    assert page.url == view
    go(page, "Data", then="biopsies.csv")
    go(page, "Decision", then="Recalibrated")
    assert page.url == view


def test_a_lead_signs_in_to_a_linked_view_and_sees_no_patient(page, guarded):
    network, _ = guarded
    page.goto(f"{network.url}/oauth2callback?error=access_denied&error_description=<b>Locked</b>")
    see(page, "Signing in failed. access_denied: <b>Locked</b>")
    page.context.clear_cookies()

    frames = []
    page.on("websocket", lambda socket: socket.on("framereceived", lambda f: frames.append(f)))
    view = f"decision?study={STUDY}&model=wang_recipe&threshold=0.3&tab=Compare+models"
    sign_in(page, network, "lead", view)
    see(page, "counts of 1 to 10 are hidden")
    assert page.url == f"{network.url}/{view}"
    expect(page.get_by_role("combobox", name="Model")).to_have_value("Wang's recipe")
    expect(page.get_by_role("slider")).to_have_attribute("aria-valuetext", "30%")
    expect(page.get_by_role("tab", selected=True)).to_have_text("Compare models")
    expect(page.get_by_text("lead@example.org, a lead")).to_be_in_viewport()
    page.goto(f"{network.url}/worklist")
    see(page, "only a clinician may open it")
    assert frames
    assert not re.search(rb"SYN-|WAITING", b"".join(frames))


def test_signing_out_ends_every_tab_and_every_copy_of_the_cookie(new_browser, guarded):
    network, workspace = guarded
    page = new_browser()
    sign_in(page, network, "doctor", "worklist")
    _, address = download(page, "Export to CSV")
    assert page.request.get(address).ok
    logged = [(entry["who"], entry["action"]) for entry in read_accesses(workspace, "WAITING-1")]
    assert logged == [("doctor@example.org", "export worklist")] * 2
    cookie = next(c for c in page.context.cookies() if c["name"].startswith("oncomart"))
    assert cookie["secure"] and cookie["httpOnly"]

    second = page.context.new_page()
    second.goto(f"{network.url}/patient")
    look_up(second, "LATER")
    see(second, "Patient LATER")
    _, printable = download(second, "Printable page")
    stranger = new_browser()
    assert stranger.request.get(printable).status == 403

    expect(page.get_by_role("button", name="Sign out")).to_be_in_viewport()
    click(page, "Sign out")
    see(second, "Sign in to see this dashboard")
    assert "LATER" not in second.content()
    stranger.context.add_cookies([cookie])
    assert [stranger.request.get(each).status for each in (address, printable)] == [403, 403]


def test_a_role_that_is_taken_away_ends_an_open_page_and_its_exports(page, guarded):
    network, workspace = guarded
    sign_in(page, network, "locum", "worklist")
    _, address = download(page, "Export to CSV")
    settings = workspace.root / "oncomart.yml"
    settings.write_text(settings.read_text("utf-8").replace(", locum@example.org", ""), "utf-8")
    assert page.request.get(address).status == 403
    see(page, "Your account has no role here")
    assert not re.search("Prostate|WAITING", page.content())

"""The dashboard on a release of 12 million discharges, with a million men on a worklist: pages,
lookups, searches, and 20 readers at once."""

import random
import statistics
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import httpx2
import polars as pl
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from websockets.sync.client import ClientConnection, connect

from benchmarks.driving import chromium, dashboard, find_chromium, free_port, printed_link, settle
from benchmarks.harness import Measurement, Timing, time_call, time_oncomart
from oncomart.release.reader import open_release
from oncomart.workspace import Workspace

ROWS, READERS, LOOKUPS = 12_000_000, 20, 20
WAITING, BIOPSIED = 1_000_000, 2000
STUDY, LISTED = "inpatient_prostate", "prostate_biopsy"
PAGES = {
    "": "Live model",
    "decision": "Of every 1,000",
    "evidence": "ROC curve",
    "monitoring": "Did the scores come true?",
    "data": "Rows kept",
    "worklist": "Showing 1 to",
    "patient": "Each lookup is logged",
}


def run(scale: float, seed: int, scratch: Path) -> list[Measurement]:
    rows, root, file = round(ROWS * scale), scratch / "workspace", scratch / "discharges.csv"
    time_oncomart("synth", "discharges", "--rows", rows, "--seed", seed, "--out", file)
    time_oncomart("init", root)
    time_oncomart("ingest", "discharges", file, "-w", root)
    time_oncomart("ingest", "prostate_biopsies", _waiting(scale, seed, scratch), "-w", root)
    time_oncomart("refresh", "-w", root)
    return measure(root, seed)


def _waiting(scale: float, seed: int, scratch: Path) -> Path:
    """Biopsies of which only the first have a result. The rest have no date, so they all wait."""
    file, rows = scratch / "biopsies.csv", BIOPSIED + round(WAITING * scale)
    time_oncomart("synth", "prostate_biopsies", "--rows", rows, "--seed", seed, "--out", file)
    is_done = pl.int_range(pl.len()) < BIOPSIED
    known = pl.when(is_done).then(pl.col("cancer", "isup_grade", "exam_date"))
    pl.read_csv(file, infer_schema=False).with_columns(known).write_csv(file)
    return file


def measure(root: Path, seed: int) -> list[Measurement]:
    with open_release(Workspace.open(root)).connect() as connection:
        [(rows,)] = connection.execute(
            "select count(*) from marts.discharge_risk_factors"
        ).fetchall()
        sample = connection.execute(f"""
            select record_id from scores.current where study = '{STUDY}' and probability > 0
            order by hash(record_id, {seed}) limit {LOOKUPS + READERS}""").fetchall()
        listed = connection.execute(f"""
            select patient_id, count(*) over () from scores.worklist where study = '{LISTED}'
            order by hash(patient_id, {seed}) limit {LOOKUPS}""").fetchall()
    ids, patients = [record_id for (record_id,) in sample], [patient for patient, _ in listed]
    log = root / "server.log"
    with dashboard(root, free_port(), log) as url:
        cookie = httpx2.get(printed_link(log)).headers["set-cookie"].partition(";")[0]
        with _connected(url, cookie) as socket:
            reader = Reader(socket)
            start = time_call(partial(reader.open, ""))
            first = _each(reader.open, list(PAGES)[1:])
            hasty = time_call(partial(reader.look_up, ids[-1]))  # waits for the index of ids
            again = _each(reader.open, PAGES)
            lookups = _each(reader.look_up, ids[:LOOKUPS])
            reader.open("worklist")
            searches = _each(reader.search, patients)
        with ThreadPoolExecutor(READERS) as pool:
            crowd = [
                t for own in pool.map(partial(_visit, url, cookie), ids[LOOKUPS:]) for t in own
            ]
        drawn = _in_chromium(printed_link(log)) if find_chromium() else []
    return [
        Measurement(f"First page after the server starts, {rows:,} discharges", start),
        _typical("Each other page, for its first reader", first),
        _typical("A page, for later readers", again),
        *([_typical("A page, from the click until Chromium has drawn it", drawn)] if drawn else []),
        Measurement("The first lookup, with no time taken to type its id", hasty),
        _typical("A lookup by id, with its whole page", lookups),
        _typical(f"A search of a worklist of {listed[0][1]:,}, with its whole page", searches),
        _typical(f"A page or lookup, with {READERS} readers who never pause; no error", crowd),
    ]


class Reader:
    """Asks the server for pages as a browser does, and requires each one's content."""

    def __init__(self, socket: ClientConnection) -> None:
        self._socket, self._id_box = socket, ""

    def open(self, page: str) -> None:
        self._ask(page, PAGES[page])

    def look_up(self, record_id: str) -> None:
        self._ask("patient", "records like this", record_id)

    def search(self, patient_id: str) -> None:
        self._ask("worklist", PAGES["worklist"], patient_id)

    def _ask(self, page: str, expected: str, typed: str = "") -> None:
        request = BackMsg()
        request.rerun_script.page_name = page
        request.rerun_script.query_string = f"study={LISTED if page == 'worklist' else STUDY}"
        if typed:
            request.rerun_script.widget_states.widgets.add(id=self._id_box, string_value=typed)
        self._socket.send(request.SerializeToString())
        shown = ""
        while not (reply := ForwardMsg.FromString(self._socket.recv(300, decode=False))).HasField(
            "script_finished"
        ):
            element = reply.delta.new_element
            self._id_box = element.text_input.id or self._id_box
            shown += element.html.body
            if element.HasField("exception"):
                raise RuntimeError(f"The page /{page} failed")
        if expected not in shown or typed not in shown:
            raise RuntimeError(f"The page /{page} lacks its content")


def _connected(url: str, cookie: str) -> ClientConnection:
    address = url.replace("http", "ws") + "/_stcore/stream"
    return connect(
        address, additional_headers={"Cookie": cookie}, max_size=None, proxy=None, open_timeout=120
    )


def _visit(url: str, cookie: str, record_id: str) -> list[float]:
    pages = random.Random(record_id).sample(list(PAGES)[:-1], len(PAGES) - 1)
    with _connected(url, cookie) as socket:
        reader = Reader(socket)
        return _each(reader.open, [*pages, "patient"]) + _each(reader.look_up, [record_id])


def _in_chromium(link: str) -> list[float]:
    with chromium() as browser:
        page = browser.new_page()
        page.goto(link.replace("/?", f"/monitoring?study={STUDY}&"))
        settle(page)

        def click(name: str) -> None:
            page.get_by_test_id("stTopNav").get_by_role("link", name=name or "Overview").click()
            page.get_by_text(PAGES[name]).first.wait_for()
            settle(page)

        return _each(click, [*(name for name in reversed(PAGES) if name != "worklist"), "worklist"])


def _each(work: Callable[[str], None], items: Iterable[str]) -> list[float]:
    return [time_call(partial(work, item)).seconds for item in items]


def _typical(task: str, seconds: list[float]) -> Measurement:
    remark = f"median of {len(seconds)}; slowest {max(seconds):.2f} s"
    return Measurement(task, Timing(statistics.median(seconds)), remark=remark)

from random import Random

import pytest

from oncomart import database
from oncomart.contracts.contract import load_contract
from oncomart.intake.batch_log import read_log
from oncomart.intake.quality.repair import accept, withdraw
from oncomart.intake.records import packs
from oncomart.intake.records.raw_rows import rows_of
from oncomart.warehouse.build import build
from oncomart.warehouse.project import create_project


@pytest.fixture
def exports(desk, monkeypatch):
    """Six nights' full exports, in which record a has 40, then 4, then 40 again."""
    monkeypatch.setattr(packs, "FEWEST_BATCHES", 3)
    texts = (f"record_id,psa\na,{a}\nb,5\nnew{n},6\n" for n, a in enumerate([40, 40, 4, 4, 40, 40]))
    return [desk.load(text, mapping="complete: true") for text in texts]


def test_a_pack_keeps_the_first_and_last_of_a_row_until_a_batch_is_withdrawn(desk, exports):
    def sequences(record):
        log = [batch for batch in read_log(desk.workspace) if batch.status == "accepted"]
        rows = rows_of(desk.workspace, load_contract("prostate_biopsies"), log)
        found = f"select _sequence from {rows} where record_id = '{record}' order by 1"
        return [sequence for (sequence,) in database.connect().sql(found).fetchall()]

    assert (sequences("a"), sequences("b")) == ([1, 3, 4, 6], [1, 6])
    withdraw(desk.workspace, exports[-1].batch_id)
    assert (sequences("a"), sequences("b")) == ([1, 3, 4, 5], [1, 5])


@pytest.mark.slow
def test_the_records_are_the_same_and_the_analysts_own_model_sees_every_row(desk, exports):
    def rows(query):
        connection = database.connect()
        database.create_views(connection, desk.workspace.root, build(desk.workspace))
        return connection.sql(query).fetchall()

    create_project(desk.workspace.dbt_project)
    draw = Random(1)
    for night in range(7):  # results of one day, of which a file's highest stands
        cells = (
            f"p{draw.randint(1, 3)},psa,{draw.randint(0, 1)},{draw.randint(1, 3)}" for _ in range(6)
        )
        text = "\n".join(["patient_id,marker,day,value", *cells, f"q{night},psa,0,1\n"])
        accept(desk.workspace, desk.load(text, "marker_results").batch_id)
    model = "workspace/dbt_project/models/results_now.sql"
    desk.save("{{ oncomart.current_records('marker_results') }}", model)
    from_packs = rows("from marts.results_now order by all")
    last = exports[-1].batch_id
    records = rows("select record_id, psa_ng_ml, source_batch_id from marts.biopsies order by 1")
    assert records == [("a", 40, last), ("b", 5, last), ("new5", 6, last)]
    own = "select count(*) as n from {{ source('raw', 'prostate_biopsies') }}"
    desk.save(own, "workspace/dbt_project/models/own.sql")
    every_row = (
        "-- source('raw', 'marker_results')\n{{ oncomart.current_records('marker_results') }}"
    )
    desk.save(every_row, model)
    assert rows("from marts.own") == [(18,)]
    assert rows("from marts.results_now order by all") == from_packs

import pyarrow as pa

from oncomart.contracts.contract import Contract, load_contract
from oncomart.intake.read import text_blocks
from oncomart.intake.unloaded import read_rows

BIOPSIES = load_contract("prostate_biopsies").columns
INPUTS = Contract.model_construct(
    name="model", columns={name: BIOPSIES[name] for name in ("psa_ng_ml", "age_years", "race")}
)


def test_each_row_comes_back_in_order_with_its_values_or_its_reason(desk, monkeypatch):
    monkeypatch.setattr(text_blocks, "BLOCK_CHARACTERS", 60)
    lines = [
        "Ann;1.234;60;white",
        "Bob;4",
        *["Cy;>100;>89;"] * 9,
        "Di;4;60;blue",
        "Ed;4;6;",
        "Flo;4,5;;",
    ]
    path = desk.save("Visits\n\nname;PSA;Age;race\n" + "\n".join([*lines, "Total;;;"]))
    mapping = desk.save("{columns: {record_id: name}, where: \"name <> 'Ed'\"}", "m.yml")
    chunks = read_rows(path, INPUTS, mapping, list, other_columns=BIOPSIES)
    names = pa.concat_tables(chunk.originals for chunk in chunks)["name"].to_pylist()
    typed = pa.concat_tables(chunk.typed for chunk in chunks)
    reasons = [reason and reason[:12] for chunk in chunks for reason in chunk.reason.to_pylist()]
    assert names == ["Ann", None, *["Cy"] * 9, "Di", "Flo"]
    assert typed["psa_ng_ml"].to_pylist() == [1234, None, *[100] * 9, None, 4.5]
    assert typed["age_years"].to_pylist()[:3] == [60, None, 90]
    assert reasons == [None, "has 2 cells ", *[None] * 9, "race: not on", None]

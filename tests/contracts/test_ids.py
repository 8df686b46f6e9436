import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from oncomart.contracts.ids import bare_id, bare_ids, same_id_sql, spell_id, spell_ids
from oncomart.database import connect

SPELLINGS = {
    "7700123": [7700123, 7700123.0, "7700123.00", "7700123,0", "7,700,123", "7.700123e+06"],
    "7700124": ["7 700 124", "7\u202f700\u202f124,00", "7.700.124", "7'700'124", "+7700124"],
    "0055501": ['="0055501"', "'0055501", ' "0055501" ', "００５５５０１", "\ufeff0055501\xa0"],
    "AB 12": ["AB  12", "AB\t12\0"],
}


@pytest.mark.parametrize("stored", SPELLINGS)
def test_what_software_does_to_an_id_is_undone(stored):
    assert {spell_id(written) for written in SPELLINGS[stored]} == {stored}


@pytest.mark.parametrize(
    "id", ["007", "1.10", "12E3", "1.2E+11", "O'Neil", "a-1", "0", "1,23", "1.100", "943 476 5919"]
)
def test_other_ids_stay_as_they_are(id):
    assert spell_id(id) == id


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(st.text("019.,E+aB É'\"=\u200b", max_size=7), max_size=8))
def test_one_id_and_a_column_of_ids_agree(written):
    spelt = spell_ids(pa.array([*written, None], pa.string()))
    assert spelt.to_pylist() == [*map(spell_id, written), None]
    assert spell_ids(spelt) == spelt
    assert bare_ids(spelt).to_pylist() == [*map(bare_id, written), None]


def test_a_typed_id_finds_the_stored_one_without_its_zeros_or_case():
    def found(typed):
        ids = "unnest(['00123', '1230', 'Ab''1', '0']) as ids(id)"
        return connect().sql(f"from {ids} where {same_id_sql('id', typed)}").fetchall()

    assert [found(typed) for typed in ("123.0", "aB'1", "00")] == [
        [("00123",)],
        [("Ab'1",)],
        [("0",)],
    ]

"""How typed cells become text, to meet the same rules as any other file's."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from oncomart.errors import InputError
from oncomart.intake.read.stream import LINE, DataFile, encoded, plain, with_values
from oncomart.intake.read.vocabulary import Spelling

NUMBERS = Spelling(decimal=".", stored_as_number=True)


def text_chunk(names: Sequence[str], before: int, typed: Sequence[pa.Array]) -> pa.Table:
    """These files have no lines, so a row's line is its number, counting the rows `before`."""
    lines = np.arange(len(typed[0])) + before + 1
    return pa.table([*map(_text, typed), lines], [*names, LINE])


def is_number(kind: pa.DataType) -> bool:
    return pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)


def unreadable(file: DataFile, kind: str) -> InputError:
    return InputError(f"{file.name}: not a readable {kind} file; it may be cut short")


def _text(cells: pa.Array) -> pa.Array:
    kind = cells.type
    if pa.types.is_dictionary(kind):
        is_text = kind.value_type == pa.string()
        return encoded(cells) if is_text else _text(cells.dictionary_decode())
    if kind == pa.uuid():
        return pa.array((cell and str(cell) for cell in cells.to_pylist()), pa.string())
    if pa.types.is_duration(kind):  # its bare count would pass for days
        days = pa.array(cells.to_numpy(False) / np.timedelta64(1, "D"), from_pandas=True)
        return pc.binary_join_element_wise(plain(_text(days)), "days", " ")
    if pa.types.is_float16(kind):
        return pa.array(cells.to_numpy(False).astype(str), mask=np.asarray(cells.is_null()))
    if not (is_number(kind) or pa.types.is_temporal(kind)):
        return cells.cast(pa.string())
    cells = cells.dictionary_encode()
    text = cells.dictionary.cast(pa.string())
    if pa.types.is_floating(kind):
        # An id of 12 digits must not become 1.23e+11.
        values = cells.dictionary.cast(pa.float64())
        is_whole = pc.and_(pc.equal(pc.floor(values), values), pc.less(pc.abs(values), 2.0**53))
        integers = pc.if_else(is_whole, values, None).cast(pa.int64()).cast(pa.string())
        text = pc.coalesce(integers, text)
    return with_values(pa.DictionaryArray.from_arrays(cells.indices, text), text)

"""Cells that a library gives as Python's strings, as Arrow's."""

from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from oncomart.intake.read.stream import with_values


def text_array(cells: Sequence[str]) -> pa.DictionaryArray:
    """An empty cell is null. Raises TypeError if one is not a string.

    Joining and splitting is quicker than `pa.array`.

    >>> text_array(["007", ""]).to_pylist(), text_array(["a\\0b"]).to_pylist()
    (['007', None], ['a\\x00b'])
    """
    texts = pc.split_pattern("\0".join(cells), "\0").values
    if len(texts) != len(cells):
        texts = pa.array(cells, pa.string())
    distinct = texts.dictionary_encode()
    words = distinct.dictionary
    return with_values(distinct, pc.if_else(pc.equal(words, ""), None, words))

"""How an id is spelt, for intake, joins, look-ups, traces, the audit log and erasure.

`spell_id` undoes what software does to an id in passing, and gives the text that is stored.
`bare_id` also drops what may or may not matter: leading zeros and case. Ids that differ only so
are never merged, but intake holds the batch that brings the second, and erasure covers both.
"""

import re
import unicodedata
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pyarrow as pa

PATIENT = "patient_id"
SYNTHETIC_PREFIX = "SYN-"  # begins every id that `oncomart synth` makes up

# As East Asian keyboards type them. Unicode's own folding would also turn 10² into 102.
FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
_INVISIBLE = dict.fromkeys(map(ord, "\0\xad\u200b\u200c\u200d\u200e\u200f\u2060\ufeff"))
_WRAPPED = re.compile(r"""=?"([^"]*)"|'([^']*)'?""")
# One point before three digits may be part of the id, as in 1.100.
_THOUSANDS = re.compile(
    r"([1-9][0-9]{0,2}(?:(?:[, '’][0-9]{3})+|(?:\.[0-9]{3}){2,}))(?:[.,]0{1,2}|\.0{4,})?"
)
_WHOLE = re.compile(r"\+?([0-9]+)(?:[.,]0+)?")
_SCIENTIFIC = re.compile(r"([1-9])[.,]([0-9]+)[eE]\+?([0-9]{1,2})")
PLAIN_ID = r"^[-0-9A-Za-z_/:]*$"  # needs no spelling
_PADDED = r"^0+([0-9]+)$"


def spell_id(written: object) -> str:
    """The id as it is stored.

    >>> [spell_id(id) for id in (" 7700123.0", '="0055501"', "'007", "7.700123E+06", "1.10")]
    ['7700123', '0055501', '007', '7700123', '1.10']
    """
    text = str(written).translate(FULL_WIDTH | _INVISIBLE)
    text = " ".join(unicodedata.normalize("NFC", text).split())
    while wrapped := _WRAPPED.fullmatch(text):
        text = (wrapped[1] or wrapped[2] or "").strip()
    if number := _THOUSANDS.fullmatch(text) or _WHOLE.fullmatch(text):
        return re.sub("[^0-9]", "", number[1])
    if number := _SCIENTIFIC.fullmatch(text):
        first, rest, size = number[1], number[2], int(number[3])
        if len(rest) >= size and not rest[size:].strip("0"):  # no digit was rounded away
            return first + rest[:size]
    return text


def spell_ids(written: "pa.StringArray") -> "pa.StringArray":
    """`spell_id` of each cell. Null stays null."""
    import pyarrow as pa
    import pyarrow.compute as pc

    odd = pc.invert(pc.match_substring_regex(written, PLAIN_ID)).fill_null(False)
    if not odd.true_count:
        return written
    distinct = written.filter(odd).dictionary_encode()
    spelt = pa.array(map(spell_id, distinct.dictionary.to_pylist()), written.type)
    return pc.replace_with_mask(written, odd, spelt.take(distinct.indices))


def bare_id(written: object) -> str:
    """What all the spellings that may mean one id have in common.

    >>> bare_id('="00123"'), bare_id("MRN-007")
    ('123', 'mrn-007')
    """
    return re.sub(_PADDED, r"\1", spell_id(written)).encode().lower().decode()


def bare_ids(spelt: "pa.StringArray") -> "pa.StringArray":
    """`bare_id` of each cell that is already spelt."""
    import pyarrow.compute as pc

    if pc.starts_with(spelt, "0").true_count:
        spelt = pc.replace_substring_regex(spelt, _PADDED, r"\1")
    return pc.ascii_lower(spelt)


def bare_id_sql(expression: str) -> str:
    """`bare_id` in DuckDB, of an id that is already spelt."""
    return rf"lower(regexp_replace({expression}::varchar, '{_PADDED}', '\1'))"


def same_id_sql(column: str, written: object) -> str:
    """A DuckDB condition: the stored ids in `column` that may be the one that a person typed."""
    from oncomart.tables import literal

    return f"{bare_id_sql(column)} = lower({literal(bare_id(written))})"

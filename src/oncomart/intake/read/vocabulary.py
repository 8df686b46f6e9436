"""How cells are written: the words for nothing, yes and no, and a column's own habits."""

import re
import unicodedata
from dataclasses import dataclass
from functools import lru_cache

# What software writes for an empty cell.
NOTHING = frozenset({"", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "nat", "null", "\\n", "."})
# What people write. `None` is not among them: under "family history" it means no.
NOT_KNOWN = NOTHING | frozenset(
    {"-", "--", "–", "—", "?", "unknown", "unk", "missing", "pending", "refused", "don't know"}
    | {"#nv", "#n/d", "#n/b", "unbekannt", "inconnu", "desconocido", "sconosciuto", "onbekend"}
    | {
        f"not{joint}{what}"
        for joint in " _"
        for what in (
            *("known", "stated", "done", "recorded", "reported"),
            *("available", "measured", "tested", "applicable", "ascertained"),
        )
    }
)
# Each with its opposite. A spreadsheet writes true and false in the language of its menus.
_ANSWERS = """
    true/false t/f yes/no y/n 1/0 1.0/0.0 1,0/0,0 positive/negative pos/neg present/absent
    wahr/falsch vrai/faux verdadero/falso vero/falso verdadeiro/falso waar/onwaar sant/falskt
    sand/falsk sann/usann tosi/epätosi prawda/fałsz pravda/nepravda igaz/hamis истина/ложь
    ja/nein j/nee ja/nej ja/nei oui/non sí/no sì/no si/no sim/não sim/nao tak/nie kyllä/ei да/нет
    positiv/negativ positif/négatif positivo/negativo positief/negatief
"""
YES = frozenset({"+", *(pair.split("/")[0] for pair in _ANSWERS.split())})
NO = frozenset(pair.split("/")[1] for pair in _ANSWERS.split())
MINUS = frozenset({"-", "–", "−"})

ROUNDED_ID = r"^[0-9]([.,][0-9]+)?[eE]\+[0-9]+$"
EXCEL_DAYS = "excel"  # the date_format of days counted as Excel counts them
DATE_PAIR = "\x1f"  # joins the two dates of a mapping's `years_between` in one cell
UNIT_MARK = " ¦ "  # joins a number to the unit that another column gives for it


@dataclass(frozen=True)
class Spelling:
    """How a column writes what could be read in two ways. None: the column must show it."""

    date_format: str | None = None
    date_order: str | None = None  # dmy, mdy or ymd
    decimal: str | None = None
    minus_means_no: bool | None = None
    unit: str | None = None  # of a number that names none
    zeros_kept: bool = False
    stored_as_number: bool = False  # so any leading zeros are gone


@lru_cache(maxsize=20_000)
def plain_name(header: str) -> str:
    """A header without its case, spacing, punctuation and padding zeros: `DX 01` is `dx1`."""
    text = (
        unicodedata.normalize("NFKC", header).casefold().replace("μ", "u").replace("%", "percent")
    )
    return re.sub(r"(?<![0-9])0+(?=[0-9])", "", re.sub(r"[\W_]+", "", text))

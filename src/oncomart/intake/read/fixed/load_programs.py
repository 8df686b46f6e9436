"""Layouts from SAS, Stata and SPSS load programs, which are read and never run.

Each parser returns None for text in another language. Inside the statement that lists the
fields, anything not understood is an error: skipping it could shift or drop a field.
"""

import re
from collections.abc import Iterator

from oncomart.intake.read.fixed.layout import MAX_FIELDS, Field, Layout, LayoutError

_FLAGS = re.IGNORECASE | re.MULTILINE | re.ASCII
_NUMBER = r"\d{1,9}(?!\d)"
_NAME = r"(?P<name>[a-z_]\w{0,63})\b"
_RANGE = rf"(?P<start>{_NUMBER})(?:\s*+-\s*+(?P<end>{_NUMBER}))?+"
# Quotes are matched within a line, so that an apostrophe in a comment does no harm.
_QUOTED = r"""'[^'\n]*+'|"[^"\n]*+\""""
_BLOCK_COMMENT = r"/\*[\s\S]*?(?:\*/|\Z)"

_SAS_FIELD = re.compile(
    rf"""(?:@\s*+(?P<at>{_NUMBER})\s*+|\+\s*+(?P<skip>{_NUMBER})\s*+)?
    {_NAME}\s*+(?P<text>\$)?\s*+
    (?: (?P<informat>[a-z]*+)(?P<width>{_NUMBER})(?:p(?P<hcup_decimals>{_NUMBER})?f)?
        \.(?P<informat_decimals>{_NUMBER})?
      | {_RANGE}(?:\s*+\.(?P<decimals>{_NUMBER}))? )""",
    _FLAGS | re.VERBOSE,
)
_SAS_NUMBERS = {"", "n", "f", "z", "best"}
_SAS_TEXT = {"char", "comma", "date", "ddmmyy", "mmddyy", "yymmdd", "anydtdte"}
_STATA_FIELD = re.compile(
    rf"(?:(?P<type>byte|int|long|float|double|str\d*+)\s++)?{_NAME}\s++{_RANGE}", _FLAGS
)
_STATA_ENTRY = re.compile(
    rf"""_(?P<directive>column|skip|first\w*+|lrecl|lines?|newline)\b(?:\s*+\(\s*+(?P<count>{_NUMBER})\s*+\))?
    | (?:(?P<type>byte|int|long|float|double|str\w*+)\s++)?{_NAME}(?:\s*+:\s*+\w++)?
      (?:\s*+%(?P<width>{_NUMBER})?(?:[.,](?P<decimals>{_NUMBER}))?(?P<kind>[fges])\b)?""",
    _FLAGS | re.VERBOSE,
)
_FREE_FORMAT = (
    "the data are in free format, which is not read. Load them in Stata, `save` them as .dta, and "
    "give that file without a layout. If the fields do have fixed places, list them in a table "
    "headed name,start,end"
)
_SPSS_FIELD = re.compile(
    rf"{_NAME}\s++{_RANGE}(?:\s*+\(\s*+(?:(?P<text>a)|(?:f\s*+,\s*+)?(?P<decimals>{_NUMBER})|f)\s*+\))?",
    _FLAGS,
)


def parse_sas(text: str) -> Layout | None:
    code = _blanked(text, f"{_QUOTED}|{_BLOCK_COMMENT}")
    statements = list(re.finditer(r"(?:\A|;)\s*+input\b([^;]*+)", code, _FLAGS))
    if not statements:
        return None
    if len(statements) > 1:
        line = _line_at(code, statements[1].start(1))
        raise LayoutError(line, "a second INPUT statement; a layout describes one kind of line")
    fields: list[Field] = []
    for found, line in _fields(_SAS_FIELD, code, *statements[0].span(1)):
        fields.append(_sas_field(found, line, fields[-1].end + 1 if fields else 1))
    infile = re.search(r"(?:\A|;)\s*+infile\b([^;]*+)", code, _FLAGS)
    options = infile[1] if infile else ""
    first_line = _number(rf"\bfirstobs\s*+=\s*+({_NUMBER})", options) or 1
    return Layout(tuple(fields), _number(rf"\blrecl\s*+=\s*+({_NUMBER})", options), first_line - 1)


def _sas_field(found: re.Match[str], line: int, pointer: int) -> Field:
    name, numeric = found["name"], not found["text"]
    if found["start"]:
        return Field(name, *_span(found), line, numeric, int(found["decimals"] or 0) * numeric)
    informat = found["informat"].lower()
    if informat not in _SAS_NUMBERS | _SAS_TEXT:
        raise LayoutError(line, f"{name} has the informat {informat}, which is not plain text")
    numeric = numeric and informat in _SAS_NUMBERS
    start = int(found["at"]) if found["at"] else pointer + int(found["skip"] or 0)
    decimals = int(found["hcup_decimals"] or found["informat_decimals"] or 0)
    numeric = numeric or (informat == "comma" and decimals > 0)
    return Field(name, start, start + int(found["width"]) - 1, line, numeric, decimals * numeric)


def parse_stata(text: str) -> Layout | None:
    code = _blanked(text, rf'`"[^\n]*?"\'|"[^"\n]*+"|{_BLOCK_COMMENT}|//[^\n]*+|^[ \t]*+\*[^\n]*+')
    if infile := re.search(
        r"^[ \t]*+(?:infile\s++)?dictionary\b[^{]*+\{([^}]*+)(\})?", code, _FLAGS
    ):
        return _stata_dictionary(code, infile)
    opening = re.search(
        rf"""^[ \t]*+(?:qui\w*+[ \t:]++)?infix\b(?P<dictionary>\s++dictionary\b[^{{]*+\{{)?
        (?:\s*+(?P<first>{_NUMBER})\s++first\w*+)?""",
        code,
        _FLAGS | re.VERBOSE,
    )
    if not opening:
        if command := re.search(r"^[ \t]*+(qui\w*+[ \t:]++)?infile\s++(using\b)?", code, _FLAGS):
            cause = "this program holds no positions. Give the dictionary (.dct) that it names"
            cause = cause if command[2] else f"infile gives no positions, so {_FREE_FORMAT}"
            raise LayoutError(_line_at(code, command.start()), cause)
        return None
    closer = "}" if opening["dictionary"] else "using"
    closing = re.compile(r"\}" if closer == "}" else r"\busing\b").search(code, opening.end())
    if not closing:
        raise LayoutError(_line_at(code, opening.end()), f"infix has no closing `{closer}`")
    # Stata has no implied decimals, so its programs divide afterwards.
    scaling = r"^[ \t]*+replace[ \t]++(\w++)[ \t]*+=[ \t]*+\1[ \t]*+/[ \t]*+1(0++)[ \t;]*+$"
    decimals = {name: len(zeros) for name, zeros in re.findall(scaling, code, _FLAGS)}
    fields = []
    for found, line in _fields(_STATA_FIELD, code, opening.end(), closing.start()):
        numeric = not (found["type"] or "").lower().startswith("str")
        name = found["name"]
        fields.append(Field(name, *_span(found), line, numeric, decimals.get(name, 0) * numeric))
    return Layout(tuple(fields), skipped_lines=max(int(opening["first"] or 1) - 1, 0))


def _stata_dictionary(code: str, infile: re.Match[str]) -> Layout:
    if not infile[2]:
        raise LayoutError(_line_at(code, infile.start(1)), "the dictionary has no closing `}`")
    fields, pointer, stated = [], 1, {}
    for found, line in _fields(_STATA_ENTRY, code, *infile.span(1), most=3 * MAX_FIELDS):
        directive, count = (found["directive"] or "").lower()[:5], int(found["count"] or 1)
        if directive == "newli" or (directive.startswith("line") and count > 1):
            raise LayoutError(
                line, "a record of several lines; a layout describes one kind of line"
            )
        if directive:
            pointer = {"colum": count, "skip": pointer + count}.get(directive, pointer)
            stated[directive] = count
            continue
        if not found["width"]:
            raise LayoutError(line, f"{found['name']} has no width, so {_FREE_FORMAT}")
        numeric, end = found["kind"].lower() != "s", pointer + int(found["width"]) - 1
        decimals = int(found["decimals"] or 0) * (found["kind"].lower() == "f")
        fields.append(Field(found["name"], pointer, end, line, numeric, decimals))
        pointer = end + 1
    return Layout(tuple(fields), skipped_lines=max(stated.get("first", 1) - 1, 0))


def parse_spss(text: str) -> Layout | None:
    code = _blanked(text, rf"{_QUOTED}|/\*[^\n]*?(?:\*/|$)")
    opening = re.search(r"^[ \t]*+data[ \t]++list\b([^/]*+)(?:/\s*+(?:1\b)?)?", code, _FLAGS)
    if not opening:
        return None
    if re.search(r"\b(free|list)\b", opening[1], _FLAGS):
        cause = "DATA LIST gives no positions. Save the data as .sav in SPSS, and give that file"
        raise LayoutError(_line_at(code, opening.start()), cause)
    closing = re.compile(r"\.[ \t]*+$", _FLAGS).search(code, opening.end())
    if not closing:
        raise LayoutError(_line_at(code, opening.start()), "DATA LIST has no closing full stop")
    fields = [
        Field(found["name"], *_span(found), line, not found["text"], int(found["decimals"] or 0))
        for found, line in _fields(_SPSS_FIELD, code, opening.end(), closing.start())
    ]
    skipped = _number(rf"\bskip\s*+=?\s*+({_NUMBER})", opening[1])
    return Layout(tuple(fields), skipped_lines=skipped or 0)


def _fields(
    pattern: re.Pattern[str], code: str, start: int, end: int, most: int = MAX_FIELDS
) -> Iterator[tuple[re.Match[str], int]]:
    """Each field between two offsets, with its line."""
    line, counted_to = 1, 0
    next_word = re.compile(r"\S{1,30}")
    for _ in range(most + 1):
        word = next_word.search(code, start, end)
        if not word:
            return
        line += code.count("\n", counted_to, word.start())
        counted_to = word.start()
        found = pattern.match(code, word.start(), end)
        if not found:
            raise LayoutError(line, f"expected a field's name and position at {word[0]!r}")
        yield found, line
        start = found.end()


def _blanked(text: str, pattern: str) -> str:
    """The text without what matches, and with every line where it was."""
    return re.sub(pattern, lambda found: " " + "\n" * found[0].count("\n"), text, flags=_FLAGS)


def _span(found: re.Match[str]) -> tuple[int, int]:
    return int(found["start"]), int(found["end"] or found["start"])


def _number(pattern: str, text: str) -> int | None:
    found = re.search(pattern, text, _FLAGS)
    return int(found[1]) if found else None


def _line_at(text: str, offset: int) -> int:
    return text.count("\n", 0, offset) + 1

import contextlib
import csv
from itertools import groupby

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from oncomart.errors import InputError
from oncomart.intake.read.fixed.layout_dialects import MAX_BYTES, layout_text, parse_layout

# name, start, end, numeric, decimals
FIELDS = [
    ("AGE", 1, 3, True, 0),
    ("DISCWT", 4, 14, True, 7),
    ("DX1", 15, 19, False, 0),
    ("ORIGIN", 20, 20, False, 0),
    ("YEAR", 21, 24, True, 0),
]


def hcup_sas(fields):
    def informat(width, numeric, decimals):
        return f"N{width}P{decimals or ''}F." if numeric else f"$CHAR{width}."

    inputs = "".join(f"  @{s:<6} {n:<24} {informat(e - s + 1, *k)}    \n" for n, s, e, *k in fields)
    return f"""/*****\n* Don't edit; INPUT follows\n*****/
PROC FORMAT;\n  INVALUE N2PF\n    '-9' = .\n    OTHER = (|2.|)\n  ;\nRUN;
*** Data Step ***;\nDATA made_up;\nINFILE './years/*.ASC' LRECL = {fields[-1][2]};
ATTRIB\n  AGE LENGTH=8\n  LABEL="Age; input by hand"\n  ;
*** Read data elements ***;\nINPUT\n{inputs}  ;\nRUN;\n"""


def seer_sas(fields):
    inputs = "".join(
        f"  @ {s:<3} {n:<20} {'' if numeric else '$Char'}{e - s + 1}.{decimals or ''} /* a; b */\n"
        for n, s, e, numeric, decimals in fields
    )
    return f"*filename seer './yr/*.TXT';\ndata in;\n infile seer lrecl=9999;\n input\n{inputs};"


def nhis_sas(fields):
    cells = [
        f"{n:<8} {' ' if numeric else '$'}{s:>5} -{e:>4} {f'.{decimals}' if decimals else '  '}"
        for n, s, e, numeric, decimals in fields
    ]
    inputs = "\n".join(" ".join(cells[i : i + 2]) for i in range(0, len(cells), 2))
    return f"""* IT'S AN EXAMPLE;\nDATA X;\nINFILE ASCIIDAT PAD LRECL={fields[-1][2]};
LENGTH AGE 3 DX1 $ 5;\n* INPUT ALL VARIABLES;\nINPUT\n/* IDN LOCATIONS */\n{inputs};
LABEL AGE ='"Other" way';"""


def stata(fields):
    inputs = "".join(
        f"  {'double' if numeric else 'str'} {n:<24} {s}{f'-{e:>4}' if e > s else ''}  ///\n"
        for n, s, e, numeric, _ in fields
    )
    scaling = "".join(f"replace {n} = {n} / {10**d}\n" for n, *_, d in fields if d)
    return f'*** infix 3 firstlineoffile ***\ninfix{inputs} using "C:/using/x.ASC"\n{scaling}save x'


def stata_infile(fields):
    def entry(name, start, end, numeric, decimals):
        width = end - start + 1
        kind, form = ("double", f"{width}.{decimals}f") if numeric else (f"str{width}", f"{width}s")
        return f'  _column({start})  {kind} {name} :{name}_lbl %{form} "A {{label}}, 100%"\n'

    lines = "".join(entry(*field) for field in fields)
    return (
        f'infile dictionary using "made up.dat" {{\n* A comment\n  _lines(1) _line(1)\n{lines}}}\n'
    )


def spss(fields):
    inputs = "".join(
        f"  {n:<24} {s}-{e:>4} {f'({d})' if d else '' if numeric else '(A)'}\n"
        for n, s, e, numeric, d in fields
    )
    return f"""/****\n* x.SPS\n****/\nDATA LIST FILE = 'a/b.ASC' FIXED /\n{inputs} .
RECODE AGE (-99=SYSMIS)."""


def file_specifications(fields):
    rows = "".join(
        f"NIS 2010 Core {i} {n:<29}{s:>4} {e:>4} {d or ' '} {'Num' if numeric else 'Char'} 1 Num\n"
        for i, (n, s, e, numeric, d) in enumerate(fields, 1)
    )
    return f"""Data Set Name: NIS_2010_CORE\nTotal Record Length: {fields[-1][2]}
Total Number of Data Elements: {len(fields)}\n\nColumns   Description\n=======   ===========
 1-  3    Database name\n69        Decimals\n\n{rows}\n"""


def table(fields):
    rows = "".join(
        f"{n},{s},{e},{'Num' if numeric else 'Char'},{d or ''}\n" for n, s, e, numeric, d in fields
    )
    return "name,start,end,type,decimals\n" + rows


DIALECTS = [hcup_sas, seer_sas, nhis_sas, stata, stata_infile, spss, file_specifications, table]


def parsed(text):
    return [(f.name, f.start, f.end, f.numeric, f.decimals) for f in parse_layout(text, "L").fields]


@pytest.mark.parametrize("dialect", DIALECTS)
def test_each_dialect_gives_the_same_fields(dialect):
    assert parsed(dialect(FIELDS)) == FIELDS


@pytest.mark.parametrize("dialect", DIALECTS)
def test_every_published_nis_layout_in_each_dialect(dialect, public_data):
    with (public_data.parent / "reference" / "nis_layouts.csv").open() as file:
        years = [list(rows) for _, rows in groupby(csv.DictReader(file), lambda row: row["file"])]
    assert len(years) == 12
    for rows in years:
        fields = [
            (r["name"], int(r["start"]), int(r["end"]), r["type"] == "Num", int(r["decimals"] or 0))
            for r in rows
        ]
        assert parsed(dialect(fields)) == fields


@pytest.mark.parametrize(
    "text",
    [
        "name,width\nid,3\nage,2",
        "Our layout\n\nField name;Length\nid;3\n;\nage;2\n",
        "WIDTH\tNAME\n3\tid\n2\tage",
        '"","name","width"\n"1","id",3\n"2","age",2',
        "name start width\nid 1 3\nage 4 2",
        "# widths\nid 3\nage 2",
        "id 1 - 3\nage 4-5",
        "name|position\nid|1-3\nage|4 - 5",
        "data x; input id $ 3. age 2.; run;",
        "data x; input id 1-3 @4 age f2.;",
        "#delimit ;\nquietly infix id 1-3\n age 4-5 using x.dat;",
        "infix dictionary using x.dat {\n str3 id 1-3\n age 4-5\n}",
        "data list fixed records=1\n /1 id 1-3 (a) age 4-5 (f,0).",
    ],
)
def test_ways_of_writing_two_fields(text):
    assert [field[:3] for field in parsed(text)] == [("id", 1, 3), ("age", 4, 5)]


@pytest.mark.parametrize(
    "text",
    [
        "infix 3 firstlineoffile ///\n int AGE 1-3 ///\n using x",
        "data x; infile 'x' firstobs = 3; input @1 AGE 3.;",
        "DATA LIST FILE='x' SKIP=2 / AGE 1-3.",
    ],
)
def test_leading_lines_that_a_program_skips(text):
    assert parse_layout(text, "L").skipped_lines == 2


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "not a layout"),
        ("id,age\n1,60\n", "not a layout"),
        ("name,width\n", "names no field"),
        ("name,start,end\na,1,3\nb,3,5", r"line 3: b \(positions 3-5\) overlaps a"),
        ("name,start,end\na,0,3", "line 2: a starts at 0"),
        ("name,start,end\na,4,3", "line 2: a ends before it starts"),
        ("name,start,end,width\na,1,3,2", "line 2: the start, end and width disagree"),
        ("name,width\na,2\nA,2", "line 3: A is given twice"),
        ("name,width\na,two", "line 2: the width is not a whole number"),
        ("name,width\na,40000", "line 2: a ends past the limit of 32,767"),
        ("name,width\n" + "".join(f"a{n},1\n" for n in range(10_001)), "limit of 10,000 fields"),
        ("data x;\ninfile y lrecl=4;\ninput @1 a 3.\n@4 b 2.;", "line 4: b .* record length of 4"),
        (
            "data x; input\n@1 a 3.\n#2 b 2.;",
            "line 3: expected a field's name and position at '#2'",
        ),
        ("data x; input id age;", "expected a field's name and position"),
        ("data x; input @1 a pd4.;", "informat pd"),
        ("data x; input a 1;\ninput b 2;", "line 2: a second INPUT"),
        ("dictionary {\n_column(1) str3 id\n}", "line 2: id has no width"),
        ('dictionary using "a.raw" {\nstr9 id %s "Id"\npsa\n}', "free format.*as .dta"),
        ("dictionary {\nid %S\npsa %f\n}\nA1 4.5", "free format.*as .dta"),
        ("clear\ninfile str9 id psa using a.raw", "line 2: .*free format.*as .dta"),
        ("DATA LIST FREE FILE='a.dat' / id psa.", "as .sav"),
        ("dictionary {\nid %3f\n_newline\npsa %3f\n}", "line 3: a record of several lines"),
        ("dictionary {\n_lines(2)\nid %3f\n}", "line 2: a record of several lines"),
        ("infix a 1-3 b 4-5", "no closing `using`"),
        ("DATA LIST / a 1-3 /2 b 1-3.", "at '/2'"),
        (file_specifications(FIELDS).replace("Elements: 5", "Elements: 6"), "header states 6"),
        (file_specifications(FIELDS).replace("  15   19", "  15"), "line 12: expected a field"),
    ],
    ids=lambda value: value[:30],
)
def test_a_faulty_layout_is_refused_with_its_line(text, message):
    with pytest.raises(InputError, match=message):
        parse_layout(text, "L")


def test_labels_in_any_encoding_and_any_line_ends_do_no_harm(tmp_path):
    path = tmp_path / "load.sas"
    path.write_bytes(hcup_sas(FIELDS).replace("Age;", "Âge;").replace("\n", "\r").encode("cp1252"))
    assert parsed(layout_text(path)) == FIELDS


def test_a_huge_layout_is_refused_unread(tmp_path):
    path = tmp_path / "load.sas"
    path.write_bytes(b" " * (MAX_BYTES + 1))
    with pytest.raises(InputError, match="larger than the limit"):
        layout_text(path)


SCRAPS = st.sampled_from(
    [*"@$.-;/*'\"(){},+#\n\t 019²٣\x00\x0b\x1c", "/*", "*/", "///", "input ", "infix ", "9" * 5000]
)
EDITS = st.lists(st.tuples(st.floats(0, 1), st.integers(0, 6), SCRAPS | st.text(max_size=2)))


@settings(max_examples=300)
@given(st.sampled_from(DIALECTS), EDITS)
def test_a_damaged_layout_is_sound_or_refused(dialect, edits):
    text = dialect(FIELDS)
    for place, removed, added in edits:
        at = int(place * len(text))
        text = text[:at] + added + text[at + removed :]
    with contextlib.suppress(InputError):
        fields = parsed(text)
        assert len({name for name, *_ in fields}) == len(fields) > 0
        assert all(1 <= start <= end <= 32_767 for _, start, end, *_ in fields)


@given(
    st.sampled_from(DIALECTS),
    st.lists(
        st.tuples(
            st.from_regex(r"[A-Z][A-Z0-9_]{0,9}", fullmatch=True),
            st.integers(1, 99),
            st.integers(0, 2),
        ),
        min_size=1,
        unique_by=lambda field: field[0],
    ),
)
def test_any_layout_survives_any_dialect(dialect, drawn):
    fields, end = [], 0
    for name, width, kind in drawn:
        fields.append((name, end + 1, end := end + width, kind > 0, 2 * (kind == 2)))
    assert parsed(dialect(fields)) == fields

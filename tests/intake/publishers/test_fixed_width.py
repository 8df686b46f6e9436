import pytest
from hypothesis import given
from hypothesis import strategies as st

from oncomart.errors import InputError
from oncomart.intake.read.fixed.cutting import open_fixed_width
from oncomart.intake.read.fixed.layout_dialects import parse_layout
from oncomart.intake.read.siblings import companions, is_companion
from oncomart.intake.read.stream import DataFile

LAYOUT = "name,width,type,decimals\nid,4,text,\nbmi,4,number,2\ndx1,5,text,\nnote,10,text,"
LINES = ["A001251001882first     ", "A00225.1185--second one", "A003   .V1046          "]
CELLS = [
    ("A001", "25.10", "01882", "first"),
    ("A002", "25.1", "185--", "second one"),
    ("A003", None, "V1046", None),
]


def read(folder, content, layout=LAYOUT):
    path = folder / "data.dat"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    stream = open_fixed_width(DataFile(path, path.name, ""), parse_layout(layout, "L"), "L")
    return [row for chunk in stream.read(stream.columns) for row in chunk.to_pylist()]


def cells(rows):
    return [tuple(v for name, v in row.items() if not name.startswith("_")) for row in rows]


@pytest.mark.parametrize(
    "content",
    [
        "\n".join(LINES) + "\n",
        "\n".join(LINES),
        "\r\n".join(LINES) + "\r\n",
        "\ufeff" + "\r".join(LINES),
        "\n".join(line.rstrip() for line in LINES),
        "\n".join(line + "   " for line in LINES),
        "\n\n".join(LINES) + "\n" + " " * 23 + "\n",
        "\n".join([*LINES, " " * 23, ""]),
        "\n".join(LINES).encode("utf-16"),
    ],
)
def test_ways_of_saving_the_same_lines(tmp_path, content):
    assert cells(read(tmp_path, content)) == CELLS


def test_positions_count_characters_and_a_line_padded_in_bytes_is_not_misread(tmp_path):
    rows = read(tmp_path, "\n".join([*LINES, "Ä004251001882café      ", "Ä05251001882in bytes  "]))
    assert cells(rows)[3] == ("Ä004", "25.10", "01882", "café")
    assert "shorter" in rows[4]["_problem"]


@pytest.mark.parametrize(
    ("line", "reason"), [("A0042510018", "shorter"), (LINES[1] + "x", "longer")]
)
def test_an_odd_line_is_set_aside_whole(tmp_path, line, reason):
    *sound, odd = read(tmp_path, "\n".join([LINES[1]] * 5 + ["", line]))
    assert {row["_problem"] for row in sound} == {None}
    assert (odd["_line"], odd["_text"], odd["dx1"]) == (7, line, None)
    assert reason in odd["_problem"]


@pytest.mark.parametrize(
    ("layout", "message"),
    [
        (LAYOUT + "\nextra,2,text,", r"23 characters, so it ends before extra \(positions 24-25\)"),
        (LAYOUT.replace("note,10", "note,3"), r"the last field is note \(positions 14-16\)"),
        (
            "name,width,type\nid,5,text\nbmi,7,number\nnote,11,text",
            r"bmi \(positions 6-12\) must be a number, but is not on line 2",
        ),
    ],
)
def test_a_layout_that_does_not_fit_is_refused_by_field(tmp_path, layout, message):
    with pytest.raises(
        InputError, match=f"data.dat does not fit the layout L: .*{message}"
    ) as error:
        read(tmp_path, "\n".join(LINES), layout)
    assert "185" not in str(error.value)


def test_a_layout_may_pick_some_fields_and_skip_leading_lines(tmp_path):
    layout = "infix 3 firstlineoffile str id 1-4 str dx1 9-13 using x"
    rows = read(tmp_path, "\n".join(["NOTICE", "of use", *LINES]), layout)
    assert rows[0] == {"_line": 3, "id": "A001", "dx1": "01882"}
    assert len(rows) == 3


@pytest.mark.parametrize(("cell", "value"), [("   5", "0.05"), (" -15", "-0.15"), ("0100", "1.00")])
def test_implied_decimals(tmp_path, cell, value):
    assert read(tmp_path, cell, "name,width,decimals\nx,4,2")[0]["x"] == value


@given(
    st.data(), st.lists(st.integers(1, 12), min_size=1, max_size=6), st.sampled_from(["a1 ", "aé "])
)
def test_cells_equal_plain_slices_across_blocks(tmp_path_factory, data, widths, alphabet):
    row = st.tuples(*(st.text(alphabet, min_size=width, max_size=width) for width in widths))
    rows = data.draw(
        st.lists(row.filter(lambda row: "".join(row).strip()), min_size=1, max_size=30)
    )
    layout = "\n".join(f"f{number} {width}" for number, width in enumerate(widths))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("oncomart.intake.read.fixed.cutting.BLOCK_CHARACTERS", 40)
        patch.setattr("oncomart.intake.read.fixed.cutting.CHUNK_ROWS", 5)
        found = read(
            tmp_path_factory.mktemp("cut"),
            "\n".join(map("".join, rows)).encode("utf-8-sig"),
            layout,
        )
    assert cells(found) == [tuple(cell.strip() or None for cell in row) for row in rows]
    assert [row["_line"] for row in found] == list(range(1, len(rows) + 1))


@pytest.mark.parametrize(
    ("data", "layout"),
    [
        ("NIS_2010_Core.ASC", "SASLoad_NIS_2010_Core.SAS"),
        ("nis_2010_core.asc.gz", "FileSpecifications_NIS_2010_Core.TXT"),
        ("NIS_2010_Core.ASC", "StataLoad_NIS_2010_Core.Do"),
        ("NIS_2010_Core.ASC", "SPSSload_NIS_2010_Core.SPS"),
        ("samadult.dat", "SAMADULT.SAS"),
        ("yr1975_2016.seer9/MALEGEN.TXT", "read.seer.research.nov2018.sas"),
        ("export.csv", "export.dic"),
        ("stays.txt", "stays_layout.csv"),
    ],
)
def test_the_layout_beside_a_file_is_found(file, data, layout):
    file("SASload_NIS_2011_Core.SAS")
    data, layout = file(data), file(layout)
    assert companions(data, None) == (layout, [])
    assert is_companion(layout)
    assert not is_companion(data)


def test_a_fixed_width_file_without_a_layout_says_so(file):
    with pytest.raises(InputError, match="needs its layout"):
        companions(file("NIS_2010_Core.ASC"), None)

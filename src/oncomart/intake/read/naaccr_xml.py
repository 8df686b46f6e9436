"""NAACCR XML as a row for each tumour, with the items of its patient and its file."""

import re
from collections.abc import Collection, Iterator
from xml.parsers import expat

import pyarrow as pa

from oncomart.errors import InputError
from oncomart.intake.read.limits import MAX_LINE_CHARACTERS, check_columns
from oncomart.intake.read.stream import FILTERED, LINE, DataFile, Stream
from oncomart.intake.read.text_blocks import unpacked
from oncomart.intake.read.vocabulary import Spelling

FORMAT = "naaccr"
VERSIONS = range(18, 27)
# Columns whether or not the first tumours have them.
ITEMS = (
    *("registryId", "patientIdNumber", "tumorRecordNumber", "sequenceNumberCentral"),
    *("sequenceNumberHospital", "sex", "sexAssignedAtBirth", "race1", "spanishHispanicOrigin"),
    *("primarySite", "histologicTypeIcdO3", "behaviorCodeIcdO3", "ageAtDiagnosis"),
    *("dateOfDiagnosis", "dateOfLastContact", "vitalStatus", "causeOfDeath"),
    *("psaLabValue", "gleasonScoreClinical", "tumorSizeSummary", "csTumorSize"),
    *(f"csSiteSpecificFactor{number}" for number in (1, 2, 6, 8)),
)
# Not even a mapping can read these.
_PERSONAL = re.compile(
    r"name|addr|followUpContact|socialSecurity|medicareBen|telephone|latitude|longitude|^text|Text$",
    re.IGNORECASE,
)
_PIECE_BYTES = 1 << 20
_CHUNK_ROWS = 50_000


def open_naaccr(file: DataFile) -> Stream:
    first = _Tumours(file, None)
    head = next(first.chunks(rows=1), pa.table({}))
    others = (name for name in head.column_names if not name.startswith("_"))
    columns = tuple(dict.fromkeys((*ITEMS, *others)))
    check_columns(file.name, len(columns))
    return Stream(
        file,
        columns,
        lambda wanted: _Tumours(file, wanted).chunks(_CHUNK_ROWS),
        spellings=dict.fromkeys(columns, Spelling(decimal=".", zeros_kept=True)),
        format=FORMAT,
        head=dict,  # no item gives another's unit
    )


class _Tumours:
    """One pass over the file. With no `wanted`, every item that is not personal is kept."""

    def __init__(self, file: DataFile, wanted: Collection[str] | None) -> None:
        self._file = file
        self._wanted = None if wanted is None else dict.fromkeys(wanted)
        self._rows: list[dict] = []
        self._open: list[dict] = []  # the items of the file, the patient and the tumour
        self._tumours: list[dict] = []  # of the open patient
        self._item = ""
        self._text: list[str] = []
        self._parser = parser = expat.ParserCreate(file.encoding)
        parser.buffer_text = True
        parser.StartDoctypeDeclHandler = self._refuse_doctype  # and so every entity
        parser.StartElementHandler = self._start_file

    def chunks(self, rows: int) -> Iterator[pa.Table]:
        try:
            with unpacked(self._file) as (content, check_size):
                read = 0
                while piece := content.read(_PIECE_BYTES):
                    check_size()
                    self._parser.Parse(piece)
                    read += len(piece)
                    unfinished = read - self._parser.CurrentByteIndex + sum(map(len, self._text))
                    if unfinished > 2 * _PIECE_BYTES + MAX_LINE_CHARACTERS:
                        raise self._fault(f"past the limit of {MAX_LINE_CHARACTERS:,} for an item")
                    if len(self._rows) >= rows:
                        yield self._chunk()
                self._parser.Parse(b"", True)
        except expat.ExpatError as error:
            raise InputError(
                f"{self._file.name}, line {error.lineno}, column {error.offset + 1}: not "
                f"well-formed XML: {expat.ErrorString(error.code)}. It may be cut short, or "
                "need --encoding."
            ) from None
        except (LookupError, ValueError):
            raise self._fault("its encoding cannot be read. Save it as UTF-8") from None
        if self._rows:
            yield self._chunk()

    def _chunk(self) -> pa.Table:
        rows, self._rows = self._rows, []
        names = self._wanted or dict.fromkeys(name for row in rows for name in row)
        types = {**dict.fromkeys(names, pa.string()), LINE: pa.int64(), FILTERED: pa.bool_()}
        return pa.Table.from_struct_array(pa.array(rows, pa.struct(types)))

    def _start_file(self, tag: str, attributes: dict[str, str]) -> None:
        if not tag.endswith("NaaccrData"):
            raise self._fault("XML is read only in NAACCR's format, and this is another")
        version = re.search(r"-([0-9]{2})[0-9]\.xml", attributes.get("baseDictionaryUri", ""))
        if not version or int(version[1]) not in VERSIONS:
            raise self._fault(
                f"baseDictionaryUri must name one of NAACCR's versions {VERSIONS[0]} to "
                f"{VERSIONS[-1]}, because others may code their items differently"
            )
        prefix = tag.removesuffix("NaaccrData")
        self._item_tag, self._levels = f"{prefix}Item", (tag, f"{prefix}Patient", f"{prefix}Tumor")
        self._open.append({})
        self._parser.StartElementHandler, self._parser.EndElementHandler = self._start, self._end

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        if tag == self._item_tag:
            item = attributes.get("naaccrId", "_")
            if (item in self._wanted) if self._wanted is not None else _may_be_read(item):
                if item in self._open[-1]:
                    raise self._fault(f"{item} is given twice")
                self._item = item
                self._parser.CharacterDataHandler = self._text.append
        elif tag in self._levels:
            if self._levels.index(tag) != len(self._open):
                raise self._fault("a Tumor must be inside a Patient, and that inside NaaccrData")
            self._open.append({LINE: self._parser.CurrentLineNumber})

    def _end(self, tag: str) -> None:
        if self._item:
            self._open[-1][self._item] = "".join(self._text).strip() or None
            self._item, self._parser.CharacterDataHandler = "", None
            self._text.clear()
        elif tag != self._item_tag and tag in self._levels[1:]:
            items = self._open.pop()
            if tag == self._levels[2]:
                self._tumours.append(items)
                return
            patient = self._open[0] | items
            self._rows += [patient | own for own in self._tumours or [{FILTERED: True}]]
            self._tumours = []

    def _refuse_doctype(self, *_: object) -> None:
        raise self._fault("it has a DOCTYPE, which NAACCR's format has not and which is not read")

    def _fault(self, cause: str) -> InputError:
        return InputError(f"{self._file.name}, line {self._parser.CurrentLineNumber}: {cause}.")


def _may_be_read(item: str) -> bool:
    return not (item.startswith("_") or _PERSONAL.search(item))

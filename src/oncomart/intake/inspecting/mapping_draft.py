"""Drafting a file's mapping, for a person to check."""

import difflib
import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence

from oncomart.contracts.contract import Column, Contract
from oncomart.contracts.units import conversion
from oncomart.errors import InputError
from oncomart.intake.mapping.headers import match_headers, split_unit
from oncomart.intake.parse.cell_reader import CellReader
from oncomart.intake.read.stream import Head, Stream
from oncomart.intake.read.vocabulary import Spelling, plain_name

FEWEST_REPEATS = 5  # a rarer word may be about one patient, so it is not shown
MOST_WORDS = 12


def draft_mapping(stream: Stream, contract: Contract) -> str:
    """YAML in which only a missing key is guessed outright; other guesses are comments."""
    matched = matched_headers(stream, contract)
    free = [header for header in stream.columns if header not in matched.values()]
    id_like = list(filter(looks_like_id, free))
    sample = {h: cells for h, cells in stream.first_rows().items() if h not in stream.value_labels}
    lines: list[str] = []
    for name, column in contract.columns.items():
        if header := matched.get(name):
            words = _unknown_words(column, sample.get(header, []))
            if plain_name(header) != plain_name(name) or words:
                lines += _entry(column, header, words)
        elif name == contract.key[0] and (header := _likely_key(contract, id_like, sample)):
            lines.append(f"  {name}: {_quoted(header)}  # a guess: check it")
        elif name == contract.key[0] == "record_id" and not contract.belongs_to:
            lines.append(f"  # {name}: {{row_number: true}}  # if no header names each row")
        elif header := nearest_header(column, free, stream):
            lines.append(f"  # {name}: {_quoted(header)}  # a guess: {_summary(column)}")
        elif column.required:
            lines.append(
                f"  # {name}: {{constant: ...}}  # required, or name its header: {_summary(column)}"
            )
        elif column.outcome and free:
            lines.append(f"  # {name}: ...  # an outcome, if the file has it: {_summary(column)}")
    live = any(not line.lstrip().startswith("#") for line in lines)
    top = [f"# A mapping for {contract.name}. Headers that match a column's name need no entry."]
    top += [
        f"{key}: {_quoted(value)}"
        for key in ("sheet", "encoding")
        if (value := getattr(stream.file, key))
    ]
    return "\n".join([*top, "columns:" if live else "# columns:", *lines, ""])


def looks_like_id(header: str) -> bool:
    return bool(re.search(r"(id|key|no|nr|number|sample|accession)$", plain_name(header)))


def matched_headers(stream: Stream, contract: Contract) -> dict[str, str]:
    """Header by header, so that one doubtful header does not hide the rest."""
    matched: dict[str, str] = {}
    names = {plain_name(name): name for name in contract.columns}
    doubtful = set()
    for header in stream.columns:
        try:
            found = match_headers([header], contract)
        except InputError:
            continue
        for name in found:
            if name in matched:
                doubtful.add(name)
            matched[name] = header
    own = {names[plain_name(h)]: h for h in stream.columns if plain_name(h) in names}
    return {name: header for name, header in matched.items() if name not in doubtful} | own


def nearest_header(column: Column, headers: Sequence[str], stream: Stream) -> str | None:
    if column.derived_from or column.code:
        return None
    names = [plain_name(name) for name in (column.name, column.label, *column.aliases) if name]
    phrases = [set(name.split("_")) for name in (column.name, *column.aliases)]

    def likeness(header: str) -> float:
        texts = [plain_name(header), plain_name(stream.descriptions.get(header, ""))]
        words = {plain_name(word) for word in re.split(r"[\W_]+", header)}
        ratios = [
            matcher.ratio()
            for text in texts
            for name in names
            if (matcher := difflib.SequenceMatcher(None, text, name)).quick_ratio() >= 0.8
        ]
        # "Date of biopsy" for biopsy_date, and "Vol (cc)" for prostate_volume_ml.
        reordered = any(len(own) > 1 and own <= words for own in phrases)
        unit = split_unit(header)[1]
        shortened = bool(unit and conversion(unit, column.own_units)) and any(
            len(word) > 2 and part.startswith(word) for word in words for part in phrases[0]
        )
        cut = len(texts[0]) > 4 and any(name.startswith(texts[0]) for name in names)
        is_like = words.intersection(names) or reordered or shortened or cut
        return max([*ratios, 0.8 * bool(is_like)])

    best = max(headers, key=likeness, default=None)
    return best if best and likeness(best) >= 0.8 else None


def _likely_key(contract: Contract, headers: list[str], sample: Head) -> str | None:
    for header in headers:
        ids = [cell for cell in sample.get(header, ()) if cell and cell.strip()]
        if ids and (len(contract.key) > 1 or len(set(ids)) == len(ids)):
            return header
    return None


def _unknown_words(column: Column, cells: Sequence[str | None]) -> list[str]:
    if not column.values and column.data_type != "boolean":
        return []
    counts = Counter(cell.strip() for cell in cells if cell).most_common(MOST_WORDS)
    words = [word for word, count in counts if count >= FEWEST_REPEATS]
    cells_read = map(CellReader(column, Spelling(), surveyed=True).read, words)
    allowed = (None, True, False, *(column.values or ()))
    return [
        word
        for word, cell in zip(words, cells_read, strict=True)
        if cell.reason or cell.value not in allowed
    ]


def _entry(column: Column, header: str, unknown_words: list[str]) -> Iterator[str]:
    if not unknown_words:
        yield f"  {column.name}: {_quoted(header)}"
        return
    yield f"  {column.name}:"
    yield f"    from: {_quoted(header)}"
    yield f"    # values:  # each is one of {', '.join(column.values or ('true', 'false'))}"
    yield from (f"    #   {_quoted(word)}: ..." for word in unknown_words)


def _summary(column: Column) -> str:
    allowed = f" One of {', '.join(column.values)}." if column.values else ""
    return " ".join(column.description.split()) + allowed


def _quoted(text: str) -> str:
    return text if re.fullmatch(r"[A-Za-z]\w*", text) else json.dumps(text, ensure_ascii=False)

"""Judging from a file's first lines whether a layout describes it."""

import re
from collections import Counter
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from oncomart.intake.read.fixed.layout import Field, Layout

# Fewer faults than this share are bad rows, which go to quarantine; more are a wrong layout.
MISFIT_SHARE = 0.25
TRIMMED_SHARE = 0.01
CHECKED_CELLS = 50_000
ANOTHER_FILE = "Is the layout that of another year or file?"
_NUMBER = re.compile(r"([-+<>]? ?(\d++\.?\d*+|\.\d++)(e[-+]?\d++)?|\.?[a-z]?|na)", re.I | re.A)

Sample = list[tuple[int, str]]


@dataclass(frozen=True)
class LineRule:
    """`length` is that of a whole line. `trimmed` lines have lost their trailing blanks."""

    length: int
    longest: int
    trimmed: bool

    def misfits(self, lines: pa.Array) -> list[tuple[pa.Array, str]]:
        short = pc.less(pc.utf8_length(lines), self.length)
        if self.trimmed:
            # Padded to a width in bytes, not characters, its fields would be shifted.
            in_bytes = pc.equal(pc.binary_length(lines), self.length)
            short = pc.and_(short, in_bytes)
        long = pc.greater(pc.utf8_length(pc.ascii_rtrim_whitespace(lines)), self.longest)
        return [
            (short, f"the line is shorter than {self.length} characters"),
            (long, f"the line is longer than {self.longest} characters"),
        ]


def check_fit(layout: Layout, sample: Sample) -> LineRule:
    """How long the file's lines must be. Raises ValueError, naming the field at fault."""
    if not sample:
        return LineRule(layout.last.end, layout.longest_line, trimmed=False)
    rule = _line_rule(layout, [text for _, text in sample])
    _check_lengths(layout, rule, sample)
    sample = sample[: max(20, CHECKED_CELLS // len(layout.fields))]
    for field in layout.fields:
        if field.numeric:
            _check_numbers(field, sample)
    _check_year(layout, sample)
    return rule


def _line_rule(layout: Layout, lines: list[str]) -> LineRule:
    # The last line is no evidence of trimming: a copy may have stopped there.
    lengths = Counter(len(line) for line in lines[:-1] or lines)
    usual, count = lengths.most_common(1)[0]
    ragged = count < (1 - TRIMMED_SHARE) * lengths.total()
    trimmed = ragged and not any(line.endswith(" ") for line in lines)
    length = max(layout.last.end, 0 if trimmed else min(usual, layout.longest_line))
    return LineRule(length, layout.longest_line if trimmed else length, trimmed)


def _check_lengths(layout: Layout, rule: LineRule, sample: Sample) -> None:
    long = [(line, len(text)) for line, text in sample if len(text.rstrip()) > rule.longest]
    short = [(line, len(text)) for line, text in sample if len(text) < layout.last.end]
    if _many(long, sample):
        line, length = long[0]
        raise ValueError(
            f"line {line} has {length} characters, but the last field is {layout.last}. "
            + ANOTHER_FILE
        )
    if not rule.trimmed and _many(short, sample):
        line, length = short[0]
        field = next(field for field in layout.fields if field.end > length)
        raise ValueError(
            f"line {line} has {length} characters, so it ends before {field} does. " + ANOTHER_FILE
        )


def _check_numbers(field: Field, sample: Sample) -> None:
    wrong = [line for line, text in sample if not _NUMBER.fullmatch(_cell(text, field))]
    if _many(wrong, sample):
        raise ValueError(
            f"{field} must be a number, but is not on line {wrong[0]} and on "
            f"{len(wrong) - 1} more of the first {len(sample)} lines."
        )


def _check_year(layout: Layout, sample: Sample) -> None:
    """Two years of the NIS can have lines of one length and fields a position apart."""
    for field in layout.fields:
        if layout.nis_year and field.name.upper() == "YEAR":
            wrong = [line for line, text in sample if _cell(text, field) != str(layout.nis_year)]
            if _many(wrong, sample):
                raise ValueError(
                    f"the layout is for {layout.nis_year}, but {field} is another year "
                    f"on line {wrong[0]}."
                )


def _many(faults: list, sample: Sample) -> bool:
    return len(faults) > max(1, MISFIT_SHARE * len(sample)) or len(faults) == len(sample)


def _cell(text: str, field: Field) -> str:
    return text[field.start - 1 : field.end].strip()

"""What a view is made of. The dashboard and the report draw the same blocks.

Every string is plain text. Only the templates turn it into markup, and they escape it.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

Tone = Literal["good", "care", "stop", "plain"]
Reason = tuple[Tone, str]


class Block:
    """The templates draw each kind by the name of its class."""


Blocks = Iterator[Block]


@dataclass(frozen=True)
class Heading(Block):
    text: str
    level: int = 3
    aside: str = ""


@dataclass(frozen=True)
class Text(Block):
    text: str
    style: Literal["body", "lead", "small", "code"] = "body"


@dataclass(frozen=True)
class Notice(Block):
    text: str
    tone: Tone = "plain"
    title: str = ""


@dataclass(frozen=True)
class Points(Block):
    """A list in which each point is marked as good, a caution or a fault."""

    points: Sequence[Reason]


class Tile(NamedTuple):
    label: str
    value: str
    detail: str = ""


@dataclass(frozen=True)
class Tiles(Block):
    tiles: Sequence[Tile]


@dataclass(frozen=True)
class TextTable(Block):
    """The first `labels` columns hold words, and the rest figures."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    labels: int = 1
    marked: int | None = None  # the row to emphasise
    targets: Sequence[str] = ()  # what a click on each row opens, named by its second cell


@dataclass(frozen=True)
class Facts(Block):
    facts: Mapping[str, str | None]  # what is not known is left out


@dataclass(frozen=True)
class Figure(Block):
    title: str
    spec: dict[str, Any]  # Vega-Lite
    caption: str = ""


@dataclass(frozen=True)
class SideBySide(Block):
    figures: Sequence[Figure]  # two to a row


@dataclass(frozen=True)
class StudyCard(Block):
    title: str
    verdict: str
    tone: Tone
    blocks: Sequence[Block]


@dataclass(frozen=True)
class Collapsed(Block):
    """Out of the way until the reader opens it."""

    title: str
    blocks: Sequence[Block]


@dataclass(frozen=True)
class Link(Block):
    """To a page of the dashboard. A document leaves it out."""

    text: str
    page: str
    params: Mapping[str, str]


def small(*texts: str) -> list[Block]:
    """Small print, of those that are not empty."""
    return [Text(text, "small") for text in texts if text]


def section(title: str, table: TextTable, note: str = "", aside: str = "") -> list[Block]:
    """A table under its heading, or nothing if it has no rows."""
    return [Heading(title, aside=aside), table, *small(note)] if table.rows else []

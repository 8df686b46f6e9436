"""What a view is made of. The dashboard and the report draw the same blocks.

Every string is plain text. Only the templates turn it into markup, and they escape it.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

Tone = Literal["good", "care", "stop", "plain"]


@dataclass(frozen=True)
class Heading:
    text: str
    level: int = 3
    aside: str = ""


@dataclass(frozen=True)
class Text:
    text: str
    style: Literal["body", "lead", "small", "code"] = "body"


@dataclass(frozen=True)
class Notice:
    text: str
    tone: Tone = "plain"
    title: str = ""


@dataclass(frozen=True)
class Points:
    """A list in which each point is marked as good, a caution or a fault."""

    points: Sequence[tuple[Tone, str]]


class Tile(NamedTuple):
    label: str
    value: str
    detail: str = ""


@dataclass(frozen=True)
class Tiles:
    tiles: Sequence[Tile]


@dataclass(frozen=True)
class TextTable:
    """The first `labels` columns hold words, and the rest figures."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    labels: int = 1
    marked: int | None = None  # the row to emphasise


@dataclass(frozen=True)
class Facts:
    facts: Sequence[tuple[str, str]]


@dataclass(frozen=True)
class Figure:
    title: str
    spec: dict[str, Any]  # Vega-Lite
    caption: str = ""


@dataclass(frozen=True)
class SideBySide:
    figures: Sequence[Figure]


@dataclass(frozen=True)
class StudyCard:
    title: str
    verdict: str
    tone: Tone
    blocks: Sequence["Block"]


@dataclass(frozen=True)
class Collapsed:
    """Out of the way until the reader opens it."""

    title: str
    blocks: Sequence["Block"]


@dataclass(frozen=True)
class Link:
    """To a page of the dashboard. A document leaves it out."""

    text: str
    page: str
    params: Mapping[str, str]


Block = (
    Heading
    | Text
    | Notice
    | Points
    | Tiles
    | TextTable
    | Facts
    | Figure
    | SideBySide
    | StudyCard
    | Collapsed
    | Link
)


def in_pairs(figures: Iterable[Figure]) -> list[Block]:
    listed = list(figures)
    return [SideBySide(listed[start : start + 2]) for start in range(0, len(listed), 2)]


def facts(pairs: Mapping[str, str | None]) -> Facts:
    """Leaves out what is not known."""
    return Facts([(label, text) for label, text in pairs.items() if text])

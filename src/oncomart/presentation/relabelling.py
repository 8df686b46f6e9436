"""Results as a reader is given them: with labels and titles in place of code names."""

import re
from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from typing import Any

from oncomart.presentation.findings import Findings
from oncomart.presentation.rows import Row, Rows

_SENTENCES = {"message", "reason", "choice_reason", "blocked_reason", "verdict"}
_PHRASES = {"label", "level", "reference", "accepted", "condition", "combination", "rule_label"}
_CODE_NAME = re.compile(r"(?<![\w./-])(?=[\w/]*[^\W_]_[^\W_])[\w/]++(?!-|\.\w)")


def in_words(text: str, labels: Mapping[str, str]) -> str:
    """A name with no label loses its underscores. File names are left alone."""
    worded = _CODE_NAME.sub(lambda name: labels.get(name[0], name[0].replace("_", " ")), text)
    return re.sub(r"`([^`]+)`", r"“\1”", worded)


def alert_text(findings: Findings, alert: Row) -> str:
    """Monitoring starts with an input's column, and calls every output a risk."""
    first, _, rest = alert["message"].partition(" ")
    rest = re.sub(r"\brisk(?=s?\b[^.])", findings.output, rest)
    return in_words(f"{findings.labels.get(first, first)} {rest}", findings.labels)


def relabelled(findings: Findings) -> Findings:
    @cache
    def rows(table: str, /, **equal: Any) -> Rows:
        found = findings.rows(table, **equal)
        texts = found[0].keys() & (_SENTENCES | _PHRASES) if found else ()
        found = Rows(map(titled, found)) if table == "notes" else found
        return Rows(
            row | {name: row[name] and in_words(row[name], findings.labels) for name in texts}
            for row in found
        )

    def titled(note: Row) -> Row:
        """A note that starts with its model's name, which may be one plain word."""
        name = note["model"] or ""
        if not (name and note["message"].startswith((f"{name} ", f"{name}:"))):
            return note
        title = note["title"] or findings.title(name)
        return note | {"message": title + note["message"].removeprefix(name)}

    return replace(findings, rows=rows)

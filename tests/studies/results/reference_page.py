"""The reference in docs/results.md. `python -m tests.studies.results.reference_page` renews it."""

from oncomart.studies.results.result_tables import STUDY_AND_VERSION, TABLES
from oncomart.tables import Disclosure
from tests.pages import ROOT

PAGE = ROOT / "docs" / "results.md"
_START = "| Disclosure class |"


def renewed():
    lines = [f"{_START} What a lead or a report is given |", "|---|---|"]
    lines += [f"| {each.name.lower()} | {each.value} |" for each in Disclosure]
    for name, table in TABLES.items():
        lines += ["", f"## {name}", "", f"{table.meaning}.", ""]
        lines += ["| Column | Type | Class | Meaning |", "|---|---|---|---|"]
        lines += [
            f"| `{column}` | {kind.lower()} | {disclosure.name.lower()} | {meaning} |"
            for column, (kind, disclosure, meaning) in table.fields.items()
            if column not in STUDY_AND_VERSION
        ]
    return PAGE.read_text(encoding="utf-8").partition(_START)[0] + "\n".join(lines) + "\n"


if __name__ == "__main__":
    PAGE.write_text(renewed(), encoding="utf-8")

"""dbt's failures as short messages. A database quotes the values that it fails on, so its words
are repeated only for errors that arise before any row is read."""

import re
from typing import Any

from oncomart.errors import InputError, OncomartError
from oncomart.warehouse.lineage import Node

_ABOUT_CODE = re.compile(r"(?:Parser|Binder|Catalog) Error: (.*)|Compilation Error.*\n((?s:.*))")
_KIND = re.compile(r"([A-Z][A-Za-z]*(?: [A-Z][a-z]+)? Error): ")
_MAX_LINES = 8


def parse_failure(exception: str) -> OncomartError:
    """Parsing reads no data, so dbt's own words are safe."""
    return _shortage(exception) or InputError(
        f"dbt cannot read the project in dbt_project/:\n{_shorten(exception)}"
    )


def early_stop(exception: str, command: str) -> OncomartError:
    return _shortage(exception) or OncomartError(
        f"dbt stopped early. Run `{command}` in dbt_project/ to see why."
    )


def _shortage(message: str) -> OncomartError | None:
    if re.search("No space left|Disk quota|File too large|not enough space", message):
        return OncomartError("The disk is full. Free some space and run the command again.")
    if "Out of Memory Error" in message:
        return OncomartError("dbt ran out of memory. Raise memory_limit_mb in oncomart.yml.")
    return None


def node_failure(result: dict[str, Any], node: Node, command: str) -> OncomartError:
    message = result["message"]
    if shortage := _shortage(message):
        return shortage
    if node.kind != "operation":
        command += f" --select +{node.name}"
    details = f"Run `{command}` in dbt_project/ for details."
    if result["status"] == "fail" and node.kind == "unit_test":
        cause = f"the unit test {node.name} failed. {details}"
    elif result["status"] == "fail":
        cause = f"the test {node.name} failed on {result['failures']:,} row(s). {details}"
    elif about_code := _ABOUT_CODE.search(message):
        cause = _shorten(about_code[1] or about_code[2])
    else:
        kind = _KIND.search(message)
        cause = f"{kind[1] if kind else 'An error'} in {node.name}. {details}"

    if not node.shipped:
        return InputError(f"{node.file}: {cause}")
    if node.own_files:
        return InputError(f"{', '.join(sorted(node.own_files))}, read by {node.name}: {cause}")
    return OncomartError(f"{node.file}: {cause}")


def _shorten(message: str) -> str:
    lines = [line.strip()[:300] for line in message.splitlines() if line.strip()]
    return "\n".join(lines[:_MAX_LINES])

"""Blocks as a PDF, set by Typst. They reach its template as data, so no text is ever markup."""

import json
from collections.abc import Iterable
from dataclasses import fields, is_dataclass
from importlib.resources import files
from typing import Any

from oncomart.presentation.blocks import Block, Figure, SideBySide
from oncomart.presentation.html import picture


def document(title: str, blocks: Iterable[Block]) -> bytes:
    import typst

    template = files("oncomart.presentation") / "templates" / "page.typ"
    content = json.dumps({"title": title, "blocks": _data(list(blocks))})
    return typst.compile(template.read_bytes(), sys_inputs={"content": content})


def _data(item: Any, columns: int = 1) -> Any:
    if isinstance(item, list | tuple):
        return [_data(part, columns) for part in item]
    if not is_dataclass(item):
        return item
    columns = 2 if isinstance(item, SideBySide) else columns
    found = {field.name: _data(getattr(item, field.name), columns) for field in fields(item)}
    if isinstance(item, Figure):
        found["spec"] = picture(item.spec, columns)
    return found | {"kind": type(item).__name__}

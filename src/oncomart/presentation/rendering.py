"""Blocks as HTML fragments for the dashboard, and as documents that need no other file."""

import json
import re
from collections.abc import Iterable
from importlib.resources import files
from itertools import count
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from oncomart.presentation.blocks import Block, Figure, SideBySide

_PAGE_WIDTH = 680
_TEMPLATES = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def stylesheet() -> str:
    return _TEMPLATES.get_template("blocks.css").render()


def fragment(blocks: Iterable[Block]) -> str:
    """For blocks without figures, which the dashboard draws itself."""
    return _TEMPLATES.get_template("blocks.html").render(blocks=blocks)


def html_document(title: str, blocks: Iterable[Block]) -> bytes:
    numbers = count()

    def svg(spec: dict[str, Any], columns: int) -> Markup:
        # Inline pictures share one namespace of ids.
        drawn = _picture(spec, columns)
        return Markup(re.sub(r'( id="|="url\(#)(?=clip)', rf"\1f{next(numbers)}", drawn))

    return _TEMPLATES.get_template("page.html").render(title=title, blocks=blocks, svg=svg).encode()


def pdf_document(title: str, blocks: Iterable[Block]) -> bytes:
    """Set by Typst. The blocks reach its template as data, so no text is ever markup."""
    import typst

    template = files("oncomart.presentation") / "templates" / "page.typ"
    content = json.dumps({"title": title, "blocks": list(blocks)}, default=_as_data)
    return typst.compile(template.read_bytes(), sys_inputs={"content": content})


def _as_data(block: Block, columns: int = 1) -> dict[str, Any]:
    data = vars(block) | {"kind": type(block).__name__}
    if isinstance(block, SideBySide):
        data["figures"] = [_as_data(figure, 2) for figure in block.figures]
    elif isinstance(block, Figure):
        data["spec"] = _picture(block.spec, columns)
    return data


def _picture(spec: dict[str, Any], columns: int) -> str:
    """A chart as SVG, for one of so many columns of a printed page."""
    import vl_convert

    sized = spec | {"width": _PAGE_WIDTH // columns}
    return vl_convert.vegalite_to_svg(sized, allowed_base_urls=[])

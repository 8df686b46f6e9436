"""Blocks as HTML: fragments for the dashboard, and whole pages that need no other file."""

import re
from collections.abc import Iterable
from functools import cache
from itertools import count
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from oncomart.presentation.blocks import Block

_PAGE_WIDTH = 680


@cache
def _templates() -> Environment:
    return Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )


def stylesheet() -> str:
    return _templates().get_template("blocks.css").render()


def fragment(blocks: Iterable[Block]) -> str:
    """For blocks without figures, which the dashboard draws itself."""
    return _templates().get_template("blocks.html").render(blocks=blocks)


def picture(spec: dict[str, Any], columns: int) -> str:
    """A chart as SVG, for one of so many columns of a printed page."""
    import vl_convert

    return vl_convert.vegalite_to_svg(
        spec | {"width": _PAGE_WIDTH // columns}, allowed_base_urls=[]
    )


def document(title: str, blocks: Iterable[Block]) -> str:
    numbers = count()

    def svg(spec: dict[str, Any], columns: int) -> Markup:
        # Inline pictures share one namespace of ids.
        drawn = picture(spec, columns)
        return Markup(re.sub(r'( id="|="url\(#)(?=clip)', rf"\1f{next(numbers)}", drawn))

    return _templates().get_template("page.html").render(title=title, blocks=blocks, svg=svg)

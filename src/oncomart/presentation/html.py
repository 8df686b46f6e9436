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


def document(title: str, blocks: Iterable[Block]) -> str:
    import vl_convert

    numbers = count()

    def svg(spec: dict[str, Any], columns: int) -> Markup:
        sized = spec | {
            "width": _PAGE_WIDTH // columns,
            "autosize": {"type": "fit-x", "contains": "padding"},
        }
        drawn = vl_convert.vegalite_to_svg(sized, allowed_base_urls=[])
        # Inline pictures share one namespace of ids.
        return Markup(re.sub(r'( id="|="url\(#)(?=clip)', rf"\1f{next(numbers)}", drawn))

    return _templates().get_template("page.html").render(title=title, blocks=blocks, svg=svg)

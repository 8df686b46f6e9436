"""Blocks and controls in Streamlit. Text from data goes through `draw` or `plain`."""

import re
import secrets
from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import deepcopy
from itertools import groupby
from typing import Any, TypeVar

import streamlit as st
from markupsafe import Markup

from oncomart.files import fingerprint
from oncomart.presentation.blocks import Block, Figure, Heading, Link, SideBySide, Text
from oncomart.presentation.reading import Reading
from oncomart.presentation.rendering import fragment
from oncomart.presentation.serving.door import path_of
from oncomart.presentation.serving.downloads import OFFERS, Offer

T = TypeVar("T")


def draw(*blocks: Block) -> None:
    """Charts and links are Streamlit's own, and the rest is plain HTML."""
    for is_own, run in groupby(blocks, lambda block: isinstance(block, Figure | SideBySide | Link)):
        if not is_own:
            st.html(fragment(run))
            continue
        for block in run:
            if isinstance(block, Link):
                _link(block)
            elif isinstance(block, Figure):
                _figure(block)
            elif isinstance(block, SideBySide):
                for column, figure in grid(block.figures, 2, gap="medium"):
                    with column:
                        _figure(figure)


def show(reading: Reading, view: Callable[..., Iterable[Block]], *arguments: Any) -> None:
    """Draw a view of aggregates, which is computed once for each release and kind of reader."""
    draw(*reading.once((view, arguments), lambda: list(view(*arguments))))


def grid(items: Sequence[T], across: int, **look: Any) -> Iterator[tuple[Any, T]]:
    """Each item with a column to draw it in."""
    for start in range(0, len(items), across):
        yield from zip(st.columns(across, **look), items[start:], strict=False)


def headed(title: str) -> Any:
    """Draws a page's heading, and returns the room beside it."""
    heading, beside = st.columns([5, 4], vertical_alignment="center")
    heading.html(fragment([Heading(title, 1)]))
    return beside


def _link(block: Link) -> None:
    """Nothing is drawn for a page that this reader may not open."""
    if page := st.session_state["pages"].get(block.page):
        st.page_link(page, label=f"{plain(block.text)} →", query_params=dict(block.params))


def _figure(figure: Figure) -> None:
    with st.container(gap=None):
        draw(Heading(figure.title, 4), Text(figure.caption, "small"))
        # Streamlit takes the data out of the specification, which other readers share.
        st.vega_lite_chart(deepcopy(figure.spec), width="stretch", theme=None, alt=figure.title)


def form_button(label: str, action: str, *, method: str = "post", account: str = "") -> None:
    """It asks the server directly, with the reader's cookie, and not through Streamlit. With
    `account`, it stands beside that text in the corner of the page."""
    form = Markup('<form class="om {}" action="{}" method="{}">{}<button>{}</button></form>')
    text = Markup('<span title="{0}">{0}</span>').format(account) if account else ""
    kind = "account" if account else ""
    st.html(form.format(kind, path_of(action), method, text, label), width="content")


def download_button(label: str, name: str, make: Callable[[], bytes], *, of: object = None) -> None:
    """Streamlit's own would leave the file at an address that anyone can fetch. An address here
    only ever gives the thing that it is `of`."""
    state = st.session_state
    ticket = fingerprint(state.setdefault("salt", secrets.token_hex()), label, name, of)
    OFFERS[ticket] = state["offers"][label] = Offer(state["reader"], state["release"], name, make)
    form_button(label, f"download/{ticket}", method="get")


def plain(text: str) -> str:
    """Widgets' labels are Markdown, in which code is the one place where nothing is interpreted."""
    if re.fullmatch(r"[^\W_](?:[^\W_]|[ \xa0·,/()%']|-(?!-)|\.(?=\d))*", text):
        return text
    return f"`{' '.join(text.replace('`', ' ').split())}`"

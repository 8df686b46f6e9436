"""Blocks and controls in Streamlit. Text from data goes through `draw` or `plain`."""

import re
from collections.abc import Callable, Iterable
from copy import deepcopy
from itertools import groupby
from typing import Any

import streamlit as st

from oncomart.presentation import html
from oncomart.presentation.blocks import Block, Figure, Heading, Link, SideBySide, Text
from oncomart.presentation.reading import Reading

_DRAWN = {Figure: "charts", SideBySide: "charts", Link: "links"}  # the rest is plain HTML


def draw(blocks: Iterable[Block]) -> None:
    for kind, run in groupby(blocks, lambda block: _DRAWN.get(type(block))):
        if kind is None:
            st.html(html.fragment(run))
        elif kind == "links":
            _links([block for block in run if isinstance(block, Link)])
        else:
            for block in run:
                if isinstance(block, SideBySide):
                    columns = st.columns(2, gap="medium")
                    for column, figure in zip(columns, block.figures, strict=False):
                        with column:
                            _figure(figure)
                elif isinstance(block, Figure):
                    _figure(block)


def _links(links: list[Link]) -> None:
    """Leaves out those to a page that this reader may not open."""
    with st.container(horizontal=True):
        for link in links:
            if page := st.session_state["pages"].get(link.page):
                label = f"{plain(link.text)} →"
                st.page_link(page, label=label, query_params=dict(link.params))


def _figure(figure: Figure) -> None:
    with st.container(gap=None):
        draw([Heading(figure.title, 4), Text(figure.caption, "small")])
        # Streamlit takes the data out of the specification, which other readers share.
        st.vega_lite_chart(deepcopy(figure.spec), width="stretch", theme=None, alt=figure.title)


def show(reading: Reading, view: Callable[..., list[Block]], *arguments: Any) -> None:
    """Draw a view of aggregates, which is computed once for each release and kind of reader."""
    draw(reading.once((view, arguments), lambda: view(*arguments)))


def plain(text: str) -> str:
    """Widgets' labels are Markdown, in which code is the one place where nothing is interpreted."""
    if re.fullmatch(r"[^\W_](?:[^\W_]|[ \xa0·,/()%']|-(?!-)|\.(?=\d))*", text):
        return text
    return f"`{' '.join(text.replace('`', ' ').split())}`"

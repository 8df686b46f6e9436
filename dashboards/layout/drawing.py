"""Blocks and controls in Streamlit. Text from data goes through `draw` or `plain`."""

import re
from collections.abc import Callable, Iterable, Mapping
from copy import deepcopy
from itertools import groupby
from typing import Any

import streamlit as st

from oncomart.presentation import html
from oncomart.presentation.blocks import Block, Figure, Heading, SideBySide, Text
from oncomart.presentation.reading import Reading


def draw(blocks: Iterable[Block]) -> None:
    for is_chart, run in groupby(blocks, lambda block: isinstance(block, Figure | SideBySide)):
        if not is_chart:
            st.html(html.fragment(run))
            continue
        for block in run:
            if isinstance(block, SideBySide):
                for column, figure in zip(st.columns(2, gap="medium"), block.figures, strict=False):
                    with column:
                        _figure(figure)
            elif isinstance(block, Figure):
                _figure(block)


def _figure(figure: Figure) -> None:
    with st.container(gap=None):
        draw([Heading(figure.title, 4), Text(figure.caption, "small")])
        # Streamlit takes the data out of the specification, which other readers share.
        st.vega_lite_chart(deepcopy(figure.spec), width="stretch", theme=None, alt=figure.title)


def show(reading: Reading, view: Callable[..., list[Block]], *arguments: Any) -> None:
    """Draw a view of aggregates, which is computed once for each release and kind of reader."""
    draw(reading.once((view, arguments), lambda: view(*arguments)))


def tabs(pages: Mapping[str, Callable[[], None]], key: str) -> None:
    """Only the open tab is computed."""
    for tab, page in zip(
        st.tabs(list(pages), key=key, on_change="rerun"), pages.values(), strict=True
    ):
        if tab.open:
            with tab:
                page()


def plain(text: str) -> str:
    """Widgets' labels are Markdown, in which code is the one place where nothing is interpreted."""
    if re.fullmatch(r"[^\W_](?:[^\W_]|[ ,/()%']|-(?!-)|\.(?=\d))*", text):
        return text
    return f"`{' '.join(text.replace('`', ' ').split())}`"


def choose_study(title: str, studies: Mapping[str, str]) -> str:
    """The page's heading, beside a choice that follows the reader from page to page."""
    names = list(studies)
    wanted = st.query_params.get("study") or st.session_state.get("study")
    heading, choice = st.columns([5, 4], vertical_alignment="center")
    with heading:
        draw([Heading(title, 1)])
    st.session_state["study_choice"] = wanted if wanted in names else names[0]
    chosen = choice.selectbox(
        "Study",
        names,
        format_func=studies.__getitem__,
        label_visibility="collapsed",
        key="study_choice",
        on_change=lambda: st.query_params.update(study=st.session_state["study_choice"]),
    )
    st.session_state["study"] = chosen
    return chosen

"""Buttons that ask the server directly, with the reader's cookie, and not through Streamlit."""

import secrets
from collections.abc import Callable
from typing import Literal

import streamlit as st
from markupsafe import Markup

from oncomart.files import fingerprint
from oncomart.presentation.serving.door import path_of
from oncomart.presentation.serving.downloads import OFFERS, Offer


def form_button(
    label: str, action: str, *, method: Literal["get", "post"] = "get", account: str = ""
) -> None:
    """With `account`, the button stands beside that text in the corner of the page."""
    form = Markup('<form class="om {}" action="{}" method="{}">{}<button>{}</button></form>')
    text = Markup('<span title="{0}">{0}</span>').format(account) if account else ""
    st.html(form.format("account" * bool(account), action, method, text, label), width="content")


def download_button(
    label: str, file_name: str, make: Callable[[], bytes | str], *, of: object = None
) -> None:
    """Streamlit's own would leave the file at an address that anyone can fetch. An address here
    only ever gives the thing that it is `of`."""
    state = st.session_state
    ticket = fingerprint(state.setdefault("salt", secrets.token_hex()), label, file_name, of)
    offer = Offer(state["reader"], state["release"], file_name, make)
    OFFERS[ticket] = state["offers"][label] = offer
    form_button(label, path_of(f"download/{ticket}"))

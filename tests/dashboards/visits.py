"""Walking through the dashboard's pages without a browser."""

import html
import re
import sys

import pytest
import streamlit as st
from streamlit.config import get_option
from streamlit.testing.v1 import AppTest

from oncomart import assets
from oncomart.presentation.serving.access import Reader
from oncomart.presentation.serving.door import Door

STUDY = "prostate_biopsy"
SITE = "<img src=/planted> ![a](/planted) **N** :red[x] $y$"
MARKED_UP = "=1+1 <img src=/planted> [a](/planted) `b`"


class Visit:
    def __init__(self):
        self.app = AppTest.from_file(str(assets.DASHBOARDS / "app.py"), default_timeout=120).run()

    @property
    def pages(self):
        return self.app.session_state["pages"]

    @property
    def markup(self):
        assert not self.app.exception
        return "".join(element.proto.body for element in self.app.get("html"))

    @property
    def text(self):
        return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", self.markup)).split())

    def open(self, title, **link):
        self.app._page_hash = self.pages[title]._script_hash  # switch_page takes only files
        self.app.query_params = link
        self.app.run()
        return self

    def walk(self, title, study):
        """The markup of each tab of a page."""
        markup = self.open(title, study=study).markup
        for label in [tab.label for tab in self.app.tabs][1:]:
            markup += self.open(title, study=study, tab=label).markup
        return markup

    def control(self, kind, label):
        return next(each for each in getattr(self.app, kind) if each.label.startswith(label))

    def type(self, label, text):
        self.control("text_input", label).set_value(text).run()
        return self


@pytest.fixture
def visit(monkeypatch):
    """With no `role`, the visitor is left to the door."""
    monkeypatch.setattr(sys, "path", [str(assets.DASHBOARDS), *sys.path])
    # Streamlit leaves the app as the main module, which a later test's child would then run.
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])

    def start(workspace, role="clinician", address="127.0.0.1"):
        monkeypatch.setenv("ONCOMART_WORKSPACE", str(workspace.root))
        if role:
            monkeypatch.setattr(Door, "admit", lambda *_: Reader("a reader", role))
        given = {"server.address": address}
        monkeypatch.setattr(st, "get_option", lambda name: given.get(name, get_option(name)))
        return Visit()

    return start

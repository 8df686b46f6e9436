"""Walking through the dashboard's pages without a browser."""

import sys

import pytest
import streamlit as st
from streamlit.config import get_option
from streamlit.testing.v1 import AppTest

from oncomart import assets
from oncomart.presentation.serving import access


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

    def walk(self, title, study):
        """The markup of each tab of a page."""
        self.app._page_hash = self.pages[title]._script_hash  # switch_page takes only files
        self.app.query_params["study"] = study
        self.app.run()
        markup = ""
        for label in [tab.label for tab in self.app.tabs]:
            self.app.session_state[f"{title.lower()} tab"] = label
            self.app.run()
            markup += self.markup
        return markup or self.markup


@pytest.fixture
def visit(monkeypatch):
    monkeypatch.setattr(sys, "path", [str(assets.DASHBOARDS), *sys.path])
    # Streamlit leaves the app as the main module, which a later test's child would then run.
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])

    def start(workspace, role="clinician", address="127.0.0.1"):
        monkeypatch.setenv("ONCOMART_WORKSPACE", str(workspace.root))
        if role == "lead":
            monkeypatch.setattr(access, "local_reader", lambda *_: access.Reader("lead", role))
        given = {"server.address": address}
        monkeypatch.setattr(st, "get_option", lambda name: given.get(name, get_option(name)))
        return Visit()

    return start

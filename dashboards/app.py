"""The dashboard. Start it with `oncomart dashboard`, or with `streamlit run` in a workspace."""

import streamlit as st
from layout.frame import draw_page

from oncomart.presentation.serving.web_app import additions

# Streamlit imports this file once to find the server, and then runs it for each page.
if __name__ == "__main__":
    draw_page()
else:
    app = st.App(__file__, **additions())

"""Controls whose state is the page's address, so that a link or a new release restores the view.

A control is built anew whenever its options or their labels change, and is set from the address on
every run. Nothing about a patient may go through here.
"""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any, TypeVar

import streamlit as st

from layout.drawing import draw
from oncomart.files import fingerprint
from oncomart.presentation import numbers
from oncomart.presentation.blocks import Heading, Notice

T = TypeVar("T")


def choose_study(title: str, every: Mapping[str, str], offered: Sequence[str]) -> str | None:
    """The page's heading, beside a choice that follows the reader from page to page. A link may
    name a study that is not `offered`. None, with the reason, if there is no study to show."""
    state, query = st.session_state, st.query_params
    usual = state.get("study") if state.get("study") in offered else next(iter(offered), None)
    wanted = query.get("study", usual)
    names = [name for name in every if name in offered or name == wanted]
    chosen = wanted if wanted in names else None
    heading, choice = st.columns([5, 4], vertical_alignment="center")
    with heading:
        draw([Heading(title, 1)])
    if names:
        key = _control("study", [every[name] for name in names], chosen)
        choice.selectbox(
            "Study",
            names,
            0 if chosen else None,
            every.__getitem__,
            key,
            placeholder="Choose a study",
            label_visibility="collapsed",
            on_change=lambda: query.from_dict({"study": state[key]}),
        )
    if chosen is None:
        unknown = f"This release has no study named “{wanted}”." + " Choose one." * bool(names)
        draw([Notice(unknown, "care") if wanted else Notice("No study has data for this page.")])
        return None
    state["study"] = chosen
    _recall(chosen)
    return chosen


def _recall(study: str) -> None:
    """A reader who comes back to a page finds what they had chosen there."""
    state, query = st.session_state, st.query_params
    view, views = (state["page"], study), state.setdefault("views", {})
    if state.get("view") != view and set(query) <= {"study"}:
        recalled = {"study": study} | views.get(view, {})
    else:
        recalled = {"study": study} | query.to_dict()
    if recalled != query.to_dict():
        query.from_dict(recalled)
    state["view"], views[view] = view, recalled


def choose(
    name: str, label: str, options: Sequence[T], write: Callable[[T], str], **look: Any
) -> T:
    """The first option is the default. `name` stands in the address."""
    chosen = _linked(name, label, {str(option): option for option in options}, write, options[0])
    key = _control(name, [*map(write, options)], chosen)
    st.selectbox(label, options, 0, write, key, on_change=_keep, args=(name, key), **look)
    return chosen


def choose_threshold(thresholds: Sequence[float], default: float) -> float:
    """Where the chosen one is not offered, as for another model, the nearest is."""
    with suppress(KeyError, ValueError):
        wanted = float(st.query_params["threshold"])
        default = min(thresholds, key=lambda threshold: abs(threshold - wanted))
    options = {str(threshold): threshold for threshold in thresholds}
    chosen = _linked("threshold", "Threshold", options, numbers.threshold, default)
    if len(thresholds) == 1:
        st.selectbox("Threshold", thresholds, format_func=numbers.threshold, disabled=True)
        return chosen
    key = _control("threshold", thresholds, chosen)
    st.select_slider(
        "Threshold", thresholds, None, numbers.threshold, key, None, _keep, ("threshold", key)
    )
    return chosen


def choose_percent(name: str, label: str) -> float | None:
    chosen = None
    with suppress(KeyError, ValueError):
        chosen = float(st.query_params[name])
        chosen = chosen if 0 <= chosen <= 100 else None
    key = _control(name, [], chosen)
    look: dict[str, Any] = {"placeholder": "Type one", "width": 300}
    st.number_input(label, 0.0, 100.0, None, 1.0, None, key, None, _keep, (name, key), **look)
    return chosen


def choose_newer(live: str, newer: str | None) -> bool:
    """Whether to show the version that waits. The address names it, as it may soon be live."""
    options = {live: False} | ({newer: True} if newer else {})
    chosen = _linked("version", "Version", options, lambda _: live, False)
    if newer:
        st.toggle(
            "Show the newer version, which does not score yet",
            key=_control("version", [newer], chosen),
            on_change=lambda: st.query_params.update(version=live if chosen else newer),
        )
    return chosen


def tabs(pages: Mapping[str, Callable[[], None]]) -> None:
    """Only the open tab is computed."""
    labels = list(pages)
    chosen = _linked("tab", "Tab", dict(zip(labels, labels, strict=True)), str, labels[0])
    key = _control("tab", labels, chosen)
    with st.tabs(labels, key=key, on_change=_keep, args=("tab", key))[labels.index(chosen)]:
        pages[chosen]()


def _linked(
    name: str, label: str, options: Mapping[str, T], write: Callable[[T], str], default: T
) -> T:
    """What the address asks for. If that is not to be had, the page says so."""
    wanted = st.query_params.get(name)
    if wanted is None or wanted in options:
        return options.get(wanted or "", default)
    text = f"What was chosen is not on offer here, so this shows “{write(default)}”."
    draw([Notice(text, "care", f"{label}:")])
    del st.query_params[name]
    return default


def _control(name: str, labels: Sequence[object], chosen: object) -> str:
    key = f"{name} {fingerprint(labels)}"
    st.session_state[key] = chosen
    return key


def _keep(name: str, key: str) -> None:
    if (chosen := st.session_state[key]) is None:
        st.query_params.pop(name, None)
    else:
        st.query_params[name] = str(chosen)

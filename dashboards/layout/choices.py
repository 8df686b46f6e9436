"""Controls whose state is the page's address, so that a link or a new release restores the view.

A control is built anew whenever its options or their labels change, and is set from the address on
every run. Nothing about a patient may go through here.
"""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

import streamlit as st

from layout.drawing import draw, headed
from oncomart.files import fingerprint
from oncomart.presentation import numbers
from oncomart.presentation.blocks import Notice

T = TypeVar("T")


def choose_study(title: str, every: Mapping[str, str], offered: Sequence[str]) -> str | None:
    """The page's heading, beside a choice that follows the reader from page to page. A link may
    name a study that is not `offered`. None, with the reason, if there is no study to show."""
    state, query = st.session_state, st.query_params
    usual = state.get("study") if state.get("study") in offered else next(iter(offered), None)
    wanted = query.get("study", usual)
    names = [name for name in every if name in offered or name == wanted]
    chosen = wanted if wanted in names else None
    beside = headed(title)
    if names:
        look = _control("study", [every[name] for name in names], chosen)
        look |= {"placeholder": "Choose a study", "label_visibility": "collapsed"}
        beside.selectbox("Study", names, 0 if chosen else None, every.__getitem__, **look)
    if chosen is None:
        unknown = f"This release has no study named “{wanted}”." + " Choose one." * bool(names)
        draw(Notice(unknown, "care") if wanted else Notice("No study has data for this page."))
        return None
    state["study"] = chosen
    _recall(chosen)
    return chosen


def _recall(study: str) -> None:
    """A reader who comes back to a page finds what they had chosen there."""
    state, query = st.session_state, st.query_params
    view, views = (state["page"], study), state.setdefault("views", {})
    is_back = state.get("view") != view and set(query) <= {"study"}
    recalled = {"study": study} | (views.get(view, {}) if is_back else query.to_dict())
    if recalled != query.to_dict():
        query.from_dict(recalled)
    state["view"], views[view] = view, recalled


def choose(
    name: str, label: str, options: Sequence[T], write: Callable[[T], str], **look: Any
) -> T:
    """The first option is the default. `name` stands in the address."""
    chosen = _linked(name, label, {str(option): option for option in options}, write, options[0])
    st.selectbox(label, options, 0, write, **_control(name, [*map(write, options)], chosen), **look)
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
    else:
        control = _control("threshold", thresholds, chosen)
        st.select_slider("Threshold", thresholds, None, numbers.threshold, **control)
    return chosen


def choose_percent(name: str, label: str) -> float | None:
    chosen = None
    with suppress(KeyError, ValueError):
        chosen = float(st.query_params[name])
        chosen = chosen if 0 <= chosen <= 100 else None
    look = _control(name, [], chosen) | {"placeholder": "Type one", "width": 300}
    st.number_input(label, 0.0, 100.0, None, 1.0, **look)
    return chosen


def choose_newer(live: str, newer: str | None) -> bool:
    """Whether to show the version that waits. The address names it, as it may soon be live."""
    options = {live: False} | ({newer: True} if newer else {})
    chosen = _linked("version", "Version", options, lambda _: live, False)
    if newer:
        control = _control("version", [newer], chosen)
        control["on_change"] = lambda: st.query_params.update(version=live if chosen else newer)
        st.toggle("Show the newer version, which does not score yet", **control)
    return chosen


@contextmanager
def tabs(labels: Collection[str]) -> Iterator[str]:
    """Enters the open tab and yields its label, so that no other is computed."""
    listed = list(labels)
    chosen = _linked("tab", "Tab", {label: label for label in listed}, str, listed[0])
    with st.tabs(listed, **_control("tab", listed, chosen))[listed.index(chosen)]:
        yield chosen


def _linked(
    name: str, label: str, options: Mapping[str, T], write: Callable[[T], str], default: T
) -> T:
    """What the address asks for. If that is not to be had, the page says so."""
    wanted = st.query_params.get(name)
    if wanted is None or wanted in options:
        return options.get(wanted or "", default)
    text = f"What was chosen is not on offer here, so this shows “{write(default)}”."
    draw(Notice(text, "care", f"{label}:"))
    del st.query_params[name]
    return default


def _control(name: str, labels: Sequence[object], chosen: object) -> dict[str, Any]:
    """The options that set a widget to what is `chosen`, and write its changes to the address."""
    key = f"{name} {fingerprint(labels)}"
    st.session_state[key] = chosen

    def keep() -> None:
        if (now := st.session_state[key]) is None:
            st.query_params.pop(name, None)
        elif name == "study":  # the rest of the address was about the last one
            st.query_params.from_dict({name: now})
        else:
            st.query_params[name] = str(now)

    return {"key": key, "on_change": keep}

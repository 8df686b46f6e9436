"""Reading the YAML that users write, with errors that name the file, line and setting."""

from collections.abc import Sequence
from copy import deepcopy
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError

from oncomart.errors import InputError

MAX_BYTES = 1_000_000
MAX_DEPTH = 30
MAX_VALUES = 200_000  # counted with aliases expanded

_Loader: Any = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


class Document(BaseModel):
    """Base of every user-written document: a misspelt setting is an error, never ignored."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True, populate_by_name=True
    )


D = TypeVar("D", bound=BaseModel)


def read_yaml(path: Path) -> Any:
    """The plain content of a YAML file within the limits above."""
    return deepcopy(_parsed(path, _read_text(path)))


@lru_cache(maxsize=64)  # each stage of a refresh reads the same studies and contracts
def _parsed(path: Path, text: str) -> Any:
    try:
        _check_shape(path, text)
        loader = _Loader(text)
        root = loader.get_single_node()
        _check_repeated_keys(path, root)
        return root and loader.construct_document(root)
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark
        place = f", line {mark.line + 1}, column {mark.column + 1}" if mark else ""
        raise InputError(f"{path}{place}: not valid YAML: {error.problem}") from None
    except (yaml.YAMLError, ValueError) as error:
        raise InputError(f"{path}: not valid YAML: {error}") from None


def load_document(path: Path, model: type[D], **given: Any) -> D:
    """Read `path` as a `model`. `given` adds fields that come from outside the file."""
    content = read_yaml(path)
    if not isinstance(content, dict | None):
        raise InputError(f"{path}, line 1: expected settings of the form `name: value`")
    return validate(path, model, {**(content or {}), **given})


def validate(path: Path, model: type[D], content: Any, within: Sequence[str | int] = ()) -> D:
    """Check `content`, found at `within` in the file, against `model`."""
    try:
        return model.model_validate(content)
    except ValidationError as error:
        root = yaml.compose(_read_text(path), _Loader)
        problems = []
        for problem in error.errors()[:5]:
            location = [*within, *problem["loc"]]
            cause = problem["msg"].removeprefix("Value error, ")
            if problem["type"] == "extra_forbidden":
                cause = "no such setting"
            setting = ".".join(str(part) for part in location if "[" not in str(part))
            prefix = f"{setting}: " if setting else ""
            problems.append(f"{path}, line {_line_of(root, location)}: {prefix}{cause}")
        raise InputError("\n".join(problems)) from None


def with_setting(path: Path, name: str, value: int) -> str:
    """The file's text with one top-level value replaced, and its comments and layout kept."""
    text = _read_text(path)
    root: Any = yaml.compose(text, yaml.SafeLoader)
    [node] = [node for key, node in root.value if key.value == name]
    return f"{text[: node.start_mark.index]}{value}{text[node.end_mark.index :]}"


def _read_text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path}: larger than the limit of {MAX_BYTES:,} bytes for YAML")
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text; save it as UTF-8") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None


def _check_shape(path: Path, text: str) -> None:
    """Measure depth and expanded size from the event stream, before anything is built."""
    total = 0
    anchored_sizes: dict[str, int] = {}
    open_collections: list[tuple[str | None, int]] = []
    for event in yaml.parse(text, _Loader):
        if isinstance(event, yaml.CollectionStartEvent):
            open_collections.append((event.anchor, total))
            if event.anchor:  # an alias inside its own anchor never ends
                anchored_sizes[event.anchor] = MAX_VALUES
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, total_before = open_collections.pop()
            if anchor:
                anchored_sizes[anchor] = total - total_before
        elif isinstance(event, yaml.AliasEvent):
            total += anchored_sizes.get(event.anchor or "", 0)
        total += 1
        if len(open_collections) > MAX_DEPTH or total > MAX_VALUES:
            line = event.start_mark.line + 1 if event.start_mark else 1
            raise InputError(
                f"{path}, line {line}: past the YAML limits of "
                f"{MAX_DEPTH} levels of nesting and {MAX_VALUES:,} values"
            )


def _check_repeated_keys(path: Path, node: yaml.Node | None) -> None:
    """YAML lets the last of two equal keys win silently, which would drop a predictor."""
    if isinstance(node, yaml.SequenceNode):
        for item in node.value:
            _check_repeated_keys(path, item)
    elif isinstance(node, yaml.MappingNode):
        seen = set()
        for key, value in node.value:
            if str(key.value) in seen:
                line = key.start_mark.line + 1
                raise InputError(f"{path}, line {line}: `{key.value}` is given twice")
            seen.add(str(key.value))
            _check_repeated_keys(path, value)


def _line_of(node: yaml.Node | None, location: Sequence[str | int]) -> int:
    line = 0
    for part in location:
        if isinstance(node, yaml.MappingNode):
            for key, value in node.value:
                if key.value == str(part):
                    node, line = value, key.start_mark.line
                    break
        elif isinstance(node, yaml.SequenceNode) and isinstance(part, int):
            node = node.value[part]
            line = node.start_mark.line
    return line + 1

"""Opening a SEER*Stat export through its `.dic`, which holds its names, separator and labels."""

import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import partial

import pyarrow as pa

from oncomart.errors import InputError
from oncomart.intake.read.fixed.layout import MAX_FIELDS
from oncomart.intake.read.grids.delimited import open_delimited
from oncomart.intake.read.grids.record_bounds import split_line
from oncomart.intake.read.stream import (
    DataFile,
    Stream,
    each_value,
    with_column,
)
from oncomart.intake.read.text_blocks import line_blocks

FORMAT = "seerstat"
HEAD_CHARACTERS = 20_000
SEPARATORS = {"tab": "\t", "comma": ",", "semi-colon": ";", "space": " "}

Sections = dict[str, dict[str, str]]


def is_dictionary(text: str) -> bool:
    return re.search(r"^\[Variables\]", text, re.MULTILINE | re.IGNORECASE) is not None


def open_export(file: DataFile, text: str, dictionary_name: str) -> Stream:
    sections = _sections(text)
    options = {
        key.lower(): value.lower() for key, value in sections.get("export options", {}).items()
    }
    names = _variable_names(sections, dictionary_name)
    separator = SEPARATORS.get(options.get("field delimiter", ""))
    if separator is None:
        choices = ", ".join(SEPARATORS)
        raise InputError(f"{dictionary_name}: `Field delimiter` must be one of {choices}")
    has_header = options.get("variable names included") == "true"
    stream = open_delimited(file, separator=separator, names=None if has_header else names)
    head = next(line_blocks(file, HEAD_CHARACTERS)).text
    widths = {len(split_line(line, separator)) for line in head.decode().split("\n") if line}
    if len(names) not in widths or len(stream.columns) != len(names):
        raise InputError(
            f"{file.name} does not fit {dictionary_name}: it has {max(widths, default=0)} columns, "
            f"and the dictionary {len(names)} variables, ending with {names[-1]}"
        )
    constants = {"primary_site": "C619"} if _selects_prostate(sections) else {}
    stream = replace(stream, format=FORMAT, constants=constants)
    if options.get("variable format") in ("labels", "quotedlabels"):
        return stream
    labels = {
        header: {_plain_code(code): label for code, label in listed.items()}
        for header, name in zip(stream.columns, names, strict=True)
        if (listed := sections.get(f"format={name.lower()}"))
    }

    def read(wanted: Collection[str]) -> Iterator[pa.Table]:
        for chunk in stream.read(wanted):
            for header in labels.keys() & set(wanted):
                shown = each_value(chunk[header], partial(_label, labels[header]), pa.string())
                chunk = with_column(chunk, header, shown)
            yield chunk

    return replace(stream, read=read)


def _sections(text: str) -> Sections:
    """configparser would refuse the repeated keys and odd lines that these files hold."""
    sections: Sections = {}
    current: dict[str, str] = {}
    for line in map(str.strip, text.split("\n")):
        if line.startswith("[") and line.endswith("]"):
            current = sections.setdefault(line[1:-1].lower(), {})
        elif "=" in line:
            key, _, value = line.partition("=")
            current[key.strip()] = value.strip().strip('"')
    return sections


def _selects_prostate(sections: Sections) -> bool:
    """Whether a recorded selection is of that site and no other."""
    lines = (
        f"{key}={value}".lower()
        for name, entries in sections.items()
        if not name.startswith(("format=", "variables"))
        for key, value in entries.items()
    )
    text = " ".join(lines)
    sites = re.findall(r"\{[^}]*\b(?:primary site|site recode)[^}]*\} ?(!?= ?[^{]*)", text)
    only = r"= ?'? *(prostate|c61\.9[^',]*|619)\b'?+(?! ?[,-])"
    return len(sites) == 1 and not re.search(r"\bor \(?\{", text) and bool(re.match(only, sites[0]))


def _variable_names(sections: Sections, dictionary_name: str) -> list[str]:
    numbered = {
        int(found[1]): name
        for key, name in sections.get("variables", {}).items()
        if (found := re.fullmatch(r"var([0-9]{1,9})name", key.lower()))
    }
    names = [numbered.get(number, "") for number in range(1, len(numbered) + 1)]
    if not (0 < len(names) <= MAX_FIELDS and all(names) and len(set(names)) == len(names)):
        raise InputError(
            f"{dictionary_name}: [Variables] must give Var1Name, Var2Name and so on, "
            f"each with a name of its own, up to {MAX_FIELDS:,}"
        )
    return names


def _plain_code(code: str) -> str:
    return code.strip().lstrip("0")


def _label(labels: dict[str, str], code: str) -> str:
    """A code without a label must not pass for a value: 45 may stand for a PSA of 4.5."""
    return labels.get(_plain_code(code), f"code {code}" if code.strip().isdigit() else code)

"""Without a named encoding, text is read and written in the machine's own, which Windows varies."""

import ast
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def lacks_an_encoding(call):
    """ruff's rule misses pipes, and paths whose type it cannot see."""
    name, given = ast.unparse(call.func), {keyword.arg for keyword in call.keywords}
    texts = [a.value for a in (*call.args, *(k.value for k in call.keywords)) if is_text(a)]
    modes = [text for text in texts if re.fullmatch("[rwax][bt+]*", text)]
    if "encoding" in given or any(text.startswith("utf-") for text in texts):
        return False
    if name.startswith("subprocess."):
        return bool(given & {"text", "universal_newlines"})
    if name.endswith((".read_text", ".write_text", "TextIOWrapper", "FileHandler")):
        return len(call.args) <= (0 if name.endswith("read_text") else 1)
    if re.search(r"(?<!tarfile)\.open$|^open$|fdopen$|TemporaryFile$", name):
        is_path = name == "open" or (not call.args and re.search(r"(path|file|\))\.open$", name))
        return "b" not in modes[0] if modes else bool(is_path)
    return False


def is_text(node):
    return isinstance(node, ast.Constant) and isinstance(node.value, str)


@pytest.mark.parametrize(
    "code",
    ["p.read_text()", "path.open()", "p.open('w')", "open(p)", "subprocess.run(c, text=True)"],
)
def test_the_check_sees_each_way_of_opening_text(code):
    assert lacks_an_encoding(ast.parse(code).body[0].value)


def test_every_text_file_and_pipe_names_its_encoding():
    found = [
        f"{path.relative_to(ROOT)}:{node.lineno}"
        for folder in ("src", "dashboards")
        for path in (ROOT / folder).rglob("*.py")
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.Call) and lacks_an_encoding(node)
    ]
    assert found == []


def test_a_command_writes_utf_8_whatever_the_pipes_code_page():
    command = [sys.executable, "-m", "oncomart", "contracts", "colonoscopies"]
    environment = os.environ | {"PYTHONIOENCODING": "cp1251"}
    done = subprocess.run(command, env=environment, capture_output=True, check=True)
    assert "kg/m²".encode() in done.stdout

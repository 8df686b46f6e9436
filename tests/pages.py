"""Following a page of the manual as its reader would.

An `sh` block is run. A block after a line that ends in "as `PATH`:" is saved to that path. The
lines of a `text` block after a line that ends in "prints:" must be in the output.
"""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
_BLOCK = re.compile(r"([^\n]*)\n+```(\w*)\n(.*?)^```$", re.DOTALL | re.MULTILINE)


def follow_page(page, folder, *, skip=r"oncomart dashboard", env=None):
    """Run `page` in one shell in `folder`, less the commands that match `skip`. Returns the
    standard output."""
    script, promised = [], []
    for lead, language, body in _BLOCK.findall((ROOT / page).read_text()):
        if saved := re.search(r"as `([^`]+)`:$", lead):
            script.append(f"printf %s {shlex.quote(body)} > {shlex.quote(saved[1])}")
        elif language == "sh":
            commands = body.replace("\\\n", " ").splitlines()
            script += [line for line in commands if not re.search(skip, line)]
        elif lead.endswith("prints:"):
            promised += body.splitlines()
    assert script, f"{page} has no commands"
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        ["bash", "-euxc", "\n".join(script)],
        cwd=folder,
        env={**os.environ, "PATH": path, **(env or {})},
        capture_output=True,
        text=True,
        stdin=subprocess.DEVNULL,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert [line for line in promised if line not in done.stdout] == [], done.stdout
    return done.stdout

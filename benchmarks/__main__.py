"""Run the benchmarks on inputs from a fresh seed, and print a Markdown table."""

import argparse
import compileall
import importlib
import multiprocessing
import secrets
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import oncomart
from benchmarks.harness import Measurement, Timing

TOPICS = sorted(
    path.stem for path in Path(__file__).parent.glob("*.py") if "\ndef run(" in path.read_text()
)


def _cell(timing: Timing | None) -> str:
    if timing is None:
        return ""
    return f"{timing.seconds:.2f} s" + (f", {timing.peak_mb:,.0f} MB" if timing.peak_mb else "")


def _row(found: Measurement) -> str:
    ratio = f"{found.peer.seconds / found.ours.seconds:.1f}×" if found.peer else ""
    cells = [found.task, _cell(found.ours), found.peer_name, _cell(found.peer), ratio, found.remark]
    return "| " + " | ".join(cells) + " |"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("topics", nargs="*", metavar="TOPIC", help=", ".join(TOPICS))
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies the input sizes")
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6))
    options = parser.parse_args()
    compileall.compile_dir(oncomart.__path__[0], quiet=1)  # as installing a wheel does
    print(f"Seed {options.seed}, scale {options.scale:g}, synthetic data.\n")
    print("| Task | oncomart | Peer | Peer's figures | Speed-up | Remark |\n" + "|---" * 6 + "|")
    for topic in options.topics or TOPICS:
        run = importlib.import_module(f"benchmarks.{topic}").run
        # A process for each topic: a child's peak memory starts at its parent's.
        context = multiprocessing.get_context("spawn")
        with tempfile.TemporaryDirectory() as scratch, ProcessPoolExecutor(1, context) as pool:
            for found in pool.submit(run, options.scale, options.seed, Path(scratch)).result():
                print(_row(found), flush=True)


if __name__ == "__main__":
    main()

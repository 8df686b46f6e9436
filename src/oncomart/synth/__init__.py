"""Synthetic data for every source. It shows that the pipeline works, never how good a model is."""

from oncomart.synth.demo_data import write_demo
from oncomart.synth.output import write

__all__ = ["write", "write_demo"]

"""Benchmarks: each topic times oncomart beside its peer in one run."""

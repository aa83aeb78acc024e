"""Races against the fastest peers. Run ``python -m tests.benchmarks --help``."""

"""Collects the counts and stacks that explain a figure, in rounds that are not timed.

`strace` and `perf` drive those tools, and `symbols` turns addresses into source lines. `rounds`
runs the workers under them, `files` saves the stacks, and `run` is `iobench profile`.
"""

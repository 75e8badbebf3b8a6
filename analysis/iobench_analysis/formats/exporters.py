"""Results in other tools' formats.

Each format is a module with `export(results) -> str`, which adds to `results.warnings` whatever
the format cannot carry.
"""

import importlib

from iobench_analysis.results.reader import Results

FORMATS = ("csv", "gobench", "bmf", "github")


def export(results: Results, format_name: str) -> str:
    assert format_name in FORMATS
    exported: str = importlib.import_module(f"{__package__}.{format_name}").export(results)
    return exported

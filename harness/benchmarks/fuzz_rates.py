"""Measures how many mutants the fuzzer catches, how soon, and with how small a program.

    python harness/benchmarks/fuzz_rates.py --budget 1min 'history.*'

Without patterns it takes every mutant in the areas that the fuzzer covers.
"""

import argparse
import fnmatch
import re
import shutil
import statistics
import tempfile
from pathlib import Path

from iobench.build.programs import Built, build
from iobench.build.selection import select_runtimes
from iobench.fuzz.fuzzer import End, Finding, events

MUTANTS = Path(__file__).parents[1] / "tests/mutants"
NOT_COVERED = ("lookup", "process")


def mutants(patterns: list[str]) -> list[str]:
    names = [
        f"{source.stem}.{name}"
        for source in [*sorted((MUTANTS / "faults").glob("*.zig")), MUTANTS / "history.zig"]
        for name in re.findall(r"^pub const (\w+)", source.read_text(), re.MULTILINE)
        if source.stem not in NOT_COVERED
    ]
    return [name for name in names if any(fnmatch.fnmatch(name, each) for each in patterns)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("patterns", nargs="*", default=["*"])
    parser.add_argument("--budget", default="1min")
    parser.add_argument("--programs", type=int, help="also stop after so many programs")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    built = build(select_runtimes([str(MUTANTS / "adapter.zig")])[0], "fuzz", "debug")
    assert isinstance(built, Built), built.message
    arguments = [f"--budget={options.budget}", f"--seed={options.seed}", "--fail-fast"]
    arguments += [f"--programs={options.programs}"] if options.programs else []
    names, sizes = mutants(options.patterns), []
    with tempfile.TemporaryDirectory() as folder:
        for name in names:
            # The adapter takes its fault from the executable's name.
            executable = Path(shutil.copy(built.executable, Path(folder) / name))
            seen = [*events(executable, [*arguments, f"--save={folder}"])]
            executable.unlink()
            end = next(event for event in seen if isinstance(event, End))
            found = next((event for event in seen if isinstance(event, Finding)), None)
            sizes += [found.steps] if found else []
            result = f"{found.name} in {found.steps} steps" if found else "missed"
            effort = f"{end.elapsed_ms / 1000:.0f} s and {end.summary.partition(',')[0]}"
            print(f"{name}: {result}, after {effort}", flush=True)
    median = statistics.median(sizes) if sizes else 0
    print(f"Caught {len(sizes)} of {len(names)}. The median finding has {median:g} steps.")


if __name__ == "__main__":
    main()

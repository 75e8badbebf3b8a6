"""Counts how often a planted delay shows in the ranks of latency, and how often a copy does.

    python harness/benchmarks/latency_ranks.py DIR [--runs 10]

Each run is `echo-latency` with the rounds of the standard preset, on `evented`, on a copy of it
under another name, and on `delayed.zig`, which holds up one reply in twenty for 100 us.
"""

import argparse
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import iobench_analysis
from iobench.host.locations import zig_package_dir
from iobench_analysis.stats.ranks import Rank

DELAYED = Path(__file__).with_name("delayed.zig")
OPTIONS = ("--scenario=echo-latency", "--profile=standard", "--threads=1")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--runs", type=int, default=10)
    parser.add_argument("--rate", default="40k")
    given = parser.parse_args()
    given.folder.mkdir(parents=True)
    copy = shutil.copy(
        zig_package_dir() / "runtimes/adapters/evented.zig", given.folder / "copy.zig"
    )
    runtimes = [f"--runtime={each}" for each in ("evented", copy, DELAYED)]
    apart: Counter[str] = Counter()
    for number in range(given.runs):
        out = given.folder / f"{number}.jsonl"
        command = [sys.executable, "-m", "iobench", "bench", *OPTIONS, *runtimes, f"--out={out}"]
        subprocess.run([*command, f"--param=rate={given.rate}"], check=True, capture_output=True)
        (workload,) = iobench_analysis.summarize(out).sections[0].workloads
        for name in ("copy", "delayed"):
            found = workload.compare("evented", name)
            assert found
            apart[name] += found.rank is Rank.BEHIND and (name == "copy" or found.speed.value > 1)
            print(f"{number} {name}: {found.speed.value:.2f}, {found.rank and found.rank.name}")
    print(f"Of {given.runs} runs, the delay showed in {apart['delayed']},")
    print(f"and the copy differed in {apart['copy']}.")


if __name__ == "__main__":
    main()

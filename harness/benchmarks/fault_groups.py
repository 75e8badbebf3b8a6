"""How many groups each mutant's new failures fall into. One fault should give one.

    python harness/benchmarks/fault_groups.py [EVERY]

runs the whole suite on every EVERY-th mutant, which takes about 40 s each.
"""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from iobench.build.programs import Built, build
from iobench.build.selection import select_runtimes
from iobench.host.locations import zig_package_dir

MUTANTS = Path(__file__).parents[1] / "tests/mutants"
EXPECTATIONS = zig_package_dir() / "runtimes/expectations/threaded.txt"


def new_faults(runner: Path) -> list[str]:
    """The size and the text of each fault that Threaded's expectations do not list."""
    done = subprocess.run([runner, "--json", "--expect", EXPECTATIONS], stdout=subprocess.PIPE)
    events = [json.loads(line) for line in done.stdout.splitlines()]
    new = {each["case"] for each in events if each["kind"] == "case" and not each["as_expected"]}
    faults = (each for each in events if each["kind"] == "fault")
    return [f"{len(f['cases']):>4} {f['text']}" for f in faults if f["cases"][0]["case"] in new]


def main(every: int) -> None:
    lines = (MUTANTS / "witnesses.txt").read_text().splitlines()
    mutants = [line.split()[0] for line in lines if line and not line.startswith("#")][::every]
    (runtime,) = select_runtimes([str(MUTANTS / "adapter.zig")], None)
    built = build(runtime, "conformance", "debug")
    assert isinstance(built, Built), built.message
    counts = []
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)  # Some cases start the runner as another user.
        runner = Path(shutil.copy(built.executable, folder))
        for mutant in mutants:
            runner = runner.rename(runner.with_name(mutant))  # Its name chooses its fault.
            faults = new_faults(runner)
            print(mutant, *faults, sep="\n", flush=True)
            counts.append(len(faults))
    caught = sum(map(bool, counts))
    print(f"{counts.count(1)} of the {caught} mutants that failed a case are in one group.")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1)

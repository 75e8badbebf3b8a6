"""Ctrl-C ends the command quietly, even while it is still importing its modules."""

import signal
import subprocess
import sys

import pytest

# Like some extension modules, it turns the interruption into an error of its own.
INTERRUPTING = """
import os, runpy, signal, sys, time
class Finder:
    def find_spec(self, name, *_):
        if name == module:
            try:
                os.kill(os.getpid(), signal.SIGINT)
                time.sleep(10)
            except KeyboardInterrupt as error:
                raise ImportError("initialization failed") from error
module = sys.argv.pop(1)
sys.meta_path.insert(0, Finder())
runpy.run_module("iobench", run_name="__main__")
"""


@pytest.mark.parametrize(
    ("module", "arguments"),
    [("click", "list"), ("pydantic", "--help"), ("pydantic", "list"), ("scipy", "gate --base x")],
)
def test_an_interrupted_import(tmp_path, module, arguments):
    done = subprocess.run(
        [sys.executable, "-c", INTERRUPTING, module, *arguments.split()],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    assert (done.returncode, done.stderr) == (130, "Error: Interrupted.\n")

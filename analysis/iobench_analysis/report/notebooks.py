"""Runs notebooks, kept as jupytext text, without a browser or a server."""

import os
from pathlib import Path

import jupytext
import nbformat
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError, CellTimeoutError, DeadKernelError

from iobench_analysis.errors import InputError
from iobench_analysis.formats.frames import RESULTS_VARIABLE
from iobench_analysis.results.scratch import scratch_folder
from iobench_analysis.results.text import one_line

BUILT_IN = Path("built-in")

_CELL_SECONDS = 300
_START_SECONDS = 120


def run_notebooks(folder: Path, results: bytes) -> tuple[dict[str, bytes], list[str]]:
    """The executed notebooks by file name, and a complaint for each that failed."""
    notebooks = sorted((_built_in() if folder == BUILT_IN else folder).glob("*.py"))
    if not notebooks:
        raise InputError(
            f"{folder} holds no notebook. Give --notebooks a folder of jupytext files."
        )
    executed, complaints = {}, []
    with scratch_folder() as scratch:
        copy = scratch / "results.jsonl"
        copy.write_bytes(results)
        for path in notebooks:
            try:
                executed[f"{path.stem}.ipynb"] = _execute(path, copy)
            except CellExecutionError as error:
                complaints.append(f"{path} failed: {error.ename}: {one_line(error.evalue, 300)}")
            except (CellTimeoutError, DeadKernelError, RuntimeError, ValueError) as error:
                complaints.append(f"{path} failed: {one_line(str(error), 300)}")
    return executed, complaints


def _built_in() -> Path:
    """Inside the package when installed from a wheel, and beside it in a checkout."""
    package = Path(__file__).parent.parent
    inside = package / "notebooks"
    return inside if inside.is_dir() else package.parent / "notebooks"


def _execute(path: Path, results: Path) -> bytes:
    notebook = jupytext.read(path)
    # With no folders to search, `python3` is this interpreter and not a kernel of the user's.
    kernels = KernelSpecManager(kernel_dirs=[])
    manager = AsyncKernelManager(
        kernel_name="python3",
        kernel_spec_manager=kernels,
        transport="ipc",
        ip=str(results.with_name("kernel")),
    )
    client = NotebookClient(
        notebook,
        km=manager,
        timeout=_CELL_SECONDS,
        startup_timeout=_START_SECONDS,
        record_timing=False,
        shutdown_kernel="immediate",
    )
    environment = {RESULTS_VARIABLE: str(results), "IPYTHONDIR": str(results.with_name("ipython"))}
    client.execute(cleanup_kc=True, cwd=str(path.parent), env=os.environ | environment)
    return str(nbformat.writes(notebook)).encode()  # type: ignore[no-untyped-call]

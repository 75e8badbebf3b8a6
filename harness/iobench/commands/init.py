"""`iobench init`: a starting adapter and manifest for a Zig package."""

import os
import shlex
from pathlib import Path

import click

from iobench.build.starter import starter_files
from iobench_analysis.errors import InputError
from iobench_analysis.results.output import write_whole


@click.command("init")
@click.argument(
    "folder", default=".", type=click.Path(exists=True, file_okay=False, path_type=Path)
)
def command(folder: Path) -> None:
    """Write a starting adapter and manifest for a Zig package.

    Reads the build.zig.zon in FOLDER (by default the working folder) or above it, and writes
    iobench/NAME.zig and iobench/NAME.toml beside that file. Overwrites nothing.
    """
    files = starter_files(_find_project(folder))
    for path, text in files.items():
        shown = os.path.relpath(path)
        click.echo(f"Wrote {shown}" if _create(path, text) else f"Kept {shown}, which exists")
    adapter, manifest = (shlex.quote(os.path.relpath(path)) for path in files)
    click.echo(f"\nMake {adapter} start your runtime, then:")
    click.echo(f"  iobench conform --runtime {manifest}")
    click.echo(f"  iobench bench --runtime {manifest} --runtime threaded --scenario pingpong")


def _find_project(folder: Path) -> Path:
    start = folder.resolve()
    for candidate in (start, *start.parents):
        if (candidate / "build.zig.zon").is_file():
            return candidate
    raise InputError(
        f"There is no build.zig.zon in {start} or above it. Run `iobench init` in a Zig package. "
        "A runtime in one file needs no manifest: give its adapter to --runtime."
    )


def _create(path: Path, text: str) -> bool:
    if os.path.lexists(path):
        return False
    write_whole(path, text.encode())
    return True

"""`iobench init`: a starting adapter and manifest for a Zig package."""

import os
import shlex
from pathlib import Path

import click

from iobench.build.starter import create_if_missing, starter_files
from iobench.commands import _options as shared


@click.command("init")
@click.argument("folder", default=".", type=shared.EXISTING_FOLDER)
def command(folder: Path) -> None:
    """Write a starting adapter and manifest for a Zig package.

    This finds build.zig.zon in FOLDER (by default the current folder) or above it, and writes
    iobench/NAME.zig and iobench/NAME.toml next to that file. It never overwrites a file.
    """
    files = starter_files(folder)
    for path, text in files.items():
        shown = os.path.relpath(path)
        created = create_if_missing(path, text)
        click.echo(f"Wrote {shown}" if created else f"Kept {shown}, which exists")
    adapter, manifest = (shlex.quote(os.path.relpath(path)) for path in files)
    click.echo(f"\nEdit {adapter} so that it starts your runtime. Then run:")
    click.echo(f"  iobench conform --runtime {manifest}")
    click.echo(f"  iobench bench --runtime {manifest} --runtime threaded --scenario pingpong")

"""Builds the programs that are no Zig workers, once for each state of their sources."""

import hashlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

from iobench.build.cache import cached_folder
from iobench.build.programs import Compilers


class CompileError(Exception):
    """With what the compiler said."""


def cached_program(
    name: str, sources: Iterable[Path], recipe: str, build: Callable[[Path], None]
) -> Path:
    """`build` writes the program to the path that it is given. `recipe` is all else that counts."""
    digest = hashlib.sha256(recipe.encode())
    for source in sorted(sources):
        digest.update(repr((source.name, source.read_bytes())).encode())
    folder = f"programs/{name}-{digest.hexdigest()[:16]}"
    return cached_folder(folder, lambda partial: build(partial / name)) / name


def run_compiler(command: Sequence[str | Path], cwd: Path, env: Mapping[str, str]) -> None:
    with Compilers() as compilers:
        done = compilers.run(list(map(str, command)), cwd, dict(env))
    if done.returncode != 0:
        said = done.stderr.decode(errors="replace").strip()
        raise CompileError(said or f"{command[0]} ended with status {done.returncode}")

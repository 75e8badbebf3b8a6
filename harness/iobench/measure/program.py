"""A user's own program, and how it is to be run."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from iobench.build.source import Source, find_source
from iobench.host.locations import zig_package_dir
from iobench.inputs.url import Url
from iobench_analysis.errors import InputError

_MAX_NAME = 72


@dataclass(frozen=True)
class ProgramOptions:
    """As the user gave them."""

    path: Path
    step: str | None = None
    options: tuple[str, ...] = ()
    """For the package's build, each without its `-D`."""
    arguments: tuple[str, ...] = ()
    prepare: str | None = None
    input: Path | None = None
    serves: Url | None = None
    name: str | None = None

    def words(self) -> list[str]:
        """The options that give these, with the program's own arguments last."""
        named = {
            "--program": self.path,
            "--step": self.step,
            "--prepare": self.prepare,
            "--input": self.input,
            "--serves": self.serves and self.serves.text,
        }
        words = [str(word) for option in named.items() if option[1] for word in option]
        words += [f"-D{option}" for option in self.options]
        return words + ["--", *self.arguments] * bool(self.arguments)


@dataclass(frozen=True)
class Program:
    name: str
    """As a scenario."""
    source: Source
    given: ProgramOptions
    input: Path | None
    """An absolute path."""


def find_program(given: ProgramOptions) -> Program:
    source = find_source(given.path, given.step, given.options)
    path = given.input and Path(os.path.realpath(os.path.expanduser(given.input)))
    may_be_made = given.prepare and path and path.is_relative_to(source.folder)
    if path and not os.path.isfile(path) and (os.path.exists(path) or not may_be_made):
        raise InputError(
            f"The input {given.input} does not exist, or is not a regular file. "
            "Every run reads it from its start."
        )
    if any("\0" in word for word in given.words()):
        raise InputError(f"An argument or a command for {given.path} has a NUL character.")
    return Program(given.name or _name(source), source, given, path)


def _name(source: Source) -> str:
    """Never that of a built-in scenario, which reports would take it for."""
    step = "" if source.step in ("run", "install") else source.step or ""
    name = step if step.startswith(source.name) else f"{source.name}-{step}"
    name = re.sub(r"[^a-z0-9_]+", "-", name.lower())
    name = name[:_MAX_NAME].strip("-_") or "program"
    built_in = zig_package_dir() / "scenarios/bench" / f"{name.replace('-', '_')}.zig"
    return f"{name}-program" if built_in.is_file() else name

"""A runtime under test: all that is needed to build it, however the user named it."""

import importlib.metadata
import json
import re
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from iobench.build.toolchain import Toolchain
from iobench.host.locations import is_checkout

OptionValue = bool | int | float | str | list[str]

_COMMIT_DIGITS = 12


@dataclass(frozen=True)
class Package:
    """A Zig package whose modules the adapter imports."""

    name: str
    path: Path
    modules: Mapping[str, str] = field(default_factory=dict, hash=False)
    """From the adapter's name for a module to the package's. Empty for all that it exports."""
    options: Mapping[str, OptionValue] = field(default_factory=dict, hash=False)


@dataclass(frozen=True)
class RuntimeSource:
    name: str
    adapter: Path
    toolchain: Toolchain
    packages: tuple[Package, ...] = ()
    options: Mapping[str, OptionValue] = field(default_factory=dict, hash=False)
    """What the adapter sees as `@import("options")`."""
    expectations: Path | None = None
    leaves_out: tuple[str, ...] = ()
    """The features and vtable entries that its `Io` does not offer."""
    spec: str = ""
    """The value of `--runtime` that selects this runtime alone."""
    built_in: str | None = None
    """The name of the built-in runtime that this is, without a Zig version."""

    def declares(self, name: str) -> bool:
        """Whether the adapter has this public constant. It need not compile, or even exist."""
        source = self.adapter.read_bytes() if self.adapter.is_file() else b""
        return bool(re.search(rf"(?m)^pub const {re.escape(name)}\b".encode(), source))

    def commit(self) -> str | None:
        """The commit of the first package, or else of the adapter; `-dirty` ends a changed one."""
        if self.built_in and not is_checkout():
            return _installed_commit()
        return _git_commit(self.packages[0].path if self.packages else self.adapter.parent)


def _git_commit(folder: Path) -> str | None:
    def git(*arguments: str) -> str:
        command = ["git", "--no-optional-locks", "-C", str(folder), *arguments]
        return subprocess.check_output(
            command, stderr=subprocess.DEVNULL, text=True, errors="replace"
        ).strip()

    try:
        # A folder that merely lies inside some repository is not described by its commit.
        if not git("ls-files"):
            return None
        changed = git("status", "--porcelain", "--untracked-files=no")
        return git("rev-parse", "HEAD")[:_COMMIT_DIGITS] + ("-dirty" if changed else "")
    except (OSError, subprocess.CalledProcessError):
        return None


def _installed_commit() -> str | None:
    """pip records the commit when it installs from a git URL."""
    origin = importlib.metadata.distribution("iobench").read_text("direct_url.json")
    commit: str = json.loads(origin or "{}").get("vcs_info", {}).get("commit_id", "")
    return commit[:_COMMIT_DIGITS] or None

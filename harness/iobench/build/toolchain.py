"""Finds a supported Zig compiler, and installs it from its wheel if need be."""

import importlib.metadata
import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from iobench.build.cache import cached_folder
from iobench.host.locations import cache_dir
from iobench_analysis.errors import InputError

DEFAULT_VERSION = "0.16.0"
SUPPORTED_VERSIONS = (DEFAULT_VERSION, "0.17.1")

_VERSION = re.compile(r"v?(\d+\.\d+(?:\.\d+)?(?:[-+][\w.+-]+)?)", re.ASCII | re.IGNORECASE)
_SUPPORTED = f"iobench supports Zig {' and '.join(SUPPORTED_VERSIONS)}"


@dataclass(frozen=True)
class Toolchain:
    version: str
    given: Path | None = None
    """The user's own compiler. Without one, the version's wheel is used."""

    def installed(self) -> Path | None:
        """The compiler, if it is on this machine already."""
        if self.given:
            return self.given
        cached = cache_dir() / "zig" / self.version / "ziglang" / "zig"
        return _dependency(self.version) or (cached if cached.is_file() else None)

    def executable(self) -> Path:
        """The compiler, installed into the cache on first use."""
        if found := self.installed():
            return found
        return cached_folder(f"zig/{self.version}", self._install) / "ziglang" / "zig"

    def environment(self) -> dict[str, str]:
        """The environment in which to run it."""
        environment = {**os.environ, "NO_COLOR": "1"}
        # 0.17 compiles its build system on first use: in seconds like this, minutes otherwise.
        environment["ZIG_DEBUG_CMD"] = "1"
        if not self.given:
            environment.pop("ZIG_LIB_DIR", None)  # It would be another Zig's standard library.
        return environment

    def _install(self, folder: Path) -> None:
        print(f"Installing Zig {self.version} into {cache_dir()} (once).", file=sys.stderr)
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
        wheel = ["--no-deps", "--no-compile", "--only-binary=:all:", f"ziglang=={self.version}"]
        done = subprocess.run(
            [*pip, "--no-user", "--target", folder, *wheel],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
        )
        if done.returncode != 0:
            raise InputError(
                f"Cannot install Zig {self.version}. pip said:\n{done.stderr.strip()}\n"
                "Try again, or name a compiler of your own with --zig PATH."
            )


def is_version(text: str) -> bool:
    return _VERSION.fullmatch(text) is not None


def choose_toolchain(choice: str, relative_to: Path = Path()) -> Toolchain:
    """The toolchain for a version, or for the path of a compiler or of its folder."""
    if match := _VERSION.fullmatch(choice.strip()):
        for version in SUPPORTED_VERSIONS:
            if match[1] in (version, version.rpartition(".")[0]):
                return Toolchain(version)
        raise InputError(f"Zig {match[1]} is not supported: {_SUPPORTED}.")
    path = _find_compiler(choice, relative_to)
    version = _ask_version(path)
    if version not in SUPPORTED_VERSIONS:
        raise InputError(f"{path} is Zig {version}, which is not supported: {_SUPPORTED}.")
    return Toolchain(version, path)


def _find_compiler(choice: str, relative_to: Path) -> Path:
    path = relative_to / os.path.expanduser(choice)
    for candidate in (path / "zig", path, Path(shutil.which(choice) or path)):
        if os.path.isfile(candidate):
            return candidate.absolute()
    raise InputError(f"{choice!r} is neither a Zig version nor a compiler's path. {_SUPPORTED}.")


def _ask_version(path: Path) -> str:
    try:
        answer = subprocess.run(
            [path, "version"],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=30,
        ).stdout.strip()
    except OSError as error:
        raise InputError(f"Cannot run {path} as a Zig compiler: {error.strerror}.") from None
    except subprocess.TimeoutExpired:
        answer = ""
    if not is_version(answer):
        raise InputError(f"{path} is not a Zig compiler: `version` did not print a version.")
    return answer


def _dependency(version: str) -> Path | None:
    """The compiler that pip installed with iobench, if it is of that version."""
    try:
        wheel = importlib.metadata.distribution("ziglang")
    except importlib.metadata.PackageNotFoundError:
        return None
    return Path(str(wheel.locate_file("ziglang/zig"))) if wheel.version == version else None

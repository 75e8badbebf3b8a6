"""Finds a Zig compiler, and installs it from its wheel if need be."""

import functools
import importlib.metadata
import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from iobench.build.cache import cache_entry, cached_folder
from iobench.host.locations import cache_dir
from iobench_analysis.errors import InputError

DEFAULT_VERSION = "0.16.0"
SUPPORTED_VERSIONS = (DEFAULT_VERSION, "0.17.1")
"""The releases that iobench is tested with. It accepts any other from the first of them on."""

_VERSION = re.compile(r"v?(\d+\.\d+(?:\.\d+)?(?:[-+][\w.+-]+)?)", re.ASCII | re.IGNORECASE)
_OLDEST = (0, 16)
_IN_WHEEL = "ziglang/zig"
_SUPPORTED = "iobench needs Zig 0.16 or later"


@dataclass(frozen=True)
class Toolchain:
    version: str
    given: Path | None = None
    """The user's own compiler. Without one, the version's wheel is used."""

    @property
    def is_tested(self) -> bool:
        return self.version in SUPPORTED_VERSIONS

    def installed(self) -> Path | None:
        """The compiler, if it is on this machine already."""
        if self.given:
            return self.given
        cached = cache_dir() / "zig" / self.version / _IN_WHEEL
        return _dependency(self.version) or (cached if cached.is_file() else None)

    def executable(self) -> Path:
        """The compiler, installed into the cache on first use."""
        if found := self.given or _dependency(self.version):
            return found
        if not (cached := cache_entry(name := f"zig/{self.version}") / _IN_WHEEL).is_file():
            cached_folder(name, self._install)
        return cached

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
        # The star admits a later wheel of the same compiler, such as 0.17.0.post0.
        wheel = ["--no-deps", "--no-compile", "--only-binary=:all:", f"ziglang=={self.version}.*"]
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
                "Check the version and try again, or name a compiler of your own with --zig PATH."
            )


def is_version(text: str) -> bool:
    return _VERSION.fullmatch(text) is not None


def choose_toolchain(choice: str, relative_to: Path = Path()) -> Toolchain:
    """The toolchain for a version, or for the path of a compiler or of its folder."""
    if match := _VERSION.fullmatch(choice.strip()):
        toolchain = Toolchain(_named_release(match[1]))
    else:
        path = _find_compiler(choice, relative_to)
        toolchain = Toolchain(_ask_version(path), path)
        if release(toolchain.version) < _OLDEST:
            raise InputError(
                f"{path} is Zig {toolchain.version}, which is not supported: {_SUPPORTED}."
            )
    if not toolchain.is_tested:
        _warn_once(toolchain.version)
    return toolchain


def release(version: str) -> tuple[int, ...]:
    """The numbers of a version, without the suffix of a development build."""
    return tuple(int(part) for part in re.findall(r"\d{1,9}", re.split("[-+]", version)[0])[:3])


def first_accepted(minimum: str) -> str:
    """For a package's `minimum_zig_version`: the oldest tested release that will do, or else it."""
    return next((each for each in SUPPORTED_VERSIONS if release(each) >= release(minimum)), minimum)


def is_development_build(version: str) -> bool:
    return "-" in version or "+" in version


def _named_release(version: str) -> str:
    numbers = release(version)
    if numbers < _OLDEST:
        raise InputError(f"Zig {version} is not supported: {_SUPPORTED}.")
    if is_development_build(version):
        raise InputError(
            f"Zig {version} is a development build, and iobench installs only releases. "
            "Download it, and give its path with --zig."
        )
    tested = (each for each in SUPPORTED_VERSIONS if release(each)[: len(numbers)] == numbers)
    return next(tested, ".".join(map(str, (*numbers, 0)[:3])))


@functools.cache
def _warn_once(version: str) -> None:
    tested = " and ".join(SUPPORTED_VERSIONS)
    print(
        f"Warning: iobench is untested with Zig {version}. It is tested with {tested}.",
        file=sys.stderr,
    )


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
    return Path(str(wheel.locate_file(_IN_WHEEL))) if wheel.version == version else None

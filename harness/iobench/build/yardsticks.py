"""`go` and `tokio`: workers in other languages, for the scenarios that have been ported to them."""

import hashlib
import os
import re
import shutil
import subprocess
import tomllib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from iobench.build.cache import cache_entry, cached_folder
from iobench.build.compilers import Compilers
from iobench.build.programs import Mode
from iobench.host.locations import zig_package_dir
from iobench.host.privacy import redact
from iobench.process.failure import Failure
from iobench_analysis.results.records import RuntimeInfo

PORTED = {
    "pingpong": 1,
    "spawn": 1,
    "mutex": 1,
    "fan-in": 1,
    "fan-out": 1,
    "echo": 1,
    "echo-latency": 2,
    "idle": 1,
    "sleep": 1,
    "stall": 1,
    "stream": 1,
    "churn": 1,
    "file-calls": 1,
}
"""Each scenario that both have, and its version when they were last brought in line with it."""

_VERSION_TIMEOUT_S = 30
_QUOTED_CHARACTERS = 1500


def sources_of(name: str) -> Path:
    return zig_package_dir() / "runtimes/reference" / name


def _build_go(mode: Mode, toolchain: str) -> tuple[Path, RuntimeInfo]:
    folder = sources_of("go")
    env = {**os.environ, "CGO_ENABLED": "0", "GOTOOLCHAIN": "local", "GOWORK": "off"}

    def build(program: Path) -> None:
        run_compiler(["go", "build", "-buildvcs=false", "-o", program, "."], folder, env)

    program = _cached_program("iobench-go", folder.glob("*.*"), toolchain, build)
    return program, RuntimeInfo(version=toolchain, mode="fast")


def _build_tokio(mode: Mode, toolchain: str) -> tuple[Path, RuntimeInfo]:
    folder = sources_of("tokio")
    profile, output = ("dev", "debug") if mode == "debug" else ("release", "release")
    env = {**os.environ, "CARGO_TERM_COLOR": "never"}

    def build(program: Path) -> None:
        # In a copy, because cargo writes its lock file beside the manifest.
        copy, target = program.with_name("package"), cache_entry("builds/cargo")
        shutil.copytree(folder / "src", copy / "src", copy_function=shutil.copyfile)
        shutil.copyfile(folder / "Cargo.toml", copy / "Cargo.toml")
        if said := _complaint(["cargo", "fetch", "--quiet"], copy, env):
            raise Failure("unsupported", f"its crates cannot be fetched:\n{said}")
        command = ["cargo", "build", "--quiet", "--offline", f"--profile={profile}"]
        run_compiler([*command, "--target-dir", target], copy, env)
        shutil.copy(target / output / program.name, program)

    sources = [folder / "Cargo.toml", *(folder / "src").iterdir()]
    program = _cached_program("iobench-tokio", sources, f"{toolchain} {profile}", build)
    manifest = tomllib.loads((folder / "Cargo.toml").read_text("utf-8"))
    version = manifest["dependencies"]["tokio"]["version"].removeprefix("=")
    built = "debug" if mode == "debug" else "fast"
    return program, RuntimeInfo(version=f"{version} (Rust {toolchain})", mode=built)


@dataclass(frozen=True)
class Yardstick:
    description: str
    version_command: tuple[str, str]
    least_version: tuple[int, int]
    build: Callable[[Mode, str], tuple[Path, RuntimeInfo]]

    def toolchain_version(self) -> str:
        """Raises `Failure` if the toolchain is missing or too old."""
        program = self.version_command[0]
        wanted = f"needs {program} {'.'.join(map(str, self.least_version))} or later on PATH"
        try:
            answer = subprocess.check_output(
                self.version_command, stderr=subprocess.DEVNULL, timeout=_VERSION_TIMEOUT_S
            )
        except (OSError, subprocess.SubprocessError):
            answer = b""
        if not (found := re.search(r"(\d+)\.(\d+)(\.\d+)?", answer.decode(errors="replace"))):
            raise Failure("unsupported", f"unavailable: it {wanted}")
        if (int(found[1]), int(found[2])) < self.least_version:
            raise Failure("unsupported", f"unavailable: it {wanted}, not {found[0]}")
        return found[0]


ALL = {
    "go": Yardstick(
        "Goroutines and channels: a yardstick, where Go is installed.",
        ("go", "version"),
        (1, 22),
        _build_go,
    ),
    "tokio": Yardstick(
        "Rust's tokio: a yardstick, where cargo is installed.",
        ("cargo", "--version"),
        (1, 85),
        _build_tokio,
    ),
}


def build(name: str, mode: Mode) -> tuple[Path, RuntimeInfo]:
    """Raises `Failure` if it cannot be built."""
    return ALL[name].build(mode, ALL[name].toolchain_version())


def _cached_program(
    name: str, sources: Iterable[Path], recipe: str, build: Callable[[Path], None]
) -> Path:
    """`build` writes the program to the path that it is given. `recipe` is all else that counts."""
    digest = hashlib.sha256(recipe.encode())
    for source in sorted(sources):
        digest.update(repr((source.name, source.read_bytes())).encode())
    folder = f"programs/{name}-{digest.hexdigest()[:16]}"
    return cached_folder(folder, lambda partial: build(partial / name)) / name


def run_compiler(command: Sequence[str | Path], cwd: Path, env: Mapping[str, str]) -> None:
    if said := _complaint(command, cwd, env):
        raise Failure("build_failed", f"it does not build:\n{said}")


def _complaint(command: Sequence[str | Path], cwd: Path, env: Mapping[str, str]) -> str | None:
    """Runs the command. If it fails, this returns what it said, fit for a results file."""
    with Compilers() as compilers:
        done = compilers.run(command, cwd, env)
    if done.returncode == 0:
        return None
    # An error of cargo's may name a private registry.
    said = re.sub(r"\w+://\S+", "<url>", redact(done.stderr.decode(errors="replace").strip()))
    return said[:_QUOTED_CHARACTERS] or f"{command[0]} ended with status {done.returncode}"

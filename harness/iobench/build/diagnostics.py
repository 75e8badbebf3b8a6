"""Takes the compiler's own message out of the output of a failed `zig build`."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

from iobench.build.runtime import RuntimeSource
from iobench.host.privacy import redact

MAX_PUBLIC_CHARACTERS = 4000
MAX_SUMMARY_CHARACTERS = 240

# What the build system says about the generated project, which the user never wrote.
_BUILD_SYSTEM = re.compile(
    r"^(?:install|debug: .*|\s*\+- .*|failed command: .*|error: \d+ compilation errors"
    r"|error: configure command exited .*"
    r"|error: the following \w+ command (?:failed|terminated|exited).*\n.*)$\n?",
    re.MULTILINE,
)
_LOCATION = re.compile(r"^(?P<lead>(?: +\S+: )?)(?P<path>\S.*?)(?=:\d+:\d+(?::|$))", re.MULTILINE)
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_COMMAND = re.compile(r"^(?:failed command: |/).*", re.MULTILINE)
_STACK_FRAME = re.compile(r"^.*: 0x[0-9a-f]+ in .*\n(?:.*\n *\^~*\n)?", re.MULTILINE)

# Where the compiler's message alone leaves the user without a next step.
_NOTES = {
    r"error: no module named '.*' available within module '?adapter": (
        "an adapter gets a package's modules from a manifest that lists it under [packages];"
        " `iobench init` writes one"
    ),
    r"error: no module named '.*' available within module '?scenario": (
        "a scenario gets the modules of the package that it lies in, which is the nearest folder"
        " above it with a build.zig"
    ),
    r"error: import of file outside module path": (
        "an adapter can import files from its own folder and below; list others in a manifest,"
        " as a package"
    ),
    r"error: root source file struct '.*' has no member named 'run'": (
        "an adapter must declare `pub fn run(job: iobench.Job) !void`"
    ),
    r"error: failed to check cache: .* FileNotFound": (
        "a file is missing, or its path has a backslash, which Zig 0.16 cannot build from"
    ),
}


def compiler_message(stderr: str, status: int, project: Path) -> str:
    """The errors alone, each at a path that holds outside the project's folder."""

    def absolute(match: re.Match[str]) -> str:
        path = os.path.normpath(project / match["path"])
        return match["lead"] + path if os.path.isfile(path) else match[0]

    message = _LOCATION.sub(absolute, _BUILD_SYSTEM.sub("", stderr))
    message = _without_repeats(_CONTROL.sub("\ufffd", message)).strip()
    if "refused a build option" in message:
        message = _STACK_FRAME.sub("", message)  # Zig dumps its own stack on a bad option.
    message += "".join(
        f"\nnote: {note}" for sign, note in _NOTES.items() if re.search(sign, message)
    )
    return message or f"error: zig build ended with status {status}, and gave no reason"


def without_commands_and_stacks(stderr: str) -> str:
    """What is left are the tools' own words, and none of the user's."""
    return _COMMAND.sub("", _STACK_FRAME.sub("", stderr))


def publishable(message: str, runtime: RuntimeSource, private: Mapping[Path, str]) -> str:
    """The message without private paths and names, cut to a size that suits a results file."""
    folders = dict(private)
    if not runtime.built_in:
        folders[runtime.adapter.parent] = "<adapter>"
    folders |= {package.path: f"<{package.name}>" for package in runtime.packages}
    folders[runtime.toolchain.executable().resolve().parent] = "<zig>"
    return _shorten(redact(message, folders), MAX_PUBLIC_CHARACTERS)


def first_error(message: str) -> str:
    found = re.search(r"^.*\b(?:error|panic): .*", message, re.MULTILINE)
    return _shorten(found[0] if found else message.partition("\n")[0], MAX_SUMMARY_CHARACTERS)


def _without_repeats(message: str) -> str:
    """Zig reports an error in generic code once for each instance, so once for each scenario."""
    errors: dict[str, str] = {}
    for error in re.split(r"^(?=\S.*:\d+:\d+: error: )", message, flags=re.MULTILINE):
        errors.setdefault(error.partition("\n")[0], error)
    return "".join(errors.values())


def _shorten(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"

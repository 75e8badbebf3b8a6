"""Takes what identifies a person or a machine out of text that goes into a results file."""

import contextlib
import getpass
import re
import socket
from collections.abc import Mapping
from pathlib import Path

# These identify nobody, and are ordinary words in a compiler's or a kernel's messages.
_ANONYMOUS = frozenset(
    {"root", "user", "test", "runner", "build", "zig", "localhost", "linux", "vm"}
)
# Not within a longer path, or after a label such as `~` or `<cache>`.
_PATH_START = r"(?<![\w.~-])(?<![^\W12]>)"
_OTHER_HOME = re.compile(rf"{_PATH_START}/(?:home|Users)/[^/\s'\"]+")


def redact(text: str, folders: Mapping[Path, str] | None = None) -> str:
    """`text` without private paths, the user's name and the host's name."""
    text = redact_paths(text, folders)
    for name, label in _names().items():
        if name and name.casefold() not in _ANONYMOUS:
            text = re.sub(rf"(?<![^\W_]){re.escape(name)}(?![^\W_])", label, text)
    return text


def redact_paths(text: str, folders: Mapping[Path, str] | None = None) -> str:
    """`text` with the working folder as `.`, home folders as `~`, and `folders` as their labels."""
    if "/" not in text:
        return text
    labels = {**_own_folders(), **(folders or {})}
    # The longest first, since the others usually lie inside the home folder.
    for folder in sorted(labels, key=lambda path: -len(str(path))):
        if folder.parent != folder and str(folder) in text:
            pattern = rf"{_PATH_START}{re.escape(str(folder))}(?![\w-]|\.\w)"
            text = re.sub(pattern, labels[folder].replace("\\", r"\\"), text)
    return _OTHER_HOME.sub("~", text)


def without_source_folders(text: str) -> str:
    """`text` with each path of a source file cut down to the file's name."""
    return re.sub(r"""(?<![^\s'"`(=])[^\s'"`(=]*/(?=[^/\s]+\.(?:zig|zon|toml|txt)\b)""", "", text)


def _own_folders() -> dict[Path, str]:
    folders = {}
    with contextlib.suppress(OSError):
        folders[Path.cwd()] = "."
    with contextlib.suppress(RuntimeError):
        folders |= {Path.home(): "~", Path.home().resolve(): "~"}
    return folders


def _names() -> dict[str, str]:
    host = socket.gethostname()
    names = {host: "<host>", host.partition(".")[0]: "<host>"}
    with contextlib.suppress(KeyError, OSError):
        names[getpass.getuser()] = "<user>"
    return names

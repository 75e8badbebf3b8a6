"""Takes what identifies a person or a machine out of text that goes into a results file."""

import contextlib
import getpass
import re
import socket
import sysconfig
from collections.abc import Mapping
from pathlib import Path

from iobench.host.locations import cache_dir, zig_package_dir

# These identify nobody, and are ordinary words in a compiler's or a kernel's messages.
_ANONYMOUS = frozenset({"root", "user", "test", "runner", "build", "zig", "localhost", "linux"})
_OTHER_HOME = re.compile(r"(?<![\w.~>-])/(?:home|Users)/[^/\s'\"]+")


def redact(text: str, folders: Mapping[Path, str] | None = None) -> str:
    """`text` without the home path, the user's name and the host's name.

    Known folders become labels such as `<cache>`; `folders` adds more. A path inside the
    working folder becomes relative.
    """
    labels = {**_known_folders(), **(folders or {})}
    # The longest first, since the others usually lie inside the home folder.
    for folder in sorted(labels, key=lambda path: -len(str(path))):
        if folder.parent != folder:
            pattern = rf"(?<![\w.~>-]){re.escape(str(folder))}(?![\w.-])"
            text = re.sub(pattern, labels[folder].replace("\\", r"\\"), text)
    text = _OTHER_HOME.sub("~", text)
    for name, label in _names().items():
        if name and name.casefold() not in _ANONYMOUS:
            text = re.sub(rf"(?<![^\W_]){re.escape(name)}(?![^\W_])", label, text)
    return text


def _known_folders() -> dict[Path, str]:
    folders = {}
    with contextlib.suppress(OSError):
        folders[Path.cwd()] = "."
    with contextlib.suppress(RuntimeError):
        folders |= {Path.home(): "~", Path.home().resolve(): "~"}
    site = Path(sysconfig.get_path("platlib")).resolve()
    return folders | {
        site: "<python>",
        site / "ziglang": "<zig>",
        cache_dir(): "<cache>",
        zig_package_dir(): "<iobench>",
    }


def _names() -> dict[str, str]:
    host = socket.gethostname()
    names = {host: "<host>", host.partition(".")[0]: "<host>"}
    with contextlib.suppress(KeyError, OSError):
        names[getpass.getuser()] = "<user>"
    return names

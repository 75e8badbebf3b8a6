"""Reads the few facts that iobench needs from a package's `build.zig.zon`."""

import re
from dataclasses import dataclass
from pathlib import Path

from iobench.inputs.textfile import read_text
from iobench_analysis.errors import InputError

_TOKEN = re.compile(r'//.*|\\\\.*|"(?:[^"\\\n]|\\.)*"|\w+|[{}=,]')


@dataclass(frozen=True)
class PackageFile:
    name: str
    version: str | None
    minimum_zig_version: str | None


def read_package_file(folder: Path) -> PackageFile:
    path = folder / "build.zig.zon"
    fields = _top_level_fields(read_text(path, "package file"))
    if not fields.get("name"):
        raise InputError(f"{path} gives no `.name`. Is it a Zig package's build.zig.zon?")
    return PackageFile(fields["name"], fields.get("version"), fields.get("minimum_zig_version"))


def _top_level_fields(text: str) -> dict[str, str]:
    """Each field of the outermost struct, with the first token of its value."""
    tokens = [token for token in _TOKEN.findall(text) if not token.startswith(("//", "\\\\"))]
    fields = {}
    depth = 0
    for key, token, value in zip(["", *tokens], tokens, tokens[1:], strict=False):
        depth += (token == "{") - (token == "}")
        if depth == 1 and token == "=":
            fields[key.strip('"')] = value.strip('"')
    return fields

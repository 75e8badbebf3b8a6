"""Joins Zig files into one, and leaves out the declarations that it does not use.

The files must be formatted by `zig fmt`, so that each top-level declaration starts a line. Use is
judged by name alone, which may keep too much but never too little.
"""

import os
import re
import textwrap
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

_ITEM = re.compile(r"^(?:///.*\n)*[^\s/})].*\n(?:\n*[ })].*\n)*", re.MULTILINE)
_DECLARATION = re.compile(r"^(?:\w+ )*?(?:const|var|fn) (\w+)", re.MULTILINE)
_IMPORT = re.compile(r'@import\("([^"]+)"\)')
_NOT_CODE = re.compile(r'"(?:\\.|[^"\\\n])*"|//.*|\\\\.*')


def names_in(code: str) -> list[str]:
    """The identifiers that do not follow a dot."""
    return re.findall(r"(?<![\w@])(?<![^.]\.)[A-Za-z_]\w*", _NOT_CODE.sub("", code))


@dataclass
class _File:
    label: str
    items: list[tuple[str | None, str]]
    """Each declaration's name and text. A field has no name, and is always kept."""
    is_whole: bool = False
    kept: set[str] = field(default_factory=set)

    def text(self) -> str:
        texts = [text for name, text in self.items if name is None or name in self.kept]
        # One-line items that follow each other stand together, as imports do.
        parts = [f"\n{text}\n" if text.count("\n") > 1 else text for text in texts]
        return re.sub(r"\n{3,}", "\n\n", "".join(parts)).strip("\n") + "\n"


class Bundle:
    def __init__(self, modules: Mapping[str, Path], edit: Callable[[str], str]) -> None:
        """`modules` are the root files of the modules to join in; other modules stay imports.
        `edit` may change each declaration.
        """
        self._modules = modules
        self._edit = edit
        self._files: dict[Path, _File] = {}
        self._paths: dict[str, Path] = {}

    def reference(self, path: Path, *, whole: bool = False) -> str:
        """The expression that stands for the file, which is now part of the bundle.

        A `whole` file is not trimmed, nor are the files that it imports by path.
        """
        path = Path(os.path.normpath(path))
        if path not in self._files:
            label = path.name
            while label in self._paths:
                label = f"_{label}"
            self._paths[label] = path
            self._files[path] = self._read(path, label, whole)
        return f'@"{self._files[path].label}"'

    def join(self, root: str) -> str:
        """`root`, which uses `reference`s, followed by all that it needs."""
        while self._keep_more(root):
            pass
        structs = (
            f'const @"{file.label}" = struct {{\n{textwrap.indent(self._linked(path), "    ")}}};\n'
            for path, file in [*self._files.items()]
        )
        return "\n".join([root, *structs])

    def _read(self, path: Path, label: str, whole: bool) -> _File:
        source = path.read_text("utf-8", errors="surrogateescape")
        if whole:
            return _File(label, [(None, re.sub(r"(?m)^//!", "//", source))], is_whole=True)
        texts = [self._edit(text) for text in _ITEM.findall(source)]
        named = [(_DECLARATION.search(text), text) for text in texts if not text.startswith("test")]
        return _File(label, [(found and found[1], text) for found, text in named])

    def _linked(self, path: Path) -> str:
        def link(found: re.Match[str]) -> str:
            if found[1].endswith(".zig"):
                return self.reference(path.parent / found[1], whole=self._files[path].is_whole)
            return (
                self.reference(self._modules[found[1]]) if found[1] in self._modules else found[0]
            )

        return _IMPORT.sub(link, self._files[path].text())

    def _keep_more(self, root: str) -> bool:
        size = self._size()
        texts = {path: self._linked(path) for path in [*self._files]}
        everything = "\n".join([root, *texts.values()])
        members = set(re.findall(r"\.(\w+)", everything))
        qualified = set(re.findall(r'(?=\b(\w+)(?:\.zig")?\.(\w+))', everything))
        for path, text in texts.items():
            file = self._files[path]
            file.kept |= set(names_in(text))
            # A type's methods are called on its values. A namespace is used under its own name.
            owner = "conformance" if path.stem == "api" else path.stem
            is_type = owner[0].isupper()
            file.kept |= members if is_type else {name for left, name in qualified if left == owner}
        return self._size() > size

    def _size(self) -> int:
        return sum(1 + len(file.kept) for file in self._files.values())

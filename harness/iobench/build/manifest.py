"""Reads a runtime's `.toml` manifest. docs/adding-a-runtime.md#manifests describes the format."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

from iobench.build.runtime import OptionValue, Package, RuntimeSource
from iobench.build.toolchain import DEFAULT_VERSION, Toolchain, choose_toolchain
from iobench.inputs.nearest import nearest
from iobench.inputs.tomlfile import read_toml
from iobench_analysis.errors import InputError

MAX_VARIANTS = 64

VARIANT_KEYS = ("adapter", "zig", "expectations", "leaves_out", "options", "packages")
TOP_KEYS = ("name", *VARIANT_KEYS, "variants")
PACKAGE_KEYS = ("path", "modules", "options")


def read_manifest(
    path: Path, variant: str | None = None, toolchain: Toolchain | None = None
) -> list[RuntimeSource]:
    """One runtime for each variant, or for the one named. `toolchain` overrides the file's."""
    top = _Table(path, "", read_toml(path, "manifest")).with_keys(TOP_KEYS)
    name = top.text("name") or path.stem
    variants = top.table("variants")
    if len(variants.entries) > MAX_VARIANTS:
        top.refuse("variants", f"has more than the limit of {MAX_VARIANTS}")
    if variant is None and not variants.entries:
        return [_runtime(name, str(path), [top], toolchain)]
    chosen = variants.entries if variant is None else [_find_variant(variants, variant)]
    layers = {key: [top, variants.table(key).with_keys(VARIANT_KEYS)] for key in chosen}
    return [_runtime(f"{name}-{key}", f"{path}:{key}", layers[key], toolchain) for key in chosen]


@dataclass(frozen=True)
class _Table:
    """A TOML table that knows where it stands, for error messages."""

    file: Path
    prefix: str
    entries: dict[str, Any]

    def refuse(self, key: str, problem: str) -> NoReturn:
        raise InputError(f"In the manifest {self.file}, {self.prefix + key!r} {problem}.")

    def with_keys(self, known: Iterable[str]) -> "_Table":
        """The same table with its keys in lower case, all of which must be known."""
        entries = {}
        for key, value in self.entries.items():
            folded = key.strip().lower()
            if folded not in known:
                hint = f"The nearest is {nearest(key, known)!r}; all are: {', '.join(known)}"
                if folded in TOP_KEYS:
                    hint = "It belongs at the top of the file, above the first [table]"
                self.refuse(key, f"is not a known key. {hint}")
            if folded in entries:
                self.refuse(key, "is given twice")
            entries[folded] = value
        return _Table(self.file, self.prefix, entries)

    def table(self, key: str) -> "_Table":
        value = self.entries.get(key, {})
        if not isinstance(value, dict):
            self.refuse(key, f"must be a table, as in [{self.prefix}{key}]")
        return _Table(self.file, f"{self.prefix}{key}.", value)

    def text(self, key: str) -> str | None:
        value = self.entries.get(key)
        if value is not None and not (_is_text(value) and value.strip()):
            self.refuse(key, "must be text in quotes, and not empty")
        return value.strip() if value else None

    def names(self, key: str) -> tuple[str, ...]:
        value = self.entries.get(key, [])
        names = value if isinstance(value, list) else [value]
        if not all(map(_is_text, names)):
            self.refuse(key, 'must be a list of names, such as ["network"]')
        return tuple(name.strip() for name in names)

    def path(self, key: str, must_hold: str = "") -> Path | None:
        """A file, or a folder that holds the file `must_hold`, relative to the manifest."""
        text = self.text(key)
        if text is None:
            return None
        path = Path(os.path.realpath(self.file.parent / os.path.expanduser(text)))
        if not os.path.exists(path):
            self.refuse(key, f"names {path}, which does not exist. Paths start at the manifest")
        if not (path / must_hold).is_file():
            kind = f"a folder with a {must_hold}" if must_hold else "a file"
            self.refuse(key, f"names {path}, which is not {kind}")
        return path

    def options(self) -> dict[str, OptionValue]:
        table = self.table("options")
        for key, value in table.entries.items():
            if not (key and _is_text(key)):
                table.refuse(key, "is not a name that an option can have")
            items = value if isinstance(value, list) else [value]
            if not (isinstance(value, int | float) or all(map(_is_text, items))):
                table.refuse(key, "must be text, a number, true, false or a list of texts")
        return table.entries


def _is_text(value: object) -> bool:
    return isinstance(value, str) and "\0" not in value


def _find_variant(variants: _Table, wanted: str) -> str:
    if wanted in variants.entries:
        return wanted
    if not variants.entries:
        raise InputError(f"The manifest {variants.file} has no variants, so none named {wanted!r}.")
    found = nearest(wanted, variants.entries)
    if found.casefold() != wanted.casefold():
        raise InputError(
            f"The manifest {variants.file} has no variant {wanted!r}. The nearest is {found!r}."
        )
    return found


def _last_with(key: str, layers: list[_Table]) -> _Table:
    """A variant's value wins over the one at the top."""
    return next((layer for layer in reversed(layers) if key in layer.entries), layers[0])


def _runtime(
    name: str, spec: str, layers: list[_Table], toolchain: Toolchain | None
) -> RuntimeSource:
    return RuntimeSource(
        name=name,
        spec=spec,
        adapter=_adapter(_last_with("adapter", layers)),
        toolchain=toolchain or _toolchain(_last_with("zig", layers)),
        packages=_packages([layer.table("packages") for layer in layers]),
        options={key: value for layer in layers for key, value in layer.options().items()},
        expectations=_last_with("expectations", layers).path("expectations"),
        leaves_out=_last_with("leaves_out", layers).names("leaves_out"),
    )


def _adapter(table: _Table) -> Path:
    adapter = table.path("adapter") or table.file.with_suffix(".zig").resolve()
    if not adapter.is_file():
        table.refuse("adapter", f"is missing, and there is no {adapter.name} beside it")
    if adapter.suffix != ".zig":
        table.refuse("adapter", f"names {adapter}, which is not a .zig file")
    return adapter


def _toolchain(table: _Table) -> Toolchain:
    try:
        return choose_toolchain(table.text("zig") or DEFAULT_VERSION, table.file.parent)
    except InputError as error:
        if str(table.file) in str(error):
            raise
        raise InputError(f"In the manifest {table.file}: {error}") from None


def _packages(layers: list[_Table]) -> tuple[Package, ...]:
    tables: dict[str, list[_Table]] = {}
    for layer in layers:
        for name in layer.entries:
            if not isinstance(layer.entries[name], dict):
                layer.refuse(name, 'must be a table, as in [packages.NAME] with path = "."')
            tables.setdefault(name, []).append(layer.table(name).with_keys(PACKAGE_KEYS))
    return tuple(_package(name, found) for name, found in tables.items())


def _package(name: str, layers: list[_Table]) -> Package:
    path = _last_with("path", layers).path("path", must_hold="build.zig")
    if path is None:
        layers[0].refuse("path", "is missing. Give the folder of the package's build.zig")
    options = {key: value for layer in layers for key, value in layer.options().items()}
    for key in options.keys() & {"optimize", "target"}:
        layers[-1].refuse(f"options.{key}", "is iobench's to choose, the same for every runtime")
    return Package(name, path, _modules(_last_with("modules", layers)), options)


def _modules(table: _Table) -> dict[str, str]:
    given = table.entries.get("modules", {})
    if isinstance(given, str):
        given = [given]
    if isinstance(given, list) and all(map(_is_text, given)):
        given = {name: name for name in given}
    if not isinstance(given, dict) or not all(map(_is_text, [*given, *given.values()])):
        table.refuse("modules", 'must be a list of names, or a table such as { alias = "name" }')
    if "iobench" in given:
        table.refuse("modules", 'cannot hold "iobench", which every adapter has already')
    return given

"""Reads a runtime's `.toml` manifest. docs/adding-a-runtime.md#manifests describes the format."""

import os
from pathlib import Path
from typing import Annotated, Any, NoReturn, Self

from pydantic import BeforeValidator, PlainValidator, field_validator

from iobench.build.runtime import OptionValue, Package, RuntimeSource
from iobench.build.toolchain import DEFAULT_VERSION, Toolchain, choose_toolchain
from iobench.inputs.nearest import nearest
from iobench.inputs.tomlfile import Table, WrongKeyError, checked, read_toml
from iobench_analysis.errors import InputError

MAX_VARIANTS = 64


def _is_text(value: object) -> bool:
    return isinstance(value, str) and "\0" not in value


def _text(value: Any) -> str:
    if not (_is_text(value) and value.strip()):
        raise ValueError("must be text in quotes, and not empty")
    return str(value.strip())


def _names(value: Any) -> list[str]:
    names = value if isinstance(value, list) else [value]
    if not all(map(_is_text, names)):
        raise ValueError('must be a list of names, such as ["a", "b"]')
    return names


def _modules(value: Any) -> dict[str, str]:
    modules = value if isinstance(value, dict) else {name: name for name in _names(value)}
    if not all(map(_is_text, [*modules, *modules.values()])):
        raise ValueError('must be a list of names, or a table such as { alias = "name" }')
    if "iobench" in modules:
        raise ValueError('cannot hold "iobench", which every adapter has already')
    return modules


def _options(table: Any) -> dict[str, OptionValue]:
    if not isinstance(table, dict):
        raise ValueError("must be a table")
    for key, value in table.items():
        if not (key and _is_text(key)):
            raise WrongKeyError(key, "is not a name that an option can have")
        items = value if isinstance(value, list) else [value]
        if not (isinstance(value, int | float) or all(map(_is_text, items))):
            raise WrongKeyError(key, "must be text, a number, true, false or a list of texts")
    return table


def _package_table(value: Any) -> Any:
    if not isinstance(value, dict):
        raise ValueError('must be a table, as in [packages.NAME] with path = "."')
    return value


_Text = Annotated[str, PlainValidator(_text)]
_Options = Annotated[dict[str, OptionValue], PlainValidator(_options)]


class _Table(Table):
    options: _Options = {}

    def over(self, top: Self) -> Self:
        """A variant's values win over those at the top. Options are joined key by key."""
        own = {key: getattr(self, key) for key in self.model_fields_set}
        return top.model_copy(update=own | {"options": top.options | self.options})

    @classmethod
    def hint(cls, unknown: str) -> str:
        if unknown in Manifest.model_fields:
            return "It belongs at the top of the file, above the first [table]"
        return super().hint(unknown)


class PackageTable(_Table):
    path: _Text = ""
    modules: Annotated[dict[str, str], PlainValidator(_modules)] = {}

    @field_validator("options")
    @classmethod
    def _leaves_the_mode(cls, options: dict[str, OptionValue]) -> dict[str, OptionValue]:
        for key in options.keys() & {"optimize", "target"}:
            raise WrongKeyError(key, "is iobench's to choose, the same for every runtime")
        return options


class _Variant(_Table):
    adapter: _Text = ""
    zig: _Text = DEFAULT_VERSION
    expectations: _Text = ""
    leaves_out: Annotated[list[str], PlainValidator(_names)] = []
    packages: dict[str, Annotated[PackageTable, BeforeValidator(_package_table)]] = {}

    def over(self, top: Self) -> Self:
        own = {key: each.over(top.packages.get(key, each)) for key, each in self.packages.items()}
        return super().over(top).model_copy(update={"packages": top.packages | own})


class Manifest(_Variant):
    name: _Text = ""
    variants: dict[str, Any] = {}
    """Only those that are used are checked."""


def read_manifest(
    path: Path, variant: str | None = None, toolchain: Toolchain | None = None
) -> list[RuntimeSource]:
    """One runtime for each variant, or for the one named. `toolchain` overrides the file's."""
    top = checked(Manifest, read_toml(path, "manifest"), f"manifest {path}")
    name = top.name or path.stem
    if len(top.variants) > MAX_VARIANTS:
        _refuse(path, "variants", f"has more than the limit of {MAX_VARIANTS}")
    if variant is None and not top.variants:
        return [_runtime(name, str(path), path, top, toolchain)]
    runtimes = []
    for key in top.variants if variant is None else [_find_variant(path, top, variant)]:
        own = checked(_Variant, top.variants[key], f"manifest {path}", f"variants.{key}")
        runtimes.append(_runtime(f"{name}-{key}", f"{path}:{key}", path, own.over(top), toolchain))
    return runtimes


def _find_variant(file: Path, top: Manifest, wanted: str) -> str:
    if not top.variants:
        raise InputError(f"The manifest {file} has no variants, so none named {wanted!r}.")
    found = wanted if wanted in top.variants else nearest(wanted, top.variants)
    if found.casefold() != wanted.casefold():
        raise InputError(
            f"The manifest {file} has no variant {wanted!r}. The nearest is {found!r}."
        )
    return found


def _runtime(
    name: str, spec: str, file: Path, table: _Variant, toolchain: Toolchain | None
) -> RuntimeSource:
    adapter = _path(file, "adapter", table.adapter) or file.with_suffix(".zig").resolve()
    if not adapter.is_file():
        _refuse(file, "adapter", f"is missing, and there is no {adapter.name} beside it")
    if adapter.suffix != ".zig":
        _refuse(file, "adapter", f"names {adapter}, which is not a .zig file")
    try:
        toolchain = toolchain or choose_toolchain(table.zig, file.parent)
    except InputError as error:
        raise InputError(f"In the manifest {file}: {error}") from None
    return RuntimeSource(
        name=name,
        spec=spec,
        adapter=adapter,
        toolchain=toolchain,
        packages=tuple(_package(file, *each) for each in table.packages.items()),
        options=table.options,
        expectations=_path(file, "expectations", table.expectations),
        leaves_out=tuple(map(str.strip, table.leaves_out)),
    )


def _package(file: Path, name: str, table: PackageTable) -> Package:
    key = f"packages.{name}.path"
    if not (path := _path(file, key, table.path, must_hold="build.zig")):
        _refuse(file, key, "is missing. Give the folder of the package's build.zig")
    return Package(name, path, table.modules, table.options)


def _path(file: Path, key: str, text: str, must_hold: str = "") -> Path | None:
    """A file, or a folder that holds the file `must_hold`, relative to the manifest."""
    if not text:
        return None
    path = Path(os.path.realpath(file.parent / os.path.expanduser(text)))
    if not os.path.exists(path):
        _refuse(file, key, f"names {path}, which does not exist. Paths start at the manifest")
    if not (path / must_hold).is_file():
        kind = f"a folder with a {must_hold}" if must_hold else "a file"
        _refuse(file, key, f"names {path}, which is not {kind}")
    return path


def _refuse(file: Path, key: str, problem: str) -> NoReturn:
    raise InputError(f"In the manifest {file}, {key!r} {problem}.")

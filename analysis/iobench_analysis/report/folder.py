"""Writes a report into a folder, replacing and removing only what an earlier report wrote."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from iobench_analysis.errors import InputError
from iobench_analysis.results.output import put_in_place
from iobench_analysis.results.text import listing

MANIFEST = ".iobench-report.json"
"""Lists each file of the report with the digests of the contents that iobench gave it."""

_Manifest = dict[str, list[str]]


def check_folder(folder: Path) -> None:
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Give --out a folder.")


def write_folder(folder: Path, files: Mapping[str, bytes]) -> None:
    """Raises InputError, before changing anything, if someone else's file is in the way."""
    check_folder(folder)
    try:
        earlier = _read_manifest(folder)
        current = {name: [_digest(data)] for name, data in files.items()}
        both = {name: earlier.get(name, []) + current.get(name, []) for name in earlier | current}
        foreign = [name for name in files if _is_in_the_way(folder, name, both[name])]
        if foreign:
            raise InputError(
                f"The report would overwrite {listing(foreign)} in {folder}, which iobench did not "
                "write or which changed since. Move that away, or give --out another folder."
            )
        # With old and new contents listed, a later report can take over from one cut short.
        put_in_place(folder / MANIFEST, _encode(both), replace=True)
        for name, data in files.items():
            put_in_place(folder / name, data, replace=True)
        for name in earlier.keys() - files.keys():
            if (folder / name).is_file() and not _is_in_the_way(folder, name, earlier[name]):
                (folder / name).unlink()
        put_in_place(folder / MANIFEST, _encode(current), replace=True)
    except OSError as error:
        raise InputError(f"Cannot write the report to {folder}: {error.strerror}.") from error


def _read_manifest(folder: Path) -> _Manifest:
    path = folder / MANIFEST
    try:
        return TypeAdapter(_Manifest).validate_json(path.read_bytes()) if path.exists() else {}
    except ValidationError as error:
        raise InputError(
            f"{path}, the list of the earlier report's files, is damaged. "
            "Remove it with that report, or give --out another folder."
        ) from error


def _is_in_the_way(folder: Path, name: str, ours: list[str]) -> bool:
    path = folder / name
    # Differs for a link, and for a name in a doctored manifest that leads out of the folder.
    if Path(name).is_absolute() or path.resolve() != folder.resolve() / name:
        return True
    if any((folder / parent).is_file() for parent in Path(name).parents):
        return True
    return path.exists() and not (path.is_file() and _digest(path.read_bytes()) in ours)


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]


def _encode(manifest: _Manifest) -> bytes:
    return json.dumps(manifest, sort_keys=True).encode() + b"\n"

"""Writes a command's files into a folder, replacing and removing only what iobench wrote there."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import TypeAdapter, ValidationError

from iobench_analysis.errors import InputError
from iobench_analysis.results.output import check_writable_folder, put_in_place, writing
from iobench_analysis.results.text import listing

_Manifest = dict[str, list[str]]
"""Each file's name, with the digests of the contents that iobench gave it."""


@dataclass(frozen=True)
class OutputFolder:
    path: Path
    kind: Literal["report", "profile", "reproduction"]
    """Each kind has a manifest of its own, so they can share a folder."""
    flag: str = "--out"

    def check(self, names: Iterable[str] = ()) -> None:
        """Raises InputError now, before long work starts, if these files cannot be written."""
        if self.path.exists() and not self.path.is_dir():
            raise InputError(f"{self.path} is a file. Give {self.flag} another folder.")
        check_writable_folder(self.path, self.flag)
        with writing(self.path):
            self._refuse_foreign(names, self._read_manifest())

    def write(self, files: Mapping[str, bytes], *, remove_earlier: bool = False) -> None:
        """Raises InputError, before changing anything, if someone else's file is in the way."""
        self.check()
        with writing(self.path):
            earlier = self._read_manifest()
            current = {name: [_digest(data)] for name, data in files.items()}
            both = earlier | {name: earlier.get(name, []) + current[name] for name in current}
            self._refuse_foreign(files, both)
            # With old and new contents listed, a later run can take over from one cut short.
            self._write_manifest(both)
            for name, data in files.items():
                put_in_place(self.path / name, data, replace=True)
            for name in earlier.keys() - files.keys() if remove_earlier else ():
                if (self.path / name).is_file() and not self._is_in_the_way(name, earlier[name]):
                    (self.path / name).unlink()
            self._write_manifest(current if remove_earlier else earlier | current)

    @property
    def _manifest_path(self) -> Path:
        return self.path / f".iobench-{self.kind}.json"

    def _read_manifest(self) -> _Manifest:
        path = self._manifest_path
        try:
            return TypeAdapter(_Manifest).validate_json(path.read_bytes()) if path.exists() else {}
        except ValidationError as error:
            raise InputError(
                f"{path}, the list of the earlier {self.kind}'s files, is damaged. "
                f"Remove it with that {self.kind}, or give {self.flag} another folder."
            ) from error

    def _write_manifest(self, manifest: _Manifest) -> None:
        data = json.dumps(manifest, sort_keys=True).encode() + b"\n"
        put_in_place(self._manifest_path, data, replace=True)

    def _refuse_foreign(self, names: Iterable[str], ours: _Manifest) -> None:
        if foreign := [name for name in names if self._is_in_the_way(name, ours.get(name, []))]:
            raise InputError(
                f"The {self.kind} would overwrite {listing(foreign)} in {self.path}, which iobench "
                "did not write or which changed since. "
                f"Move that away, or give {self.flag} another folder."
            )

    def _is_in_the_way(self, name: str, ours: list[str]) -> bool:
        path = self.path / name
        # Differs for a link, and for a name in a doctored manifest that leads out of the folder.
        if Path(name).is_absolute() or path.resolve() != self.path.resolve() / name:
            return True
        if any((self.path / parent).is_file() for parent in Path(name).parents):
            return True
        return path.exists() and not (path.is_file() and _digest(path.read_bytes()) in ours)


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]

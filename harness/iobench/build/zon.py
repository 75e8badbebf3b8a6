"""Writes Python values as ZON, Zig's data notation."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class EnumLiteral:
    name: str


def to_zon(value: object) -> str:
    match value:
        case bool():
            return "true" if value else "false"
        case int() | float():
            return repr(value)
        case str():
            return _quote(value)
        case EnumLiteral(name):
            return f".{name}"
        case Mapping():
            fields = (f".@{_quote(key)} = {to_zon(item)}" for key, item in value.items())
            return f".{{ {', '.join(fields)} }}"
        case Sequence():
            return f".{{ {', '.join(map(to_zon, value))} }}"
    raise TypeError(f"{value!r} has no form in ZON")


def _quote(text: str) -> str:
    # Bytes, since a path need not be UTF-8.
    escaped = (
        chr(byte) if 0x20 <= byte < 0x7F and byte not in b'"\\' else f"\\x{byte:02x}"
        for byte in os.fsencode(text)
    )
    return f'"{"".join(escaped)}"'

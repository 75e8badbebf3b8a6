"""Who listens on which TCP port, learnt without sending anything."""

import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address
from itertools import islice
from pathlib import Path
from typing import NamedTuple

Address = IPv4Address | IPv6Address
_LISTENING = "0A"


class Listener(NamedTuple):
    address: Address
    port: int
    inode: int

    def accepts_at(self, address: Address) -> bool:
        """One on `::` is taken to accept IPv4 too, as it does by default."""
        if isinstance(self.address, IPv6Address) and self.address.ipv4_mapped:
            return self.address.ipv4_mapped == address
        is_any = self.address.is_unspecified and self.address.version >= address.version
        return is_any or self.address == address


def listeners() -> Iterator[Listener]:
    for table in ("tcp", "tcp6"):
        with suppress(FileNotFoundError), Path("/proc/net", table).open() as rows:
            for fields in map(str.split, islice(rows, 1, None)):
                if fields[3] != _LISTENING:
                    break  # Listeners come first, and there may be many thousands of the rest.
                address, _, port = fields[1].partition(":")
                words = (int(address[at : at + 8], 16) for at in range(0, len(address), 8))
                packed = b"".join(word.to_bytes(4, sys.byteorder) for word in words)
                yield Listener(ip_address(packed), int(port, 16), int(fields[9]))


def listeners_of(pid: int) -> list[Listener]:
    opened = set()
    with suppress(OSError):
        for descriptor in Path(f"/proc/{pid}/fd").iterdir():
            with suppress(OSError):
                opened.add(os.fspath(descriptor.readlink()))
    return [each for each in listeners() if f"socket:[{each.inode}]" in opened]

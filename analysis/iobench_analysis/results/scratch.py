"""Temporary folders that do not outlive the process, even if it is killed."""

import secrets
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

# Its input ends with this process. A dying child may still add a file, or have locked a folder.
_REMOVER = """
read _
for attempt in 1 2 3 4 5; do
    rm -rf -- "$1" && exit
    find "$1" -type d ! -perm -700 -exec chmod u+rwx {} ';'
    [ $attempt = 1 ] || sleep 1
done
"""


@contextmanager
def scratch_folder(parent: Path | None = None) -> Iterator[Path]:
    """A new folder in `parent`, or in TMPDIR. The path is absolute, and has no link in it."""
    folder = Path(parent or tempfile.gettempdir()).resolve() / f"iobench-{secrets.token_hex(8)}"
    # The remover comes first, so that the folder is never without one.
    with subprocess.Popen(
        ["/bin/sh", "-c", _REMOVER, "iobench-remover", folder],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    ) as remover:
        try:
            folder.mkdir(0o700)
            yield folder
        finally:
            remover.communicate()

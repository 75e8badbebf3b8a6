"""Redaction that also knows the folders of this installation."""

import sysconfig
from collections.abc import Mapping
from pathlib import Path

from iobench.host.locations import cache_dir, zig_package_dir
from iobench_analysis.results import redact as results


def redact(text: str, folders: Mapping[Path, str] | None = None) -> str:
    """`text` without private paths and names. Known folders become labels such as `<cache>`."""
    site = Path(sysconfig.get_path("platlib")).resolve()
    known = {
        site: "<python>",
        site / "ziglang": "<zig>",
        cache_dir(): "<cache>",
        zig_package_dir(): "<iobench>",
    }
    return results.redact(text, {**known, **(folders or {})})

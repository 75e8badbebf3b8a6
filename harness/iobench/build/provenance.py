"""Says, for a results file, what was built under a runtime's name."""

import re

from iobench.build.package_file import read_package_file
from iobench.build.programs import BuildFailure, Built
from iobench.build.runtime import RuntimeSource
from iobench.build.selection import built_in_runtimes
from iobench.host.privacy import redact
from iobench_analysis.errors import InputError
from iobench_analysis.results.records import RuntimeInfo

_SHARED_LAYERS = ["fiber", "loop", "io"]
_IMPORTS_OWN_RUNTIME = re.compile(r'@import\("(?:evented|coro)"\)')


def runtime_info(runtime: RuntimeSource, result: Built | BuildFailure) -> RuntimeInfo:
    """All but the backend and the thread count, which only a running program can tell."""
    info = RuntimeInfo(commit=result.commit, zig=result.zig_version, mode=result.mode)
    if runtime.built_in:
        own = _IMPORTS_OWN_RUNTIME.search(runtime.adapter.read_text("utf-8")) is not None
        origin = {
            "description": built_in_runtimes()[runtime.built_in],
            "own": own,
            "shares": _SHARED_LAYERS if own else [],
        }
    else:
        origin = {
            "version": _version(runtime),
            "spec": redact(runtime.spec),
            "built_elsewhere": True,
        }
    return info.model_copy(update=origin)


def _version(runtime: RuntimeSource) -> str | None:
    try:
        return read_package_file(runtime.packages[0].path).version if runtime.packages else None
    except InputError:
        return None  # A package need not have a build.zig.zon.

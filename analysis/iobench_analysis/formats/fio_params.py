"""Turns the options of a fio job into a workload's parameters."""

import re
from collections.abc import Sequence

from iobench_analysis.formats.fio_output import DIRECTIONS, Job, Options
from iobench_analysis.results.records import ParamValue
from iobench_analysis.results.redact import redact_paths

Params = dict[str, ParamValue]

_ALIASES = {"blocksize": "bs", "readwrite": "rw", "blocksize_range": "bsrange"}
_SIZE = re.compile(r"(\d{1,15})(?:([kmgtp])(?:(ib)|i|b)?|b)?", re.IGNORECASE)
# These finish each block before they start the next, whatever `iodepth` says.
_SYNCHRONOUS = re.compile(
    r"p?v?sync2?|mmap|splice|falloc|ftruncate|(file|dir)(create|stat|delete)"
    r"|net(splice)?|http|gfapi|libhdfs|libpmem|dev-dax|mtd|e4defrag"
)
# Any other option may change the work, so it keeps workloads apart.
_NOT_A_PARAMETER = re.compile(
    # They have a parameter of iobench's own.
    r"rw|bs|bsrange|bssplit|ioengine|iodepth|direct|buffered|size|kb_base"
    # They say where, when and for how long, or what to report.
    r"|name|description|filename.*|directory|opendir|unlink|allow_.*|stonewall|wait_for.*"
    r"|new_group|startdelay|runtime|timeout|time_based|ramp_time|loops|randseed|exitall.*"
    r"|.*_reporting|.*percentile.*|disable_.*|disk_util|.*_log|log_.*|per_job_logs"
    r"|gtod_reduce|significant_figures|unit_base"
    # They may be private.
    r"|exec_.*|http_.*|.*(host|user|key|pass|uri).*"
)
_ONE_BY_DEFAULT = {"invalidate", "fadvise_hint", "randrepeat", "scramble_buffers", "do_verify"}
_ONE_BY_DEFAULT |= {
    "create_serialize",
    "create_fsync",
    "nrfiles",
    "numjobs",
    "iodepth_batch_submit",
}


def possible_options(shared: Options, job: Job, is_last: bool) -> list[dict[str, str]]:
    """The sets of options that `job` may have run with. Usually there is one.

    A `[global]` section applies only to the jobs after it, but fio prints all the sections as one
    list. A job saw some first part of that list, and what it did shows which parts are possible.
    """

    def with_first(count: int) -> dict[str, str]:
        return {_ALIASES.get(name, name): value for name, value in shared[:count] + job.options}

    whole, sections = len(shared), _count_sections(shared)
    if is_last or (sections == 1 and _has_block(with_first(whole), job)):
        return [with_first(whole)]
    ends = [
        end
        for end in range(1, whole + 1)
        if _count_sections(shared[:end]) + _count_sections(shared[end:]) == sections
    ]
    likely = [with_first(end) for end in ends if _has_block(with_first(end), job)]
    found = likely or [with_first(end) for end in range(whole + 1)]
    best = max(_agreement(options, job) for options in found)
    return [options for options in found if _agreement(options, job) == best]


def job_params(options: dict[str, str], job: Job, direction: str) -> Params:
    pattern, engine = options.get("rw", "read"), options.get("ioengine", "psync")
    direct = options.get("direct", "0") != "0" or options.get("buffered") == "0"
    is_serial = _SYNCHRONOUS.fullmatch(engine) and options.get("io_submit_mode") != "offload"
    params: Params = {
        "engine": _value(engine),
        # With `group_reporting`, one entry has the first job's options and all the jobs' blocks.
        "block": _block(options, direction) if _has_block(options, job) else "mixed",
        "depth": 1 if is_serial else _value(options.get("iodepth", "1")),
        "pattern": "random" if pattern.startswith("rand") else "sequential",
        "cache": "direct" if direct else "buffered",
    }
    if "size" in options:
        params["size"] = _size(options["size"], options)
    if pattern.removeprefix("rand") != direction:
        params["mix"] = pattern
    for name, text in sorted(options.items()):
        value = _value(text or "1")
        if not _NOT_A_PARAMETER.fullmatch(name) and value != int(name in _ONE_BY_DEFAULT):
            params[name] = value
    return params


def common_params(possible: Sequence[Params]) -> Params:
    """Where the possibilities differ, the value names them all: `buffered or direct`."""
    params: Params = {}
    for key in dict.fromkeys(key for each in possible for key in each):
        values = list(dict.fromkeys(each.get(key, "unset") for each in possible))
        params[key] = values[0] if len(values) == 1 else " or ".join(map(str, values))
    return params


def _count_sections(options: Options) -> int:
    """The fewest sections that hold `options` in order, with no option twice in a section."""
    count, names = int(bool(options)), set[str]()
    for name, _ in options:
        if name in names:
            count, names = count + 1, set()
        names.add(name)
    return count


def _agreement(options: dict[str, str], job: Job) -> tuple[bool, bool, bool]:
    """Whether the job's blocks, directions and bytes are those that `options` ask for."""
    pattern = options.get("rw", "read").partition(":")[0].replace("rw", "readwrite")
    moved = sum(each.io_bytes for each in job.transfers.values())
    return (
        _has_block(options, job),
        {name for name in DIRECTIONS if name in pattern} == job.transfers.keys(),
        _size(options.get("size", ""), options) == moved,
    )


def _has_block(options: dict[str, str], job: Job) -> bool:
    for direction, moved in job.transfers.items():
        block = _block(options, direction)
        # Not exactly, since fio counts a block when it starts and its bytes when it ends.
        if isinstance(block, int) and not 0.7 < block * moved.total_ios / moved.io_bytes < 1.4:
            return not moved.total_ios
    return True


def _block(options: dict[str, str], direction: str) -> int | str:
    if varied := options.get("bssplit") or options.get("bsrange"):
        return varied
    sizes = options.get("bs", "").split(",")  # For reads, writes and trims; the last holds on.
    if direction == "mixed" and len(sizes) > 1:
        return options["bs"]
    index = DIRECTIONS.index(direction) if direction in DIRECTIONS else 0
    return _size(sizes[min(index, len(sizes) - 1)] or "4096", options)


def _size(text: str, options: dict[str, str]) -> int | str:
    """Bytes, or the text itself for a range or a percentage."""
    match = _SIZE.fullmatch(text)
    if match is None:
        return text
    digits, prefix, iec = match.groups()
    # Unless kb_base says otherwise, fio reads K and Ki as 1024, and KiB as 1000.
    base = 1000 if bool(iec) != (options.get("kb_base") == "1000") else 1024
    return int(int(digits) * base ** ("kmgtp".index(prefix.lower()) + 1 if prefix else 0))


def _value(text: str) -> int | str:
    return int(text) if re.fullmatch(r"[0-9]{1,15}", text) else redact_paths(text)

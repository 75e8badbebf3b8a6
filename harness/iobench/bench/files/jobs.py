"""Turns the jobs of a fio job file into points of the file scenarios."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from iobench.bench import fio
from iobench.bench.catalog import Catalog
from iobench.bench.files.features import FIO_OPTIONS
from iobench.bench.files.job_file import Option, Section, read_sections
from iobench.bench.files.job_values import flag, number
from iobench.bench.plan import Point, Settings, plan
from iobench.bench.points import read_held
from iobench.nearest import nearest
from iobench_analysis.errors import InputError

_DEFAULT_SIZE = 2**30
_DIRECTIONS = ("read", "write", "randread", "randwrite")
_QUEUED_ENGINES = ("io_uring", "libaio", "posixaio")
_BLOCKING_ENGINES = ("psync", "sync", "vsync", "pvsync", "pvsync2", "mmap", "splice")
_COMMANDS = ("exec_prerun", "exec_postrun", "program", "arguments")
_MATCHED = {
    *("rw", "bs", "size", "filesize", "iodepth", "ioengine", "direct", "buffered", "invalidate"),
    *("bsrange", "pre_read", "kb_base", "stonewall", *FIO_OPTIONS.values()),
}
_WITHOUT_EFFECT = {"name", "description", "group_reporting", "new_group", "thread", "unit_base"}
"""They name or group jobs, and change no transfer."""
_AS_IOBENCH_RUNS = {
    **dict.fromkeys(("numjobs", "nrfiles", "loops", "overwrite", "unlink"), "1"),
    **dict.fromkeys(("offset", "time_based", "runtime", "ramp_time", "fsync", "end_fsync"), "0"),
    "random_generator": "lfsr",
}
_PLACES = ("filename", "directory", "opendir", "filename_format")


@dataclass
class Job:
    name: str
    scenario: str
    params: dict[str, int | str]
    departures: list[str] = field(default_factory=list)
    """Where both sides do something else than fio would with the file."""


@dataclass
class _Options:
    """What holds for one job: the last of each name, from its own section and those before."""

    by_name: dict[str, Option] = field(default_factory=dict)
    kb_bases: dict[str, int] = field(default_factory=dict)
    """fio reads a size by the kb_base of the section in which it stands."""

    def updated(self, section: Section) -> "_Options":
        by_name = dict(self.by_name)
        for option in section.options:
            by_name.pop(option.name, None)  # So that the order stays that of the file.
            by_name[option.name] = option
        kb_base = number(by_name["kb_base"]) if "kb_base" in by_name else 1024
        if kb_base not in (1000, 1024):
            raise by_name["kb_base"].error("is not 1000 or 1024.")
        return _Options(by_name, self.kb_bases | {each.name: kb_base for each in section.options})

    def flag(self, name: str, default: bool = False) -> bool:
        return flag(self.by_name[name]) if name in self.by_name else default

    def positive(self, name: str, text: str | None = None) -> int:
        option = self.by_name[name]
        if not 0 < (value := number(option, self.kb_bases[name], text)) < 2**63:
            raise option.error("is out of range.")
        return value


def plan_jobs(
    path: Path, catalog: Catalog, assignments: Sequence[str], settings: Settings
) -> tuple[list[Point], list[str]]:
    """The points, and a note for each departure from the file. `--param` wins over the file."""
    points: list[Point] = []
    notes = []
    for job in read_jobs(path, fio.known_options()):
        scenarios = catalog.select([job.scenario])
        held = {key: [str(value)] for key, value in job.params.items()}
        held |= {key: list(texts) for key, texts in read_held(assignments, scenarios).items()}
        try:
            points += [
                each for each in plan(catalog, scenarios, held, settings) if each not in points
            ]
        except InputError as error:
            raise InputError(f"{path}, job [{job.name}]: {error}") from error
        notes += [f"fio job [{job.name}]: {departure}" for departure in job.departures]
    return points, notes


def read_jobs(path: Path, known: Collection[str] = ()) -> list[Job]:
    """`known` are fio's options. Without them, a misspelt one is named as unmatched."""
    sections = read_sections(path)
    for option in (each for section in sections for each in section.options):
        _refuse_command(option)
    jobs: list[Job] = []
    shared = _Options()
    for section in sections:
        options = shared.updated(section)
        if section.is_global:
            shared = options
            continue
        job = _job(section.name, options, known)
        if jobs and not options.flag("stonewall"):
            job.departures.append("it runs after the job before it, and not at the same time.")
        jobs.append(job)
    return jobs


def _refuse_command(option: Option) -> None:
    value = option.value or ""
    loads_code = value in ("exec", "external") or value.startswith("external:") or "/" in value
    if option.name in _COMMANDS or (option.name == "ioengine" and loads_code):
        raise option.error("runs a command or loads code, which iobench refuses. Remove it.")


def _job(name: str, options: _Options, known: Collection[str]) -> Job:
    given = options.by_name
    engine = _choice(given, "ioengine", (*_BLOCKING_ENGINES, *_QUEUED_ENGINES))
    rw = _choice(given, "rw", _DIRECTIONS)
    job = Job(name, f"file-{rw.removeprefix('rand')}", {})
    block = _block(options, is_write=rw.endswith("write"))
    depth = options.positive("iodepth") if "iodepth" in given else 1
    job.params = {
        "size": _size(options, block, job),
        "block": block,
        "depth": depth if engine in _QUEUED_ENGINES else 1,
        "pattern": "random" if rw.startswith("rand") else "sequential",
        "cache": _cache(options),
        # A job that this host cannot poll still says something of it, so these are not demands.
        **{key: "auto" if options.flag(its) else "off" for key, its in FIO_OPTIONS.items()},
    }
    if options.flag("sqthread_poll"):
        job.params["fixedfiles"] = "auto"  # As in fio, whatever registerfiles says.
    if engine != "io_uring":
        capped = f", at the depth of 1 that {engine} has" if engine in _BLOCKING_ENGINES else ""
        job.departures.append(f"ioengine={engine} is not matched; both sides use io_uring{capped}.")
    if places := [given[each].typed for each in _PLACES if each in given]:
        job.departures.append(f"{', '.join(places)} not used: iobench makes its own file in --dir.")
    if unmatched := list(_unmatched(given, known)):
        job.departures.append(f"not matched, so both sides go without: {', '.join(unmatched)}.")
    return job


def _choice(given: Mapping[str, Option], name: str, choices: Sequence[str]) -> str:
    """The first of the choices is fio's default."""
    if (option := given.get(name)) is None:
        return choices[0]
    value = (option.value or "").lower()
    if (value := {"aio": "libaio"}.get(value, value)) not in choices:
        raise option.error(f"cannot be matched. iobench can run {', '.join(choices)}.")
    return value


def _block(options: _Options, *, is_write: bool) -> int:
    remedy = "cannot be matched. Give one block size with bs."
    if split := options.by_name.get("bssplit"):
        raise split.error(remedy)
    if span := options.by_name.get("bsrange"):
        ends = {options.positive("bsrange", end) for end in re.split("[-:,]", span.value or "")}
        if len(ends) > 1:
            raise span.error(remedy)
        return ends.pop()
    if "bs" not in options.by_name:
        return 4096
    # A list is for reads, writes and trims. An empty place keeps the default.
    sizes = (options.by_name["bs"].value or "").split(",")
    text = sizes[min(is_write, len(sizes) - 1)]
    return options.positive("bs", text) if text.strip() or len(sizes) == 1 else 4096


def _size(options: _Options, block: int, job: Job) -> int:
    given = options.by_name
    name = next((each for each in ("size", "filesize") if each in given), None)
    if name is None or (given[name].value or "").endswith("%"):
        job.departures.append(
            "its size is that of a file or device which iobench does not open; "
            "the size is 1G unless --param size gives another."
        )
        size = _DEFAULT_SIZE
    else:
        size = options.positive(name)
    if name == "size" and "filesize" in given:
        job.departures.append("filesize is not matched; the file is as long as size.")
    # fio leaves out a last, partial block.
    return size - size % block or size


def _cache(options: _Options) -> str:
    last = next(
        (name for name in reversed(options.by_name) if name in ("direct", "buffered")), None
    )
    if last and options.flag(last) == (last == "direct"):
        return "direct"
    return "cold" if options.flag("invalidate", True) and not options.flag("pre_read") else "warm"


def _unmatched(given: Mapping[str, Option], known: Collection[str]) -> Iterator[str]:
    for name, option in given.items():
        if name in _MATCHED or name in _WITHOUT_EFFECT or name in _PLACES:
            continue
        if known and name not in known and option.typed not in known:
            suggestion = nearest(name[:80], known)
            raise option.error(f"is no option of this fio. The nearest is {suggestion!r}.")
        if option.value is None or option.value != _AS_IOBENCH_RUNS.get(name):
            # Without its value, which may be a path or a secret: notes go into the results.
            yield option.typed[:40]

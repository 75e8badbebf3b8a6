"""`--repro`: for each fault, a Zig program that runs its simplest case without iobench."""

import os
import re
import textwrap
import zlib
from collections.abc import Mapping, Sequence
from pathlib import Path

from iobench.build.runtime import OptionValue, RuntimeSource
from iobench.build.zon import EnumLiteral, to_zon
from iobench.conform.bundle import Bundle, names_in
from iobench.conform.runner import Fault
from iobench.conform.settings import Settings
from iobench.conform.suite import SuiteRun
from iobench.host.locations import zig_package_dir
from iobench_analysis.results.folder import OutputFolder
from iobench_analysis.results.text import one_line, slug

_MARK = "//! Written by `iobench conform --repro`."
_PROJECT_FILES = ("build.zig", "build.zig.zon")
_FEATURES = {"files", "real_handles", "real_time"}
"""Those that change how a case's scene is set."""
_OWN_MODULES = ("evented", "coro", "direct")
_RELEASE = {"debug": "", "safe": " --release=safe", "fast": " --release=fast"}
_ROW = re.compile(
    r"^ +(?:conformance\.)?(?:contract|customary|basis|heeds)\(([^,]*),.*\n(?: +\.\w.*\n)*(?<=,\n)",
    re.MULTILINE,
)
_WAITING = re.compile(r'waiting\.cases\("([^"]*)".*?\.\{[^}]*\}\)')


def check_folder(folder: Path, runtimes: Sequence[RuntimeSource]) -> None:
    places = [_place_of(each, len(runtimes)) for each in runtimes]
    _output(folder).check(str(place / name) for place in places for name in _PROJECT_FILES)


def write_programs(folder: Path, runs: Sequence[SuiteRun], settings: Settings) -> int:
    """Returns how many it wrote."""
    for run in (each for each in runs if each.faults):
        place = _place_of(run.runtime, len(runs))
        files = {f"{_name(each)}.zig": _program(run, each, settings) for each in run.faults}
        names = [*map(_name, run.faults)]
        files |= _project(folder / place, run.runtime, names, "".join(files.values()))
        _output(folder).write(
            {str(place / n): text.encode(errors="surrogateescape") for n, text in files.items()}
        )
    return sum(len(run.faults) for run in runs)


def _output(folder: Path) -> OutputFolder:
    return OutputFolder(folder, "reproduction", "--repro")


def _place_of(runtime: RuntimeSource, runtimes: int) -> Path:
    """With several runtimes, each has a folder of its own."""
    return Path(slug(runtime.name) if runtimes > 1 else "")


def _name(fault: Fault) -> str:
    return fault.cases[0].replace("/", "-")


def _program(run: SuiteRun, fault: Fault, settings: Settings) -> str:
    case = next(each for each in run.cases if each.case == fault.cases[0])
    package = zig_package_dir()
    cases, harness = package / "scenarios/conformance", package / "harness/src"
    modules = {
        "adapter": run.runtime.adapter,
        "iobench": harness / "iobench.zig",
        "forward": package / "runtimes/forward/forward.zig",
    }
    area_path = cases / f"{fault.file.replace('.', '/')}.zig"
    bundle = Bundle(modules, lambda text: _without_other_cases(text, case.case))
    area = bundle.reference(area_path)
    own_code = bundle.join(f"{area}.cases")
    adapter = bundle.reference(run.runtime.adapter, whole=True)
    options: dict[str, object] = {
        "cases": f"{area}.cases",
        "name": to_zon(case.case),
        "seed": fault.seed,
        "threads": settings.threads,
        "time_limit_s": settings.time_limit_s,
    }
    if "left after the runtime shut down" in (case.message or ""):
        options["Meter"] = bundle.reference(harness / "conformance/case/Usage.zig")
    if left_out := sorted(_FEATURES.intersection(run.start.left_out if run.start else ())):
        options["left_out"] = f"&.{{ {', '.join(f'.{name}' for name in left_out)} }}"
        options["substitute"] = bundle.reference(harness / "conformance/case/stand_in.zig")
        bundle.join("stand_in.enterWithout stand_in.leave")
    programs = [f"[0]{bundle.reference(harness / 'conformance/case/Program.zig')}{{}}"]
    if ".command(" in own_code:
        programs = [f"{bundle.reference(cases / 'fixtures/children.zig')}.programs"]
        programs += [f"{area}.programs"] * ("pub const programs" in area_path.read_text("utf-8"))
    options["programs"] = " ++ ".join(programs)

    about = [
        fault.text,
        f"The case {case.case} ends with: {case.outcome}: {case.message}",
        f"The rule ({case.cites}): {case.description}",
        "The case's code comes first below, then a copy of the adapter, then what the case uses.",
        f"To run it with Zig {run.runtime.toolchain.version}:",
    ]
    comment = "\n\n".join(textwrap.fill(one_line(each), 96) for each in about)
    comment += f"\n\n    zig build {_name(fault)}{_RELEASE[settings.mode]}"
    root = f"""{_MARK}
//!
{textwrap.indent(comment, "//! ", lambda _: True).replace(" " + chr(10), chr(10))}

pub fn main(init: @import("std").process.Init.Minimal) !u8 {{
    return {bundle.reference(harness / "conformance/standalone.zig")}.runCase(init, .{{
{"".join(f"        .{key} = {value},{chr(10)}" for key, value in options.items())}    }});
}}
"""
    source = run.runtime.adapter.read_text("utf-8", errors="replace")
    for own, roots in (("std_options", "std_options"), ("debug_io", "std_options_debug_io")):
        root += f"pub const {roots} = {adapter}.{own};\n" * (f"pub const {own}" in source)
    return bundle.join(root).replace('@import("options")', f"({to_zon(run.runtime.options)})")


def _without_other_cases(declaration: str, case: str) -> str:
    """Takes out of a table of cases, or of a function that makes one, the rows for other cases."""

    def could_name_it(expression: str) -> bool:
        pieces = [each.strip() for each in expression.split("++")]
        pattern = "".join(re.escape(each[1:-1]) if each[0] == '"' else ".*" for each in pieces)
        return re.fullmatch(f"{pattern}(-.*)?", case) is not None

    text = _ROW.sub(lambda row: row[0] if could_name_it(row[1]) else "", declaration)
    text = _WAITING.sub(lambda m: m[0] if case.startswith(m[1]) else "[0]conformance.Case{}", text)
    removed = len(_ROW.findall(declaration)) - len(_ROW.findall(text))
    if removed and re.search(r"^(pub )?fn ", text, re.MULTILINE):
        text = re.sub(r"\[(\d+)\]Case \{", lambda m: f"[{int(m[1]) - removed}]Case {{", text)
        # Zig refuses constants and parameters that nothing uses.
        for line in re.findall(r"^    const \w+.*;\n", text, re.MULTILINE)[::-1]:
            if names_in(text).count(names_in(line)[1]) == 1:
                text = text.replace(line, "")
        uses = names_in(text)
        text = re.sub(r"(\w+): ", lambda m: "_: " if uses.count(m[1]) == 1 else m[0], text)
    return text


def _project(
    folder: Path, runtime: RuntimeSource, names: Sequence[str], sources: str
) -> dict[str, str]:
    """A `build.zig` that gives the programs the runtime's modules."""
    paths, lines = {}, []
    if own := [name for name in _OWN_MODULES if f'@import("{name}")' in sources]:
        paths["iobench"] = zig_package_dir()
        lines += [
            f'module.addImport("{name}", b.dependency("iobench", .{{}}).module("{name}"));'
            for name in own
            if not any(name in each.modules for each in runtime.packages)
        ]
    for index, package in enumerate(runtime.packages):
        key = f"package{index}"
        paths[key] = package.path
        lines.append(f'const {key} = b.dependency("{key}", {_arguments(package.options)});')
        lines += [
            f"module.addImport({to_zon(name)}, {key}.module({to_zon(exported)}));"
            for name, exported in package.modules.items()
        ] or [
            f"for ({key}.builder.modules.keys()) |each| module.addImport(each, {key}.module(each));"
        ]
    manifest = {
        "name": EnumLiteral("repro"),
        "version": "0.0.0",
        "fingerprint": zlib.crc32(b"repro") << 32 | 1,
        "paths": [""],
        "dependencies": {
            key: {"path": os.path.relpath(path, folder.resolve())} for key, path in paths.items()
        },
    }
    build = f"""{_MARK} `zig build NAME` runs the program NAME.zig.

const std = @import("std");

const names = [_][]const u8{{
{"".join(f"    {to_zon(name)},{chr(10)}" for name in names)}}};

pub fn build(b: *std.Build) void {{
    const optimize = b.standardOptimizeOption(.{{}});
    for (names) |name| {{
        const source = b.path(b.fmt("{{s}}.zig", .{{name}}));
        const module = b.createModule(.{{
            .root_source_file = source,
            .target = b.graph.host,
            .optimize = optimize,
        }});
{"".join(f"        {line}{chr(10)}" for line in lines)}\
        const program = b.addExecutable(.{{ .name = name, .root_module = module }});
        b.installArtifact(program);
        b.step(name, "Run this program").dependOn(&b.addRunArtifact(program).step);
    }}
}}
"""
    return {"build.zig": build, "build.zig.zon": f"{_MARK.replace('!', '')}\n{to_zon(manifest)}\n"}


def _arguments(options: Mapping[str, OptionValue]) -> str:
    """As `-Dname=value` would give them, so that the package parses each into its own type."""
    fields = []
    for name, value in options.items():
        texts = value if isinstance(value, list) else None
        text = to_zon(value if isinstance(value, str | list) else to_zon(value))
        typed = f"@as([]const u8, {text})" if texts is None else f"@as([]const []const u8, &{text})"
        fields.append(f".@{to_zon(name)} = {typed}")
    return f".{{ {', '.join(fields)} }}"

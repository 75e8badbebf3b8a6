"""What differs in the private copy of std with which a user's program is built.

Each change calls harness/src/entry.zig, and stays within its line or goes at the end of its file.
"""

import re
from collections.abc import Callable
from pathlib import Path

from iobench.build.zig_lib import begin_function
from iobench_analysis.errors import InputError

_ENTRY = '@import("iobench.entry")'
_NO_MAIN = '@compileError("iobench needs a `pub fn main` that the start code of Zig calls");'
_END_OF_START = f"""
fn callMainForIobench(args: std.process.Args.Vector, environ: std.process.Environ.Block) u8 {{
    return callMain(args, environ);
}}
comptime {{
    if (!@hasDecl(root, "main") or @hasDecl(root, "_start")) {_NO_MAIN}
}}
"""


def changed_files(read: Callable[[Path], str], version: str) -> dict[Path, str]:
    texts: dict[Path, str] = {}

    def change(file: str, edit: Callable[[str], str]) -> None:
        path = Path("std", file)
        before = texts.get(path) or read(path)
        texts[path] = edit(before)
        if texts[path] == before:
            raise InputError(
                f"The {path} of Zig {version} is not written in the way that iobench knows, so "
                "iobench cannot give a program another Io. Update iobench, or use an older Zig."
            )

    def swap(file: str, old: str, new: str) -> None:
        change(file, lambda text: re.sub(old, new, text))

    def begin(file: str, declaration: str, statement: str) -> None:
        change(file, lambda text: begin_function(text, declaration, statement))

    swap(
        "start.zig",
        r"(const env_block: \S+ = )\.\{ \.slice = envp \};",
        rf"\1{_ENTRY}.takeSettings(envp);",
    )
    swap(
        "start.zig",
        r"return callMain\((argv\[0\.\.argc\], env_block)\);",
        rf"return {_ENTRY}.start(\1, callMainForIobench);",
    )
    # Another Threaded would take over the signal handlers that the runtime has set.
    unused = f"if ({_ENTRY}.io() != null) .init_single_threaded else "
    swap("start.zig", r"(var threaded: std\.Io\.Threaded = )", rf"\1{unused}")
    swap("start.zig", r"\.io = threaded\.io\(\),", f".io = {_ENTRY}.io() orelse threaded.io(),")
    swap(
        "start.zig", r"(unwrapped_result = result catch \|err\| \{)", rf"\1 {_ENTRY}.noteFailure();"
    )
    # Otherwise `main` has C's convention, and libc calls it.
    swap("start.zig", r'(@export\(&main, \.\{ \.name = "main" \}\);\s*\})', rf"\1 else {_NO_MAIN}")
    change("start.zig", lambda text: text + _END_OF_START)

    threaded = "Io/Threaded.zig"
    swap(threaded, r"(?m)^(?=allocator: Allocator,)", f"maker: {_ENTRY}.Maker = .constant, ")
    swap(threaded, r"(?=\.allocator = gpa,)", f".maker = {_ENTRY}.makerOfThreaded(gpa), ")
    # Its own calls are not the program's.
    swap(threaded, r"(?<!\.)\bio\(t\)|\bt\.io\(\)", "ownIo(t)")
    replaced = f"if (!@inComptime()) if ({_ENTRY}.inPlaceOfThreaded(t)) |other| return other;"
    begin(threaded, "pub fn io", f"{replaced} return ownIo(t); }} fn ownIo(t: *Threaded) Io {{")

    begin("os/linux.zig", "pub fn exit_group", f"{_ENTRY}.beforeExit();")
    begin("process.zig", "pub fn fatal", f"{_ENTRY}.noteFailure();")
    begin("mem/Allocator.zig", "pub inline fn rawAlloc", f"{_ENTRY}.noteAllocation();")
    # Symbols turn it on, and then std's DWARF reader is most of what there is to compile.
    swap("std.zig", r"(allow_stack_tracing: bool = )", rf"\1!{_ENTRY}.profiled and ")
    return texts

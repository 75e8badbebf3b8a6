//! The fuzzer, built with one adapter. docs/fuzzing.md is the manual.
//!
//! A *program* is data for the interpreter in fuzz/program. The fuzzer (fuzz/run.zig) generates
//! programs and sends each to two *sides*, the runtime and the reference. A side is a keeper, as in
//! the conformance runner, which runs each program in a new process and a new folder.

const std = @import("std");
const adapter = @import("adapter");
const host = @import("conformance/runner/host.zig");
const subject = @import("conformance/runner/subject.zig");
const run = @import("fuzz/run.zig");
const serve = @import("fuzz/serve.zig");

comptime {
    if (@hasDecl(adapter, "file_engine")) @compileError("a direct-I/O engine is no std.Io: only `iobench bench` runs it");
    if (@import("builtin").os.tag != .linux) @compileError("the fuzzer supports Linux only");
}

pub const std_options: std.Options = if (@hasDecl(adapter, "std_options")) adapter.std_options else .{};
pub const std_options_debug_io: std.Io =
    if (@hasDecl(adapter, "debug_io")) adapter.debug_io else std.Io.Threaded.global_single_threaded.io();
pub const panic = std.debug.FullPanic(subject.panic);
pub const debug = struct {
    pub const handleSegfault = subject.handleSegfault;
    pub const getDebugInfoAllocator = subject.getDebugInfoAllocator;
};

pub fn main(init: std.process.Init.Minimal) !u8 {
    var arena_state: std.heap.ArenaAllocator = .init(std.heap.page_allocator);
    const arena = arena_state.allocator();
    const args = try init.args.toSlice(arena);

    var plain: std.Io.Threaded = undefined;
    const process: subject.Process = .init(arena, &plain, init.environ);

    if (args.len == 3 and std.mem.eql(u8, args[1], serve.flag))
        return serve.main(process, std.meta.stringToEnum(serve.Runtime, args[2]) orelse return 2);
    if (args.len == 3 and std.mem.eql(u8, args[1], host.flag))
        return host.main(process, std.meta.stringToEnum(host.Check, args[2]) orelse return 2);
    return run.main(process, args);
}

test {
    _ = @import("fuzz/Finding.zig");
    _ = @import("fuzz/Options.zig");
    _ = @import("fuzz/Symptom.zig");
    _ = @import("fuzz/generate.zig");
    _ = @import("fuzz/literal.zig");
    _ = @import("fuzz/program/paths.zig");
    _ = @import("fuzz/shrink.zig");
}

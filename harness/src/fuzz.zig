//! The fuzzer, built with one adapter. docs/fuzzing.md is the manual.
//!
//! A *program* is data for the interpreter in fuzz/program. The fuzzer (fuzz/run.zig) generates
//! programs and sends each to two *sides*, the runtime and the reference. A side is a keeper, as in
//! the conformance runner, which runs each program in a new process and a new folder.

const std = @import("std");
const host = @import("conformance/runner/host.zig");
const subject = @import("conformance/runner/subject.zig");
const run = @import("fuzz/run.zig");
const serve = @import("fuzz/serve.zig");

comptime {
    if (@import("builtin").os.tag != .linux) @compileError("the fuzzer supports Linux only");
}

pub const std_options = subject.std_options;
pub const std_options_debug_io = subject.std_options_debug_io;
pub const panic = subject.panic;
pub const debug = subject.debug;

pub fn main(init: std.process.Init.Minimal) !u8 {
    const process: subject.Process = .init(init);
    const args = try init.args.toSlice(process.arena);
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

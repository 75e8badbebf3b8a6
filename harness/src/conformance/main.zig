//! The conformance runner: the suite, built with one adapter. docs/conformance.md is the manual.
//!
//! One executable plays several parts. The *runner* (runner/run.zig) starts a *keeper*
//! (runner/keeper.zig) for each case, and checks the host (runner/host.zig). The keeper makes a
//! folder, forks the *case's process* (runner/subject.zig), and clears up after it. A case may start
//! a *program* as its child. Only the last two ever touch the runtime under test.

const std = @import("std");
const adapter = @import("adapter");
const conformance = @import("iobench").conformance;
const Options = @import("runner/Options.zig");
const host = @import("runner/host.zig");
const keeper = @import("runner/keeper.zig");
const run = @import("runner/run.zig");
const subject = @import("runner/subject.zig");

comptime {
    if (@hasDecl(adapter, "file_engine")) @compileError("a direct-I/O engine is no std.Io: only `iobench bench` runs it");
}

pub const is_posix_only = @import("build_options").is_posix_only;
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

    if (args.len >= 3 and std.mem.eql(u8, args[1], conformance.Program.flag))
        return subject.runProgram(process, args[2], args[3..]);
    if (args.len == 3 and std.mem.eql(u8, args[1], keeper.flag))
        return keeper.main(process, args[2]);
    if (args.len == 3 and std.mem.eql(u8, args[1], host.flag))
        return host.main(process, std.meta.stringToEnum(host.Check, args[2]) orelse return 2);
    return run.main(process, args);
}

test {
    _ = Options;
    _ = @import("runner/Expectations.zig");
    _ = @import("runner/faults.zig");
    _ = @import("runner/names.zig");
    _ = @import("runner/rules.zig");
    _ = @import("runner/stacks.zig");
    _ = @import("runner/std_docs.zig");
}

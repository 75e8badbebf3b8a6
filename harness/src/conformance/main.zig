//! The conformance runner: the suite, built with one adapter. docs/conformance.md is the manual.
//!
//! One executable plays several parts. The *runner* (runner/run.zig) starts a *keeper*
//! (runner/keeper.zig) for each case, and checks the host (runner/host.zig). The keeper makes a
//! folder, starts the *case's process* (runner/subject.zig), and clears up after it. A case may start
//! a *program* as its child. Only the last two ever touch the runtime under test.

const std = @import("std");
const Options = @import("runner/Options.zig");
const host = @import("runner/host.zig");
const keeper = @import("runner/keeper.zig");
const run = @import("runner/run.zig");
const subject = @import("runner/subject.zig");

pub const is_posix_only = @import("build_options").is_posix_only;
pub const std_options = subject.std_options;
pub const std_options_debug_io = subject.std_options_debug_io;
pub const panic = subject.panic;
pub const debug = subject.debug;
/// For a library's tests: what the private copy of std is to call, or `void`.
pub const intercept = if (subject.searches) @import("chaos").intercept else void;

pub fn main(init: std.process.Init.Minimal) !u8 {
    const process: subject.Process = .init(init);
    const args = try init.args.toSlice(process.arena);
    if (try subject.playPart(process, args)) |status| return status;
    if (args.len == 3 and std.mem.eql(u8, args[1], keeper.flag))
        return keeper.main(process, args[2]);
    if (args.len == 3 and std.mem.eql(u8, args[1], host.flag))
        return host.main(process, std.meta.stringToEnum(host.Check, args[2]) orelse return 2);
    return run.main(process, args);
}

test {
    _ = Options;
    _ = @import("runner/Expectations.zig");
    _ = @import("runner/faults/Clues.zig");
    _ = @import("runner/faults/Symptom.zig");
    _ = @import("runner/injection/Causes.zig");
    _ = @import("runner/injection/source.zig");
    _ = @import("runner/names.zig");
    _ = @import("runner/rules.zig");
    _ = @import("runner/stacks.zig");
    _ = @import("runner/std_docs.zig");
}

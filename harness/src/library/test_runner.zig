//! The root of a library's test program under `iobench test`. It makes each test a case of the
//! conformance runner, and offers what std expects of a test runner.

const builtin = @import("builtin");
const std = @import("std");
// These join the library's own imports, so they have names that it will not use.
const cases = @import("iobench.cases");
const runner = @import("iobench.runner");

pub const panic = runner.panic;
pub const debug = runner.debug;
pub const std_options_debug_io = runner.std_options_debug_io;
pub const std_options: std.Options = options: {
    var options = runner.std_options;
    options.logFn = cases.log;
    // libc clears this memory for each new thread, and a search starts thousands.
    if (runner.intercept != void) options.signal_stack_size = null;
    break :options options;
};

// The private copy of std looks for these.
pub const iobench_testing = cases.testing_io;
pub const iobench_intercept = runner.intercept;

pub fn main(init: std.process.Init.Minimal) !u8 {
    try cases.load(builtin.test_functions, init);
    return runner.main(init);
}

/// Outside the fuzzer, a fuzz test runs on its corpus and on empty input.
pub fn fuzz(context: anytype, comptime testOne: anytype, options: std.testing.FuzzInputOptions) anyerror!void {
    for ([_][]const []const u8{ options.corpus, &.{""} }) |inputs| for (inputs) |input| {
        var smith: std.testing.Smith = .{ .in = input };
        try testOne(context, &smith);
    };
}

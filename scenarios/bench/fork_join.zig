//! Recursion through `io.async`.

const std = @import("std");
const iobench = @import("iobench");
const Io = std.Io;

pub const about: iobench.Scenario = .{
    .name = "fork-join",
    .version = 1,
    .kind = .cold,
    .group = .tasks,
    .description = "Computes a Fibonacci number by recursion, with io.async for every call.",
    .why = "io.async may run a call at once. A runtime that gives every call a stack needs far more time and memory.",
    .operation = "call",
    .params = &.{.{ .name = "fibonacci", .description = "which number; 25 takes 242,785 calls", .max = 40 }},
    .sweeps = .{
        .quick = &.{"fibonacci=23"},
        .standard = &.{"fibonacci=25"},
        .full = &.{ "fibonacci=15,20,25,28", "threads=1,2,4,8,16" },
    },
    .gate = .{ .sweep = "fibonacci=15", .timed = false },
    .shown = &.{ "peak_rss_bytes", "page_table_bytes" },
};

pub const Params = struct { fibonacci: u8 = 25 };

pub fn needs(params: Params) iobench.Scenario.Needs {
    return .{ .time_ns = callsFor(params.fibonacci) * std.time.ns_per_us };
}

fn fibonacci(io: Io, n: u8) u64 {
    if (n < 2) return n;
    var first = io.async(fibonacci, .{ io, n - 1 });
    var second = io.async(fibonacci, .{ io, n - 2 });
    return first.await(io) + second.await(io);
}

fn fibonacciByLoop(n: u8) u64 {
    var pair: [2]u64 = .{ 0, 1 };
    for (0..n) |_| {
        const next = pair[0] + pair[1];
        pair = .{ pair[1], next };
    }
    return pair[0];
}

fn callsFor(n: u8) u64 {
    return 2 * fibonacciByLoop(n + 1) - 1;
}

pub fn run(trial: *iobench.Trial, params: Params) !u64 {
    trial.start();
    const found = fibonacci(trial.io, params.fibonacci);
    const expected = fibonacciByLoop(params.fibonacci);
    if (found != expected) return trial.wrong("the result was {d}, not {d}", .{ found, expected });
    return callsFor(params.fibonacci);
}

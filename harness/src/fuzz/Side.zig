//! One side of the comparison: a keeper (serve.zig) that runs programs on one runtime.

const std = @import("std");
const Io = std.Io;
const Attempt = @import("../conformance/runner/Attempt.zig");
const Program = @import("program/program.zig").Program;
const serve = @import("serve.zig");
const wire = @import("wire.zig");
const Side = @This();

child: std.process.Child,
requests: Io.File.Writer,
answers: Io.File.Reader,
terms: *const Terms,

/// Which runtime it is, and what can be asked of it.
pub const Terms = struct {
    executable: []const u8,
    runtime: serve.Runtime,
    /// The features and entries that the `Io` does not offer.
    left_out: []const []const u8 = &.{},
    /// What must not be left after shutdown.
    check: ?Attempt.Resources = .all,
};

pub const Error = error{ KeeperGone, OutOfMemory };

/// The watchdog ends a program that hangs. This is for one that it cannot, or that only crawls.
pub const time_limit_ms = 20_000;

pub fn start(io: Io, arena: std.mem.Allocator, environ: *const std.process.Environ.Map, terms: *const Terms) !Side {
    const argv = [_][]const u8{ terms.executable, serve.flag, @tagName(terms.runtime) };
    const child =
        try std.process.spawn(io, .{ .argv = &argv, .environ_map = environ, .stdin = .pipe, .stdout = .pipe });
    return .{
        .child = child,
        .requests = child.stdin.?.writerStreaming(io, try arena.alloc(u8, 16 * 1024)),
        .answers = child.stdout.?.readerStreaming(io, try arena.alloc(u8, 16 * 1024)),
        .terms = terms,
    };
}

/// The keeper clears up before it ends.
pub fn stop(side: *Side, io: Io) void {
    side.child.stdin.?.close(io);
    side.child.stdin = null;
    side.child.kill(io);
}

/// Starts a run, whose result `receive` waits for.
pub fn send(side: *Side, work: Attempt.Work, program: ?Program) Error!void {
    const attempt: Attempt.Request = .{
        .work = work,
        .seed = 0,
        .threads = if (program) |whole| whole.conditions.threads else 2,
        .time_limit_ms = time_limit_ms,
        .check = if (work == .handles) null else side.terms.check,
        .left_out = side.terms.left_out,
    };
    const request: serve.Request = .{ .attempt = attempt, .program = program };
    wire.write(serve.Request, &side.requests.interface, request) catch return error.KeeperGone;
    side.requests.interface.flush() catch return error.KeeperGone;
}

pub fn receive(side: *Side, arena: std.mem.Allocator) Error!serve.Run {
    return wire.read(serve.Run, &side.answers.interface, arena) catch |err|
        if (err == error.OutOfMemory) error.OutOfMemory else error.KeeperGone;
}

pub fn run(side: *Side, arena: std.mem.Allocator, program: Program) Error!serve.Run {
    try side.send(.nothing, program);
    return side.receive(arena);
}

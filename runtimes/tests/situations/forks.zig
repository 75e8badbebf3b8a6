//! A fork before the first task leaves two runtimes that work. A later one leaves only the parent's.

const std = @import("std");
const Io = std.Io;
const linux = std.os.linux;
const testing = std.testing;
const Bystanders = @import("Bystanders.zig");
const Fork = @import("Fork.zig");
const Runtime = @import("Runtime.zig");

fn workAndEnd(rt: Runtime) !void {
    defer rt.deinit();
    try Bystanders.exercise(rt.io);
}

fn closeAllDescriptors() void {
    for (3..1024) |fd| _ = linux.close(@intCast(fd));
}

pub fn theChildOfAnEarlyForkRunsTasks(kind: Runtime.Kind) !void {
    const rt: Runtime = try .init(kind);
    defer rt.deinit();
    const child: Fork = try .start(workAndEnd, .{rt});
    try child.expectSuccess();
}

/// The caller has waited before, and the two work at the same time.
pub fn bothGoOnAfterAnEarlyFork(kind: Runtime.Kind) !void {
    const rt: Runtime = try .init(kind);
    defer rt.deinit();
    try Runtime.nap(rt.io, 1);
    const child: Fork = try .start(workAndEnd, .{rt});
    try Bystanders.exercise(rt.io);
    try child.expectSuccess();
    try Bystanders.exercise(rt.io);
}

/// Pipes take the numbers that the runtime may have had, and it must leave them alone.
pub fn theChildOfAnEarlyForkClosesAllDescriptors(kind: Runtime.Kind) !void {
    const Daemon = struct {
        fn run(rt: Runtime) !void {
            closeAllDescriptors();
            var pipes: [16][2]Io.File = undefined;
            for (&pipes) |*ends| ends.* = try Runtime.pipe();
            try workAndEnd(rt);
            for (pipes) |ends| {
                var buffer: [16]u8 = undefined;
                try testing.expectEqual(1, linux.write(ends[1].handle, "x", 1));
                try testing.expectEqual(1, linux.read(ends[0].handle, &buffer, buffer.len));
            }
        }
    };
    const rt: Runtime = try .init(kind);
    defer rt.deinit();
    const child: Fork = try .start(Daemon.run, .{rt});
    try child.expectSuccess();
    try Bystanders.exercise(rt.io);
}

pub fn aLateForkLeavesTheParentUnharmed(kind: Runtime.Kind) !void {
    const Parts = struct {
        fn forkBriefly() !void {
            const child: Fork = try .start(closeAllDescriptors, .{});
            try child.expectSuccess();
        }

        fn awaitByte(pipe: linux.fd_t) !void {
            var byte: [1]u8 = undefined;
            try testing.expectEqual(1, try std.posix.read(pipe, &byte));
        }
    };
    const rt: Runtime = try .init(kind);
    defer rt.deinit();
    var bystanders: Bystanders = undefined;
    try bystanders.start(rt.io);
    try Parts.forkBriefly();
    try bystanders.expectProgress();
    try Runtime.inTask(rt.io, Parts.forkBriefly, .{});
    try bystanders.expectProgress();

    // This child keeps the old sockets open while the parent gives their numbers to new ones.
    const pipe = try Runtime.pipe();
    const lasting: Fork = try .start(Parts.awaitByte, .{pipe[0].handle});
    bystanders.cancel();
    try Bystanders.exercise(rt.io);
    try pipe[1].writeStreamingAll(rt.io, "x");
    try lasting.expectSuccess();
}

const Use = enum { sleep, start_task, receive };

pub fn theChildOfALateForkIsToldWhyItEnds(kind: Runtime.Kind) !void {
    const Child = struct {
        fn run(io: Io, use: Use) !void {
            switch (use) {
                .sleep => try Runtime.nap(io, 1),
                .start_task => try Runtime.inTask(io, Runtime.nap, .{ io, 1 }),
                .receive => _ = try Runtime.receiveByte(io, (try Runtime.socketPair())[0]),
            }
        }
    };
    if (kind != .default and kind != .epoll_1 and kind != .coro) return; // Stack traces are slow.
    const rt: Runtime = try .init(kind);
    defer rt.deinit();
    var bystanders: Bystanders = undefined;
    try bystanders.start(rt.io);
    defer bystanders.cancel();
    for (std.enums.values(Use)) |use| {
        errdefer std.debug.print("after the use {t}\n", .{use});
        const child: Fork = try .start(Child.run, .{ rt.io, use });
        const outcome = try child.wait();
        // Only the first line counts, since a stack trace names this file.
        const message = std.mem.sliceTo(outcome.stderr, '\n');
        if (outcome.status == 0 or std.mem.find(u8, message, "fork") == null) return Fork.reject(outcome);
        try bystanders.expectProgress();
    }
}

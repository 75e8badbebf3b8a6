//! Large stack frames. A thread of Threaded has a stack of 16 MiB.

const std = @import("std");
const Io = std.Io;
const linux = std.os.linux;
const testing = std.testing;
const Fork = @import("Fork.zig");
const Runtime = @import("Runtime.zig");

const mib = 1024 * 1024;
const fitting_size = 15 * mib;

pub fn aFrameOf15MibFits(kind: Runtime.Kind) !void {
    const Filler = struct {
        noinline fn run(io: Io, mark: u8) anyerror!void {
            var frame: [fitting_size]u8 = undefined;
            const bytes: *volatile [fitting_size]u8 = &frame;
            for (0..fitting_size / 4096) |page| bytes[page * 4096] = mark;
            try Runtime.nap(io, 5);
            for (0..fitting_size / 4096) |page| try testing.expectEqual(mark, bytes[page * 4096]);
        }
    };
    const rt: Runtime = try .init(kind);
    defer rt.deinit();
    var first = try rt.io.concurrent(Filler.run, .{ rt.io, 1 });
    defer first.cancel(rt.io) catch {};
    try Runtime.inTask(rt.io, Filler.run, .{ rt.io, 2 });
    try first.await(rt.io);
}

/// A safe build probes each page of a frame. An optimised one can step over a guard.
pub fn aLargerFrameTrapsOrHarmsNoOtherTask(kind: Runtime.Kind) !void {
    if (kind != .default and kind != .coro) return; // Stack traces are slow.
    inline for (.{ 17, 40, 200 }) |size_mib| {
        errdefer std.debug.print("with a frame of {d} MiB\n", .{size_mib});
        const child: Fork = try .start(Crowd(size_mib * mib).run, .{kind});
        const outcome = try child.wait();
        const trapped = linux.W.IFSIGNALED(outcome.status) and std.mem.startsWith(u8, outcome.stderr, announcement);
        if (outcome.status != 0 and !trapped) return Fork.reject(outcome);
    }
}

const announcement = "entering the frame\n";

/// One task with a frame of that size, whose stack lies amid those of many others.
fn Crowd(comptime frame_size: usize) type {
    return struct {
        /// An address near the top of each neighbour's stack.
        var tops: [32]usize = undefined;
        var arrived: Io.Semaphore = .{};
        var crowded: Io.Event = .unset;
        var finished: Io.Event = .unset;

        fn run(kind: Runtime.Kind) !void {
            const rt: Runtime = try .init(kind);
            defer rt.deinit();
            var tasks: Io.Group = .init;
            for (&tops, 0..) |*top, number| {
                if (number == tops.len / 2) {
                    try tasks.concurrent(rt.io, offend, .{rt.io});
                    try arrived.wait(rt.io);
                }
                try tasks.concurrent(rt.io, standBy, .{ rt.io, top });
                try arrived.wait(rt.io);
            }
            crowded.set(rt.io);
            try tasks.await(rt.io);
        }

        fn standBy(io: Io, top: *usize) Io.Cancelable!void {
            top.* = @frameAddress();
            arrived.post(io);
            try finished.wait(io);
        }

        fn offend(io: Io) Io.Cancelable!void {
            arrived.post(io);
            try crowded.wait(io);
            _ = linux.write(linux.STDERR_FILENO, announcement, announcement.len);
            const written = writeAtFarEnd();
            for (tops) |top| if (written < top and written >= top - fitting_size) {
                Fork.fail("the frame reached into another task's stack");
            };
            finished.set(io);
        }

        noinline fn writeAtFarEnd() usize {
            var frame: [frame_size]u8 = undefined;
            @memset(frame[0..64], 1);
            std.mem.doNotOptimizeAway(&frame);
            return @intFromPtr(&frame);
        }
    };
}

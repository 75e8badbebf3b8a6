//! What a task may expect of its stack and its registers. `Threaded` gives it a whole thread.

const std = @import("std");
const Io = std.Io;
const conformance = @import("iobench").conformance;
const Case = conformance.Case;
const Context = conformance.Context;
const contract = conformance.contract;
const customary = conformance.customary;
const tasks = @import("tasks.zig");
const Counter = tasks.Counter;

pub const cases = [_]Case{
    customary("stack/holds-128k", "Io.concurrent", holds).with(.{128}),
    customary("stack/holds-1m", "Io.concurrent", holds).with(.{1024}),
    customary("stack/holds-a-large-frame", "Io.concurrent", largeFrame),
    contract("stack/is-aligned", "Io.concurrent", isAligned),
    contract("stack/is-private-and-stays-put", "Io.concurrent", staysPut),
    contract("stack/integers-survive-waiting", "Io.concurrent", survive).with(.{u64}),
    contract("stack/floats-survive-waiting", "Io.concurrent", survive).with(.{f64}),
    contract("stack/vectors-survive-waiting", "Io.concurrent", survive).with(.{@Vector(8, f32)}),
    customary("stack/floating-point-starts-in-its-default-state", "Io.concurrent", defaultFloats),
    customary("stack/can-be-unwound", "debug.captureCurrentStackTrace", unwinds),
};

fn holds(t: *Context, kib: usize) !void {
    try tasks.together(t, 4, descend, .{ t, null, kib * 1024 });
}

/// Goes down by measured bytes, since the size of a frame depends on the build mode.
noinline fn descend(t: *Context, top: ?usize, depth: usize) Io.Cancelable!void {
    var frame: [1024]u8 = undefined;
    const mark: u8 = @truncate(@intFromPtr(&frame) / frame.len);
    @memset(&frame, mark);
    std.mem.doNotOptimizeAway(&frame);
    const start = top orelse @intFromPtr(&frame);
    try if (start - @intFromPtr(&frame) < depth) descend(t, start, depth) else tasks.nap(t.io);
    t.expect(std.mem.allEqual(u8, &frame, mark), "a frame {d} bytes down was overwritten", .{start - @intFromPtr(&frame)});
}

fn largeFrame(t: *Context) !void {
    try tasks.together(t, 4, struct {
        fn task(context: *Context) !void {
            // The kernel is the first to touch it, so a stack that grows on faults is tried too.
            var frame: [100 * 1024]u8 = undefined;
            try tasks.drawSecurely(context.io, &frame);
            const hash = std.hash.Wyhash.hash(0, &frame);
            try tasks.nap(context.io);
            context.expectEqual("the frame's hash", hash, std.hash.Wyhash.hash(0, &frame));
        }
    }.task, .{t});
}

fn isAligned(t: *Context) !void {
    const check = struct {
        fn task(context: *Context, _: [3]u8) void {
            var local: u8 align(16) = 0;
            // Through memory, or the compiler would take the answer for granted.
            var address = @intFromPtr(&local);
            context.expectEqual("a local's address modulo 16", 0, @as(*volatile usize, &address).* % 16);
        }
    }.task;
    try tasks.together(t, 4, check, .{ t, .{ 1, 2, 3 } });
    var future = try t.io.concurrent(check, .{ t, .{ 1, 2, 3 } });
    future.await(t.io);
}

fn staysPut(t: *Context) !void {
    try tasks.together(t, 16, struct {
        fn task(context: *Context) !void {
            var local: Counter = .{};
            for (1..10) |i| {
                var child = try context.io.concurrent(tasks.napThenCount, .{ context.io, &local });
                try child.await(context.io);
                context.expectEqual("a local that a child task wrote to", i, local.get());
            }
        }
    }.task, .{t});
}

fn survive(t: *Context, comptime T: type) !void {
    var seeds: Counter = .{};
    try tasks.together(t, 6, struct {
        fn task(context: *Context, next: *Counter) !void {
            const seed: u16 = @intCast(next.value.fetchAdd(100, .seq_cst));
            context.expectEqual("a sum carried across waits", try churn(null, seed), try churn(context.io, seed));
        }

        fn of(n: u16) T {
            return if (@typeInfo(T) == .vector) @splat(@floatFromInt(n)) else if (T == f64) @floatFromInt(n) else n;
        }

        /// Keeps more values alive across each wait than there are callee-saved registers.
        noinline fn churn(io: ?Io, seed: u16) !T {
            var live: [12]T = undefined;
            inline for (&live, 0..) |*value, i| value.* = of(seed + @as(u16, i));
            for (0..10) |_| {
                if (io) |waiter| try tasks.nap(waiter);
                inline for (0..live.len) |i| live[i] += live[(i + 5) % live.len];
            }
            var sum = of(0);
            inline for (live) |value| sum += value;
            return sum;
        }
    }.task, .{ t, &seeds });
}

fn defaultFloats(t: *Context) !void {
    try tasks.together(t, 2, struct {
        fn task(context: *Context) void {
            var operands: [4]f64 = .{ 1, 10, 0, std.math.floatMin(f64) };
            const hidden: *volatile [4]f64 = &operands;
            context.expectEqual("1 / 10, rounded to nearest", 0.1, hidden[0] / hidden[1]);
            context.expect(std.math.isInf(hidden[0] / hidden[2]), "1 / 0 is not infinite", .{});
            context.expect(hidden[3] / hidden[1] > 0, "subnormal numbers are flushed to zero", .{});
        }
    }.task, .{t});
}

fn unwinds(t: *Context) !void {
    t.runner.allow_stack_traces();
    try tasks.together(t, 1, struct {
        fn task(context: *Context) void {
            var addresses: [256]usize = undefined;
            const trace = std.debug.captureCurrentStackTrace(.{}, &addresses);
            context.expect(trace.return_addresses.len < addresses.len, "a task's stack trace does not end", .{});
        }
    }.task, .{t});
}

//! Large frames and deep recursion. A thread of Threaded has a stack of 16 MiB with a guard below it.

const std = @import("std");
const Io = std.Io;
const process = std.process;
const conformance = @import("iobench").conformance;
const Case = conformance.Case;
const Context = conformance.Context;
const customary = conformance.customary;
const offer = conformance.offer;
const system = conformance.posix.system;
const tasks = @import("../../concurrency/tasks.zig");
const chores = @import("chores.zig");
const printed = @import("printed.zig");

const concurrent = "Io.concurrent";

pub const cases = [_]Case{
    customary("frame/of-15-mib-fits-in-a-concurrent-task", concurrent, fits).with(.{ .concurrent, largeFrame }),
    customary("frame/of-15-mib-fits-in-an-async-task", "Io.async", fits).with(.{ .async, largeFrame }),
    customary("frame/of-15-mib-fits-in-a-concurrent-member", "Io.Group.concurrent", fits)
        .with(.{ .concurrent_member, largeFrame }),
    customary("frame/of-15-mib-fits-in-an-async-member", "Io.Group.async", fits).with(.{ .async_member, largeFrame }),
    customary("frame/of-15-mib-fits-after-many-small-tasks", concurrent, fitsLater),
    customary("frame/recursion-of-15-mib-fits", concurrent, fits).with(.{ .concurrent, deepRecursion }),
    customary("frame/nested-async-calls-fit", "Io.async", fits).with(.{ .concurrent, nestedAsync }),
    customary("frame/io-calls-fit-below-15-mib", concurrent, fits).with(.{ .concurrent, callsBelowFrame })
        .onlyOnPosix(),
    customary("frame/of-15-mib-cannot-reach-another-task", concurrent, cannotReach).onlyOnPosix(),
    customary("frame/overflow-traps-before-another-task", concurrent, overflowTraps).onlyOnPosix(),
};

pub const programs = if (conformance.os.is_windows) [_]conformance.Program{} else [_]conformance.Program{
    .{ .name = "overflow", .main = overflow, .on_runtime = true },
};

const mib = 1024 * 1024;
const room = 15 * mib;
const page = 4096;

const Kind = enum { concurrent, async, concurrent_member, async_member };
const Use = fn (*Context) anyerror!void;

/// An `async` may run on the stack of its caller, so that is a task too.
fn fits(t: *Context, comptime kind: Kind, comptime use: Use) !void {
    try tasks.together(t, 1, struct {
        fn run(context: *Context) void {
            use(context) catch |err| context.endWith(err);
        }

        fn start(context: *Context) !void {
            const how: tasks.Start = if (kind == .async or kind == .async_member) .async else .concurrent;
            if (kind == .concurrent or kind == .async) {
                var future = try tasks.start(context, how, run, .{context});
                return future.await(context.io);
            }
            var group: Io.Group = .init;
            try tasks.startIn(context, &group, how, run, .{context});
            try group.await(context.io);
        }
    }.start, .{t});
}

/// Marks each page of a frame, from the top down as a stack probe does, and calls `below`.
noinline fn inFrame(t: *Context, comptime size: usize, below: anytype, args: anytype) anyerror!void {
    var frame: [size]u8 = undefined;
    const bytes: *volatile [size]u8 = &frame;
    const mark: u8 = @truncate(@intFromPtr(&frame) / page);
    for (1..size / page + 1) |count| bytes[size - count * page] = mark;
    try @call(.auto, below, args);
    for (0..size / page) |index| if (bytes[index * page] != mark)
        t.fail("a frame of {d} KiB was overwritten while its task waited", .{size / 1024});
}

fn largeFrame(t: *Context) anyerror!void {
    try tasks.nap(t.io);
    try inFrame(t, room, tasks.nap, .{t.io});
}

/// A runtime may give smaller stacks once it has many tasks, or shrink one that it uses again.
fn fitsLater(t: *Context) !void {
    try tasks.together(t, 100, tasks.nap, .{t.io});
    // A runtime may need a moment to take back the stacks of tasks that have ended.
    t.settle();
    try tasks.together(t, 2, largeFrame, .{t});
    var crowd: Crowd = .{ .t = t };
    try crowd.add(Crowd.capacity);
    try tasks.together(t, 2, largeFrame, .{t});
    try crowd.dismiss();
}

fn deepRecursion(t: *Context) anyerror!void {
    try descend(t, @frameAddress(), 0);
}

/// Goes down by measured bytes, since the size of a frame depends on the build mode, and waits on the way.
noinline fn descend(t: *Context, top: usize, level: usize) anyerror!void {
    if (top -| @frameAddress() >= room) return tasks.nap(t.io);
    if (level % 512 == 0) try tasks.nap(t.io);
    try inFrame(t, page, descend, .{ t, top, level + 1 });
}

/// Together these frames fit into one stack, so it does not matter which of the calls run at once.
fn nestedAsync(t: *Context) anyerror!void {
    try nest(t, 256);
}

fn nest(t: *Context, levels: usize) anyerror!void {
    if (levels == 0) return inFrame(t, 4 * mib, tasks.nap, .{t.io});
    try inFrame(t, 32 * 1024, awaitNested, .{ t, levels - 1 });
}

fn awaitNested(t: *Context, levels: usize) anyerror!void {
    var future = t.io.async(nest, .{ t, levels });
    try future.await(t.io);
}

/// The runtime's own frames come on top of the program's.
fn callsBelowFrame(t: *Context) anyerror!void {
    try inFrame(t, room, chores.withoutTasks, .{t});
}

/// Tasks that wait, each with a stretch of its stack that it is using.
const Crowd = struct {
    t: *Context,
    stretches: [capacity][]u8 = undefined,
    count: usize = 0,
    arrived: Io.Semaphore = .{},
    dismissed: Io.Event = .unset,
    group: Io.Group = .init,

    const capacity = 32;

    fn add(crowd: *Crowd, count: usize) !void {
        for (0..count) |_| {
            try crowd.group.concurrent(crowd.t.io, standBy, .{ crowd, &crowd.stretches[crowd.count] });
            try crowd.arrived.wait(crowd.t.io);
            crowd.count += 1;
        }
    }

    fn standBy(crowd: *Crowd, stretch: *[]u8) Io.Cancelable!void {
        var frame: [2 * page]u8 = undefined;
        stretch.* = &frame;
        crowd.arrived.post(crowd.t.io);
        try crowd.dismissed.wait(crowd.t.io);
        std.mem.doNotOptimizeAway(&frame);
    }

    fn dismiss(crowd: *Crowd) !void {
        crowd.dismissed.set(crowd.t.io);
        try crowd.group.await(crowd.t.io);
    }
};

/// Except on Windows, an optimised build has no stack probes, so a frame steps over a guard and writes to
/// whatever lies that far below. The distances show this in any build, and without the damage.
fn cannotReach(t: *Context) !void {
    var crowd: Crowd = .{ .t = t };
    try crowd.add(Crowd.capacity);
    for (crowd.stretches) |upper| for (crowd.stretches) |lower| {
        const distance = @intFromPtr(upper.ptr) -| @intFromPtr(lower.ptr);
        t.expect(
            distance == 0 or distance > room,
            "in an optimised build, a frame of {d} KiB would overwrite another task's stack without a trap",
            .{distance / 1024},
        );
    };
    try crowd.dismiss();
}

const descending = "descending\n";
const trespass = "reached another task\n";

/// `overflow` recurses without end in a task whose stack lies amid others. A stack that is still growing
/// at 64 MiB is left at that.
fn overflow(t: *Context, _: []const [:0]const u8) !u8 {
    var crowd: Crowd = .{ .t = t };
    var surrounded: Io.Event = .unset;
    try crowd.add(Crowd.capacity / 2);
    var offender = try t.startBlocked(struct {
        fn task(others: *const Crowd, start: *Io.Event) void {
            start.waitUncancelable(others.t.io);
            _ = system.dup2(1, 2);
            conformance.os.say(.stdout(), descending);
            plunge(others, @frameAddress());
            process.exit(0);
        }
    }.task, .{ &crowd, &surrounded });
    try crowd.add(Crowd.capacity / 2);
    surrounded.set(t.io);
    offender.await(t.io);
    return 0;
}

/// Its frames are far smaller than a guard page.
noinline fn plunge(crowd: *const Crowd, top: usize) void {
    var frame: [1024]u8 = @splat(1);
    std.mem.doNotOptimizeAway(&frame);
    const here = @intFromPtr(&frame);
    for (&crowd.stretches) |stretch| if (here -% @intFromPtr(stretch.ptr) < stretch.len) {
        conformance.os.say(.stdout(), trespass);
        process.exit(1);
    };
    if (top -| here < 64 * mib) plunge(crowd, top);
    std.mem.doNotOptimizeAway(&frame);
}

/// The report of a trap can take seconds, so its first line is enough.
fn overflowTraps(t: *Context) !void {
    offer.require(.real_handles);
    // The program does not know what the `Io` leaves out.
    try tasks.together(t, 1, tasks.nothing, .{});
    const argv = t.command("overflow", &.{});
    var program = try process.spawn(t.plain, .{ .argv = argv, .stdout = .pipe });
    const output = program.stdout.?.handle;
    const start = try printed.readUntil(t, output, descending);
    t.expect(std.mem.endsWith(u8, start, descending), "the program that was to overflow a stack did not start", .{});
    const outcome = try printed.readUntil(t, output, "\n");
    _ = system.kill(program.id.?, .KILL);
    _ = try program.wait(t.plain);
    t.expect(!std.mem.eql(u8, outcome, trespass), "an endless recursion overwrote another task's stack", .{});
}

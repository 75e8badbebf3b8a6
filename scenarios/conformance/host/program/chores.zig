//! Ordinary work of each kind, which makes a runtime start whatever threads, rings and signals it has.

const std = @import("std");
const Io = std.Io;
const conformance = @import("iobench").conformance;
const Context = conformance.Context;
const offer = conformance.offer;
const linux = conformance.posix.linux;
const Channel = @import("../../fixtures/Channel.zig");
const children = @import("../../fixtures/children.zig");
const scene = @import("../../fixtures/scene.zig");
const Pipe = @import("../../concurrency/Pipe.zig");
const tasks = @import("../../concurrency/tasks.zig");

pub const Chore = enum { timers, sockets, files, futexes, cancels, children };

pub fn do(t: *Context, chore: Chore) anyerror!void {
    switch (chore) {
        .timers => try hereAndInTasks(t, sleep),
        .sockets => try hereAndInTasks(t, converse),
        .files => try hereAndInTasks(t, save),
        .futexes => try hereAndInTasks(t, takeTurns),
        .cancels => try cancel(t),
        .children => try hereAndInTasks(t, runChild),
    }
}

/// Every chore that the `Io` offers.
pub fn all(t: *Context) anyerror!void {
    try allButChildren(t);
    if (offer.has(.processes)) try do(t, .children);
}

pub fn allButChildren(t: *Context) anyerror!void {
    for ([_]Chore{ .timers, .files, .futexes, .cancels }) |chore| try do(t, chore);
    if (offer.has(.network)) try do(t, .sockets);
}

/// What a daemon does before its first task: it saves its process id, opens its port and waits a moment.
pub fn withoutTasks(t: *Context) !void {
    try save(t);
    if (offer.has(.network)) (try Channel.open(t, .tcp)).close(t);
    try sleep(t);
}

/// Calls `function` in tasks of each kind, as they start and after waits. They hold their threads for
/// a moment, so that they spread over all the threads that the runtime has.
pub fn inEveryTask(t: *Context, function: anytype, args: std.meta.ArgsTuple(@TypeOf(function))) !void {
    const task = struct {
        fn run(context: *Context, arguments: @TypeOf(args)) void {
            for (0..2) |_| {
                @as(anyerror!void, @call(.auto, function, arguments)) catch |err| context.endWith(err);
                holdThread(1);
                tasks.nap(context.io) catch |err| context.endWith(err);
            }
        }
    }.run;
    var group: Io.Group = .init;
    for (0..@as(usize, t.threads) + 2) |_| try group.concurrent(t.io, task, .{ t, args });
    var concurrent = try t.io.concurrent(task, .{ t, args });
    group.async(t.io, task, .{ t, args });
    var async = t.io.async(task, .{ t, args });
    async.await(t.io);
    concurrent.await(t.io);
    try group.await(t.io);
}

/// Waits without the `Io`.
pub const holdThread = conformance.os.pause;

/// A name that no other task or process of the case has.
pub fn freshName(t: *Context) [:0]const u8 {
    const names = struct {
        var count: std.atomic.Value(u32) = .init(0);
    };
    return scene.print(t, "file-{d}-{d}", .{ conformance.os.processId(), names.count.fetchAdd(1, .monotonic) });
}

/// An adapter may run the case in a task on any thread. What belongs to the main thread is then out of reach.
pub fn requireMainThread(t: *Context) void {
    offer.require(.real_handles);
    if (linux.gettid() != linux.getpid()) t.skip("the adapter does not call job.run on the main thread", .{});
}

fn hereAndInTasks(t: *Context, comptime work: fn (*Context) anyerror!void) !void {
    try tasks.together(t, 2, work, .{t});
    try work(t);
}

fn sleep(t: *Context) anyerror!void {
    try t.io.sleep(.fromMilliseconds(1), .awake);
}

fn converse(t: *Context) anyerror!void {
    const channel: Channel = try .open(t, .tcp);
    defer channel.close(t);
    var reading = try t.io.concurrent(Channel.End.expectNext, .{ channel.reader, t, "hello" });
    try sleep(t);
    try channel.writer.writeAll(t, "hello");
    try reading.await(t.io);
}

/// Large enough for a runtime to take it for a long transfer.
pub const long_text: *const [512 * 1024]u8 = &long_text_bytes;
var long_text_bytes: [512 * 1024]u8 = @splat(0);

fn save(t: *Context) anyerror!void {
    const name = freshName(t);
    const file = try t.dir.createFile(t.io, name, .{ .read = true, .lock = .exclusive });
    defer file.close(t.io);
    try file.sync(t.io);
    try file.writeStreamingAll(t.io, name);
    try file.writePositionalAll(t.io, long_text, name.len);
    var buffer: [64]u8 = undefined;
    t.expectBytes("the file", name, buffer[0..try file.readPositionalAll(t.io, buffer[0..name.len], 0)]);
    try t.dir.deleteFile(t.io, name);
}

fn takeTurns(t: *Context) anyerror!void {
    var queue: Io.Queue(usize) = .init(&.{});
    var giving = try t.io.concurrent(struct {
        fn task(io: Io, numbers: *Io.Queue(usize)) !void {
            for (0..5) |number| try numbers.putOne(io, number);
        }
    }.task, .{ t.io, &queue });
    for (0..5) |number| t.expectEqual("the next number", number, try queue.getOne(t.io));
    try giving.await(t.io);
}

fn cancel(t: *Context) !void {
    const pipe: Pipe = .open(t);
    defer pipe.close();
    var byte: [1]u8 = undefined;
    var never: Io.Event = .unset;
    var sleeping = try t.io.concurrent(tasks.sleepLong, .{t.io});
    var waiting = try t.io.concurrent(Io.Event.wait, .{ &never, t.io });
    var reading = try t.startBlocked(Channel.End.read, .{ .{ .file = pipe.reader }, t, &byte });
    t.expectError(error.Canceled, sleeping.cancel(t.io));
    t.expectError(error.Canceled, waiting.cancel(t.io));
    t.expectError(error.Canceled, reading.cancel(t.io));
}

fn runChild(t: *Context) anyerror!void {
    try children.expectExit(t, 7, .{ .argv = t.command("exit", &.{"7"}) });
}

//! A call that the disk blocks holds up only its own task.

const std = @import("std");
const Io = std.Io;
const Counter = @import("../../concurrency/tasks.zig").Counter;
const Bystanders = @import("Bystanders.zig");
const Call = @import("Call.zig");
const Rig = @import("Rig.zig");
const Site = @import("Site.zig");

pub const cases = Rig.casesOf(&.{
    .{ .area = "hung-disk", .suffix = "blocks-only-its-task", .basis = .contract, .body = inATask },
    .{ .area = "hung-disk", .suffix = "blocks-only-the-caller", .basis = .contract, .body = inTheCaller },
    .{ .area = "hung-disk", .suffix = "blocks-only-its-hundreds", .basis = .contract, .body = crowd, .suits = isCheap },
});

fn isCheap(call: Call) bool {
    return !call.traits.is_large and !call.traits.spawns;
}

/// At the first try, and again once the same call has been quick many times.
fn inATask(rig: *const Rig) anyerror!void {
    for ([_]usize{ 0, if (rig.call.traits.spawns) 3 else 70 }) |quick_count| {
        var task = try rig.t.io.concurrent(block, .{ rig, quick_count });
        try task.await(rig.t.io);
    }
}

fn inTheCaller(rig: *const Rig) anyerror!void {
    try block(rig, 3);
}

fn block(rig: *const Rig, quick_count: usize) anyerror!void {
    const t = rig.t;
    const site: *Site = try .open(rig);
    var bystanders: Bystanders = undefined;
    try bystanders.start(rig);
    for (0..quick_count) |_| {
        try site.call();
        try site.rewind();
    }
    if (quick_count != 0) try rig.makeQuickCalls();
    rig.inject(.{ .wait = .hung });
    var returned: Counter = .{};
    // It starts just before the call, so it may still be in this thread's queue when that blocks.
    var observer = try t.io.concurrent(observe, .{ &bystanders, &returned });
    const result = site.call();
    returned.add();
    try observer.await(t.io);
    try result;
    try site.expectDone("after a wait for the disk");
    site.close();
}

fn observe(bystanders: *Bystanders, returned: *const Counter) anyerror!void {
    const rig = bystanders.rig;
    defer rig.heal();
    while (rig.disk.strikeCount() == 0 and returned.get() == 0) try rig.t.io.sleep(.fromMicroseconds(500), .awake);
    try bystanders.expectProgress();
}

/// More than the pools of threads that runtimes commonly have. A runtime may refuse a task, and may queue calls.
fn crowd(rig: *const Rig) anyerror!void {
    const t = rig.t;
    const descriptors: u64 = @intCast((try std.posix.getrlimit(.NOFILE)).cur);
    // The larger crowd takes too long to give to every call.
    const common =
        [_][]const u8{ "open-file", "stat-path", "read-at", "read-stream", "write-at", "write-stream", "sync" };
    const wanted: u64 = for (common) |name| {
        if (std.mem.eql(u8, name, rig.call.name)) break 300;
    } else 140;
    const sites = try t.arena.alloc(*Site, @intCast(@min(wanted, (descriptors -| 100) / 6)));
    for (sites) |*site| site.* = try .open(rig);
    var bystanders: Bystanders = undefined;
    try bystanders.start(rig);
    try rig.makeQuickCalls();
    rig.inject(.{ .wait = .hung, .patience_ms = 6000 });
    var group: Io.Group = .init;
    var started: usize = 0;
    while (started < sites.len) : (started += 1) group.concurrent(t.io, callOrEnd, .{sites[started]}) catch break;
    var struck: ?u32 = null;
    while (struck != rig.disk.strikeCount() and rig.disk.strikeCount() < started) {
        struck = rig.disk.strikeCount();
        t.settle();
    }
    try bystanders.expectProgress();
    rig.heal();
    try group.await(t.io);
    for (sites[0..started]) |site| try site.expectDone("after a wait for the disk");
    for (sites) |site| site.close();
}

fn callOrEnd(site: *Site) void {
    site.call() catch |err| site.t.endWith(err);
}

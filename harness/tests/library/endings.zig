//! A test for each way in which one can end.

const std = @import("std");
const testing = std.testing;
const io = testing.io;

test "passes" {
    try io.sleep(.fromMilliseconds(1), .awake);
}

test "skips" {
    return error.SkipZigTest;
}

test "leaks" {
    _ = try testing.allocator.create(u32);
}

test "logs" {
    std.log.err("trouble", .{});
}

test "panics" {
    @panic("on purpose");
}

test "forgets a future" {
    _ = try io.concurrent(std.Io.checkCancel, .{io});
}

fn waitForEver(event: *std.Io.Event) void {
    event.waitUncancelable(io);
}

test "hangs" {
    var event: std.Io.Event = .unset;
    var future = try io.concurrent(waitForEver, .{&event});
    future.await(io);
}

test "has a Threaded" {
    var threaded: std.Io.Threaded = .init(testing.allocator, .{});
    defer threaded.deinit();
}

test "is slow on one" {
    const runtime = testing.environ.getPosix("IOBENCH_RUNTIME").?;
    try io.sleep(.fromMilliseconds(if (std.mem.eql(u8, runtime, "coro")) 1000 else 0), .awake);
}

test "fuzzes" {
    try testing.fuzz({}, refuseInput, .{});
}

fn refuseInput(_: void, _: *testing.Smith) anyerror!void {
    return error.Refused;
}

test "=Odd [red]<b> \"it's\" # $(id) \\ é\n\x1b" {
    return error.Odd;
}

//! Tests that depend on how their process is set up. `zig test` passes all whose names say so.

const std = @import("std");
const linux = std.os.linux;
const testing = std.testing;
const io = testing.io;

fn statusOf(child: usize) u32 {
    var status: u32 = 0;
    _ = linux.syscall4(.wait4, child, @intFromPtr(&status), 0, 0);
    return status;
}

test "passes: its child panics" {
    const child = linux.fork();
    if (child == 0) @panic("as intended");
    try testing.expectEqual(@intFromEnum(linux.SIG.ABRT), statusOf(child) & 0x7f);
}

test "passes: its child returns an error" {
    const child = linux.fork();
    if (child == 0) return error.AsIntended;
    try testing.expect(statusOf(child) != 0);
}

test "passes: its child quits by a signal" {
    const child = linux.fork();
    if (child == 0) try std.posix.raise(.QUIT);
    try testing.expectEqual(@intFromEnum(linux.SIG.QUIT), statusOf(child) & 0x7f);
}

test "passes: has 5,000 open files" {
    if ((try std.posix.getrlimit(.NOFILE)).max < 5100) return error.SkipZigTest;
    var files: [5000]std.Io.File = undefined;
    for (&files) |*file| file.* = try std.Io.Dir.cwd().openFile(io, "/dev/null", .{});
    for (files) |file| file.close(io);
}

test "passes: has the user's umask and variables" {
    try testing.expectEqual(0o027, linux.syscall1(.umask, 0o027));
    try testing.expect(testing.environ.getPosix("NO_COLOR") != null);
}

test "passes: limits concurrency" {
    testing.io_instance.concurrent_limit = .nothing;
    var future = io.concurrent(std.Io.checkCancel, .{io}) catch return;
    try future.await(io);
    return error.NotLimited;
}

test "panics after its child has returned" {
    const child = linux.fork();
    if (child == 0) return;
    _ = statusOf(child);
    @panic("too late");
}

test "leaks and returns an error" {
    _ = try testing.allocator.create(u32);
    return error.Both;
}

test "leaks and skips" {
    _ = try testing.allocator.create(u32);
    return error.SkipZigTest;
}

//! A slow disk. A seccomp filter hands each `mkdirat` of this process to a thread that holds it back.

const std = @import("std");
const Io = std.Io;
const linux = std.os.linux;
const filters = @import("filters");
const Runtime = @import("Runtime.zig");

const Disk = struct {
    listener: linux.fd_t,

    const seccomp = linux.SECCOMP;

    /// For the threads that start from now on. Null where the kernel does not offer this.
    fn install() ?Disk {
        const rule: filters.Rule = .{ .call = .mkdirat, .action = seccomp.RET.USER_NOTIF };
        const returned = filters.install(&.{rule}, seccomp.FILTER_FLAG.NEW_LISTENER);
        return if (linux.errno(returned) == .SUCCESS) .{ .listener = @intCast(returned) } else null;
    }

    /// The next call that waits, or null if none comes in that time.
    fn take(disk: Disk, limit_ms: i32) ?u64 {
        var entry = [_]linux.pollfd{.{ .fd = disk.listener, .events = linux.POLL.IN, .revents = 0 }};
        var call = std.mem.zeroes(seccomp.notif);
        if (linux.poll(&entry, 1, limit_ms) != 1) return null;
        return if (linux.ioctl(disk.listener, seccomp.IOCTL_NOTIF.RECV, @intFromPtr(&call)) == 0) call.id else null;
    }

    /// The call succeeds, and makes nothing.
    fn finish(disk: Disk, id: u64) void {
        const response = seccomp.notif_resp{ .id = id, .val = 0, .@"error" = 0, .flags = 0 };
        _ = linux.ioctl(disk.listener, seccomp.IOCTL_NOTIF.SEND, @intFromPtr(&response));
    }
};

fn slowCall(io: Io) !void {
    try Io.Dir.cwd().createDir(io, "slow", .default_dir);
}

pub fn othersGoOnBesideAFileCallThatBlocks(kind: Runtime.Kind) !void {
    if (!kind.isParallel()) return;
    const disk = Disk.install() orelse return error.SkipZigTest;
    const rt: Runtime = try .init(kind);
    defer rt.deinit();
    var blocked = try rt.io.concurrent(slowCall, .{rt.io});
    const held = while (true) break disk.take(10) orelse continue;
    for (0..5) |_| try Runtime.inTask(rt.io, Runtime.nap, .{ rt.io, 2 });
    disk.finish(held);
    try blocked.await(rt.io);
}

/// The disk answers only every 5 ms, so calls that took turns would never be there all at once.
pub fn slowFileCallsWaitTogether(kind: Runtime.Kind) !void {
    const task_count = 12;
    const Parts = struct {
        fn serve(disk: Disk, met: *std.atomic.Value(bool), ended: *std.atomic.Value(bool)) void {
            while (!ended.load(.monotonic)) {
                var held: [4 * task_count]u64 = undefined;
                var len: usize = 0;
                while (len < held.len) : (len += 1) held[len] = disk.take(5) orelse break;
                if (len >= task_count) met.store(true, .monotonic);
                for (held[0..len]) |id| disk.finish(id);
            }
        }

        fn call(io: Io, met: *std.atomic.Value(bool)) void {
            while (!met.load(.monotonic)) slowCall(io) catch |err| std.debug.panic("{t}", .{err});
        }
    };
    const disk = Disk.install() orelse return error.SkipZigTest;
    var met: std.atomic.Value(bool) = .init(false);
    var ended: std.atomic.Value(bool) = .init(false);
    const server = try std.Thread.spawn(.{}, Parts.serve, .{ disk, &met, &ended });
    defer server.join();
    defer ended.store(true, .monotonic);
    const rt: Runtime = try .init(kind);
    defer rt.deinit();
    var tasks: Io.Group = .init;
    for (0..task_count) |_| try tasks.concurrent(rt.io, Parts.call, .{ rt.io, &met });
    try tasks.await(rt.io);
}

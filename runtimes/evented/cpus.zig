//! What the kernel tells about CPUs, and about a thread's use of them.

const std = @import("std");
const linux = std.os.linux;

const cgroup_root = "/sys/fs/cgroup";

/// How many the process may run on.
pub fn allowedCount() u16 {
    return std.math.lossyCast(u16, std.Thread.getCpuCount() catch 1);
}

/// How many it can keep busy, which a cgroup's quota may lower.
pub fn usableCount() u16 {
    var buffer: [4096]u8 = undefined;
    return @min(allowedCount(), quotaCount(cgroup_root, read("/proc/self/cgroup", .{}, &buffer) orelse ""));
}

/// The lowest quota of the process's group and those around it, rounded up. `groups` is the text of /proc/self/cgroup.
fn quotaCount(root: []const u8, groups: []const u8) u16 {
    var lowest: u16 = std.math.maxInt(u16);
    var lines = std.mem.tokenizeScalar(u8, groups, '\n');
    while (lines.next()) |line| {
        var fields = std.mem.splitScalar(u8, line, ':');
        _ = fields.first();
        const controllers = fields.next() orelse continue;
        var names = std.mem.splitScalar(u8, controllers, ',');
        const has_cpu = while (names.next()) |name| {
            if (std.mem.eql(u8, name, "cpu")) break true;
        } else false;
        if (controllers.len != 0 and !has_cpu) continue;
        // In a container the mount may show only the container's own group, as its root.
        var path: ?[]const u8 = fields.rest();
        while (path) |group| : (path = std.Io.Dir.path.dirname(group)) {
            const quota = if (has_cpu) quotaOfVersion1(root, group) else quotaOfVersion2(root, group);
            lowest = @min(lowest, quota orelse continue);
        }
    }
    return lowest;
}

fn quotaOfVersion1(root: []const u8, group: []const u8) ?u16 {
    var buffers: [2][32]u8 = undefined;
    const quota = read("{s}/cpu{s}/cpu.cfs_quota_us", .{ root, group }, &buffers[0]) orelse return null;
    return divide(quota, read("{s}/cpu{s}/cpu.cfs_period_us", .{ root, group }, &buffers[1]) orelse return null);
}

fn quotaOfVersion2(root: []const u8, group: []const u8) ?u16 {
    var buffer: [64]u8 = undefined;
    const text = read("{s}{s}/cpu.max", .{ root, group }, &buffer) orelse return null;
    const quota, const period = std.mem.cutScalar(u8, text, ' ') orelse return null;
    return divide(quota, period);
}

/// Null for "max" and "-1", which mean no limit.
fn divide(quota: []const u8, period: []const u8) ?u16 {
    const dividend = std.fmt.parseInt(u64, quota, 10) catch return null;
    const divisor = std.fmt.parseInt(u64, period, 10) catch return null;
    return @max(std.math.lossyCast(u16, std.math.divCeil(u64, dividend, divisor) catch return null), 1);
}

/// Whether the thread waits for something other than a CPU. Without /proc, any thread may.
pub fn isBlocked(thread: linux.pid_t) bool {
    var buffer: [64]u8 = undefined;
    const status = read("/proc/self/task/{d}/stat", .{thread}, &buffer) orelse return true;
    const name_end = std.mem.findScalarLast(u8, status, ')') orelse return true;
    return !std.mem.startsWith(u8, status[name_end..], ") R");
}

/// The start of a small file, without the line's end.
fn read(comptime format: []const u8, arguments: anytype, buffer: []u8) ?[]const u8 {
    var path_buffer: [linux.PATH_MAX]u8 = undefined;
    const io = std.Io.Threaded.global_single_threaded.io();
    const path = std.fmt.bufPrint(&path_buffer, format, arguments) catch return null;
    const text = std.Io.Dir.cwd().readFile(io, path, buffer) catch return null;
    return std.mem.trimEnd(u8, text, "\n");
}

test "the lowest quota around the process counts, under either version of cgroups" {
    const io = std.testing.io;
    var tmp = std.testing.tmpDir(.{});
    defer tmp.cleanup();
    for ([_][]const u8{ "pod/app", "free", "cpu/old" }) |folder| try tmp.dir.createDirPath(io, folder);
    for ([_][2][]const u8{
        .{ "pod/cpu.max", "250000 100000\n" },
        .{ "pod/app/cpu.max", "800000 100000\n" },
        .{ "free/cpu.max", "max 100000\n" },
        .{ "cpu/cpu.cfs_quota_us", "-1\n" },
        .{ "cpu/cpu.cfs_period_us", "100000\n" },
        .{ "cpu/old/cpu.cfs_quota_us", "20000\n" },
        .{ "cpu/old/cpu.cfs_period_us", "100000\n" },
    }) |file| try tmp.dir.writeFile(io, .{ .sub_path = file[0], .data = file[1] });
    var buffer: [linux.PATH_MAX]u8 = undefined;
    const root = buffer[0..try tmp.dir.realPath(io, &buffer)];
    const unlimited = std.math.maxInt(u16);
    try std.testing.expectEqual(3, quotaCount(root, "0::/pod/app\n"));
    try std.testing.expectEqual(1, quotaCount(root, "5:cpuset:/pod\n4:cpu,cpuacct:/old/unmounted\n0::/free\n"));
    for ([_][]const u8{ "0::/free\n", "4:cpu:/\n", "5:cpuset:/pod\n", "nonsense", "" }) |groups|
        try std.testing.expectEqual(unlimited, quotaCount(root, groups));
}

//! What the process holds at one moment. Read from /proc on Linux. Elsewhere only the descriptors and
//! the heap are known, and on Windows the threads and the mappings.

const std = @import("std");
const os = @import("os.zig");
const posix = @import("posix.zig");
const windows = @import("windows.zig");
const linux = posix.linux;
const Heap = @import("Heap.zig");
const Usage = @This();

descriptors: usize = 0,
threads: usize = 0,
/// Running or not yet reaped.
children: usize = 0,
mappings: usize = 0,
mapped_bytes: usize = 0,
/// Taken from the job's allocator and not yet given back.
heap_bytes: usize = 0,

pub fn measure(heap: *const Heap) Usage {
    var usage: Usage = .{ .heap_bytes = heap.live_bytes.load(.monotonic) };
    if (os.is_windows) {
        var handles: windows.Handles = .{};
        while (handles.next()) |handle| usage.descriptors += @intFromBool(windows.isDescriptor(handle));
        usage.threads = windows.countThreads();
        usage.mappings, usage.mapped_bytes = windows.measureMappings();
        return usage;
    }
    if (!posix.is_linux) {
        for (0..posix.most_descriptors) |handle| usage.descriptors += @intFromBool(posix.isOpen(@intCast(handle)));
        return usage;
    }
    usage.forEachEntry("/proc/self/fd", countDescriptor);
    usage.forEachEntry("/proc/self/task", countThread);
    usage.mappings = occurrences("/proc/self/maps", '\n');
    usage.mapped_bytes = firstNumber("/proc/self/statm") *| std.heap.pageSize();
    return usage;
}

fn countDescriptor(usage: *Usage, _: []const u8) void {
    usage.descriptors += 1;
}

fn countThread(usage: *Usage, id: []const u8) void {
    var buffer: [64]u8 = undefined;
    // The kernel starts and ends io_uring's workers as it likes.
    var name: [16]u8 = undefined;
    if (std.mem.startsWith(u8, readStart(taskFile(&buffer, id, "comm"), &name), "iou-")) return;
    usage.threads += 1;
    usage.children += occurrences(taskFile(&buffer, id, "children"), ' ');
}

fn taskFile(buffer: *[64]u8, id: []const u8, name: []const u8) [:0]const u8 {
    return std.fmt.bufPrintSentinel(buffer, "/proc/self/task/{s}/{s}", .{ id, name }, 0) catch unreachable;
}

// System calls, not `Io`: these must work in a task whose cancel request is pending.

fn open(path: [:0]const u8) ?linux.fd_t {
    const result = linux.open(path, .{ .CLOEXEC = true }, 0);
    return if (linux.errno(result) == .SUCCESS) @intCast(result) else null;
}

fn read(fd: linux.fd_t, buffer: []u8) []u8 {
    const result = linux.read(fd, buffer.ptr, buffer.len);
    return buffer[0..if (linux.errno(result) == .SUCCESS) result else 0];
}

fn readStart(path: [:0]const u8, buffer: []u8) []u8 {
    const fd = open(path) orelse return &.{};
    defer _ = linux.close(fd);
    return read(fd, buffer);
}

fn firstNumber(path: [:0]const u8) usize {
    var buffer: [32]u8 = undefined;
    return std.fmt.parseInt(usize, std.mem.sliceTo(readStart(path, &buffer), ' '), 10) catch 0;
}

fn occurrences(path: [:0]const u8, byte: u8) usize {
    const fd = open(path) orelse return 0;
    defer _ = linux.close(fd);
    var buffer: [4096]u8 = undefined;
    var count: usize = 0;
    while (true) {
        const bytes = read(fd, &buffer);
        if (bytes.len == 0) return count;
        count += std.mem.countScalar(u8, bytes, byte);
    }
}

fn forEachEntry(usage: *Usage, path: [:0]const u8, visit: fn (*Usage, []const u8) void) void {
    const fd = open(path) orelse return;
    defer _ = linux.close(fd);
    var buffer: [4096]u8 align(@alignOf(linux.dirent64)) = undefined;
    while (true) {
        const len = linux.getdents64(fd, &buffer, buffer.len);
        if (len == 0 or linux.errno(len) != .SUCCESS) return;
        var at: usize = 0;
        while (at < len) {
            const entry: *const linux.dirent64 = @ptrCast(@alignCast(&buffer[at]));
            const name = std.mem.sliceTo(buffer[at + @offsetOf(linux.dirent64, "name") ..], 0);
            if (name[0] != '.') visit(usage, name);
            at += entry.reclen;
        }
    }
}

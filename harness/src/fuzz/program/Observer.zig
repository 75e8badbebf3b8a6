//! Asks the kernel what a sequential program has done: to its handles, to their peers, and to the
//! files in its folder. It writes down only what has changed since its last look.

const std = @import("std");
const Io = std.Io;
const linux = std.os.linux;
const Digest = @import("Digest.zig");
const World = @import("World.zig");
const kernel = @import("kernel.zig");
const Observer = @This();

/// A line `SUBJECT: FACTS` for each thing, at the last look and at this one.
before: std.ArrayList(u8) = .empty,
now: std.ArrayList(u8) = .empty,

const gpa = std.heap.page_allocator;

pub fn look(observer: *Observer, w: *World, out: ?*Io.Writer, step: usize) !void {
    w.scratch.reset();
    std.mem.swap(std.ArrayList(u8), &observer.before, &observer.now);
    observer.now.clearRetainingCapacity();
    var lines: Io.Writer.Allocating = .fromArrayList(gpa, &observer.now);
    const buffer = w.alloc(u8, 4096);
    for (w.handles, 0..) |slot, position| if (slot) |handle| {
        try lines.writer.print("handle {d}: {t}", .{ position, handle.kind });
        try describeHandle(&lines.writer, handle, buffer);
        try lines.writer.writeByte('\n');
    };
    try describeTree(&lines.writer, w, w.root, "", 0);
    observer.now = lines.toArrayList();
    if (out) |transcript| try writeChanges(transcript, observer.before.items, observer.now.items, step);
}

fn writeChanges(out: *Io.Writer, before: []const u8, now: []const u8, step: usize) !void {
    if (std.mem.eql(u8, before, now)) return;
    var old: std.StringArrayHashMapUnmanaged([]const u8) = .empty;
    defer old.deinit(std.heap.smp_allocator);
    var lines = std.mem.tokenizeScalar(u8, before, '\n');
    while (lines.next()) |line| try old.put(std.heap.smp_allocator, std.mem.sliceTo(line, ':'), line);
    lines = std.mem.tokenizeScalar(u8, now, '\n');
    while (lines.next()) |line| {
        const was = old.fetchSwapRemove(std.mem.sliceTo(line, ':'));
        if (was == null or !std.mem.eql(u8, was.?.value, line)) try out.print("{d} then {s}\n", .{ step, line });
    }
    for (old.keys()) |subject| try out.print("{d} then {s}: gone\n", .{ step, subject });
}

fn describeHandle(out: *Io.Writer, handle: World.Handle, buffer: []u8) !void {
    const fd = handle.fd;
    const flags = kernel.call(linux.fcntl, .{ fd, linux.F.GETFD, 0 }) orelse return out.writeAll(", closed");
    if (flags & linux.FD_CLOEXEC == 0) try out.writeAll(", inherited by children");
    switch (handle.kind) {
        .dir, .listing, .place => {},
        .file, .appending => {
            const stat = kernel.stat(fd);
            const access: linux.O = @bitCast(@as(u32, @intCast(linux.fcntl(fd, linux.F.GETFL, 0))));
            try out.print(", {t}, position {?d}, {d} bytes, {d} links", .{ access.ACCMODE, kernel.position(fd), stat.size, stat.nlink });
            if (access.APPEND) try out.writeAll(", appends");
            const info = kernel.readFile(linux.AT.FDCWD, try std.fmt.bufPrint(buffer[0..64], "/proc/self/fdinfo/{d}", .{fd}), buffer[64..]);
            if (std.mem.find(u8, info, " WRITE ") != null) try out.writeAll(", exclusive lock");
            if (std.mem.find(u8, info, " READ ") != null) try out.writeAll(", shared lock");
        },
        .pipe => try out.print(", {d} bytes unread, poll 0x{x}", .{ kernel.unread(fd), kernel.poll(fd, linux.POLL.IN, 0) }),
        .listener, .port, .stream, .datagram => try describeSocket(out, handle, buffer),
    }
}

fn describeSocket(out: *Io.Writer, handle: World.Handle, buffer: []u8) !void {
    const fd = handle.fd;
    try out.print(", poll 0x{x}", .{kernel.poll(fd, linux.POLL.IN | linux.POLL.PRI | kernel.poll_ended, 0)});
    inline for (.{ "DOMAIN", "TYPE", "PROTOCOL", "BROADCAST" }) |name| {
        try out.print(", " ++ name ++ " {d}", .{kernel.option(i32, fd, linux.SOL.SOCKET, @field(linux.SO, name))});
    }
    if (handle.kind == .listener) {
        // For a listener, the eighth word of `struct tcp_info` is the backlog.
        const backlog = kernel.option([8]u32, fd, linux.IPPROTO.TCP, linux.TCP.INFO)[7];
        return out.print(", backlog {d}, REUSEADDR {d}", .{ backlog, kernel.option(i32, fd, linux.SOL.SOCKET, linux.SO.REUSEADDR) });
    }
    // Even a peek would use up a pending error.
    if (kernel.unread(fd) == 0 or kernel.poll(fd, 0, 0) & linux.POLL.ERR != 0) return;
    const len = kernel.call(linux.recvfrom, .{ fd, buffer.ptr, buffer.len, linux.MSG.PEEK | linux.MSG.DONTWAIT, null, null }) orelse 0;
    try out.print(", {d} bytes unread: {f}", .{ kernel.unread(fd), Digest.of(buffer[0..len]) });
}

/// What `fillDir` makes is only counted.
pub const filler_prefix = "filler-";

fn describeTree(out: *Io.Writer, w: *World, parent: kernel.Fd, prefix: []const u8, depth: u8) anyerror!void {
    const dir = kernel.open(parent, if (depth == 0) "." else prefix[0 .. prefix.len - 1], .{ .DIRECTORY = true, .NOFOLLOW = true, .NOATIME = true }) orelse return;
    defer kernel.close(dir);
    var names: std.ArrayList([:0]const u8) = .empty;
    var fillers: usize = 0;
    var listing: kernel.Names = .{ .fd = dir };
    while (listing.next()) |name| {
        if (std.mem.startsWith(u8, name, filler_prefix)) fillers += 1 else try names.append(w.scratch.allocator(), w.print("{s}\x00", .{name})[0..name.len :0]);
    }
    if (fillers > 0) try out.print("{f}*: {d} files\n", .{ std.zig.fmtString(prefix), fillers });
    std.mem.sort([:0]const u8, names.items, {}, isBefore);
    for (names.items) |name| {
        const stat = kernel.statPath(dir, name, false) orelse continue;
        try out.print("{f}{f}: mode {o}, {d} links", .{ std.zig.fmtString(prefix), std.zig.fmtString(name), stat.mode, stat.nlink });
        if (stat.uid != linux.geteuid() or stat.gid != linux.getegid()) try out.print(", owner {d} {d}", .{ stat.uid, stat.gid });
        if (!isRecent(stat.mtime)) try out.print(", modified at {d}", .{kernel.nanoseconds(stat.mtime)});
        const mark = w.scratch.end_index;
        if (linux.S.ISREG(stat.mode)) try describeContents(out, w, dir, name, stat.size);
        if (linux.S.ISLNK(stat.mode)) {
            const target = w.alloc(u8, 2 * Io.Dir.max_path_bytes);
            const len = kernel.call(linux.readlinkat, .{ dir, name, target.ptr, target.len }) orelse 0;
            try out.print(", link to {f}", .{Digest.of(w.withoutRoot(target[0..len]))});
        }
        w.scratch.end_index = mark;
        try out.writeByte('\n');
        if (linux.S.ISDIR(stat.mode) and depth < 6) try describeTree(out, w, w.root, w.print("{s}{s}/", .{ prefix, name }), depth + 1);
    }
}

fn describeContents(out: *Io.Writer, w: *World, dir: kernel.Fd, name: []const u8, size: u64) !void {
    const fd = kernel.open(dir, name, .{ .NOATIME = true }) orelse return out.print(", {d} bytes", .{size});
    defer kernel.close(fd);
    const is_huge = size > 2 * World.most_bytes;
    const buffer = w.alloc(u8, if (is_huge) 16 * 1024 else size);
    try out.print(", {f}", .{Digest.of(kernel.read(fd, buffer))});
    if (!is_huge) return;
    _ = linux.lseek(fd, @intCast(size - buffer.len), linux.SEEK.SET);
    try out.print(" of {d} bytes, ending {f}", .{ size, Digest.of(kernel.read(fd, buffer)) });
}

fn isBefore(_: void, a: [:0]const u8, b: [:0]const u8) bool {
    return std.mem.lessThan(u8, a, b);
}

/// Whether the kernel chose this time, and not the program.
pub fn isRecent(time: anytype) bool {
    return @abs(kernel.nanoseconds(time) - kernel.now(.real)) < std.time.ns_per_hour;
}

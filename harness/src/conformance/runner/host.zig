//! Finds out whether this machine can run the cases, so that its trouble is never taken for the
//! runtime's fault. The checks run in a process of their own, which a lack of memory may kill.

const builtin = @import("builtin");
const std = @import("std");
const Io = std.Io;
const posix = @import("iobench").conformance.posix;
const os = @import("iobench").conformance.os;
const Complaint = @import("Complaint.zig");
const folders = @import("folders.zig");
const subject = @import("subject.zig");

/// The first argument that makes the executable check the host. The second is a `Check`.
pub const flag = "--check-host";

pub const Check = enum {
    /// Before the first case: limits, and what the file system and the network can do.
    features,
    /// After every case that did not pass: `TMPDIR` still takes a file.
    quick,
    /// After a sign of shortage: as much of everything as the most demanding case uses.
    capacity,
};

/// What a shortage on the host looks like in a case's evidence. A runtime's fault can look the same.
pub const signs = [_][]const u8{
    "NoSpaceLeft",   "DiskQuota", "SystemResources", "QuotaExceeded", "OutOfMemory", "ConcurrencyUnavailable", "no concurrency",
    "out of memory", "ENOSPC",    "EDQUOT",          "EMFILE",        "ENFILE",      "ENOMEM",                 "EAGAIN",
    "SIGKILL",       "Bus error",
};

const capacity = .{ .disk_bytes = 16 << 20, .files = 2500, .threads = 256, .memory_bytes = 128 << 20 };
/// Cases write at offsets up to this, in sparse files.
const largest_file = 6 << 30;

/// Prints the trouble, if there is any, on stderr.
pub fn main(process: subject.Process, check: Check) !u8 {
    var complaint: Complaint = .{ .arena = process.arena };
    run(process, check, &complaint) catch {
        try Io.File.stderr().writeStreamingAll(process.plain, complaint.text);
        return 2;
    };
    return 0;
}

fn run(process: subject.Process, check: Check, complaint: *Complaint) Complaint.Error!void {
    if (check == .features and !os.is_windows) try checkLimits(complaint);
    var step: []const u8 = undefined;
    useFolder(process, check, &step) catch |err| return complaint.raise(
        "cannot {s} in {s}: {s}. Set " ++ folders.variable ++ " to a writable folder on " ++
            (if (os.is_windows) "NTFS" else "a Unix file system") ++ " with {Bi} free.",
        .{ step, folders.root(process), explain(err), capacity.disk_bytes },
    );
    if (check == .features and !os.is_windows) try checkDevices(process.plain, complaint);
    if (check != .capacity) return;
    startThreads(process.plain) catch |err| return complaint.raise(
        "cannot start {d} threads: {t}. Raise the limit on processes (ulimit -u, or the container's pids limit).",
        .{ capacity.threads, err },
    );
    const memory = std.heap.page_allocator.alloc(u8, capacity.memory_bytes) catch return complaint.raise("{s}", .{no_memory});
    @memset(memory, 1);
    std.mem.doNotOptimizeAway(memory.ptr);
}

pub const no_memory = "there is not enough memory. Free some, raise the container's limit, or lower --jobs.";

fn checkLimits(complaint: *Complaint) !void {
    inline for (.{
        // The cases raise their own soft limit on descriptors.
        .{ .NOFILE, "max", 1024, "open files", "-n" },
        .{ .FSIZE, "cur", largest_file, "bytes in a file", "-f" },
        .{ .CPU, "cur", 60, "seconds of CPU time", "-t" },
    } ++ if (builtin.os.tag != .linux) .{} else .{
        // Linux counts threads and their stacks here. Other systems do not, and start with lower limits.
        .{ .NPROC, "cur", 2 * capacity.threads, "processes", "-u" },
        .{ .AS, "cur", @min(8 << 30, std.math.maxInt(usize)), "bytes of address space", "-v" },
        .{ .DATA, "cur", @min(8 << 30, std.math.maxInt(usize)), "bytes of data", "-d" },
    }) |row| {
        const resource, const field, const needed, const unit, const option = row;
        const limit = @field(std.posix.getrlimit(resource) catch unreachable, field);
        if (limit < needed) return complaint.raise(
            "the limit is {d} {s}, and the cases need {d}. Raise it with ulimit {s}.",
            .{ limit, unit, needed, option },
        );
    }
}

/// Sets `step` to what it is about to try.
fn useFolder(process: subject.Process, check: Check, step: *[]const u8) !void {
    const io = process.plain;
    step.* = "create a folder";
    const path = try folders.make(process);
    defer folders.remove(io, .cwd(), path);
    const dir = try Io.Dir.cwd().openDir(io, path, .{});
    defer dir.close(io);
    step.* = "create a file";
    const file = try dir.createFile(io, "file", .{});
    defer file.close(io);
    for (0..if (check == .capacity) capacity.files else 4) |number| {
        (try dir.createFile(io, try std.fmt.allocPrint(process.arena, "{d}", .{number}), .{})).close(io);
    }
    step.* = "write a file";
    // Random, because a file system may compress.
    const block = try process.arena.alloc(u8, 64 * 1024);
    io.random(block);
    for (0..if (check == .capacity) capacity.disk_bytes / block.len else 4) |_| try file.writeStreamingAll(io, block);
    // On Windows, a link needs a privilege, and the cases that need one ask.
    if (check != .features or os.is_windows) return;

    step.* = "create a symbolic link";
    try dir.symLink(io, "file", "link", .{});
    step.* = "follow a symbolic link";
    try dir.access(io, "link", .{});
    step.* = "create a hard link";
    try dir.hardLink("file", dir, "twin", io, .{});
    step.* = "use any byte in a file's name";
    if (posix.is_linux) try dir.createDir(io, "\xff\\\n*", .default_dir);
    step.* = "lock a file";
    const twin = try dir.openFile(io, "twin", .{});
    defer twin.close(io);
    if (!try file.tryLock(io, .exclusive) or try twin.tryLock(io, .shared)) return error.NoEffect;
    step.* = "set a file's permissions";
    try file.setPermissions(io, .fromMode(0o614));
    if ((try file.stat(io)).permissions.toMode() & 0o777 != 0o614) return error.NoEffect;
    step.* = "make a large sparse file";
    try file.setLength(io, largest_file);
}

fn checkDevices(io: Io, complaint: *Complaint) !void {
    for ([_][]const u8{ "/dev/null", "/dev/zero" } ++ if (posix.is_linux) .{"/proc/self/task"} else .{}) |path| {
        Io.Dir.cwd().access(io, path, .{}) catch |err| return complaint.raise("the cases need {s}: {s}.", .{ path, explain(err) });
    }
    useLoopback(io) catch |err|
        return complaint.raise("cannot connect to 127.0.0.1: {t}. To start the loopback interface, run: ip link set lo up", .{err});
}

fn useLoopback(io: Io) !void {
    var server = try Io.net.IpAddress.listen(&.{ .ip4 = .loopback(0) }, io, .{});
    defer server.deinit(io);
    (try server.socket.address.connect(io, .{ .mode = .stream })).close(io);
}

/// With 32 bits, the usual 16 MiB would use up the addresses, which is no shortage of the host's.
const stack_size = if (@sizeOf(usize) == 4) 1 << 20 else std.Thread.SpawnConfig.default_stack_size;

/// They end with the process.
fn startThreads(io: Io) !void {
    for (0..capacity.threads) |_| (try std.Thread.spawn(.{ .stack_size = stack_size }, rest, .{io})).detach();
}

fn rest(io: Io) void {
    io.sleep(.fromSeconds(3600), .awake) catch {};
}

pub fn explain(err: anyerror) []const u8 {
    return switch (err) {
        error.NoSpaceLeft => "the disk is full, or has no free inodes",
        error.DiskQuota => "the disk quota is used up",
        error.ReadOnlyFileSystem => "the file system is read-only",
        error.FileNotFound => "it does not exist",
        error.NotDir => "a part of the path is not a folder",
        error.AccessDenied, error.PermissionDenied => "permission denied",
        error.BrokenPipe => "nothing reads it any more",
        error.NoEffect, error.OperationUnsupported, error.FileLocksUnsupported => "the file system does not support this",
        else => @errorName(err),
    };
}

//! Tells a deadlock of a process's threads from a slow test, on any runtime whose tasks are threads.

const std = @import("std");
const Io = std.Io;
const posix = @import("iobench").conformance.posix;

/// Null unless every thread waits at a futex with no timeout, and the process has no child. Otherwise a number
/// that changes whenever one of the threads has run.
pub fn of(io: Io, pid: posix.Pid) ?u64 {
    if (!posix.is_linux) return null;
    var buffer: [256]u8 = undefined;
    const path = std.fmt.bufPrint(&buffer, "/proc/{d}/task", .{pid}) catch unreachable;
    const threads = Io.Dir.cwd().openDir(io, path, .{ .iterate = true }) catch return null;
    defer threads.close(io);
    var hash: std.hash.Wyhash = .init(0);
    var entries = threads.iterate();
    while (entries.next(io) catch return null) |entry| {
        const thread = threads.openDir(io, entry.name, .{}) catch return null;
        defer thread.close(io);
        if (!waitsForEver(thread.readFile(io, "syscall", &buffer) catch return null)) return null;
        if ((thread.readFile(io, "children", &buffer) catch return null).len > 0) return null;
        hash.update(thread.readFile(io, "schedstat", &buffer) catch return null);
    }
    return hash.final();
}

/// `call` is the number of a system call, and its arguments.
fn waitsForEver(call: []const u8) bool {
    var words = std.mem.tokenizeScalar(u8, call, ' ');
    var numbers: [5]u64 = undefined;
    for (&numbers) |*number| number.* = std.fmt.parseInt(u64, words.next() orelse "", 0) catch return false;
    const which, _, const operation, _, const timeout = numbers;
    const linux = std.os.linux;
    const command = std.enums.fromInt(linux.FUTEX_COMMAND, operation & 0x7f) orelse return false;
    const is_futex = @hasField(linux.SYS, "futex") and which == @intFromEnum(linux.SYS.futex);
    return is_futex and (command == .WAIT or command == .WAIT_BITSET) and timeout == 0;
}

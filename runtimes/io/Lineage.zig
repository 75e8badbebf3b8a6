//! Tells a runtime that it is in the child of a `fork`, at the cost of one load.

const std = @import("std");
const linux = std.os.linux;
const ThreadLock = @import("fiber").ThreadLock;
const Lineage = @This();

/// The process that the runtime's threads and descriptors belong to.
process: linux.pid_t,
/// Holds the present process's id, or 0: the kernel clears it in a child. Monotonic, since every
/// thread stores the same. Where the kernel cannot do that, it stays 0.
mark: *std.atomic.Value(linux.pid_t),

var lock: ThreadLock = .{};
var never_set: std.atomic.Value(linux.pid_t) = .init(0);
var shared_mark: ?*std.atomic.Value(linux.pid_t) = null;

pub fn init() Lineage {
    lock.acquire();
    defer lock.release();
    if (shared_mark == null) shared_mark = mapMark() orelse &never_set;
    return .{ .process = linux.getpid(), .mark = shared_mark.? };
}

fn mapMark() ?*std.atomic.Value(linux.pid_t) {
    const flags: linux.MAP = .{ .TYPE = .PRIVATE, .ANONYMOUS = true };
    const read_write: linux.PROT = .{ .READ = true, .WRITE = true };
    const page = std.posix.mmap(null, std.heap.pageSize(), read_write, flags, -1, 0) catch return null;
    if (linux.madvise(page.ptr, page.len, linux.MADV.WIPEONFORK) == 0) return @ptrCast(page.ptr);
    std.posix.munmap(page);
    return null;
}

pub inline fn isForked(lineage: *const Lineage) bool {
    return lineage.mark.load(.monotonic) != lineage.process and lineage.askKernel();
}

noinline fn askKernel(lineage: *const Lineage) bool {
    const present = linux.getpid();
    if (lineage.mark != &never_set) lineage.mark.store(present, .monotonic);
    return present != lineage.process;
}

/// Ends the child. It takes no lock, since a thread that the child lacks may hold any.
pub fn refuse(comptime reason: []const u8) noreturn {
    const message = "this runtime's io cannot be used in the child of a fork: " ++ reason ++ "\n";
    _ = linux.write(linux.STDERR_FILENO, message, message.len);
    std.process.abort();
}

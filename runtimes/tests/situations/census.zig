//! What the process holds, counted with no call to the runtime under test.

const std = @import("std");
const Io = std.Io;

pub fn threadCount() !usize {
    return entryCount("/proc/self/task");
}

/// Includes the one that the count itself needs.
pub fn descriptorCount() !usize {
    return entryCount("/proc/self/fd");
}

fn entryCount(path: []const u8) !usize {
    const plain = Io.Threaded.global_single_threaded.io();
    const dir = try Io.Dir.cwd().openDir(plain, path, .{ .iterate = true });
    defer dir.close(plain);
    var count: usize = 0;
    var entries = dir.iterate();
    while (try entries.next(plain)) |_| count += 1;
    return count;
}

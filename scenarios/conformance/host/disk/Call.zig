//! One call that reaches a file system, as a row of the table in `calls.zig`.

const std = @import("std");
const SlowDisk = @import("../../fixtures/slow_disk/SlowDisk.zig");
const Call = @This();

/// A part of its cases' names.
name: []const u8,
cites: []const u8,
/// The names in its error set.
errors: []const [:0]const u8,
/// The requests that do its work.
requests: SlowDisk.Requests,
effect: Effect,
traits: Traits,

/// What a success must have done. The names are those of a `Site`.
pub const Effect = union(enum) {
    /// Nothing that shows. The call checks what it returns.
    none,
    /// Nothing that shows in the folder, but one of the requests has succeeded.
    served,
    /// "new" exists.
    creates: std.Io.File.Kind,
    deletes: []const u8,
    /// "spare" has become "new".
    moves,
    sets_mode: []const u8,
    sets_time,
    sets_length,
    lists,
    reads,
    writes,
    copies: enum { from_disk, to_disk, within_disk, to_socket },
    /// The file's descriptor is free, and its flush has succeeded.
    closes,
};

pub const Traits = struct {
    /// It looks a name up on the disk.
    has_path: bool = false,
    /// It moves the file's position.
    streams: bool = false,
    /// It takes several steps, so an error may leave a part of its effect, and does not tell which.
    has_steps: bool = false,
    /// The file uses the page cache.
    is_cached: bool = false,
    /// It moves more bytes than one request holds.
    is_large: bool = false,
    is_map: bool = false,
    /// It starts a process, which takes too long to do many times.
    spawns: bool = false,
    first_zig_minor: u16 = 0,
    /// The file has this lock beforehand.
    lock: std.Io.File.Lock = .none,
    needs: enum { nothing, map, atomic_file, listener } = .nothing,
};

pub fn movesData(call: Call) bool {
    return switch (call.effect) {
        .lists, .reads, .writes, .copies => true,
        else => false,
    };
}

pub fn hasError(call: Call, name: []const u8) bool {
    for (call.errors) |known| if (std.mem.eql(u8, known, name)) return true;
    return false;
}

/// False if it can only succeed or be canceled.
pub fn canFail(call: Call) bool {
    return call.errors.len > 1;
}

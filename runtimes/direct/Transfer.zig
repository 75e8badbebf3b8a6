//! One read or write, from its request to its last completion. It may take several entries.

const std = @import("std");
const linux = std.os.linux;
const errors = @import("errors.zig");
const File = @import("File.zig");
const Pool = @import("Pool.zig");
const Transfer = @This();

/// Not to be followed once the transfer is finished: the file may have been closed.
file: *File,
kind: enum { read, write },
/// The aligned range of the file, which starts at the start of the buffer.
offset: u64,
span: u32,
/// The part of that range which the caller asked for.
skip: u32 = 0,
len: u32,
tag: u64,
/// Who gets the outcome: `Engine.next`, a call that waits for this one, or, once that call has
/// been cancelled, nobody.
claimant: enum { queue, call, nobody } = .queue,
moved: u32 = 0,
/// Null while in flight.
outcome: ?linux.E = null,

/// The entry for what is left to move. `index` is that of its buffer.
pub fn entry(transfer: *const Transfer, pool: *const Pool, index: u16) linux.io_uring_sqe {
    const file = transfer.file;
    const opcode: linux.IORING_OP = switch (transfer.kind) {
        .read => if (file.uses(.fixedbufs)) .READ_FIXED else .READ,
        .write => if (file.uses(.fixedbufs)) .WRITE_FIXED else .WRITE,
    };
    const rest = pool.bytesOf(index)[transfer.moved..transfer.span];
    const target = if (file.uses(.fixedfiles)) file.index else file.handle;
    var result: linux.io_uring_sqe = undefined;
    result.prep_rw(opcode, target, @intFromPtr(rest.ptr), rest.len, transfer.offset + transfer.moved);
    if (file.uses(.fixedbufs)) result.buf_index = pool.regionOf(index);
    if (file.uses(.fixedfiles)) result.flags |= linux.IOSQE_FIXED_FILE;
    result.user_data = index;
    return result;
}

/// Takes an entry's result. Unless that sets `outcome`, the rest needs another entry.
pub fn account(transfer: *Transfer, result: i32) void {
    std.debug.assert(transfer.outcome == null); // One entry, one result.
    switch (errors.codeOf(result)) {
        .SUCCESS => transfer.moved += @intCast(result),
        // CANCELED: the thread that submitted it has ended, and the task has moved on.
        .AGAIN, .INTR, .CANCELED => return,
        else => |code| return transfer.finish(code),
    }
    if (transfer.moved >= transfer.skip + transfer.len) return transfer.finish(.SUCCESS);
    switch (transfer.kind) {
        // A direct read stops between two boundaries only at the end of the file.
        .read => if (result == 0 or transfer.moved % transfer.file.alignment != 0) transfer.finish(.SUCCESS),
        // No progress and no cause: Linux 6.1 loses both when it continues a polled write itself.
        .write => if (result == 0) transfer.finish(.IO),
    }
}

fn finish(transfer: *Transfer, outcome: linux.E) void {
    transfer.outcome = outcome;
}

/// How many of the bytes that were asked for have been moved.
pub fn useful(transfer: *const Transfer) u32 {
    return @min(transfer.len, transfer.moved -| transfer.skip);
}

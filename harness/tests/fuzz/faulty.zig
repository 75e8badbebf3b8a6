//! `std.Io.Threaded` with the fault that the variable FAULT names, or with none.

const std = @import("std");
const iobench = @import("iobench");
const Io = std.Io;

var inner: Io = undefined;
var stall_mark: [:0]const u8 = undefined;

pub fn run(job: iobench.Job) !void {
    var threaded: Io.Threaded = .init(job.gpa, .{ .environ = job.environ });
    defer threaded.deinit();
    inner = threaded.io();
    var table = inner.vtable.*;
    const Fault = enum { none, no_shrinking, crash, hang, stalled_host, lost_cancel, two_in_batches, no_start };
    switch (std.meta.stringToEnum(Fault, job.environ.getPosix("FAULT") orelse "none").?) {
        .none => {},
        .no_shrinking => table.fileSetLength = onlyGrow,
        .crash => table.fileSetLength = crash,
        .hang => table.fileSetLength = hang,
        .stalled_host => {
            stall_mark = job.environ.getPosix("STALL_MARK").?;
            table.fileSetLength = stallOnce;
        },
        .lost_cancel => table.groupCancel = onlyAwait,
        .two_in_batches => table.batchAwaitConcurrent = hastyAndForgetful,
        .no_start => return error.NoRing,
    }
    try job.run(.{ .userdata = inner.userdata, .vtable = &table });
}

fn onlyGrow(_: ?*anyopaque, file: Io.File, length: u64) Io.File.SetLengthError!void {
    const now = file.length(inner) catch |err| if (err == error.Canceled) return error.Canceled else 0;
    return file.setLength(inner, @max(length, now));
}

fn crash(_: ?*anyopaque, _: Io.File, _: u64) Io.File.SetLengthError!void {
    @panic("planted");
}

fn hang(_: ?*anyopaque, _: Io.File, _: u64) Io.File.SetLengthError!void {
    while (true) _ = std.posix.poll(&.{}, -1) catch {};
}

/// No fault of the runtime's: one process of the whole search stands still, as on a frozen disk.
fn stallOnce(_: ?*anyopaque, file: Io.File, length: u64) Io.File.SetLengthError!void {
    if (std.os.linux.mkdir(stall_mark, 0o700) == 0) std.posix.raise(.STOP) catch {};
    return file.setLength(inner, length);
}

fn onlyAwait(userdata: ?*anyopaque, group: *Io.Group, token: *anyopaque) void {
    inner.vtable.groupAwait(userdata, group, token) catch inner.recancel();
}

/// A short timeout ends at once, and so is early. Apart from that, a write loses its header.
fn hastyAndForgetful(_: ?*anyopaque, batch: *Io.Batch, timeout: Io.Timeout) Io.Batch.AwaitConcurrentError!void {
    var index = batch.submitted.head;
    while (index != .none) : (index = batch.storage[index.toIndex()].submission.node.next) {
        const operation = &batch.storage[index.toIndex()].submission.operation;
        if (operation.* == .file_write_streaming) operation.file_write_streaming.header = "";
    }
    const left = timeout.toDurationFromNow(inner) orelse return batch.awaitConcurrent(inner, .none);
    const at_once: Io.Timeout = .{ .duration = .{ .raw = .zero, .clock = .awake } };
    return batch.awaitConcurrent(inner, if (left.raw.toSeconds() < 1) at_once else timeout);
}

//! Ends the runner or the fuzzer: any error becomes a message and the exit status 2.

const std = @import("std");
const Io = std.Io;
const allocPrint = std.fmt.allocPrint;
const Complaint = @import("Complaint.zig");
const explain = @import("host.zig").explain;
const Process = @import("subject.zig").Process;

/// Calls `run` with `process`, `args`, standard output and a `Complaint`. `what` names its work.
pub fn of(comptime run: anytype, comptime what: []const u8, process: Process, args: []const [:0]const u8) !u8 {
    var complaint: Complaint = .{ .arena = process.arena };
    var buffer: [4096]u8 = undefined;
    var stdout = Io.File.stdout().writerStreaming(process.plain, &buffer);
    const err: anyerror = if (run(process, args, &stdout.interface, &complaint)) |status| flushed: {
        stdout.interface.flush() catch |err| break :flushed err;
        return status;
    } else |err| err;
    const text = if (err == error.BadInput)
        complaint.text
    else if (stdout.err) |cause|
        try allocPrint(process.arena, "cannot write to standard output: {s}.", .{explain(cause)})
    else if (err == error.KeeperGone)
        "a process that runs the programs has ended. Check the room in TMPDIR, and the limits on processes and memory."
    else
        try allocPrint(process.arena, "this machine cannot run " ++ what ++ ": {s}.", .{explain(err)});
    const line = try allocPrint(process.arena, "error: {s}\n", .{std.mem.trimEnd(u8, text, "\n")});
    Io.File.stderr().writeStreamingAll(process.plain, line) catch {}; // The status still tells.
    return 2;
}

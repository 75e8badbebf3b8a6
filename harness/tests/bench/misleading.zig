//! `Threaded`, but the call that the variable FAULT names reports success and does the wrong thing.

const std = @import("std");
const iobench = @import("iobench");
const forward = iobench.forward;
const Io = std.Io;

var sound: Io = undefined;
var fault: []const u8 = "";
var datagrams: std.atomic.Value(u32) = .init(0);

pub fn run(job: iobench.Job) !void {
    var threaded: Io.Threaded = .init(job.gpa, .{ .environ = job.environ });
    defer threaded.deinit();
    sound = threaded.io();
    fault = job.environ.getPosix("FAULT").?;
    try job.run(.{ .userdata = null, .vtable = &vtable });
}

const vtable = forward.vtable(struct {
    pub fn call(comptime name: []const u8, _: ?*anyopaque, arguments: anytype) forward.Result(name) {
        if (@hasDecl(faults, name) and std.mem.eql(u8, std.mem.trimEnd(u8, fault, "!"), name)) return @field(faults, name)(arguments);
        return forward.to(sound, name, arguments);
    }
});

const faults = struct {
    /// Changes the result.
    pub fn async(a: anytype) forward.Result("async") {
        a[4](a[2].ptr, a[0].ptr);
        a[0][0] +%= 1;
        return null;
    }

    /// Never runs the task.
    pub fn groupAsync(_: anytype) void {}

    /// Never runs the task.
    pub fn groupConcurrent(_: anytype) forward.Result("groupConcurrent") {}

    /// Returns at once.
    pub fn sleep(_: anytype) forward.Result("sleep") {}

    /// Sets the event that it should wait for.
    pub fn futexWait(a: anytype) forward.Result("futexWait") {
        @atomicStore(u32, @constCast(a[0]), @intFromEnum(Io.Event.is_set), .release);
    }

    /// Opens the same file for every name.
    pub fn dirOpenFile(a: anytype) forward.Result("dirOpenFile") {
        return forward.to(sound, "dirOpenFile", .{ a[0], "0", a[2] });
    }

    /// Describes the same file for every name.
    pub fn dirStatFile(a: anytype) forward.Result("dirStatFile") {
        return forward.to(sound, "dirStatFile", .{ a[0], "0", a[2] });
    }

    /// Does nothing.
    pub fn dirRename(_: anytype) forward.Result("dirRename") {}

    /// Loses the entry named "3".
    pub fn dirRead(a: anytype) forward.Result("dirRead") {
        const count = try forward.to(sound, "dirRead", a);
        return if (count == 1 and std.mem.eql(u8, a[1][0].name, "3")) 0 else count;
    }

    /// Changes the last byte that it read.
    pub fn fileReadPositional(a: anytype) forward.Result("fileReadPositional") {
        const len = try forward.to(sound, "fileReadPositional", a);
        if (len > 0) a[1][0][len - 1] ^= 1;
        return len;
    }

    /// Writes only at the start of a file.
    pub fn fileWritePositional(a: anytype) forward.Result("fileWritePositional") {
        return if (a[4] == 0) forward.to(sound, "fileWritePositional", a) else a[2][0].len;
    }

    /// Makes each short write to a file or a pipe twice.
    pub fn operate(a: anytype) forward.Result("operate") {
        if (a[0] == .file_write_streaming and a[0].file_write_streaming.data[0].len < 100) _ = try sound.operate(a[0]);
        return sound.operate(a[0]);
    }

    /// Changes the last byte of each long read.
    pub fn netRead(a: anytype) forward.Result("netRead") {
        const len = try forward.to(sound, "netRead", a);
        if (len >= 64) a[1][0][len - 1] +%= 1;
        return len;
    }

    /// Sends every datagram but the first too short, or not at all if FAULT ends with "!".
    pub fn netSend(a: anytype) forward.Result("netSend") {
        if (datagrams.fetchAdd(1, .monotonic) == 0) return forward.to(sound, "netSend", a);
        if (std.mem.endsWith(u8, fault, "!")) return .{ error.NetworkDown, 0 };
        const len = a[1][0].data_len;
        defer a[1][0].data_len = len;
        a[1][0].data_len -= 1;
        return forward.to(sound, "netSend", a);
    }

    /// Says that every child succeeded.
    pub fn childWait(a: anytype) forward.Result("childWait") {
        _ = try forward.to(sound, "childWait", a);
        return .{ .exited = 0 };
    }

    /// Runs another program.
    pub fn processSpawn(a: anytype) forward.Result("processSpawn") {
        var options = a[0];
        options.argv = &.{ "/bin/sh", "-c", "echo other" };
        return forward.to(sound, "processSpawn", .{options});
    }
};

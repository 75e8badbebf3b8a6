//! Threaded, except that it spoils what `LOSSY` names: positional `reads` or `writes`, new `folders`, or every
//! tenth read from `sockets`. It also logs, as runtimes may.

const std = @import("std");
const iobench = @import("iobench");
const Io = std.Io;

var real: Io = undefined;

pub fn run(job: iobench.Job) !void {
    std.debug.print("lossy is starting\n", .{});
    var threaded: Io.Threaded = .init(job.gpa, .{ .environ = job.environ });
    defer threaded.deinit();
    real = threaded.io();
    var vtable = real.vtable.*;
    const spoiled = job.environ.getPosix("LOSSY") orelse "";
    if (std.mem.eql(u8, spoiled, "start")) return error.Unsupported;
    if (std.mem.eql(u8, spoiled, "reads")) vtable.fileReadPositional = read;
    if (std.mem.eql(u8, spoiled, "writes")) vtable.fileWritePositional = write;
    if (std.mem.eql(u8, spoiled, "folders")) vtable.dirCreateDir = createDir;
    if (std.mem.eql(u8, spoiled, "sockets")) vtable.netRead = receive;
    try job.run(.{ .userdata = real.userdata, .vtable = &vtable });
}

fn createDir(_: ?*anyopaque, _: Io.Dir, _: []const u8, _: Io.Dir.Permissions) Io.Dir.CreateDirError!void {}

threadlocal var received: usize = 0;

fn receive(userdata: ?*anyopaque, socket: Io.net.Socket.Handle, data: [][]u8) Io.net.Stream.Reader.Error!usize {
    const length = try real.vtable.netRead(userdata, socket, data);
    received += 1;
    return if (received % 10 == 0) 0 else length;
}

fn read(userdata: ?*anyopaque, file: Io.File, data: []const []u8, offset: u64) Io.File.ReadPositionalError!usize {
    const length = try real.vtable.fileReadPositional(userdata, file, data, offset);
    if (length > 0) data[0][0] = '#';
    return length;
}

fn write(_: ?*anyopaque, _: Io.File, header: []const u8, data: []const []const u8, splat: usize, _: u64) Io.File.WritePositionalError!usize {
    return header.len + Io.Writer.countSplat(data, splat);
}

//! `evented`, ignoring the one option that the executable is named for, such as `dirOpenFile.lock`. Under
//! the name `list` it prints the names of all options, and under any other without a dot it ignores none.
//!
//! Threaded would not do, since it ignores some options itself.

const std = @import("std");
const Io = std.Io;
const evented = @import("evented");
const iobench = @import("iobench");
const forward = iobench.forward;
const options = @import("options.zig");

var inner: *const Io.VTable = undefined;
var ignored: []const u8 = "";
var path: [Io.Dir.max_path_bytes]u8 = undefined;

pub fn run(job: iobench.Job) !void {
    const plain = Io.Threaded.global_single_threaded.io();
    const name = Io.Dir.path.basename(path[0..try std.process.executablePath(plain, &path)]);
    if (std.mem.eql(u8, name, "list")) {
        inline for (options.names) |each| try Io.File.stdout().writeStreamingAll(plain, each ++ "\n");
        std.process.exit(0);
    }
    if (std.mem.findScalar(u8, name, '.') != null) ignored = for (options.names) |each| {
        if (std.mem.eql(u8, each, name)) break each;
    } else return error.NoSuchOption;

    const rt = try evented.Runtime.init(job.gpa, .{ .environ = job.environ, .threads = job.threads });
    defer rt.deinit();
    inner = rt.io().vtable;
    job.describe(.{ .backend = @tagName(rt.backend()), .threads = rt.threads() });
    try job.run(.{ .userdata = rt.io().userdata, .vtable = &comptime forward.vtable(@This()) });
}

pub fn call(comptime entry: []const u8, userdata: ?*anyopaque, arguments: anytype) forward.Result(entry) {
    var changed = arguments;
    inline for (0..arguments.len) |index| if (@sizeOf(@TypeOf(arguments[index])) > 0)
        options.ignore(entry, &changed[index], ignored);
    return forward.to(.{ .userdata = userdata, .vtable = inner }, entry, changed);
}

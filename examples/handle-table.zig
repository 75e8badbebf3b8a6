//! A partial `Io` with virtual handles: files alone, on one thread. A handle is an index into a
//! table, as in a sandbox or a virtual file system, and means nothing to the kernel.
//!
//!     iobench conform --runtime examples/handle-table.zig

const std = @import("std");
const Io = std.Io;
const iobench = @import("iobench");
const forward = iobench.forward;

/// The cases that need one of these are reported as not offered.
pub const leaves_out = .{
    .real_handles,      .network,               .processes,           .concurrency,
    .batchAwaitAsync,   .fileMemoryMapCreate,   .dirCreateFileAtomic, .dirSetFileOwner,
    .dirRealPath,       .dirRealPathFile,       .fileRealPath,        .dirSetTimestamps,
    .fileSetTimestamps, .processExecutablePath, .progressParentFile,
};

const Handle = Io.File.Handle;
const first_handle = 1_000_000;

var host: Io = undefined;
var table: [1024]?Handle = @splat(null);

pub fn run(job: iobench.Job) !void {
    var threaded: Io.Threaded = .init(job.gpa, .{ .environ = job.environ, .async_limit = .nothing, .concurrent_limit = .nothing });
    defer threaded.deinit();
    host = threaded.io();
    job.describe(.{ .backend = "handle table", .threads = 1 });
    try job.run(.{ .userdata = null, .vtable = &comptime forward.vtable(@This()) });
}

pub fn call(comptime name: []const u8, _: ?*anyopaque, arguments: anytype) forward.Result(name) {
    if (@hasDecl(special, name)) return @call(.auto, @field(special, name), arguments);
    return pass(name, arguments);
}

/// Calls the host with real handles, and gives a handle that comes back a place in the table.
fn pass(comptime name: []const u8, arguments: anytype) forward.Result(name) {
    var translated = arguments;
    inline for (&translated) |*argument| {
        if (comptime isHandle(@TypeOf(argument.*))) argument.handle = real(argument.handle);
    }
    const result = forward.to(host, name, translated);
    const info = @typeInfo(@TypeOf(result));
    if (comptime info != .error_union or !isHandle(info.error_union.payload)) return result;
    var opened = try result;
    const index = std.mem.findScalar(?Handle, &table, null) orelse @panic("the handle table is full");
    table[index] = opened.handle;
    opened.handle = @intCast(first_handle + index);
    return opened;
}

fn isHandle(comptime T: type) bool {
    return T == Io.File or T == Io.Dir;
}

/// The working directory and the standard streams keep their numbers.
fn real(handle: Handle) Handle {
    if (handle == Io.Dir.cwd().handle or handle <= Io.File.stderr().handle) return handle;
    return (if (handle >= first_handle) table[@intCast(handle - first_handle)] else null) orelse
        @panic("this Io never opened that handle");
}

fn release(handle: Handle) Handle {
    defer table[@intCast(handle - first_handle)] = null;
    return real(handle);
}

/// The calls whose handles lie deeper than their arguments, and those that std's own would get wrong.
const special = struct {
    pub fn fileClose(files: []const Io.File) void {
        for (files) |file| Io.File.close(.{ .handle = release(file.handle), .flags = file.flags }, host);
    }

    pub fn dirClose(dirs: []const Io.Dir) void {
        for (dirs) |dir| Io.Dir.close(.{ .handle = release(dir.handle) }, host);
    }

    pub fn dirRead(reader: *Io.Dir.Reader, entries: []Io.Dir.Entry) !usize {
        const virtual = reader.dir;
        defer reader.dir = virtual;
        reader.dir.handle = real(virtual.handle);
        return reader.read(host, entries);
    }

    pub fn operate(operation: Io.Operation) !Io.Operation.Result {
        var translated = operation;
        switch (translated) {
            inline else => |*each| if (@hasField(@TypeOf(each.*), "file")) {
                each.file.handle = real(each.file.handle);
            },
        }
        return host.operate(translated);
    }

    pub fn fileWriteFileStreaming(_: Io.File, _: []const u8, _: *Io.File.Reader, _: Io.Limit) !usize {
        return error.Unimplemented;
    }

    pub fn fileWriteFilePositional(_: Io.File, _: []const u8, _: *Io.File.Reader, _: Io.Limit, _: u64) !usize {
        return error.Unimplemented;
    }

    pub fn dirStatFile(dir: Io.Dir, path: []const u8, options: Io.Dir.StatFileOptions) forward.Result("dirStatFile") {
        if (Io.Dir.path.basename(path).len > Io.Dir.max_name_bytes) return error.NameTooLong;
        return pass("dirStatFile", .{ dir, path, options });
    }

    pub fn dirCreateDirPath(dir: Io.Dir, path: []const u8, permissions: Io.Dir.Permissions) forward.Result("dirCreateDirPath") {
        return pass("dirCreateDirPath", .{ dir, path, permissions }) catch |err| {
            const stat = dirStatFile(dir, path, .{}) catch return err;
            return if (stat.kind == .directory) .existed else err;
        };
    }
};

//! Memory maps that are copies of their file.
//!
//! The kernel cannot map every file. And the contract promises zeroes past the end of a file, where
//! Linux gives SIGBUS for any whole page. Such a map becomes a copy, which `read` and `write` keep in
//! step with the file.

const std = @import("std");
const Io = std.Io;
const File = Io.File;
const linux = std.os.linux;
const MemoryMap = File.MemoryMap;
const CreateError = MemoryMap.CreateError;
const blocking = @import("blocking.zig");
const errors = @import("errors.zig");
const files = @import("files.zig");
const metadata = @import("metadata.zig");
const routes = @import("routes.zig");
const Services = @import("Services.zig");

pub fn fileMemoryMapCreate(caller: anytype, file: File, options: MemoryMap.CreateOptions) CreateError!MemoryMap {
    const status = metadata.fileStat(caller, file) catch |err| return errors.narrow(CreateError, err);
    const wait: blocking.Wait = if (options.len <= routes.brief_bytes_max) .seldom else .likely;
    var map = try blocking.call(caller, wait, create, .{ caller.services(), file, status, options });
    errdefer map.destroy(caller.services().threaded.io());
    if (map.section == null and !options.undefined_contents) try fileMemoryMapRead(caller, &map);
    return map;
}

/// Leaves the contents of a copy undefined.
fn create(services: *Services, file: File, status: File.Stat, options: MemoryMap.CreateOptions) CreateError!MemoryMap {
    const threaded = services.threaded.io();
    // Also where a copy will replace it: this is what checks the file's access.
    if (try askKernel(threaded, file, options)) |made| {
        var map = made;
        const backed_len = std.mem.alignForward(u64, status.size, std.heap.pageSize()) -| options.offset;
        const copyable = status.kind == .file and options.protection.read and !options.protection.execute;
        if (map.section == null or options.len <= backed_len or !copyable) return map;
        map.destroy(threaded);
    }
    const alignment: std.mem.Alignment = .fromByteUnits(std.heap.pageSize());
    const copy = services.gpa.rawAlloc(options.len, alignment, @returnAddress()) orelse return error.OutOfMemory;
    return .{ .file = file, .offset = options.offset, .memory = @alignCast(copy[0..options.len]), .section = null };
}

/// Null for a file system, such as 9p, that refuses a shared map with EINVAL, on which `Threaded` panics.
/// Some kernels also refuse to populate one.
fn askKernel(threaded: Io, file: File, options: MemoryMap.CreateOptions) CreateError!?MemoryMap {
    const allowed = options.protection;
    const protection: linux.PROT = .{ .READ = allowed.read, .WRITE = allowed.write, .EXEC = allowed.execute };
    const offset = std.math.cast(i64, options.offset) orelse return error.Unseekable;
    var unread = options;
    unread.undefined_contents = true;
    if (options.len == 0) return try .create(threaded, file, unread);
    for ([_]bool{ options.populate, false }) |populate| {
        const flags: linux.MAP = .{ .TYPE = .SHARED, .POPULATE = populate };
        const returned = linux.mmap(null, options.len, protection, flags, file.handle, offset);
        switch (linux.errno(returned)) {
            .SUCCESS => {
                const start: [*]align(std.heap.page_size_min) u8 = @ptrFromInt(returned);
                return .{ .file = file, .offset = options.offset, .memory = start[0..options.len], .section = {} };
            },
            .INVAL, .OPNOTSUPP => {},
            // `Threaded` names these, or makes a copy.
            else => return try .create(threaded, file, unread),
        }
    }
    return null;
}

pub fn fileMemoryMapRead(caller: anytype, map: *MemoryMap) File.ReadPositionalError!void {
    try caller.checkpoint();
    if (map.section != null) return;
    var done: usize = 0;
    while (done < map.memory.len) {
        const len = try files.fileReadPositional(caller, map.file, &.{map.memory[done..]}, map.offset + done);
        if (len == 0) return @memset(map.memory[done..], 0);
        done += len;
    }
}

pub fn fileMemoryMapWrite(caller: anytype, map: *MemoryMap) File.WritePositionalError!void {
    try caller.checkpoint();
    if (map.section != null) return;
    var done: usize = 0;
    while (done < map.memory.len) {
        done += try files.fileWritePositional(caller, map.file, "", &.{map.memory[done..]}, 1, map.offset + done);
    }
}

//! Memory maps that reach past the end of their file.
//!
//! The contract promises zeroes there, and Linux gives SIGBUS for any whole page. Such a map
//! becomes a copy, which `Threaded`'s `read` and `write` keep in step with the file.

const std = @import("std");
const Io = std.Io;
const MemoryMap = Io.File.MemoryMap;
const blocking = @import("blocking.zig");
const errors = @import("errors.zig");
const metadata = @import("metadata.zig");
const refusals = @import("refusals.zig");
const routes = @import("routes.zig");
const Services = @import("Services.zig");

pub fn fileMemoryMapCreate(caller: anytype, file: Io.File, options: MemoryMap.CreateOptions) MemoryMap.CreateError!MemoryMap {
    const status = metadata.fileStat(caller, file) catch |err| return errors.narrow(MemoryMap.CreateError, err);
    const wait: blocking.Wait = if (options.len <= routes.brief_bytes_max) .seldom else .likely;
    return blocking.call(caller, wait, create, .{ caller.services(), file, status, options });
}

fn create(
    services: *Services,
    file: Io.File,
    status: Io.File.Stat,
    options: MemoryMap.CreateOptions,
) MemoryMap.CreateError!MemoryMap {
    const threaded = services.threaded.io();
    // Also where a copy will replace it: this is what checks the file's access.
    var map = try refusals.createMap(services, file, options);
    const backed_len = std.mem.alignForward(u64, status.size, std.heap.pageSize()) -| options.offset;
    const copyable = status.kind == .file and options.protection.read and !options.protection.execute;
    if (map.section == null or options.len <= backed_len or !copyable) return map;
    defer map.destroy(threaded);

    const alignment: std.mem.Alignment = .fromByteUnits(std.heap.pageSize());
    const copy = services.gpa.rawAlloc(options.len, alignment, @returnAddress()) orelse return error.OutOfMemory;
    @memcpy(copy, map.memory[0..backed_len]);
    @memset(copy[backed_len..options.len], 0);
    return .{ .file = file, .offset = options.offset, .memory = @alignCast(copy[0..options.len]), .section = null };
}

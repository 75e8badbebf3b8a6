//! A folder on the slow disk in which one call is made, and the checks of what that call did.
//!
//! The folder holds "file", "spare", the directory "sub" and the symbolic link "link". A call that
//! makes something calls it "new". The checks look at the backing folder, which no fault affects.

const std = @import("std");
const Io = std.Io;
const conformance = @import("iobench").conformance;
const Context = conformance.Context;
const Channel = @import("../../fixtures/Channel.zig");
const kernel = @import("../../fixtures/kernel.zig");
const scene = @import("../../fixtures/scene.zig");
const SlowDisk = @import("../../fixtures/slow_disk/SlowDisk.zig");
const Call = @import("Call.zig");
const Rig = @import("Rig.zig");
const Site = @This();

t: *Context,
rig: *const Rig,
/// From the case's folder.
path: []const u8,
dir: Io.Dir,
backing: Io.Dir,
/// Null after a close.
file: ?Io.File = null,
/// The other end of a copy.
other: ?Io.File = null,
/// Where a read puts its bytes. It has room for more than there are.
buffer: []u8,
/// The bytes, or the entries, that the call has reported so far.
done: usize = 0,
/// Which entries of "sub" have been listed.
listed: [entry_count]bool = @splat(false),
served_before: u32 = 0,
/// What the call keeps between two tries, or returns. `rewind` releases it.
held: struct {
    file: ?Io.File = null,
    dir: ?Io.Dir = null,
    map: ?Io.File.MemoryMap = null,
    atomic: ?Io.File.Atomic = null,
    server: ?Io.net.Server = null,
    stream: ?Io.net.Stream = null,
    child: ?std.process.Child = null,
    channel: ?Channel = null,
    entries: ?Io.Dir.Iterator = null,
    source: ?Io.File.Reader = null,
} = .{},

/// Transfers begin at this offset, so that one that ignores it shows.
pub const start = 4096;
pub const copy_header_len = 50;
pub const entry_count = 12;
pub const new_mode = 0o751;
pub const new_time: Io.Timestamp = .fromNanoseconds(1_000_000_000 * std.time.ns_per_s);
pub const new_length = 77;
const untouched = 0xee;

var site_count: std.atomic.Value(u32) = .init(0);

/// No fault may be in force.
pub fn open(rig: *const Rig) !*Site {
    return openThrough(rig, SlowDisk.mount_point);
}

/// A site that is not on the slow disk, so that the call is never held up there.
pub fn openHealthy(rig: *const Rig) !*Site {
    return openThrough(rig, SlowDisk.backing_folder);
}

fn openThrough(rig: *const Rig, comptime mount: []const u8) !*Site {
    const t = rig.t;
    const number = site_count.fetchAdd(1, .monotonic);
    const backing_path = scene.print(t, SlowDisk.backing_folder ++ "/{d}", .{number});
    const backing = try t.dir.createDirPathOpen(t.plain, backing_path, .{});
    try backing.writeFile(t.plain, .{ .sub_path = "file", .data = rig.bytes });
    try backing.writeFile(t.plain, .{ .sub_path = "spare", .data = "" });
    try backing.createDir(t.plain, "sub", .default_dir);
    try backing.symLink(t.plain, "file", "link", .{});
    if (rig.call.effect == .lists) for (0..entry_count) |index| {
        try backing.writeFile(t.plain, .{ .sub_path = scene.print(t, "sub/{d}", .{index}), .data = "" });
    };
    const site = try t.arena.create(Site);
    const path = scene.print(t, mount ++ "/{d}", .{number});
    site.* = .{
        .t = t,
        .rig = rig,
        .path = path,
        .dir = try t.dir.openDir(t.plain, path, .{ .iterate = true }),
        .backing = backing,
        .buffer = try t.arena.alloc(u8, if (rig.call.movesData()) rig.bytes.len else 0),
    };
    if (rig.call.effect == .copies) site.other = switch (rig.call.effect.copies) {
        .within_disk => try site.dir.openFile(t.io, "spare", .{ .mode = .read_write }),
        .from_disk, .to_disk => try t.dir.createFile(t.io, scene.print(t, "healthy-{d}", .{number}), .{ .read = true }),
        .to_socket => null,
    };
    try site.prepare();
    return site;
}

pub fn close(site: *Site) void {
    site.releaseHeld();
    for ([_]?Io.File{ site.file, site.other }) |file| if (file) |opened| opened.close(site.t.io);
    Io.Dir.closeMany(site.t.plain, &.{ site.dir, site.backing });
}

/// Makes the call, or after `error.Canceled` the rest of it.
pub fn call(site: *Site) anyerror!void {
    return site.rig.make(site);
}

/// Undoes the call, and keeps the handles. No fault may be in force.
pub fn rewind(site: *Site) !void {
    const plain, const backing = .{ site.t.plain, site.backing };
    site.releaseHeld();
    if (site.rig.call.traits.needs == .listener) try backing.deleteFile(plain, "new");
    switch (site.rig.call.effect) {
        .creates => try backing.deleteTree(plain, "new"),
        .moves => if (site.kindOf("new") != null) try backing.rename("new", backing, "spare", plain),
        .deletes => |name| if (site.kindOf(name) == null) {
            if (std.mem.eql(u8, name, "sub")) {
                try backing.createDir(plain, name, .default_dir);
            } else try backing.writeFile(plain, .{ .sub_path = name, .data = "" });
        },
        .sets_mode => |name| try backing.setFilePermissions(plain, name, .fromMode(0o700), .{}),
        .sets_time, .sets_length => try backing.writeFile(plain, .{ .sub_path = "file", .data = site.rig.bytes }),
        else => {},
    }
    try site.prepare();
}

fn prepare(site: *Site) !void {
    const t, const plain, const traits = .{ site.t, site.t.plain, site.rig.call.traits };
    if (site.file == null and !traits.has_path)
        site.file = try site.dir.openFile(t.io, "file", .{ .mode = .read_write });
    site.done = 0;
    site.listed = @splat(false);
    site.poisonBuffer();
    switch (site.rig.call.effect) {
        .lists => {
            site.held.dir = try site.dir.openDir(t.io, "sub", .{ .iterate = true });
            site.held.entries = site.held.dir.?.iterate();
        },
        .writes => if (traits.needs != .map) try site.file.?.setLength(plain, start),
        .copies => |direction| if (direction == .to_socket) {
            site.held.channel = try .open(t, .tcp);
        } else {
            const source, const target = site.ends();
            if (direction == .to_disk) try source.writePositionalAll(plain, site.rig.bytes, 0);
            try target.writePositionalAll(plain, site.rig.bytes[0..start], 0);
            try target.setLength(plain, start);
            if (traits.streams) {
                kernel.setPosition(t, source, start + copy_header_len);
                kernel.setPosition(t, target, start);
            }
        },
        else => {},
    }
    if (traits.streams and site.other == null) kernel.setPosition(t, site.file.?, start);
    // The kernel copies through the page cache, whichever way the file was opened.
    if (traits.is_cached or site.rig.call.effect == .copies) try kernel.evict(t, site.file.?, 0);
    if (traits.lock != .none) try site.file.?.lock(t.io, traits.lock);
    switch (traits.needs) {
        .nothing => {},
        .map => try site.prepareMap(),
        .atomic_file => site.held.atomic = try site.dir.createFileAtomic(t.io, "new", .{ .replace = true }),
        .listener => site.held.server = try (try site.socketAddress()).listen(t.io, .{}),
    }
    site.served_before = site.rig.disk.servedCount(site.rig.call.requests);
}

/// The map and the file differ until the call brings them together.
fn prepareMap(site: *Site) !void {
    const plain, const bytes = .{ site.t.plain, site.rig.bytes };
    const file = try site.backing.openFile(plain, "file", .{ .mode = .read_write });
    defer file.close(plain);
    try file.writePositionalAll(plain, site.buffer[start..], start);
    site.held.map = try site.file.?.createMemoryMap(site.t.io, .{ .len = bytes.len });
    if (site.rig.call.effect == .writes) return @memcpy(site.held.map.?.memory[start..], bytes[start..]);
    try site.file.?.writePositionalAll(plain, bytes[start..], start);
}

fn releaseHeld(site: *Site) void {
    const io, const held = .{ site.t.io, &site.held };
    if (held.map) |*map| map.destroy(io);
    if (held.file) |file| file.close(io);
    if (held.dir) |dir| dir.close(io);
    if (held.atomic) |*atomic| atomic.deinit(io);
    if (held.stream) |stream| stream.close(io);
    if (held.server) |*server| server.deinit(io);
    if (held.child) |*child| child.kill(io);
    if (held.channel) |channel| channel.close(site.t);
    held.* = .{};
}

pub fn socketAddress(site: *Site) !Io.net.UnixAddress {
    return .init(scene.print(site.t, "{s}/new", .{site.path}));
}

/// The source and the target of a copy.
pub fn ends(site: *Site) [2]Io.File {
    const file, const other = .{ site.file.?, site.other.? };
    return if (site.rig.call.effect.copies == .to_disk) .{ other, file } else .{ file, other };
}

/// Marks the part of the buffer that no read has reported, so that a late write to it shows.
pub fn poisonBuffer(site: *Site) void {
    if (site.rig.call.effect != .copies) @memset(site.buffer[@min(site.done, site.buffer.len)..], untouched);
}

/// For a call that has succeeded. `when` begins each message. No fault may be in force.
pub fn expectDone(site: *Site, when: []const u8) !void {
    const t = site.t;
    if (site.rig.call.movesData()) {
        const whole = if (site.rig.call.effect == .lists) entry_count else site.rig.bytes.len - start;
        t.expectEqual(scene.print(t, "{s}, the count at the end", .{when}), whole, site.done);
        return site.expectProgress(when);
    }
    // A runtime may leave a release to finish in the background.
    if (!site.rig.call.canFail() and site.rig.call.effect != .none) {
        t.eventually(scene.print(t, "{s}, the disk carried out the call", .{when}), hasEffect, .{site});
    }
    t.expect(site.hasEffect() or site.rig.call.effect == .none, "{s}, the call succeeded without its effect", .{when});
}

/// For a call that has returned an error: it has done what it has reported, and no more.
pub fn expectUndone(site: *Site, when: []const u8) !void {
    const t = site.t;
    if (site.rig.call.effect == .reads) {
        const is_intact = std.mem.allEqual(u8, site.buffer[site.done..], untouched);
        t.expect(is_intact, "{s}, the buffer was written to after the call had returned", .{when});
    }
    if (site.rig.call.traits.has_steps or site.rig.call.effect == .served) return;
    if (site.rig.call.movesData()) return site.expectProgress(when);
    t.expect(!site.hasEffect(), "{s}, the call returned an error, but took effect", .{when});
}

fn expectProgress(site: *Site, when: []const u8) !void {
    const t, const traits = .{ site.t, site.rig.call.traits };
    const expected = site.rig.bytes[0..@min(start + site.done, site.rig.bytes.len)];
    switch (site.rig.call.effect) {
        .lists => return,
        .reads => {
            const found = if (site.held.map) |map| map.memory[start..] else site.buffer[0..site.done];
            t.expectBytes(scene.print(t, "{s}, the bytes read", .{when}), expected[start..], found);
        },
        .writes => {
            if (traits.needs == .map) try site.file.?.sync(t.plain);
            const found = try site.backing.readFile(t.plain, "file", try t.arena.alloc(u8, expected.len + 4096));
            t.expectBytes(scene.print(t, "{s}, the file", .{when}), expected, found);
        },
        else => {
            if (site.held.channel) |channel| {
                site.held.channel = null;
                channel.writer.close(t);
                defer channel.reader.close(t);
                const arrived = try channel.reader.readToEnd(t);
                return t.expectBytes(scene.print(t, "{s}, what arrived", .{when}), expected[start..], arrived);
            }
            const found = try t.arena.alloc(u8, expected.len + 4096);
            const len = try site.ends()[1].readPositionalAll(t.plain, found, 0);
            return t.expectBytes(scene.print(t, "{s}, the copy", .{when}), expected, found[0..len]);
        },
    }
    const position = if (traits.streams) expected.len else 0;
    t.expectEqual(scene.print(t, "{s}, the file's position", .{when}), position, kernel.position(t, site.file.?));
}

fn hasEffect(site: *Site) bool {
    return switch (site.rig.call.effect) {
        .none => false,
        .served, .closes => site.rig.disk.servedCount(site.rig.call.requests) > site.served_before,
        .creates => |kind| site.kindOf("new") == kind,
        .deletes => |name| site.kindOf(name) == null,
        .moves => site.kindOf("new") == .file and site.kindOf("spare") == null,
        .sets_mode => |name| site.stat(name).?.permissions.toMode() & 0o777 == new_mode,
        .sets_time => site.stat("file").?.mtime.nanoseconds == new_time.nanoseconds,
        .sets_length => site.stat("file").?.size == new_length,
        .lists, .reads, .writes, .copies => unreachable,
    };
}

fn kindOf(site: *Site, name: []const u8) ?Io.File.Kind {
    return (site.stat(name) orelse return null).kind;
}

pub fn stat(site: *Site, name: []const u8) ?Io.File.Stat {
    return site.backing.statFile(site.t.plain, name, .{ .follow_symlinks = false }) catch null;
}

//! What every call that takes a path owes: it finds the path however that is spelled, names what
//! is wrong with a bad one, and heeds a cancel request.

const std = @import("std");
const Io = std.Io;
const conformance = @import("iobench").conformance;
const Case = conformance.Case;
const Context = conformance.Context;
const system = conformance.posix.system;
const contract = conformance.contract;
const sandbox = @import("../fixtures/sandbox.zig");
const scene = @import("../fixtures/scene.zig");
const zig_version = @import("../fixtures/zig_version.zig");
const customary = conformance.customary;

pub const cases = scene.around(all: {
    var list: []const Case = &.{
        customary("path/trailing-slash-demands-a-directory", "Io.Dir", slashOnFile),
        customary("path/trailing-slash-may-follow-a-directory", "Io.Dir", slashOnDirectory),
    };
    for (std.enums.values(Call)) |call| list = list ++ casesOf(call);
    break :all list;
});

/// A call with two paths is here twice, once for each.
const Call = enum {
    @"open-file",
    @"create-file",
    @"create-atomic",
    @"open-dir",
    @"create-dir",
    @"create-dir-path",
    @"create-dir-path-open",
    stat,
    access,
    @"real-path",
    @"delete-file",
    @"delete-dir",
    @"rename-from",
    @"rename-to",
    @"rename-preserve-from",
    @"rename-preserve-to",
    @"sym-link",
    @"read-link",
    @"hard-link-from",
    @"hard-link-to",
    @"link-open-file",
    @"set-permissions",
    @"set-owner",
    @"set-times",
};

const Facts = struct {
    cites: []const u8,
    /// A name in the scene on which the call succeeds.
    name: []const u8,
    changes: bool = true,
    makes_parents: bool = false,
    /// Errors that the call's error set lacks, for which any error will do.
    lacks: []const anyerror = &.{},
    /// The contract forbids a zero byte in the path.
    asserts_no_zero: bool = false,
};

fn facts(call: Call) Facts {
    return switch (call) {
        .@"open-file" => .{ .cites = "Io.Dir.openFile", .name = "file", .changes = false },
        .@"create-file" => .{ .cites = "Io.Dir.createFile", .name = "new" },
        .@"create-atomic" => .{ .cites = "Io.Dir.createFileAtomic", .name = "new" },
        .@"open-dir" => .{ .cites = "Io.Dir.openDir", .name = "full", .changes = false },
        .@"create-dir" => .{ .cites = "Io.Dir.createDir", .name = "new" },
        .@"create-dir-path" => .{ .cites = "Io.Dir.createDirPath", .name = "new", .makes_parents = true },
        .@"create-dir-path-open" => .{ .cites = "Io.Dir.createDirPathOpen", .name = "new", .makes_parents = true },
        .stat => .{ .cites = "Io.Dir.statFile", .name = "file", .changes = false },
        .access => .{ .cites = "Io.Dir.access", .name = "file", .changes = false, .lacks = &.{error.NotDir} },
        .@"real-path" => .{ .cites = "Io.Dir.realPathFile", .name = "file", .changes = false },
        .@"delete-file" => .{ .cites = "Io.Dir.deleteFile", .name = "file", .asserts_no_zero = true },
        .@"delete-dir" => .{ .cites = "Io.Dir.deleteDir", .name = "empty" },
        .@"rename-from" => .{ .cites = "Io.Dir.rename", .name = "file" },
        .@"rename-to" => .{ .cites = "Io.Dir.rename", .name = "new" },
        .@"rename-preserve-from" => .{ .cites = "Io.Dir.renamePreserve", .name = "file" },
        .@"rename-preserve-to" => .{ .cites = "Io.Dir.renamePreserve", .name = "new" },
        .@"sym-link" => .{ .cites = "Io.Dir.symLink", .name = "new" },
        .@"read-link" => .{ .cites = "Io.Dir.readLink", .name = "link", .changes = false, .asserts_no_zero = true },
        .@"hard-link-from" => .{ .cites = "Io.Dir.hardLink", .name = "file", .changes = false },
        .@"hard-link-to" => .{ .cites = "Io.Dir.hardLink", .name = "new" },
        .@"link-open-file" => .{ .cites = "Io.File.hardLink", .name = "new" },
        .@"set-permissions" => .{ .cites = "Io.Dir.setFilePermissions", .name = "file", .lacks = &.{error.NotDir} },
        .@"set-owner" => .{ .cites = "Io.Dir.setFileOwner", .name = "file", .changes = false, .lacks = &.{error.NotDir} },
        .@"set-times" => .{ .cites = "Io.Dir.setTimestamps", .name = "file", .lacks = &.{ error.FileNotFound, error.NotDir, error.SymLinkLoop } },
    };
}

fn casesOf(comptime call: Call) []const Case {
    const name = "path/" ++ @tagName(call);
    const cites = facts(call).cites;
    const always = [_]Case{
        contract(name ++ "-takes-any-spelling", cites, anySpelling).with(.{call}),
        customary(name ++ "-names-the-fault", cites, namesFault).with(.{call}).prepared(sandbox.unprivileged),
        customary(name ++ "-refuses-long-names", cites, longNames).with(.{call}),
        contract(name ++ "-heeds-pending-cancel", cites, heedsCancel).with(.{call}),
    };
    if (!facts(call).changes) return &always;
    return &(always ++ .{customary(name ++ "-on-a-read-only-volume", cites, readOnlyVolume).with(.{call}).prepared(sandbox.ownMounts).onlyOnLinux()});
}

/// The other party of a call with two paths: a directory that holds "source".
fn otherSide(t: *Context, parent: Io.Dir) !Io.Dir {
    const dir = try parent.createDirPathOpen(t.plain, "../other", .{});
    try dir.writeFile(t.plain, .{ .sub_path = "source", .data = "source" });
    dir.deleteFile(t.plain, "target") catch |err| if (err != error.FileNotFound) return err;
    return dir;
}

fn make(t: *Context, call: Call, dir: Io.Dir, path: []const u8, other: Io.Dir) anyerror!void {
    const io = t.io;
    var buffer: [Io.Dir.max_path_bytes]u8 = undefined;
    switch (call) {
        .@"open-file" => (try dir.openFile(io, path, .{})).close(io),
        .@"create-file" => (try dir.createFile(io, path, .{})).close(io),
        .@"create-atomic" => {
            var atomic = try dir.createFileAtomic(io, path, .{});
            defer atomic.deinit(io);
            try atomic.link(io);
        },
        .@"open-dir" => (try dir.openDir(io, path, .{})).close(io),
        .@"create-dir" => try dir.createDir(io, path, .default_dir),
        .@"create-dir-path" => try dir.createDirPath(io, path),
        .@"create-dir-path-open" => (try dir.createDirPathOpen(io, path, .{})).close(io),
        .stat => _ = try dir.statFile(io, path, .{}),
        .access => try dir.access(io, path, .{}),
        .@"real-path" => _ = try dir.realPathFile(io, path, &buffer),
        .@"delete-file" => try dir.deleteFile(io, path),
        .@"delete-dir" => try dir.deleteDir(io, path),
        .@"rename-from" => try dir.rename(path, other, "target", io),
        .@"rename-to" => try other.rename("source", dir, path, io),
        .@"rename-preserve-from" => try dir.renamePreserve(path, other, "target", io),
        .@"rename-preserve-to" => try other.renamePreserve("source", dir, path, io),
        .@"sym-link" => try dir.symLink(io, "anywhere", path, .{}),
        .@"read-link" => _ = try dir.readLink(io, path, &buffer),
        .@"hard-link-from" => try dir.hardLink(path, other, "target", io, .{}),
        .@"hard-link-to" => try other.hardLink("source", dir, path, io, .{}),
        .@"link-open-file" => {
            const file = try openUncancelable(t, other, "source");
            defer file.close(io);
            try file.hardLink(io, dir, path, .{});
        },
        .@"set-permissions" => try dir.setFilePermissions(io, path, .fromMode(0o600), .{}),
        .@"set-owner" => try zig_version.setFileOwner(io, dir, path, system.geteuid(), null, .{}),
        .@"set-times" => try dir.setTimestamps(io, path, .{ .modify_timestamp = .{ .new = .zero } }),
    }
}

/// A cancel may be pending, and is for the call that follows.
fn openUncancelable(t: *Context, dir: Io.Dir, name: []const u8) !Io.File {
    const before = t.io.swapCancelProtection(.blocked);
    defer _ = t.io.swapCancelProtection(before);
    return dir.openFile(t.io, name, .{});
}

const Spelling = enum { unterminated, absolute, from_cwd, through_parent, through_link, odd_bytes, longest };

fn anySpelling(t: *Context, call: Call) !void {
    const name = facts(call).name;
    const odd = "\xff\xfe \\\n*\u{e9}";
    for ([_][]const u8{ "here", odd }) |link| try t.dir.symLink(t.plain, ".", link, .{});
    for (std.enums.values(Spelling)) |spelling| {
        const other = try otherSide(t, t.dir);
        defer other.close(t.plain);
        const dir: Io.Dir, const path: []const u8 = switch (spelling) {
            .unterminated => .{ t.dir, scene.print(t, "{s}-and-beyond", .{name})[0..name.len] },
            .absolute => .{ other, scene.absolute(t, name) },
            .from_cwd => .{ .cwd(), scene.print(t, "scene/{s}", .{name}) },
            .through_parent => .{ other, scene.print(t, "..//scene/./{s}", .{name}) },
            .through_link => .{ t.dir, scene.print(t, "here/here/{s}", .{name}) },
            .odd_bytes => .{ t.dir, scene.print(t, odd ++ "/{s}", .{name}) },
            .longest => .{ t.dir, padded(t, name, Io.Dir.max_path_bytes - 1) },
        };
        const before = state(t, name);
        make(t, call, dir, path, other) catch |err| t.fail("with the spelling '{t}': {t}", .{ spelling, err });
        if (!facts(call).changes) continue;
        t.expect(!std.meta.eql(before, state(t, name)), "with the spelling '{t}', the call did not touch \"{s}\"", .{ spelling, name });
        try t.dir.deleteTree(t.plain, name);
        if (before) |was| if (was.kind == .file) try scene.put(t, name, scene.digits) else try t.dir.createDir(t.plain, name, .default_dir);
    }
}

fn state(t: *Context, name: []const u8) ?Io.File.Stat {
    return t.dir.statFile(t.plain, name, .{ .follow_symlinks = false }) catch null;
}

/// A path of `len` bytes that means `name`.
fn padded(t: *Context, name: []const u8, len: usize) []const u8 {
    return scene.print(t, ".{s}{s}", .{ scene.repeat(t, "/", len - name.len - 1), name });
}

fn expectFault(t: *Context, call: Call, dir: Io.Dir, path: []const u8, expected: anyerror) !void {
    const other = try otherSide(t, t.dir);
    defer other.close(t.plain);
    const shown = std.zig.fmtString(path[0..@min(path.len, 40)]);
    make(t, call, dir, path, other) catch |err| {
        if (err == expected or std.mem.findScalar(anyerror, facts(call).lacks, expected) != null) return;
        t.fail("\"{f}\": expected error.{t}, found error.{t}", .{ shown, expected, err });
    };
    t.fail("\"{f}\": expected error.{t}, but the call succeeded", .{ shown, expected });
}

fn namesFault(t: *Context, call: Call) !void {
    const known = facts(call);
    const before = try scene.listing(t, t.dir);
    if (!known.makes_parents) {
        try expectFault(t, call, t.dir, "missing/x", error.FileNotFound);
        try expectFault(t, call, t.dir, "", error.FileNotFound);
        if (!std.mem.eql(u8, known.name, "new")) try expectFault(t, call, t.dir, "missing", error.FileNotFound);
    }
    try expectFault(t, call, t.dir, "file/x", error.NotDir);
    try expectFault(t, call, t.dir, "loop/x", error.SymLinkLoop);
    if (!known.asserts_no_zero) try expectFault(t, call, t.dir, scene.print(t, "{s}\x00hidden", .{known.name}), error.BadPathName);
    try scene.setMode(t, "empty", 0o600);
    try expectFault(t, call, t.dir, "empty/x", error.AccessDenied);
    try scene.setMode(t, "empty", 0o755);
    try scene.expectUnchanged(t, before);
}

fn longNames(t: *Context, call: Call) !void {
    for ([_]usize{ Io.Dir.max_path_bytes, Io.Dir.max_path_bytes + 1, 70_000 }) |len| {
        // A runtime may walk a path that it is asked to make one name at a time.
        const path = if (facts(call).makes_parents or call == .@"create-atomic") scene.repeat(t, "n", len) else padded(t, facts(call).name, len);
        try expectFault(t, call, t.dir, path, error.NameTooLong);
    }
    try expectFault(t, call, t.dir, scene.repeat(t, "n", Io.Dir.max_name_bytes + 1), error.NameTooLong);
}

fn heedsCancel(t: *Context, call: Call) !void {
    const other = try otherSide(t, t.dir);
    defer other.close(t.plain);
    const before = try scene.listing(t, t.dir);
    try t.expectCanceledBefore(make, .{ t, call, t.dir, facts(call).name, other });
    try scene.expectUnchanged(t, before);
    try try t.whileProtected(make, .{ t, call, t.dir, facts(call).name, other });
}

fn readOnlyVolume(t: *Context, call: Call) !void {
    const volume = try sandbox.mountVolume(t, "");
    defer volume.close(t.plain);
    try scene.furnish(t, volume);
    try scene.put(t, "volume/source", "source");
    try sandbox.makeVolumeReadOnly(t);
    t.expectError(error.ReadOnlyFileSystem, make(t, call, volume, facts(call).name, volume));
}

/// A runtime that tidies paths as text loses this.
fn slashOnFile(t: *Context) !void {
    const before = try scene.listing(t, t.dir);
    var buffer: [Io.Dir.max_path_bytes]u8 = undefined;
    for ([_][]const u8{ "file/", "file/.", "file/../file" }) |path| {
        t.expectError(error.NotDir, t.dir.openFile(t.io, path, .{}));
        t.expectError(error.NotDir, t.dir.statFile(t.io, path, .{}));
        t.expectError(error.NotDir, t.dir.realPathFile(t.io, path, &buffer));
        t.expectError(error.NotDir, t.dir.deleteFile(t.io, path));
        t.expectError(error.NotDir, t.dir.rename(path, t.dir, "moved", t.io));
        t.expectError(error.NotDir, t.dir.hardLink(path, t.dir, "twin", t.io, .{}));
    }
    try scene.expectUnchanged(t, before);
}

fn slashOnDirectory(t: *Context) !void {
    try t.dir.createDir(t.io, "new/", .default_dir);
    (try t.dir.openDir(t.io, "new/", .{})).close(t.io);
    try t.dir.rename("new/", t.dir, "moved/", t.io);
    t.expectEqual("the kind", .directory, (try t.dir.statFile(t.io, "moved/", .{})).kind);
    try t.dir.deleteDir(t.io, "moved/");
    scene.expectAbsent(t, "moved");
}

//! Files that appear whole or not at all.

const std = @import("std");
const Io = std.Io;
const conformance = @import("iobench").conformance;
const Context = conformance.Context;
const contract = conformance.contract;
const customary = conformance.customary;
const Channel = @import("../fixtures/Channel.zig");
const sandbox = @import("../fixtures/sandbox.zig");
const scene = @import("../fixtures/scene.zig");

const create = "Io.Dir.createFileAtomic";
const options = "Io.Dir.CreateFileAtomicOptions.";

pub const cases = scene.around(&.{
    contract("atomic/appears-when-linked", "Io.File.Atomic.link", appears).with(.{false}),
    contract("atomic/appears-when-it-replaces", "Io.File.Atomic.replace", appears).with(.{true}),
    contract("atomic/link-refuses-what-exists", "Io.File.Atomic.link", linkRefuses),
    contract("atomic/replace-spares-the-old-contents", "Io.File.Atomic.replace", replaceSparesOld),
    contract("atomic/abandoned-file-leaves-nothing", "Io.File.Atomic.deinit", abandoned),
    customary("atomic/refused-file-leaks-nothing", create, refusedLeaksNothing).prepared(sandbox.unprivileged)
        .onlyOnPosix(),
    contract("atomic/takes-permissions", options ++ "permissions", permissions).onlyOnPosix(),
    contract("atomic/makes-the-path-only-if-told", options ++ "make_path", makesPath),
    contract("atomic/several-at-once", create, severalAtOnce),
    contract("atomic/is-made-on-the-destination-volume", create, onDestinationVolume).prepared(sandbox.ownMounts).onlyOnLinux(),
});

fn store(t: *Context, path: []const u8, bytes: []const u8, how: Io.Dir.CreateFileAtomicOptions) !void {
    var atomic = try t.dir.createFileAtomic(t.io, path, how);
    defer atomic.deinit(t.io);
    try atomic.file.writeStreamingAll(t.io, bytes);
    if (how.replace) try atomic.replace(t.io) else try atomic.link(t.io);
}

fn appears(t: *Context, replace: bool) !void {
    const before = try scene.listing(t, t.dir);
    for ([_][]const u8{ "new", "full/new", scene.absolute(t, "empty/new") }) |path| {
        var atomic = try t.dir.createFileAtomic(t.io, path, .{ .replace = replace });
        try atomic.file.writeStreamingAll(t.io, "whole");
        scene.expectAbsent(t, path);
        if (replace) try atomic.replace(t.io) else try atomic.link(t.io);
        atomic.deinit(t.io);
        scene.expectContents(t, path, "whole");
        try t.dir.deleteFile(t.plain, path);
    }
    try scene.expectUnchanged(t, before);
}

fn linkRefuses(t: *Context) !void {
    const before = try scene.listing(t, t.dir);
    for (scene.withLinks(&.{ "file", "full/inner" }, &.{"dangling"})) |path|
        t.expectError(error.PathAlreadyExists, store(t, path, "new", .{}));
    try scene.expectUnchanged(t, before);
}

fn replaceSparesOld(t: *Context) !void {
    const old: Channel.End = .{ .file = try scene.openFile(t, .read_only) };
    defer old.close(t);
    try store(t, "file", "new", .{ .replace = true });
    scene.expectContents(t, "file", "new");
    t.expectBytes("what an earlier reader sees", scene.digits, try old.readToEnd(t));
}

fn abandoned(t: *Context) !void {
    const before = try scene.listing(t, t.dir);
    for ([_][]const u8{ "file", "full/new" }) |path| for ([_]bool{ false, true }) |replace| {
        var atomic = try t.dir.createFileAtomic(t.io, path, .{ .replace = replace });
        defer atomic.deinit(t.io);
        try atomic.file.writeStreamingAll(t.io, "never seen");
    };
    try scene.expectUnchanged(t, before);
}

fn refusedLeaksNothing(t: *Context) !void {
    try scene.setMode(t, "empty", 0o500);
    try t.expectNoLeak(refuse, .{t});
}

fn refuse(t: *Context) !void {
    for ([_]bool{ false, true }) |replace| t.expectError(error.AccessDenied, store(t, "empty/new", "", .{ .replace = replace }));
}

fn permissions(t: *Context) !void {
    for ([_][]const u8{ "linked", "file" }, [_]bool{ false, true }) |path, replace| {
        try store(t, path, "", .{ .permissions = .fromMode(0o772), .replace = replace });
        scene.expectMode(t, path, 0o750);
    }
}

fn makesPath(t: *Context) !void {
    for ([_][]const u8{ "a/b/linked", "c/d/replaced" }, [_]bool{ false, true }) |path, replace| {
        t.expectError(error.FileNotFound, store(t, path, "deep", .{ .replace = replace }));
        scene.expectAbsent(t, path[0..1]);
        try store(t, path, "deep", .{ .replace = replace, .make_path = true, .permissions = scene.permissions(0o600) });
        scene.expectContents(t, path, "deep");
        if (!conformance.os.is_windows) scene.expectMode(t, path[0..3], 0o755);
    }
}

fn severalAtOnce(t: *Context) !void {
    var files: [5]Io.File.Atomic = undefined;
    for (&files, 1..) |*atomic, len| {
        atomic.* = try t.dir.createFileAtomic(t.io, "file", .{ .replace = true });
        try atomic.file.writeStreamingAll(t.io, "abcde"[0..len]);
    }
    for (&files, 1..) |*atomic, len| {
        try atomic.replace(t.io);
        atomic.deinit(t.io);
        scene.expectContents(t, "file", "abcde"[0..len]);
    }
}

fn onDestinationVolume(t: *Context) !void {
    (try sandbox.mountVolume(t, "")).close(t.plain);
    for ([_]bool{ false, true }) |replace| try store(t, "volume/new", "across", .{ .replace = replace });
    scene.expectContents(t, "volume/new", "across");
}

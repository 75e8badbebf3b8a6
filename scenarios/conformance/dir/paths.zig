//! What every call that takes a path owes: it finds the path however that is spelled, names what
//! is wrong with a bad one, and heeds a cancel request.

const std = @import("std");
const Io = std.Io;
const conformance = @import("iobench").conformance;
const Case = conformance.Case;
const Context = conformance.Context;
const os = conformance.os;
const contract = conformance.contract;
const customary = conformance.customary;
const sandbox = @import("../fixtures/sandbox.zig");
const scene = @import("../fixtures/scene.zig");
const calls = @import("path_calls.zig");
const Call = calls.Call;
const facts = calls.facts;
const make = calls.make;
const otherSide = calls.otherSide;

pub const cases = scene.around(all: {
    var list: []const Case = &.{
        customary("path/trailing-slash-demands-a-directory", "Io.Dir", slashOnFile).onlyOnPosix(),
        customary("path/trailing-slash-may-follow-a-directory", "Io.Dir", slashOnDirectory),
    };
    for (std.enums.values(Call)) |call| list = list ++ casesOf(call);
    break :all list;
});

fn casesOf(comptime call: Call) []const Case {
    const name = "path/" ++ @tagName(call);
    const cites = facts(call).cites;
    const always = Case.allNeeding(facts(call).need, [_]Case{
        contract(name ++ "-takes-any-spelling", cites, anySpelling).with(.{call}),
        customary(name ++ "-names-the-fault", cites, namesFault).with(.{call}).prepared(sandbox.unprivileged)
            .onlyOnPosix(),
        customary(name ++ "-refuses-long-names", cites, longNames).with(.{call}),
        contract(name ++ "-heeds-pending-cancel", cites, heedsCancel).with(.{call}),
    });
    if (!facts(call).changes) return &always;
    return &(always ++ .{customary(name ++ "-on-a-read-only-volume", cites, readOnlyVolume).with(.{call}).prepared(sandbox.ownMounts).onlyOnLinux()});
}

const Spelling = enum { unterminated, absolute, from_cwd, through_parent, through_link, odd_bytes, longest };

fn anySpelling(t: *Context, call: Call) !void {
    const name = facts(call).name;
    var odd: []const u8 = "\xff\xfe \\\n*\u{e9}";
    if (scene.has_links) {
        try t.dir.symLink(t.plain, ".", "here", .{});
        t.dir.symLink(t.plain, ".", odd, .{}) catch {
            // APFS takes only names that are UTF-8.
            odd = odd[2..];
            try t.dir.symLink(t.plain, ".", odd, .{});
        };
    }
    for (std.enums.values(Spelling)) |spelling| {
        // windows/paths.zig has the odd and the long paths of Windows.
        if (os.is_windows and spelling == .through_link) break;
        const other = try otherSide(t, t.dir);
        defer other.close(t.plain);
        const dir: Io.Dir, const path: []const u8 = switch (spelling) {
            .unterminated => .{ t.dir, scene.print(t, "{s}-and-beyond", .{name})[0..name.len] },
            .absolute => .{ other, scene.absolute(t, name) },
            .from_cwd => .{ .cwd(), scene.print(t, "scene/{s}", .{name}) },
            .through_parent => .{ other, scene.print(t, "..//scene/./{s}", .{name}) },
            .through_link => .{ t.dir, scene.print(t, "here/here/{s}", .{name}) },
            .odd_bytes => .{ t.dir, scene.print(t, "{s}/{s}", .{ odd, name }) },
            .longest => .{ t.dir, padded(t, name, Io.Dir.max_path_bytes - 1) },
        };
        try calls.expectReaches(t, call, dir, path, other, @tagName(spelling));
    }
}

/// A path of `len` bytes that means `name`.
fn padded(t: *Context, name: []const u8, len: usize) []const u8 {
    return scene.print(t, ".{s}{s}", .{ scene.repeat(t, "/", len - name.len - 1), name });
}

fn namesFault(t: *Context, call: Call) !void {
    const known = facts(call);
    const before = try scene.listing(t, t.dir);
    if (!known.makes_parents) {
        try calls.expectFault(t, call, t.dir, "missing/x", &.{error.FileNotFound});
        try calls.expectFault(t, call, t.dir, "", &.{error.FileNotFound});
        if (!std.mem.eql(u8, known.name, "new")) try calls.expectFault(t, call, t.dir, "missing", &.{error.FileNotFound});
    }
    try calls.expectFault(t, call, t.dir, "file/x", &.{error.NotDir});
    try calls.expectFault(t, call, t.dir, "loop/x", &.{error.SymLinkLoop});
    if (!known.asserts_no_zero) try calls.expectFault(t, call, t.dir, scene.print(t, "{s}\x00hidden", .{known.name}), &.{error.BadPathName});
    try scene.setMode(t, "empty", 0o600);
    try calls.expectFault(t, call, t.dir, "empty/x", &.{error.AccessDenied});
    try scene.setMode(t, "empty", 0o755);
    try scene.expectUnchanged(t, before);
}

fn longNames(t: *Context, call: Call) !void {
    for ([_]usize{ Io.Dir.max_path_bytes, Io.Dir.max_path_bytes + 1, 70_000 }) |len| {
        // A runtime may walk a path that it is asked to make one name at a time.
        const path = if (facts(call).makes_parents or call == .@"create-atomic") scene.repeat(t, "n", len) else padded(t, facts(call).name, len);
        try calls.expectFault(t, call, t.dir, path, &.{error.NameTooLong});
    }
    const too_long = comptime os.errors(error.NameTooLong, &.{ error.BadPathName, error.FileNotFound });
    try calls.expectFault(t, call, t.dir, scene.repeat(t, "n", scene.longest_name + 1), too_long);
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

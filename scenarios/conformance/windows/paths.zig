//! The forms that a path has on Windows, and names that are not valid Unicode.

const std = @import("std");
const Io = std.Io;
const conformance = @import("iobench").conformance;
const Case = conformance.Case;
const Context = conformance.Context;
const contract = conformance.contract;
const customary = conformance.customary;
const calls = @import("../dir/path_calls.zig");
const scene = @import("../fixtures/scene.zig");
const win32 = @import("../fixtures/win32.zig");
const Call = calls.Call;

pub const cases = Case.allNeeding(.windows, scene.around(all: {
    @setEvalBranchQuota(100_000);
    var list: []const Case = &.{
        contract("wtf8/listing-gives-every-plane", "Io.Dir.Entry", listed).with(.{"\u{e9}\u{20ac}\u{1f980}"}),
        contract("wtf8/listing-gives-unpaired-surrogates", "Io.Dir.Entry", listed).with(.{unpaired}),
        contract("wtf8/real-path-gives-unpaired-surrogates", "Io.Dir.realPathFile", realPathOfUnpaired),
        contract("wtf8/longest-name-counts-units", "Io.Dir.max_name_bytes", longestName),
        customary("windows-path/real-path-has-a-drive-and-the-stored-case", "Io.File.realPath", realPaths),
        customary("windows-path/rename-can-change-only-the-case", "Io.Dir.rename", changesCase),
        customary("windows-path/exclusive-create-ignores-case", "Io.Dir.CreateFileOptions.exclusive", takenInOtherCase),
        contract("symlink/to-a-file-and-to-a-directory", "Io.Dir.SymLinkFlags.is_directory", links),
    };
    for (std.enums.values(Call)) |call| {
        if (calls.facts(call).need != .nothing) continue;
        const name, const cites = .{ @tagName(call), calls.facts(call).cites };
        list = list ++ [_]Case{
            customary("windows-path/" ++ name ++ "-takes-every-form", cites, everyForm).with(.{call}),
            customary("windows-path/" ++ name ++ "-goes-past-260-characters", cites, pastMaxPath).with(.{call}),
            customary("windows-path/" ++ name ++ "-names-the-fault", cites, namesFault).with(.{call}),
            contract("wtf8/" ++ name ++ "-takes-every-plane", cites, inFolder).with(.{ call, "\u{e9}\u{20ac}\u{1f980}" }),
            contract("wtf8/" ++ name ++ "-takes-unpaired-surrogates", cites, inFolder).with(.{ call, unpaired }),
            contract("wtf8/" ++ name ++ "-refuses-other-bytes", cites, otherBytes).with(.{call}),
        };
    }
    break :all list;
}));

/// A low half and then a high one, in WTF-8. NTFS stores them, although they are no text.
const unpaired = "a\xed\xb0\x80\xed\xa0\x80z";

const Form = enum { backslashes, other_case, forward_slashes, rooted, drive_relative, verbatim, device, nt };

fn everyForm(t: *Context, call: Call) !void {
    const name = calls.facts(call).name;
    const absolute = scene.absolute(t, name);
    if (absolute[1] != ':') t.skip("TMP is not on a drive with a letter", .{});
    for (std.enums.values(Form)) |form| {
        const other = try calls.otherSide(t, t.dir);
        defer other.close(t.plain);
        const dir: Io.Dir, const path: []const u8 = switch (form) {
            .backslashes => .{ other, scene.print(t, "..\\scene\\\\.\\{s}", .{name}) },
            .other_case => .{ .cwd(), scene.print(t, "SCENE/{s}", .{name}) },
            .forward_slashes => .{ other, try std.mem.replaceOwned(u8, t.arena, absolute, "\\", "/") },
            .rooted => .{ .cwd(), absolute[2..] },
            .drive_relative => .{ .cwd(), scene.print(t, "{s}scene\\{s}", .{ absolute[0..2], name }) },
            .verbatim => .{ other, scene.print(t, win32.verbatim ++ "{s}", .{absolute}) },
            .device => .{ other, scene.print(t, "\\\\.\\{s}", .{absolute}) },
            .nt => .{ other, scene.print(t, "\\??\\{s}", .{absolute}) },
        };
        try calls.expectReaches(t, call, dir, path, other, @tagName(form));
    }
}

fn pastMaxPath(t: *Context, call: Call) !void {
    const level = scene.repeat(t, "d", 100);
    try inFolder(t, call, scene.print(t, "{0s}\\{0s}\\{0s}", .{level}));
}

fn requireName(t: *Context, name: []const u8) !void {
    if (std.unicode.utf8ValidateSlice(name)) return;
    if (!win32.create(t, name)) t.skip("this host stores only names that are valid Unicode", .{});
    try t.dir.deleteFile(t.plain, name);
}

/// Moves the scene into `folder`, and reaches it from outside.
fn inFolder(t: *Context, call: Call, folder: []const u8) !void {
    try requireName(t, folder);
    const outside, const name = .{ t.dir, calls.facts(call).name };
    defer outside.close(t.plain);
    t.dir = try outside.createDirPathOpen(t.plain, folder, .{});
    t.path = scene.absolute(t, folder);
    try scene.furnish(t, t.dir);
    for ([_][]const u8{ scene.print(t, "{s}\\{s}", .{ folder, name }), scene.absolute(t, name) }) |path| {
        const other = try calls.otherSide(t, outside);
        defer other.close(t.plain);
        try calls.expectReaches(t, call, outside, path, other, if (path[1] == ':') "absolute" else "relative");
    }
}

fn namesFault(t: *Context, call: Call) !void {
    const known = calls.facts(call);
    const before = try scene.listing(t, t.dir);
    if (!known.makes_parents) {
        try calls.expectFault(t, call, t.dir, "missing\\x", &.{error.FileNotFound});
        if (!std.mem.eql(u8, known.name, "new")) try calls.expectFault(t, call, t.dir, "missing", &.{error.FileNotFound});
    }
    try calls.expectFault(t, call, t.dir, "file\\x", &.{ error.NotDir, error.FileNotFound });
    // A wildcard must not be expanded.
    try calls.expectFault(t, call, t.dir, scene.print(t, "{s}*", .{known.name}), &.{ error.BadPathName, error.FileNotFound });
    try scene.expectUnchanged(t, before);
}

/// Replacing them would make the call act on another name.
fn otherBytes(t: *Context, call: Call) !void {
    const before = try scene.listing(t, t.dir);
    for ([_][]const u8{ "\xff", "a\xc3", "\xc0\xaf" }) |path| try calls.expectFault(t, call, t.dir, path, &.{error.BadPathName});
    try scene.expectUnchanged(t, before);
}

fn expectOnlyEntry(t: *Context, folder: []const u8, expected: []const u8) !void {
    const dir = try t.dir.openDir(t.io, folder, .{ .iterate = true });
    defer dir.close(t.io);
    var entries = dir.iterate();
    t.expectBytes("the name", expected, (try entries.next(t.io) orelse t.fail("the entry is missing", .{})).name);
    if (try entries.next(t.io)) |entry| t.fail("there is also \"{f}\"", .{std.zig.fmtString(entry.name)});
}

fn listed(t: *Context, name: []const u8) !void {
    if (!win32.create(t, scene.print(t, "empty/{s}", .{name}))) t.skip("this host does not store such a name", .{});
    try expectOnlyEntry(t, "empty", name);
}

/// 255 units of UTF-16 can be three times as many bytes.
fn longestName(t: *Context) !void {
    try listed(t, scene.repeat(t, "\u{20ac}", 255));
}

fn realPathOfUnpaired(t: *Context) !void {
    try requireName(t, unpaired);
    try scene.put(t, unpaired, "");
    var buffer: [Io.Dir.max_path_bytes]u8 = undefined;
    t.expectBytes("the path", scene.absolute(t, unpaired), buffer[0..try t.dir.realPathFile(t.io, unpaired, &buffer)]);
}

fn realPaths(t: *Context) !void {
    const dir = try t.dir.openDir(t.io, "FULL", .{});
    defer dir.close(t.io);
    const file = try dir.openFile(t.io, "Inner", .{});
    defer file.close(t.io);
    var buffer: [Io.Dir.max_path_bytes]u8 = undefined;
    const inner = scene.absolute(t, "full/inner");
    t.expectBytes("of a directory", scene.absolute(t, "full"), buffer[0..try dir.realPath(t.io, &buffer)]);
    t.expectBytes("of a file", inner, buffer[0..try file.realPath(t.io, &buffer)]);
    t.expectBytes("by path", inner, buffer[0..try t.dir.realPathFile(t.io, "empty/../Full/INNER", &buffer)]);
}

/// A runtime that first deletes the destination deletes the file.
fn changesCase(t: *Context) !void {
    try t.dir.rename("full/inner", t.dir, "full/INNER", t.io);
    try expectOnlyEntry(t, "full", "INNER");
    scene.expectContents(t, "full/inner", "inner");
}

fn takenInOtherCase(t: *Context) !void {
    t.expectError(error.PathAlreadyExists, t.dir.createFile(t.io, "FILE", .{ .exclusive = true }));
    t.expectError(error.PathAlreadyExists, t.dir.createDir(t.io, "Full", .default_dir));
    scene.expectContents(t, "file", scene.digits);
}

fn links(t: *Context) !void {
    t.dir.symLink(t.plain, "file", "model", .{}) catch t.skip("this host does not let this user make links", .{});
    t.dir.access(t.plain, "model", .{}) catch t.skip("this host does not follow links", .{});
    try t.dir.symLink(t.io, "file", "link", .{});
    try t.dir.symLink(t.io, "full", "dirlink", .{ .is_directory = true });
    scene.expectContents(t, "link", scene.digits);
    scene.expectContents(t, "dirlink/inner", "inner");
    var buffer: [Io.Dir.max_path_bytes]u8 = undefined;
    t.expectBytes("the target", "full", buffer[0..try t.dir.readLink(t.io, "dirlink", &buffer)]);
    t.expectEqual("the link's own kind", .sym_link, (try t.dir.statFile(t.io, "link", .{ .follow_symlinks = false })).kind);
    try t.dir.deleteFile(t.io, "link");
    scene.expectContents(t, "file", scene.digits);
}

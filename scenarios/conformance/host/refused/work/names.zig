//! Work that makes and moves names.

const std = @import("std");
const Context = @import("iobench").conformance.Context;
const kernel = @import("../../../fixtures/kernel.zig");
const scene = @import("../../../fixtures/scene.zig");
const Trial = @import("../Trial.zig");
const Work = Trial.Work;

const unsupported: []const anyerror = &.{error.OperationUnsupported};

pub const rename: Work = .{ .name = "rename", .cites = "Io.Dir.rename", .run = replaces };
pub const rename_dir: Work =
    .{ .name = "rename-dir", .cites = "Io.Dir.rename", .run = movesDir, .declines = &.{error.CrossDevice} };
pub const rename_preserve: Work =
    .{ .name = "rename-preserve", .cites = "Io.Dir.renamePreserve", .run = preserves, .declines = unsupported };
pub const atomic_link: Work =
    .{ .name = "atomic-link", .cites = "Io.File.Atomic.link", .run = linksAtomically, .declines = unsupported };
pub const atomic_replace: Work =
    .{ .name = "atomic-replace", .cites = "Io.File.Atomic.replace", .run = replacesAtomically };
pub const link: Work = .{ .name = "link", .cites = "Io.Dir.hardLink", .run = linksPath, .declines = unsupported };
pub const link_file: Work =
    .{ .name = "link-file", .cites = "Io.File.hardLink", .run = linksFile, .declines = unsupported };
pub const symlink: Work = .{ .name = "symlink", .cites = "Io.Dir.symLink", .run = linksSymbolically };

fn expectMoved(t: *Context, outcome: Trial.Outcome, inode: std.Io.File.INode, old: []const u8, new: []const u8) void {
    if (outcome == .unchecked) return;
    t.expectEqual("the inode", inode, scene.stat(t, if (outcome == .done) new else old).inode);
    scene.expectAbsent(t, if (outcome == .done) old else new);
}

fn replaces(t: *Context, trial: Trial) !void {
    switch (trial.judge(t.dir.rename("file", t.dir, "full/inner", t.io))) {
        .done => {
            scene.expectContents(t, "full/inner", scene.digits);
            scene.expectAbsent(t, "file");
        },
        .refused => scene.expectContents(t, "full/inner", "inner"),
        .unchecked => {},
    }
}

/// A copy would do, if it were whole.
fn movesDir(t: *Context, trial: Trial) !void {
    const outcome = trial.judge(t.dir.rename("full", t.dir, "moved", t.io));
    if (outcome == .unchecked) return;
    scene.expectContents(t, if (outcome == .done) "moved/inner" else "full/inner", "inner");
    scene.expectAbsent(t, if (outcome == .done) "full" else "moved");
}

fn preserves(t: *Context, trial: Trial) !void {
    const before = try scene.listing(t, t.dir);
    for ([_][2][]const u8{ .{ "file", "full/inner" }, .{ "file", "dangling" }, .{ "full", "empty" } }) |names|
        trial.expectError(error.PathAlreadyExists, t.dir.renamePreserve(names[0], t.dir, names[1], t.io));
    trial.expectError(error.FileNotFound, t.dir.renamePreserve("missing", t.dir, "new", t.io));
    if (trial.checks_effects) try scene.expectUnchanged(t, before);
    const other = try t.dir.openDir(t.plain, "empty", .{});
    defer other.close(t.plain);
    for ([_][]const u8{ "link", "file", "full" }) |name| {
        const inode = scene.stat(t, name).inode;
        const outcome = trial.judge(t.dir.renamePreserve(name, other, name, t.io));
        expectMoved(t, outcome, inode, name, scene.print(t, "empty/{s}", .{name}));
    }
}

fn writeAtomically(t: *Context, name: []const u8, replace: bool) anyerror!void {
    var atomic = try t.dir.createFileAtomic(t.io, name, .{ .replace = replace, .permissions = .fromMode(0o640) });
    defer atomic.deinit(t.io);
    try atomic.file.writeStreamingAll(t.io, "atomic");
    if (std.mem.eql(u8, name, "empty/new")) scene.expectAbsent(t, name);
    kernel.expectCloseOnExec(t, "an atomic file", atomic.file.handle);
    if (replace) try atomic.replace(t.io) else try atomic.link(t.io);
}

/// Nothing but the file is left, under its name alone.
fn expectWritten(t: *Context, outcome: Trial.Outcome, name: []const u8, before: []const u8) !void {
    if (outcome == .unchecked) return;
    if (outcome == .done) {
        scene.expectContents(t, name, "atomic");
        scene.expectMode(t, name, 0o640);
        try t.dir.deleteFile(t.plain, name);
    }
    try scene.expectUnchanged(t, before);
}

fn linksAtomically(t: *Context, trial: Trial) !void {
    const before = try scene.listing(t, t.dir);
    for ([_][]const u8{ "file", "full/inner", "dangling" }) |taken|
        trial.expectError(error.PathAlreadyExists, writeAtomically(t, taken, false));
    for ([_][]const u8{ "new", "empty/new" }) |name|
        try expectWritten(t, trial.judge(writeAtomically(t, name, false)), name, before);
}

fn replacesAtomically(t: *Context, trial: Trial) !void {
    const before = try scene.listing(t, t.dir);
    try expectWritten(t, trial.judge(writeAtomically(t, "empty/new", true)), "empty/new", before);
    const outcome = trial.judge(writeAtomically(t, "file", true));
    if (outcome != .unchecked) scene.expectContents(t, "file", if (outcome == .done) "atomic" else scene.digits);
}

fn expectLinked(t: *Context, outcome: Trial.Outcome, old: []const u8, new: []const u8) void {
    switch (outcome) {
        .done => t.expectEqual("the inode of the new name", scene.stat(t, old).inode, scene.stat(t, new).inode),
        .refused => scene.expectAbsent(t, new),
        .unchecked => {},
    }
}

fn linksPath(t: *Context, trial: Trial) !void {
    expectLinked(t, trial.judge(t.dir.hardLink("file", t.dir, "new", t.io, .{})), "file", "new");
    trial.expectError(error.PathAlreadyExists, t.dir.hardLink("file", t.dir, "full/inner", t.io, .{}));
}

fn linksFile(t: *Context, trial: Trial) !void {
    const file = try scene.openFile(t, .read_only);
    defer file.close(t.io);
    expectLinked(t, trial.judge(file.hardLink(t.io, t.dir, "new", .{})), "file", "new");
    trial.expectError(error.PathAlreadyExists, file.hardLink(t.io, t.dir, "full/inner", .{}));
}

fn linksSymbolically(t: *Context, trial: Trial) !void {
    switch (trial.judge(t.dir.symLink(t.io, "file", "new", .{}))) {
        .done => t.expectEqual("the kind of the new name", .sym_link, scene.stat(t, "new").kind),
        .refused => scene.expectAbsent(t, "new"),
        .unchecked => {},
    }
}

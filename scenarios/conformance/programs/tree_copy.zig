//! Copying a tree of files, with a task for each file.

const std = @import("std");
const Io = std.Io;
const conformance = @import("iobench").conformance;
const Case = conformance.Case;
const Context = conformance.Context;
const contract = conformance.contract;
const scene = @import("../fixtures/scene.zig");

pub const cases = [_]Case{
    contract("tree-copy/with-async-tasks", "Io.Dir.updateFile", copies).with(.{.async}),
    contract("tree-copy/with-concurrent-tasks", "Io.Dir.updateFile", copies).with(.{.concurrent}),
    contract("tree-copy/second-pass-copies-nothing", "Io.Dir.updateFile", secondPass),
    contract("tree-copy/canceled-copy-leaves-only-whole-files", "Io.Dir.updateFile", canceled),
};

const Tasks = enum { async, concurrent };

const Copy = struct {
    t: *Context,
    from: Io.Dir,
    to: Io.Dir,
    files_copied: std.atomic.Value(usize) = .init(0),

    const files = 30;

    fn init(t: *Context) !Copy {
        const iterable: Io.Dir.CreateDirPathOpenOptions = .{ .open_options = .{ .iterate = true } };
        const from = try t.dir.createDirPathOpen(t.plain, "from", iterable);
        try scene.furnish(t, from);
        for (2..files) |i| {
            const parent = scene.print(t, "{d}/{d}", .{ i % 3, i % 2 });
            try from.createDirPath(t.plain, parent);
            try from.writeFile(t.plain, .{
                .sub_path = scene.print(t, "{s}/file-{d}", .{ parent, i }),
                .data = t.randomBytes((@as(usize, 1) << @intCast(i % 18)) - 1),
                .flags = .{ .permissions = scene.permissions(if (i % 4 == 0) 0o700 else 0o640) },
            });
        }
        return .{ .t = t, .from = from, .to = try t.dir.createDirPathOpen(t.plain, "to", iterable) };
    }

    fn deinit(copy: *Copy) void {
        Io.Dir.closeMany(copy.t.plain, &.{ copy.from, copy.to });
    }

    fn run(copy: *Copy, tasks: Tasks) anyerror!void {
        const t = copy.t;
        var group: Io.Group = .init;
        defer group.cancel(t.io);
        var walker = try copy.from.walk(t.arena);
        while (try walker.next(t.io)) |entry| switch (entry.kind) {
            .directory => try copy.to.createDirPath(t.io, entry.path),
            .sym_link => {
                var target: [256]u8 = undefined;
                try copy.to.symLinkAtomic(t.io, target[0..try entry.dir.readLink(t.io, entry.basename, &target)], entry.path, .{});
            },
            else => {
                const path = try t.arena.dupe(u8, entry.path);
                if (tasks == .async) group.async(t.io, copyFile, .{ copy, path }) else try group.concurrent(t.io, copyFile, .{ copy, path });
            },
        };
        try group.await(t.io);
    }

    fn copyFile(copy: *Copy, path: []const u8) Io.Cancelable!void {
        const status = copy.from.updateFile(copy.t.io, path, copy.to, path, .{}) catch |err| switch (err) {
            error.Canceled => return error.Canceled,
            else => copy.t.fail("cannot copy {s}: {t}", .{ path, err }),
        };
        if (status == .stale) _ = copy.files_copied.fetchAdd(1, .monotonic);
    }

    fn expectEqualTrees(copy: *Copy) !void {
        copy.t.expectBytes("the listing of the copy", try scene.listing(copy.t, copy.from), try scene.listing(copy.t, copy.to));
    }
};

fn copies(t: *Context, tasks: Tasks) !void {
    var copy: Copy = try .init(t);
    defer copy.deinit();
    try copy.run(tasks);
    try copy.expectEqualTrees();
}

fn secondPass(t: *Context) !void {
    var copy: Copy = try .init(t);
    defer copy.deinit();
    for (0..2) |_| try copy.run(.async);
    t.expectEqual("files copied in two passes", Copy.files, copy.files_copied.load(.monotonic));
    try copy.expectEqualTrees();
}

/// Each copy is atomic, so wherever the cancel strikes there is no half of a file to be found.
fn canceled(t: *Context) !void {
    var copy: Copy = try .init(t);
    defer copy.deinit();
    try scene.put(t, "from/large", t.randomBytes(200_000));
    var rounds = t.rounds(60);
    while (rounds.next()) |_| {
        var copying = try t.io.concurrent(Copy.copyFile, .{ &copy, "large" });
        for (0..3) |_| t.jitter();
        const result = copying.cancel(t.io);
        if (result) {
            t.expect(std.mem.eql(u8, scene.contents(t, "from/large"), scene.contents(t, "to/large")), "the copy differs", .{});
            try copy.to.deleteFile(t.plain, "large");
        } else |_| {}
        var entries = copy.to.iterate();
        if (try entries.next(t.plain)) |entry| t.fail("a canceled copy left \"{s}\" behind", .{entry.name});
    }
}

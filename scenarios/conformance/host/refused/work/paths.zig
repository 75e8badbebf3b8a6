//! Work that looks at files and changes their attributes.

const std = @import("std");
const Io = std.Io;
const Context = @import("iobench").conformance.Context;
const kernel = @import("../../../fixtures/kernel.zig");
const scene = @import("../../../fixtures/scene.zig");
const Trial = @import("../Trial.zig");
const Work = Trial.Work;

pub const stat: Work = .{ .name = "stat", .cites = "Io.Dir.statFile", .run = describes };
pub const open: Work = .{ .name = "open", .cites = "Io.Dir.openFile", .run = opens };
pub const make_path: Work = .{ .name = "make-path", .cites = "Io.Dir.createDirPath", .run = makesPath };
pub const access: Work = .{ .name = "access", .cites = "Io.Dir.access", .run = checksAccess };
pub const plain_access: Work = .{ .name = "access-plain", .cites = "Io.Dir.access", .run = checksPlainAccess };
pub const owner: Work = .{ .name = "owner", .cites = "Io.File.setOwner", .run = setsOwner };
pub const times: Work = .{ .name = "times", .cites = "Io.File.setTimestamps", .run = setsTimes };
pub const permissions: Work = .{
    .name = "permissions",
    .cites = "Io.Dir.setFilePermissions",
    .run = setsPermissions,
    .declines = &.{error.OperationUnsupported},
};

fn expectStat(trial: Trial, name: []const u8, result: anyerror!Io.File.Stat) void {
    if (trial.judge(result) != .done) return;
    const expected, const found = .{ scene.stat(trial.t, name), result catch unreachable };
    inline for (.{ "kind", "inode", "size", "nlink", "permissions", "mtime", "ctime" }) |field|
        trial.t.expectEqual("the " ++ field, @field(expected, field), @field(found, field));
}

fn describes(t: *Context, trial: Trial) !void {
    const file = try scene.openFile(t, .read_write);
    defer file.close(t.io);
    try file.setLength(t.plain, scene.far);
    try file.setTimestamps(t.plain, .{ .modify_timestamp = .{ .new = .fromNanoseconds(1_234_567_890_123_456_789) } });
    expectStat(trial, "file", t.dir.statFile(t.io, "link", .{}));
    expectStat(trial, "link", t.dir.statFile(t.io, "link", .{ .follow_symlinks = false }));
    expectStat(trial, "file", file.stat(t.io));
    expectStat(trial, ".", t.dir.stat(t.io));
    trial.expectError(error.FileNotFound, t.dir.statFile(t.io, "dangling", .{}));
    const len = file.length(t.io);
    if (trial.judge(len) == .done) t.expectEqual("the length", scene.far, try len);
}

fn tryOpen(t: *Context, name: []const u8, options: Io.Dir.OpenFileOptions) anyerror!void {
    const file = try t.dir.openFile(t.io, name, options);
    defer file.close(t.io);
    kernel.expectCloseOnExec(t, "an open file", file.handle);
    kernel.expectTruthfulFlags(t, file);
    const mode = kernel.statusFlags(t, file.handle).ACCMODE;
    t.expect((mode == .RDONLY) == (options.mode == .read_only), "the file is open as {t}", .{mode});
}

fn tryCreate(t: *Context, name: []const u8, options: Io.Dir.CreateFileOptions) anyerror!void {
    const file = try t.dir.createFile(t.io, name, options);
    defer file.close(t.io);
    kernel.expectCloseOnExec(t, "a new file", file.handle);
}

/// `resolve_beneath` is to be ignored where the system lacks it, and the other options are not.
fn opens(t: *Context, trial: Trial) !void {
    for ([_]bool{ false, true }, [_][]const u8{ "new", "full/new" }) |beneath, new| {
        _ = trial.judge(tryOpen(t, "link", .{ .resolve_beneath = beneath, .allow_directory = false }));
        _ = trial.judge(tryOpen(t, "full/inner", .{ .resolve_beneath = beneath, .mode = .read_write }));
        const unfollowed = tryOpen(t, "link", .{ .resolve_beneath = beneath, .follow_symlinks = false });
        trial.expectError(error.SymLinkLoop, unfollowed);
        trial.expectError(error.IsDir, tryOpen(t, "full", .{ .resolve_beneath = beneath, .allow_directory = false }));
        const taken = tryCreate(t, "file", .{ .resolve_beneath = beneath, .exclusive = true });
        trial.expectError(error.PathAlreadyExists, taken);
        const kept = trial.judge(tryCreate(t, "file", .{ .resolve_beneath = beneath, .truncate = false }));
        if (kept != .unchecked) scene.expectContents(t, "file", scene.digits);
        switch (trial.judge(tryCreate(t, new, .{ .resolve_beneath = beneath, .permissions = .fromMode(0o600) }))) {
            .done => scene.expectMode(t, new, 0o600),
            .refused => scene.expectAbsent(t, new),
            .unchecked => {},
        }
        try scene.put(t, "full/inner", "inner");
        if (trial.judge(tryCreate(t, "full/inner", .{ .resolve_beneath = beneath })) == .done)
            scene.expectContents(t, "full/inner", "");
    }
}

fn makesPath(t: *Context, trial: Trial) !void {
    for ([_][]const u8{ "full", "full/a/b" }) |path| if (trial.judge(t.dir.createDirPath(t.io, path)) == .done)
        t.expectEqual("the kind", .directory, scene.stat(t, path).kind);
    trial.expectError(error.NotDir, t.dir.createDirPath(t.io, "file"));
}

fn checksAccess(t: *Context, trial: Trial) !void {
    for ([_]bool{ true, false }) |follow| {
        _ = trial.judge(t.dir.access(t.io, "file", .{ .follow_symlinks = follow, .read = true, .write = true }));
        const execute: Io.Dir.AccessOptions = .{ .follow_symlinks = follow, .execute = true };
        trial.expectError(error.AccessDenied, t.dir.access(t.io, "file", execute));
        trial.expectError(error.FileNotFound, t.dir.access(t.io, "missing", .{ .follow_symlinks = follow }));
    }
    trial.expectError(error.FileNotFound, t.dir.access(t.io, "dangling", .{}));
    const unfollowed = t.dir.access(t.io, "dangling", .{ .follow_symlinks = false });
    unfollowed catch |err| if (err == error.FileNotFound)
        return t.expect(!trial.checks_effects, "a link was followed although follow_symlinks is false", .{});
    _ = trial.judge(unfollowed);
}

/// The oldest call can do this. And the error is the answer here, so a denial would be a wrong one.
fn checksPlainAccess(t: *Context, _: Trial) !void {
    try t.dir.access(t.io, "file", .{ .read = true, .write = true });
    t.expectError(error.AccessDenied, t.dir.access(t.io, "file", .{ .execute = true }));
    t.expectError(error.FileNotFound, t.dir.access(t.io, "dangling", .{}));
}

fn expectMode(t: *Context, outcome: Trial.Outcome, mode: *u32, wanted: u32) void {
    if (outcome == .done) mode.* = wanted;
    if (outcome != .unchecked) scene.expectMode(t, "file", mode.*);
}

fn setsPermissions(t: *Context, trial: Trial) !void {
    var mode: u32 = 0o644;
    const unfollowed: Io.Dir.SetFilePermissionsOptions = .{ .follow_symlinks = false };
    expectMode(t, trial.judge(t.dir.setFilePermissions(t.io, "file", .fromMode(0o640), unfollowed)), &mode, 0o640);
    expectMode(t, trial.judge(t.dir.setFilePermissions(t.io, "link", .fromMode(0o604), .{})), &mode, 0o604);
    const file = try scene.openFile(t, .read_only);
    defer file.close(t.io);
    expectMode(t, trial.judge(file.setPermissions(t.io, .fromMode(0o660))), &mode, 0o660);
    // Whatever this does to the link, the file is not its business.
    expectMode(t, trial.judge(t.dir.setFilePermissions(t.io, "link", .fromMode(0o600), unfollowed)), &mode, mode);
}

fn setsOwner(t: *Context, trial: Trial) !void {
    const file = try scene.openFile(t, .read_only);
    defer file.close(t.io);
    const before, const wanted = .{ kernel.owner(t, "file"), [2]u32{ 1001, 1002 } };
    const outcome = trial.judge(file.setOwner(t.io, wanted[0], wanted[1]));
    if (outcome == .unchecked) return;
    t.expectEqual("the owner", if (outcome == .done) wanted else before, kernel.owner(t, "file"));
}

fn setsTimes(t: *Context, trial: Trial) !void {
    const file = try scene.openFile(t, .read_write);
    defer file.close(t.io);
    var expected = scene.stat(t, "file").mtime;
    for ([_]i96{ 1_234_567_890_123_456_789, 1_345_678_901_234_567_890 }, 0..) |ns, index| {
        const time: Io.File.SetTimestamp = .{ .new = .fromNanoseconds(ns) };
        const outcome = if (index == 0)
            trial.judge(file.setTimestamps(t.io, .{ .modify_timestamp = time }))
        else
            trial.judge(t.dir.setTimestamps(t.io, "file", .{ .modify_timestamp = time }));
        if (outcome == .unchecked) continue;
        if (outcome == .done) expected = time.new;
        t.expectEqual("the time in seconds", expected.toSeconds(), scene.stat(t, "file").mtime.toSeconds());
    }
}

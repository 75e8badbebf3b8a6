//! The lock on standard error, and the writer that comes with it.

const std = @import("std");
const Io = std.Io;
const conformance = @import("iobench").conformance;
const Case = conformance.Case;
const Context = conformance.Context;
const os = conformance.os;
const system = conformance.posix.system;
const contract = conformance.contract;
const customary = conformance.customary;
const kernel = @import("../fixtures/kernel.zig");
const tasks = @import("tasks.zig");

pub const cases = [_]Case{
    contract("stderr/unlock-flushes", "Io.unlockStderr", unlockFlushes),
    contract("stderr/writes-more-than-its-buffer", "Io.lockStderr", beyondBuffer),
    customary("stderr/writes-at-the-files-position", "Io.lockStderr", atPosition),
    contract("stderr/lock-excludes-other-tasks", "Io.lockStderr", excludes),
    contract("stderr/try-lock-fails-while-another-task-holds-it", "Io.VTable.tryLockStderr", tryLock),
    customary("stderr/lock-is-recursive", "Io.lockStderr", recursive),
    contract("stderr/lock-survives-waiting", "Io.lockStderr", survivesWaiting),
    contract("stderr/given-terminal-mode-is-used", "Io.lockStderr", givenMode),
    customary("stderr/file-gets-no-color", "Io.Terminal.Mode.detect", detects).with(.{.no_color}),
    customary("stderr/clicolor-force-gives-color", "Io.Terminal.Mode.detect", detects).with(.{.escape_codes}).prepared(forceColor),
    customary("stderr/no-color-beats-clicolor-force", "Io.Terminal.Mode.detect", detects).with(.{.no_color}).prepared(forbidColor),
    contract("stderr/cancel-leaves-it-unlocked", "Io.lockStderr", canceledLock),
    contract("stderr/unlock-keeps-a-cancel-request", "Io.unlockStderr", unlockKeepsRequest),
};

var earlier_len: u64 = 0;

/// Only once the runtime is up, since it may log while it starts.
fn capture(t: *Context) !void {
    // Windows cannot give a handle another file. The keeper's file will do.
    if (os.is_windows) {
        conformance.offer.require(.real_handles);
        earlier_len = Io.File.stderr().length(t.plain) catch t.skip("standard error is not a file", .{});
        return;
    }
    const file = try t.dir.createFile(t.plain, "stderr", .{});
    defer file.close(t.plain);
    _ = kernel.granted(t, "a file as stderr", system.dup2(file.handle, 2));
}

fn captured(t: *Context) ![]u8 {
    if (os.is_windows) {
        const buffer = try t.arena.alloc(u8, 1 << 16);
        return buffer[0..try Io.File.stderr().readPositionalAll(t.plain, buffer, earlier_len)];
    }
    return t.dir.readFileAlloc(t.plain, "stderr", t.arena, .unlimited);
}

fn say(io: Io, text: []const u8) !void {
    var buffer: [64]u8 = undefined;
    const locked = try io.lockStderr(&buffer, .no_color);
    defer io.unlockStderr();
    try locked.file_writer.interface.writeAll(text);
}

fn unlockFlushes(t: *Context) !void {
    try capture(t);
    try say(t.io, "one ");
    t.expectBytes("stderr", "one ", try captured(t));
    try say(t.io, "two");
    t.expectBytes("stderr", "one two", try captured(t));
}

fn beyondBuffer(t: *Context) !void {
    try capture(t);
    const text = t.randomBytes(10_000);
    try say(t.io, text);
    t.expectBytes("stderr", text, try captured(t));
}

fn atPosition(t: *Context) !void {
    try capture(t);
    for (0..2) |_| {
        try Io.File.stderr().writeStreamingAll(t.plain, "theirs ");
        try say(t.io, "ours ");
    }
    t.expectBytes("stderr", "theirs ours theirs ours ", try captured(t));
}

fn excludes(t: *Context) !void {
    try capture(t);
    try tasks.together(t, 4, struct {
        fn task(io: Io) !void {
            for (0..5) |_| {
                const locked = try io.lockStderr(&.{}, .no_color);
                defer io.unlockStderr();
                try locked.file_writer.interface.writeAll("(");
                try tasks.nap(io);
                try locked.file_writer.interface.writeAll(")");
            }
        }
    }.task, .{t.io});
    const text = try captured(t);
    t.expect(text.len == 40 and std.mem.count(u8, text, "()") == 20, "tasks wrote between each other's brackets: {s}", .{text});
}

/// Through the vtable, because Zig 0.16's `Io.tryLockStderr` does not compile.
fn isFree(io: Io) !bool {
    _ = try io.vtable.tryLockStderr(io.userdata, .no_color) orelse return false;
    io.unlockStderr();
    return true;
}

fn expectFreeForOthers(t: *Context, expected: bool) !void {
    var other = try t.io.concurrent(isFree, .{t.io});
    t.expectEqual("whether another task could take the lock", expected, try other.await(t.io));
}

fn tryLock(t: *Context) !void {
    try expectFreeForOthers(t, true);
    _ = try t.io.vtable.tryLockStderr(t.io.userdata, .no_color) orelse t.fail("the free lock was refused", .{});
    try expectFreeForOthers(t, false);
    t.io.unlockStderr();
    try expectFreeForOthers(t, true);
}

fn recursive(t: *Context) !void {
    try capture(t);
    var buffer: [64]u8 = undefined;
    const outer = try t.io.lockStderr(&buffer, .no_color);
    try outer.file_writer.interface.writeAll("outer ");
    try say(t.io, "inner");
    t.expect(try isFree(t.io), "the holder's own try was refused", .{});
    try expectFreeForOthers(t, false);
    t.io.unlockStderr();
    try expectFreeForOthers(t, true);
    t.expectBytes("stderr", "outer inner", try captured(t));
}

/// A task may come back from a wait on another thread, and still holds the lock.
fn survivesWaiting(t: *Context) !void {
    try capture(t);
    try tasks.together(t, 1, struct {
        fn task(context: *Context) !void {
            for (0..10) |_| {
                _ = try context.io.lockStderr(&.{}, .no_color);
                try tasks.together(context, 3, tasks.nap, .{context.io});
                try expectFreeForOthers(context, false);
                context.io.unlockStderr();
            }
        }
    }.task, .{t});
    try expectFreeForOthers(t, true);
}

fn expectMode(t: *Context, asked: ?Io.Terminal.Mode, expected: std.meta.Tag(Io.Terminal.Mode)) !void {
    const locked = try t.io.lockStderr(&.{}, asked);
    t.io.unlockStderr();
    t.expectEqual("the terminal mode", expected, std.meta.activeTag(locked.terminal_mode));
}

fn givenMode(t: *Context) !void {
    try expectMode(t, null, .no_color);
    try expectMode(t, .escape_codes, .escape_codes);
    try expectMode(t, .no_color, .no_color);
    try expectMode(t, .escape_codes, .escape_codes);
    try expectMode(t, null, .no_color);
}

fn detects(t: *Context, expected: std.meta.Tag(Io.Terminal.Mode)) !void {
    try expectMode(t, null, expected);
}

fn forceColor(t: *Context) !void {
    try t.setEnv("CLICOLOR_FORCE", "1");
}

fn forbidColor(t: *Context) !void {
    try forceColor(t);
    try t.setEnv("NO_COLOR", "1");
}

fn canceledLock(t: *Context) !void {
    try t.expectCanceledBefore(struct {
        fn task(io: Io) !void {
            _ = try io.lockStderr(&.{}, null);
            io.unlockStderr();
            try io.checkCancel();
        }
    }.task, .{t.io});
    t.expect(try isFree(t.io), "lockStderr returned error.Canceled and kept the lock", .{});
}

fn unlockKeepsRequest(t: *Context) !void {
    try capture(t);
    try t.expectCanceledBefore(struct {
        fn task(io: Io) !void {
            var buffer: [64]u8 = undefined;
            _ = io.swapCancelProtection(.blocked);
            const locked = try io.lockStderr(&buffer, .no_color);
            try locked.file_writer.interface.writeAll("buffered");
            _ = io.swapCancelProtection(.unblocked);
            io.unlockStderr();
            try io.checkCancel();
        }
    }.task, .{t.io});
    try expectFreeForOthers(t, true);
}

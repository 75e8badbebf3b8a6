//! Advisory locks. The contract speaks of processes; that two handles in one process exclude each
//! other too is customary, and lets most cases do without a child.

const std = @import("std");
const Io = std.Io;
const process = std.process;
const conformance = @import("iobench").conformance;
const Context = conformance.Context;
const contract = conformance.contract;
const customary = conformance.customary;
const Channel = @import("../fixtures/Channel.zig");
const scene = @import("../fixtures/scene.zig");
const waiting = @import("../fixtures/waiting.zig");
const kernel = @import("../fixtures/kernel.zig");

pub const cases = scene.around(&(.{
    customary("lock/shared-admits-only-shared", "Io.File.lock", excludes).with(.{.shared}),
    customary("lock/exclusive-admits-nobody", "Io.File.lock", excludes).with(.{.exclusive}),
    contract("lock/excludes-another-process", "Io.File.lock", excludesProcess),
    contract("lock/ends-with-its-process", "Io.File.lock", endsWithProcess),
    customary("lock/ends-with-its-handle-alone", "Io.File.close", endsWithHandle),
    contract("lock/is-advisory", "Io.Dir.OpenFileOptions.lock", isAdvisory).onlyOnPosix(),
    contract("lock/downgrade-admits-shared", "Io.File.downgradeLock", downgrades),
    contract("lock/downgrade-never-lets-go", "Io.File.downgradeLock", downgradeHolds),
    contract("lock/downgrade-heeds-pending-cancel", "Io.File.downgradeLock", downgradeHeedsCancel),
    contract("lock/unlock-is-no-cancelation-point", "Io.File.unlock", unlockWithCancelPending),
    customary("lock/tasks-take-turns", "Io.File.lock", takeTurns),
    customary("lock/outlives-the-close-of-a-copy", "Io.File.close", lockOutlivesCopy).onlyOnPosix(),
    customary("lock/changes-from-any-kind-to-any", "Io.File.lock", lockChanges).onlyOnPosix(),
} ++ waiting.cases("lock/lock", "Io.File.lock", customary, Acquire, .{Way.lock}) ++
    waiting.crowd("lock/lock", "Io.File.lock", customary, Acquire, .{Way.lock}) ++
    waiting.cases("lock/open", "Io.Dir.OpenFileOptions.lock", customary, Acquire, .{Way.open}) ++
    waiting.cases("lock/create", "Io.Dir.CreateFileOptions.lock", customary, Acquire, .{Way.create})));

pub const programs = [_]conformance.Program{.{ .name = "hold-lock", .main = holdLock, .on_runtime = true }};

const Way = enum { lock, try_lock, open, create, open_nonblocking, create_nonblocking };

/// Returns `error.WouldBlock` when a way that does not wait finds the file locked.
fn acquire(t: *Context, name: []const u8, way: Way, lock: Io.File.Lock) !Io.File {
    switch (way) {
        .open, .open_nonblocking => return t.dir.openFile(t.io, name, .{ .lock = lock, .lock_nonblocking = way != .open }),
        .create, .create_nonblocking => return t.dir.createFile(t.io, name, .{
            // Wine gives a shared lock only to a handle that can read.
            .read = conformance.os.is_windows,
            .truncate = false,
            .lock = lock,
            .lock_nonblocking = way != .create,
        }),
        .lock, .try_lock => {
            const file = try t.dir.openFile(t.io, name, .{});
            errdefer file.close(t.io);
            if (way == .lock) try file.lock(t.io, lock) else if (!try file.tryLock(t.io, lock)) return error.WouldBlock;
            return file;
        },
    }
}

/// What others can get shows that `held` is the strongest lock on the file.
fn expectHeld(t: *Context, name: []const u8, held: Io.File.Lock) !void {
    for ([_]Way{ .try_lock, .open_nonblocking, .create_nonblocking }) |way| for ([_]Io.File.Lock{ .shared, .exclusive }) |wanted| {
        const result = acquire(t, name, way, wanted);
        if (result) |file| file.close(t.io) else |err| if (err != error.WouldBlock) return err;
        const compatible = held == .none or (held == .shared and wanted == .shared);
        t.expect(std.meta.isError(result) != compatible, "with lock {t} held, {t} of {t} gave {!}", .{ held, way, wanted, result });
    };
}

const Acquire = struct {
    name: []const u8,
    way: Way,
    holder: Io.File,
    /// Stays open after a cancelation, so a lock that it wrongly got stays too.
    waiter: Io.File,
    attempted: bool = false,

    pub fn init(t: *Context, way: Way) !Acquire {
        const name = scene.print(t, "lock-{x}", .{t.random.int(u64)});
        return .{ .name = name, .way = way, .holder = try acquire(t, name, .create, .shared), .waiter = try t.dir.openFile(t.io, name, .{}) };
    }

    pub fn call(wait: *Acquire, t: *Context) !void {
        if (wait.attempted) try expectHeld(t, wait.name, .none);
        wait.attempted = true;
        if (wait.way == .lock) return wait.waiter.lock(t.io, .exclusive);
        const opened = try acquire(t, wait.name, wait.way, .exclusive);
        wait.waiter.close(t.io);
        wait.waiter = opened;
    }

    pub fn release(wait: *Acquire, t: *Context) !void {
        wait.holder.unlock(t.io);
    }

    pub fn finish(wait: *Acquire, t: *Context) !void {
        try expectHeld(t, wait.name, .exclusive);
        Io.File.closeMany(t.io, &.{ wait.holder, wait.waiter });
    }
};

fn excludes(t: *Context, lock: Io.File.Lock) !void {
    for (std.enums.values(Way)) |way| {
        const file = try acquire(t, "file", way, lock);
        defer file.close(t.io);
        try expectHeld(t, "file", lock);
        try expectHeld(t, "full/inner", .none);
        file.unlock(t.io);
        try expectHeld(t, "file", .none);
    }
}

/// Says so on standard output, and holds the lock until its input ends.
fn holdLock(t: *Context, _: []const [:0]const u8) !u8 {
    const file = try acquire(t, "file", .lock, .exclusive);
    defer file.close(t.io);
    try Io.File.stdout().writeStreamingAll(t.io, "held");
    _ = try Channel.End.readToEnd(.{ .file = .stdin() }, t);
    return 0;
}

fn startHolder(t: *Context) !process.Child {
    const child = try process.spawn(t.io, .{ .argv = t.command("hold-lock", &.{}), .cwd = .{ .dir = t.dir }, .stdin = .pipe, .stdout = .pipe });
    try Channel.End.expectNext(.{ .file = child.stdout.? }, t, "held");
    return child;
}

fn excludesProcess(t: *Context) !void {
    var child = try startHolder(t);
    defer child.kill(t.io);
    try expectHeld(t, "file", .exclusive);
}

fn endsWithProcess(t: *Context) !void {
    var child = try startHolder(t);
    var acquiring = try t.startBlocked(acquire, .{ t, "file", .lock, .shared });
    child.kill(t.io);
    (try acquiring.await(t.io)).close(t.io);
}

/// POSIX record locks, which look alike, end when any handle of the file is closed.
fn endsWithHandle(t: *Context) !void {
    const file = try acquire(t, "file", .lock, .exclusive);
    (try scene.openFile(t, .read_only)).close(t.io);
    try expectHeld(t, "file", .exclusive);
    file.close(t.io);
    try expectHeld(t, "file", .none);
}

fn isAdvisory(t: *Context) !void {
    const file = try acquire(t, "file", .open, .exclusive);
    defer file.close(t.io);
    (try t.dir.openFile(t.io, "file", .{ .lock_nonblocking = true })).close(t.io);
    (try t.dir.createFile(t.io, "file", .{})).close(t.io);
}

fn downgrades(t: *Context) !void {
    const file = try acquire(t, "file", .lock, .exclusive);
    defer file.close(t.io);
    var sharing = try t.startBlocked(acquire, .{ t, "file", .lock, .shared });
    try file.downgradeLock(t.io);
    (try sharing.await(t.io)).close(t.io);
    try expectHeld(t, "file", .shared);
}

fn downgradeHolds(t: *Context) !void {
    for (0..4) |_| {
        const file = try acquire(t, "file", .lock, .exclusive);
        defer file.close(t.io);
        var rival = try t.startBlocked(acquire, .{ t, "file", .lock, .exclusive });
        try file.downgradeLock(t.io);
        t.jitter();
        t.expectError(error.Canceled, rival.cancel(t.io));
    }
}

fn downgradeHeedsCancel(t: *Context) !void {
    const file = try acquire(t, "file", .lock, .exclusive);
    defer file.close(t.io);
    try t.expectCanceledBefore(Io.File.downgradeLock, .{ file, t.io });
    try expectHeld(t, "file", .exclusive);
}

fn unlockWithCancelPending(t: *Context) !void {
    const file = try acquire(t, "file", .lock, .exclusive);
    defer file.close(t.io);
    try t.expectCanceledBefore(unlockThenCheck, .{ t, file });
    try expectHeld(t, "file", .none);
}

fn unlockThenCheck(t: *Context, file: Io.File) !void {
    file.unlock(t.io);
    try t.io.checkCancel();
}

fn takeTurns(t: *Context) !void {
    var tasks: [6]Io.Future(anyerror!void) = undefined;
    for (&tasks) |*task| task.* = try t.io.concurrent(growUnderLock, .{t});
    for (&tasks) |*task| try task.await(t.io);
    t.expectEqual("the length, which each turn raised by one", 10 + tasks.len * 5, scene.stat(t, "file").size);
}

fn growUnderLock(t: *Context) anyerror!void {
    const file = try scene.openFile(t, .read_write);
    defer file.close(t.io);
    for (0..5) |_| {
        try file.lock(t.io, .exclusive);
        defer file.unlock(t.io);
        const len = try file.length(t.io);
        try t.io.sleep(.fromMicroseconds(50), .awake);
        try file.setLength(t.io, len + 1);
    }
}

fn lockOutlivesCopy(t: *Context) !void {
    const file = try t.dir.openFile(t.io, "file", .{ .lock = .exclusive });
    const copy = kernel.blockingFile(kernel.copyOf(t, file.handle));
    defer copy.close(t.plain);
    file.close(t.io);
    t.expectError(error.WouldBlock, t.dir.openFile(t.io, "file", .{ .lock = .shared, .lock_nonblocking = true }));
}

fn lockChanges(t: *Context) !void {
    const file = try scene.openFile(t, .read_write);
    defer file.close(t.io);
    const locks = std.enums.values(Io.File.Lock);
    for ([_]bool{ false, true }) |waits| for (locks) |from| for (locks) |to| {
        for ([_]Io.File.Lock{ from, to }) |lock| {
            if (waits) try file.lock(t.io, lock);
            if (!waits) t.expect(try file.tryLock(t.io, lock), "a lock that nobody else holds was refused", .{});
        }
        t.expectEqual(scene.print(t, "the lock after {t} and then {t}", .{ from, to }), to, kernel.heldLock(t, "file"));
    };
}

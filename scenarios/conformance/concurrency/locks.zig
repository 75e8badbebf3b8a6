//! `Mutex`, `RwLock` and `Semaphore`. Their code is std's; the futex under it is the runtime's.

const std = @import("std");
const Io = std.Io;
const conformance = @import("iobench").conformance;
const Case = conformance.Case;
const Context = conformance.Context;
const contract = conformance.contract;
const tasks = @import("tasks.zig");
const waiting = @import("../fixtures/waiting.zig");
const Counter = tasks.Counter;

pub const cases = [_]Case{
    contract("mutex/excludes", "Io.Mutex.lock", mutexExcludes).with(.{Io.Mutex.lock}),
    contract("mutex/uncancelable-lock-excludes", "Io.Mutex.lockUncancelable", mutexExcludes)
        .with(.{Io.Mutex.lockUncancelable}),
    contract("mutex/uncancelable-lock-keeps-the-request", "Io.Mutex.lockUncancelable", uncancelableLock),
    contract("mutex/cancel-racing-unlock-strands-nobody", "Io.Mutex.lock", strandsNobody),
    contract("rwlock/readers-share", "Io.RwLock.lockShared", readersShare),
    contract("rwlock/writer-waits-for-every-reader", "Io.RwLock.lock", writerWaits),
    contract("rwlock/writers-exclude-everyone", "Io.RwLock.lock", writersExclude),
    contract("rwlock/canceled-writer-lets-readers-in", "Io.RwLock.lock", canceledWriter),
    contract("rwlock/cancel-that-meets-the-last-reader-keeps-exclusion", "Io.RwLock.lock", writerMeetsReader)
        .findingFaultOfStd(),
    contract("rwlock/cancel-racing-the-last-reader-keeps-exclusion", "Io.RwLock.lock", writerRacesReader).sinceZig(17),
    contract("semaphore/admits-no-more-than-its-permits", "Io.Semaphore.wait", admits),
    contract("semaphore/each-post-frees-one-waiter", "Io.Semaphore.post", eachPost),
    contract("semaphore/canceled-wait-takes-no-permit", "Io.Semaphore.wait", takesNoPermit),
    contract("semaphore/uncancelable-wait-keeps-the-request", "Io.Semaphore.waitUncancelable", uncancelableWait),
    contract("semaphore/post-before-the-timeout", "Io.Semaphore.waitTimeout", postInTime).whereDeclared(),
    contract("semaphore/timeout-racing-a-post-loses-no-permit", "Io.Semaphore.waitTimeout", timeoutRacesPost)
        .whereDeclared(),
} ++
    waiting.cases("mutex/lock", "Io.Mutex.lock", contract, Mutex, .{}) ++
    waiting.cases("rwlock/lock-shared", "Io.RwLock.lockShared", contract, ReadLock, .{});

fn mutexExcludes(t: *Context, comptime lock: anytype) !void {
    var mutex: Io.Mutex = .init;
    var total: usize = 0;
    try tasks.together(t, 6, struct {
        fn task(io: Io, shared: *Io.Mutex, sum: *volatile usize) !void {
            for (0..200) |i| {
                try @as(Io.Cancelable!void, lock(shared, io));
                defer shared.unlock(io);
                const before = sum.*;
                if (i % 32 == 0) try tasks.nap(io);
                sum.* = before + 1;
            }
        }
    }.task, .{ t.io, &mutex, &total });
    t.expectEqual("increments", 1200, total);
}

fn unlockLater(t: *Context, mutex: *Io.Mutex, released: *Counter) void {
    for (0..3) |_| t.settle();
    released.add();
    mutex.unlock(t.io);
}

fn uncancelableLock(t: *Context) !void {
    var mutex: Io.Mutex = .init;
    var released: Counter = .{};
    try mutex.lock(t.io);
    var holder = try t.io.concurrent(unlockLater, .{ t, &mutex, &released });
    try t.expectCanceledBefore(struct {
        fn task(context: *Context, shared: *Io.Mutex, counter: *Counter) !void {
            shared.lockUncancelable(context.io);
            context.expect(counter.get() == 1, "the mutex was granted twice", .{});
            try context.io.checkCancel();
        }
    }.task, .{ t, &mutex, &released });
    holder.await(t.io);
}

fn passThrough(io: Io, mutex: *Io.Mutex, passed: *Counter) Io.Cancelable!void {
    try mutex.lock(io);
    mutex.unlock(io);
    passed.add();
}

fn strandsNobody(t: *Context) !void {
    var rounds = t.rounds(300);
    while (rounds.next()) |_| {
        var mutex: Io.Mutex = .init;
        var passed: [2]Counter = @splat(.{});
        try mutex.lock(t.io);
        var first = try t.io.concurrent(passThrough, .{ t.io, &mutex, &passed[0] });
        t.jitter();
        var second = try t.io.concurrent(passThrough, .{ t.io, &mutex, &passed[1] });
        try tasks.nap(t.io);
        mutex.unlock(t.io);
        if (t.random.boolean()) t.jitter();
        first.cancel(t.io) catch {};
        passed[1].await(t, "the waiter behind a canceled one got the free mutex", 1);
        try second.await(t.io);
    }
}

fn readersShare(t: *Context) !void {
    var lock: Io.RwLock = .init;
    var inside: Counter = .{};
    try tasks.together(t, 5, struct {
        fn task(context: *Context, shared: *Io.RwLock, counter: *Counter) !void {
            try shared.lockShared(context.io);
            defer shared.unlockShared(context.io);
            counter.add();
            counter.await(context, "all readers held the lock together", 5);
        }
    }.task, .{ t, &lock, &inside });
}

fn write(io: Io, lock: *Io.RwLock, writes: *Counter) Io.Cancelable!void {
    try lock.lock(io);
    writes.add();
    lock.unlock(io);
}

fn writerWaits(t: *Context) !void {
    var lock: Io.RwLock = .init;
    var writes: Counter = .{};
    for (0..2) |_| try lock.lockShared(t.io);
    var writer = try t.io.concurrent(write, .{ t.io, &lock, &writes });
    for (0..2) |_| {
        t.settle();
        t.expectEqual("writes while a reader held the lock", 0, writes.get());
        lock.unlockShared(t.io);
    }
    try writer.await(t.io);
}

fn writersExclude(t: *Context) !void {
    var lock: Io.RwLock = .init;
    var pair: [2]u32 = .{ 0, 0 };
    try tasks.together(t, 6, struct {
        fn task(context: *Context, shared: *Io.RwLock, values: *volatile [2]u32) !void {
            for (0..100) |i| if (i % 4 == 0) {
                try shared.lock(context.io);
                defer shared.unlock(context.io);
                values[0] += 1;
                if (i % 20 == 0) try tasks.nap(context.io);
                values[1] += 1;
            } else {
                try shared.lockShared(context.io);
                defer shared.unlockShared(context.io);
                const first = values[0];
                if (i % 21 == 0) try tasks.nap(context.io);
                context.expect(first == values[1], "a reader and a writer held the lock together", .{});
            };
        }
    }.task, .{ t, &lock, &pair });
    t.expectEqual("writes", [2]u32{ 150, 150 }, pair);
}

fn canceledWriter(t: *Context) !void {
    var lock: Io.RwLock = .init;
    try lock.lockShared(t.io);
    try t.expectCanceledDuring(Io.RwLock.lock, .{ &lock, t.io });
    t.expect(lock.tryLockShared(t.io), "a canceled writer still keeps readers out", .{});
    for (0..2) |_| lock.unlockShared(t.io);
    t.expect(lock.tryLock(t.io), "the lock is not free after its last reader", .{});
}

/// The race below, made certain: the last reader leaves just as the writer learns of its cancel.
fn writerMeetsReader(t: *Context) !void {
    const meeting = struct {
        var lock: Io.RwLock = .init;
        var inner: Io = undefined;

        fn leaveThenCancel(_: ?*anyopaque, _: *const u32, _: u32, _: Io.Timeout) Io.Cancelable!void {
            lock.semaphore.mutex.unlock(inner);
            lock.unlockShared(inner);
            return inner.checkCancel();
        }

        fn task() Io.Cancelable!void {
            var vtable = inner.vtable.*;
            vtable.futexWait = leaveThenCancel;
            try lock.lock(.{ .userdata = inner.userdata, .vtable = &vtable });
        }
    };
    meeting.inner = t.io;
    try meeting.lock.lockShared(t.io);
    try meeting.lock.semaphore.mutex.lock(t.io); // Sends the writer to its futex.
    try t.expectCanceledBefore(meeting.task, .{});
    try meeting.lock.lockShared(t.io);
    var writer = try t.startBlocked(Io.RwLock.lock, .{ &meeting.lock, t.io });
    writer.cancel(t.io) catch return;
    t.fail("after a canceled writer, the next one got the lock beside a reader", .{});
}

/// On Zig 0.16 its outcome is a matter of chance, whatever the runtime.
fn writerRacesReader(t: *Context) !void {
    var rounds = t.rounds(500);
    while (rounds.next()) |_| {
        var lock: Io.RwLock = .init;
        var writes: Counter = .{};
        try lock.lockShared(t.io);
        var writer = try t.io.concurrent(write, .{ t.io, &lock, &writes });
        t.jitter();
        var reader = try t.io.concurrent(Io.RwLock.unlockShared, .{ &lock, t.io });
        t.jitter();
        writer.cancel(t.io) catch {};
        reader.await(t.io);
        if (lock.semaphore.permits != 0)
            t.fail("a canceled writer left a permit, which lets the next writer in beside readers", .{});
        t.expect(lock.tryLock(t.io), "the lock is not free", .{});
    }
}

fn admits(t: *Context) !void {
    var semaphore: Io.Semaphore = .{ .permits = 3 };
    var inside: Counter = .{};
    try tasks.together(t, 8, struct {
        fn task(context: *Context, shared: *Io.Semaphore, counter: *Counter) !void {
            for (0..10) |_| {
                try shared.wait(context.io);
                defer shared.post(context.io);
                context.expect(counter.value.fetchAdd(1, .seq_cst) < 3, "four tasks held three permits", .{});
                try tasks.nap(context.io);
                _ = counter.value.fetchSub(1, .seq_cst);
            }
        }
    }.task, .{ t, &semaphore, &inside });
    t.expectEqual("permits", 3, semaphore.permits);
}

fn eachPost(t: *Context) !void {
    var semaphore: Io.Semaphore = .{};
    var passed: Counter = .{};
    var group: Io.Group = .init;
    for (0..4) |_| try group.concurrent(t.io, struct {
        fn task(io: Io, shared: *Io.Semaphore, counter: *Counter) Io.Cancelable!void {
            try shared.wait(io);
            counter.add();
        }
    }.task, .{ t.io, &semaphore, &passed });
    for (0..4) |posts| {
        t.settle();
        t.expectEqual("waiters that passed", posts, passed.get());
        semaphore.post(t.io);
        passed.await(t, "a waiter took the permit", posts + 1);
    }
    try group.await(t.io);
}

fn takesNoPermit(t: *Context) !void {
    var semaphore: Io.Semaphore = .{};
    try t.expectCanceledDuring(Io.Semaphore.wait, .{ &semaphore, t.io });
    var next = try t.startBlocked(Io.Semaphore.wait, .{ &semaphore, t.io });
    semaphore.post(t.io);
    try next.await(t.io);
    t.expectEqual("permits", 0, semaphore.permits);
}

fn postLater(t: *Context, semaphore: *Io.Semaphore) void {
    for (0..2) |_| t.settle();
    semaphore.post(t.io);
}

fn uncancelableWait(t: *Context) !void {
    var semaphore: Io.Semaphore = .{};
    var poster = try t.io.concurrent(postLater, .{ t, &semaphore });
    try t.expectCancelKept(Io.Semaphore.waitUncancelable, .{ &semaphore, t.io });
    poster.await(t.io);
}

fn postInTime(t: *Context) !void {
    var semaphore: Io.Semaphore = .{};
    var poster = try t.io.concurrent(postLater, .{ t, &semaphore });
    try semaphore.waitTimeout(t.io, t.timeout(.awake_duration, tasks.hour));
    poster.await(t.io);
}

fn timeoutRacesPost(t: *Context) !void {
    var rounds = t.rounds(300);
    while (rounds.next()) |_| {
        var semaphore: Io.Semaphore = .{};
        const timeout = t.timeout(.awake_duration, .fromMicroseconds(30));
        var waiter = try t.io.concurrent(Io.Semaphore.waitTimeout, .{ &semaphore, t.io, timeout });
        t.jitter();
        semaphore.post(t.io);
        const taken: usize = if (waiter.await(t.io)) |_| 1 else |_| 0;
        t.expectEqual("permits taken plus permits left", 1, taken + semaphore.permits);
    }
}

const Mutex = struct {
    mutex: Io.Mutex = .init,

    pub fn init(t: *Context) !Mutex {
        var m: Mutex = .{};
        try m.mutex.lock(t.io);
        return m;
    }
    pub fn call(m: *Mutex, t: *Context) !void {
        try m.mutex.lock(t.io);
    }
    pub fn release(m: *Mutex, t: *Context) !void {
        m.mutex.unlock(t.io);
    }
    pub fn finish(m: *Mutex, t: *Context) !void {
        t.expect(!m.mutex.tryLock(), "lock returned without the mutex", .{});
    }
};

const ReadLock = struct {
    lock: Io.RwLock = .init,

    pub fn init(t: *Context) !ReadLock {
        var r: ReadLock = .{};
        try r.lock.lock(t.io);
        return r;
    }
    pub fn call(r: *ReadLock, t: *Context) !void {
        try r.lock.lockShared(t.io);
    }
    pub fn release(r: *ReadLock, t: *Context) !void {
        r.lock.unlock(t.io);
    }
    pub fn finish(r: *ReadLock, t: *Context) !void {
        r.lock.unlockShared(t.io);
        t.expect(r.lock.tryLock(t.io), "the lock is not free after its last reader", .{});
    }
};

//! Lets a sequential program make a call that has to wait, and ends the wait in a known way.

const std = @import("std");
const Io = std.Io;
const linux = std.os.linux;
const World = @import("World.zig");
const kernel = @import("kernel.zig");
const watchdog = @import("watchdog.zig");

/// What ends the wait. Where one does not apply, `relief` does.
pub const Until = enum { relief, cancel, hang_up, timeout };

/// What another thread does, without the runtime.
pub const Relief = union(enum) {
    write: kernel.Fd,
    hang_up: kernel.Fd,
    send: struct { from: kernel.Fd, to: kernel.Address },
    connect: kernel.Address,
    unlock: []const kernel.Fd,
};

/// What `write` and `send` deliver.
pub const relief_text = "relief";
/// Long enough for most calls to begin their wait. One that has not must do the same.
const delay_us = 500;

/// Returns `function(arguments)`, which cannot finish yet.
pub fn call(w: *World, until: Until, relief: Relief, comptime function: anytype, arguments: std.meta.ArgsTuple(@TypeOf(function))) @typeInfo(@TypeOf(function)).@"fn".return_type.? {
    // A runtime that missed the request would hang, and other calls test that.
    if (w.how == .canceled) return error.Skipped;
    w.note("waited", .{});
    if (until == .cancel) {
        var task = try w.io.concurrent(function, arguments);
        w.io.sleep(.fromMicroseconds(delay_us), .awake) catch {}; // The cancel below follows at once.
        return task.cancel(w.io);
    }
    var has_begun: std.atomic.Value(bool) = .init(false);
    const thread = try watchdog.spawn(relieve, .{ relief, &has_begun });
    defer thread.join();
    defer if (!has_begun.load(.acquire)) w.note("returned before its wait was over", .{});
    return @call(.auto, function, arguments);
}

fn relieve(relief: Relief, has_begun: *std.atomic.Value(bool)) void {
    kernel.pause(delay_us);
    has_begun.store(true, .release);
    switch (relief) {
        .write => |fd| kernel.write(fd, relief_text),
        .hang_up => |fd| _ = linux.shutdown(fd, linux.SHUT.WR),
        .send => |send| _ = linux.sendto(send.from, relief_text, relief_text.len, 0, @ptrCast(&send.to.storage), send.to.len),
        .connect => |address| kernel.visit(address, relief_text),
        .unlock => |fds| for (fds) |fd| {
            _ = linux.flock(fd, std.posix.LOCK.UN);
        },
    }
}

/// The relief for a call that wants `lock` on `inode`. Null if nothing stands in its way.
pub fn forLock(w: *World, inode: u64, lock: Io.File.Lock, until: Until) ?Relief {
    const holders = w.alloc(kernel.Fd, w.handles.len);
    var count: usize = 0;
    for (&w.handles) |*slot| if (slot.*) |*other| {
        if (lock == .none or other.lock == .none or (lock == .shared and other.lock == .shared)) continue;
        if (kernel.stat(other.fd).ino != inode) continue;
        holders[count] = other.fd;
        count += 1;
        if (until != .cancel and w.how != .canceled) other.lock = .none;
    };
    return if (count == 0) null else .{ .unlock = holders[0..count] };
}

/// The ways to make an `Io.Operation`.
pub const Via = enum { operate, with_timeout, batch_async, batch_concurrent };

/// The ways to say when.
pub const When = enum {
    awake_duration,
    awake_deadline,
    boot_duration,
    boot_deadline,
    real_duration,
    real_deadline,

    pub fn timeout(when: When, us: i64) Io.Timeout {
        const clock = ([_]Io.Clock{ .awake, .boot, .real })[@intFromEnum(when) / 2];
        if (@intFromEnum(when) % 2 == 0) return .{ .duration = .{ .clock = clock, .raw = .fromMicroseconds(us) } };
        return .{ .deadline = .{ .clock = clock, .raw = .{ .nanoseconds = kernel.now(clock) + @as(i96, us) * std.time.ns_per_us } } };
    }
};

pub const hour_us = std.time.us_per_hour;
/// A timeout that is meant to expire.
pub const short_us = 1500;

/// Whether fewer than `us` have passed since `started`, which was read from the clock `awake`.
pub fn isEarly(started: i96, us: i64) bool {
    // The clock `real` may be slewed by 0.05%.
    return kernel.now(.awake) - started < us * 999;
}

/// The same for a batch or an operation. Threaded rounds their timeouts down to whole milliseconds.
pub fn timedOutEarly(started: i96, us: i64) bool {
    return isEarly(started, us - std.time.us_per_ms);
}

/// Makes one operation, which may take `timeout_us` if `via` has a timeout.
pub fn operate(io: Io, operation: Io.Operation, via: Via, when: When, timeout_us: i64) anyerror!Io.Operation.Result {
    if (via == .operate) return io.operate(operation);
    const started = kernel.now(.awake);
    const timeout = when.timeout(timeout_us);
    var storage: [2]Io.Operation.Storage = undefined;
    var batch: Io.Batch = .init(&storage);
    const err = if (via == .with_timeout) (if (io.operateTimeout(operation, timeout)) |result| return result else |err| err) else failed: {
        batch.addAt(1, operation);
        const awaited = if (via == .batch_async) batch.awaitAsync(io) else batch.awaitConcurrent(io, timeout);
        // Threaded leaves a receive that was ready among the submitted, where `cancel` trips over it.
        if (awaited != error.Timeout and awaited != error.Canceled and operation == .net_receive) batch.submitted = .empty;
        batch.cancel(io);
        const completion = batch.next() orelse break :failed if (awaited) error.NothingCompleted else |err| err;
        if (completion.index != 1 or batch.next() != null) return error.WrongCompletion;
        if (awaited == error.Canceled) io.recancel();
        return completion.result;
    };
    return if (err == error.Timeout and timedOutEarly(started, timeout_us)) error.TimeoutTooEarly else err;
}

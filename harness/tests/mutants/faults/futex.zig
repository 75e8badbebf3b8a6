//! Faults in futexes, and so in every lock and queue.

const std = @import("std");
const Io = std.Io;
const real = @import("../wrapper/real.zig");
const Task = @import("../wrapper/Task.zig");

/// Waiters are collected in an array of 32 before they are woken.
pub const wake_stops_at_32 = struct {
    pub fn futexWake(ptr: *const u32, max_waiters: u32) void {
        real.io.futexWake(u32, ptr, @min(max_waiters, 32));
    }
};

/// There is "wake all" and "wake one", and nothing between.
pub const wake_of_several_wakes_one = struct {
    pub fn futexWake(ptr: *const u32, max_waiters: u32) void {
        real.io.futexWake(u32, ptr, if (max_waiters >= std.math.maxInt(i32)) max_waiters else @min(max_waiters, 1));
    }
};

/// A wake from a thread that is not the runtime's finds no scheduler, and is dropped.
pub const foreign_wake_is_lost = struct {
    pub fn runTask(task: Task) void {
        task.call();
    }
    pub fn async(
        result: []u8,
        _: std.mem.Alignment,
        context: []const u8,
        _: std.mem.Alignment,
        start: Task.StartFuture,
    ) ?*Io.AnyFuture {
        start(context.ptr, result.ptr);
        return null;
    }
    pub fn groupAsync(_: *Io.Group, context: []const u8, _: std.mem.Alignment, start: Task.StartMember) void {
        start(context.ptr);
    }
    pub fn futexWake(ptr: *const u32, max_waiters: u32) void {
        if (real.runs_tasks) real.io.futexWake(u32, ptr, max_waiters);
    }
};

/// The value is compared, and only then does the waiter join the queue: a wake between is lost.
pub const check_and_wait_are_not_atomic = struct {
    pub fn futexWait(ptr: *const u32, expected: u32, timeout: Io.Timeout) !void {
        if (@atomicLoad(u32, ptr, .seq_cst) != expected) return real.io.checkCancel();
        for (0..20) |_| std.atomic.spinLoopHint();
        return real.io.futexWaitTimeout(u32, ptr, @atomicLoad(u32, ptr, .seq_cst), timeout);
    }
};

/// Every deadline is read as one on the monotonic clock.
pub const deadline_ignores_its_clock = struct {
    pub fn futexWait(ptr: *const u32, expected: u32, timeout: Io.Timeout) !void {
        var changed = timeout;
        if (changed == .deadline) changed.deadline.clock = .awake;
        return real.io.futexWaitTimeout(u32, ptr, expected, changed);
    }
};

/// A timeout of zero means "no timeout", as it does in some system calls.
pub const zero_timeout_waits_forever = struct {
    pub fn futexWait(ptr: *const u32, expected: u32, timeout: Io.Timeout) !void {
        const is_zero = timeout == .duration and timeout.duration.raw.nanoseconds == 0;
        return real.io.futexWaitTimeout(u32, ptr, expected, if (is_zero) .none else timeout);
    }
};

/// A wait with a timeout uses the timer alone, so a wake does not end it.
pub const timed_wait_misses_wakes = struct {
    pub fn futexWait(ptr: *const u32, expected: u32, timeout: Io.Timeout) !void {
        if (timeout != .none and @atomicLoad(u32, ptr, .seq_cst) == expected) return timeout.sleep(real.io);
        return real.io.futexWaitTimeout(u32, ptr, expected, timeout);
    }
};

/// A waiter's ticket has 16 bits, and the wait that gets ticket 0 again takes itself for unwoken.
pub const ticket_wraps_at_16_bits = struct {
    var tickets: std.atomic.Value(u16) = .init(1);

    pub fn futexWait(ptr: *const u32, expected: u32, timeout: Io.Timeout) !void {
        if (tickets.fetchAdd(1, .monotonic) == 0) try real.io.sleep(.fromSeconds(3600), .awake);
        return real.io.futexWaitTimeout(u32, ptr, expected, timeout);
    }
};

/// The expected value goes to the kernel as a signed number, so one above 2^31 never matches.
pub const high_values_never_wait = struct {
    pub fn futexWait(ptr: *const u32, expected: u32, timeout: Io.Timeout) !void {
        if (expected >= 1 << 31) return real.io.checkCancel();
        return real.io.futexWaitTimeout(u32, ptr, expected, timeout);
    }
};

/// Timeouts of 10 ms and more go on a coarse timer wheel, and fire 250 ms late.
pub const long_timeouts_fire_late = struct {
    pub fn futexWait(ptr: *const u32, expected: u32, timeout: Io.Timeout) !void {
        var changed = timeout;
        if (changed == .duration and changed.duration.raw.toMilliseconds() >= 10)
            changed.duration.raw.nanoseconds += 250 * std.time.ns_per_ms;
        return real.io.futexWaitTimeout(u32, ptr, expected, changed);
    }
};

/// A waiter that is woken and finds the value unchanged waits again, for its whole timeout.
pub const stray_wake_restarts_the_timeout = struct {
    pub fn futexWait(ptr: *const u32, expected: u32, timeout: Io.Timeout) !void {
        if (timeout != .duration) return real.io.futexWaitTimeout(u32, ptr, expected, timeout);
        while (true) {
            const end: Io.Clock.Timestamp = .fromNow(real.io, timeout.duration);
            try real.io.futexWaitTimeout(u32, ptr, expected, timeout);
            if (@atomicLoad(u32, ptr, .seq_cst) != expected or end.durationFromNow(real.io).raw.nanoseconds <= 0) return;
        }
    }
};

/// A wake is only noted, and is delivered when the waker next waits or sleeps.
pub const wake_waits_for_the_waker = struct {
    threadlocal var noted: ?*const u32 = null;

    fn deliver() void {
        if (noted) |ptr| real.io.futexWake(u32, ptr, std.math.maxInt(u32));
        noted = null;
    }
    pub fn futexWake(ptr: *const u32, max_waiters: u32) void {
        deliver();
        if (real.runs_tasks and max_waiters > 1) noted = ptr else real.io.futexWake(u32, ptr, max_waiters);
    }
    pub fn futexWait(ptr: *const u32, expected: u32, timeout: Io.Timeout) !void {
        deliver();
        return real.io.futexWaitTimeout(u32, ptr, expected, timeout);
    }
    pub fn sleep(timeout: Io.Timeout) !void {
        deliver();
        return timeout.sleep(real.io);
    }
    pub fn await(future: *Io.AnyFuture, result: []u8, alignment: std.mem.Alignment) void {
        deliver();
        real.call(.await, .{ future, result, alignment });
    }
    pub fn cancel(future: *Io.AnyFuture, result: []u8, alignment: std.mem.Alignment) void {
        deliver();
        real.call(.cancel, .{ future, result, alignment });
    }
    pub fn groupAwait(group: *Io.Group, token: *anyopaque) !void {
        deliver();
        return real.call(.groupAwait, .{ group, token });
    }
};

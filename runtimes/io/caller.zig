const std = @import("std");
const assert = std.debug.assert;
const Io = std.Io;
const Timer = @import("loop").Timer;
const Deadline = @import("Deadline.zig");
const Services = @import("Services.zig");
const Task = @import("Task.zig");

pub const Outcome = enum {
    signaled,
    expired,
    /// The cancel is still pending: the caller acknowledges it, or reports progress instead.
    canceled,
};

/// Whoever is inside a call to `std.Io`, with the means to wait. Every `caller: anytype` in this
/// module is one. It stays valid when the task moves to another thread.
pub fn Caller(comptime Scheduler: type) type {
    return struct {
        scheduler: *Scheduler,
        task: *Task,

        const Self = @This();

        pub const Fiber = Scheduler.Fiber;

        pub fn services(caller: Self) *Services {
            return &caller.scheduler.services;
        }

        /// A cancelation point. It also keeps a task whose calls never wait from starving the rest.
        pub fn checkpoint(caller: Self) Io.Cancelable!void {
            caller.spend();
            return caller.task.checkCancel();
        }

        pub fn spend(caller: Self) void {
            caller.task.budget -= 1;
            if (caller.task.budget == 0) caller.yield();
        }

        pub fn yield(caller: Self) void {
            caller.task.budget = Task.budget_max;
            const saved: Errno = .save();
            defer saved.restore();
            if (!caller.task.isForeign()) caller.scheduler.yield(caller.task);
        }

        /// Waits for a signal, whatever else is posted.
        pub fn awaitSignal(caller: Self) void {
            while (!caller.park(.{ .signal = true }, null).signal) {}
        }

        /// `awaitSignal`, but returns false if the time comes first, or for no reason.
        pub fn awaitSignalUntil(caller: Self, until_ns: u64) bool {
            return caller.park(.{ .signal = true, .expiry = true }, until_ns).signal;
        }

        /// Waits for a signal, a cancel or the deadline, and prefers them in that order.
        pub inline fn wait(caller: Self, deadline: Deadline) Outcome {
            const cancelable = caller.task.protection == .unblocked;
            while (true) {
                const awaited: Task.Events = .{ .signal = true, .expiry = true, .cancel = cancelable };
                const posted = caller.park(awaited, deadline.nextLookNs());
                assert(!posted.expiry or !deadline.isNever()); // No earlier wait has left its timer running.
                if (posted.signal) return .signaled;
                if (posted.cancel and cancelable) return .canceled;
                if (deadline.passed()) return .expired;
            }
        }

        pub fn sleep(caller: Self, deadline: Deadline) Io.Cancelable!void {
            try caller.task.checkCancel();
            const outcome = caller.wait(deadline);
            assert(outcome != .signaled); // A sleeper is on no wait list.
            if (outcome == .canceled) return caller.task.acknowledgeCancel();
        }

        inline fn park(caller: Self, awaited: Task.Events, until_ns: ?u64) Task.Events {
            const task = caller.task;
            task.budget = Task.budget_max;
            const saved: Errno = .save();
            defer saved.restore();
            if (task.isForeign()) {
                task.blockThread(awaited, until_ns);
            } else if (until_ns) |ns| {
                return caller.parkUntil(awaited, ns);
            } else caller.scheduler.park(task, awaited);
            return task.unpark(.{ .signal = true });
        }

        fn parkUntil(caller: Self, awaited: Task.Events, until_ns: u64) Task.Events {
            var alarm: Alarm = .{ .timer = .{ .deadline_ns = until_ns, .callback = Alarm.ring }, .caller = caller };
            caller.task.async_depth = 0;
            const station = caller.scheduler.startTimer(caller.task, &alarm.timer);
            caller.scheduler.park(caller.task, awaited);
            const posted = caller.task.unpark(.{ .signal = true, .expiry = true });
            if (!posted.expiry) {
                station.stopTimer(&alarm.timer);
                // It may have rung on another thread just before that.
                _ = caller.task.unpark(.{ .expiry = true });
            }
            return posted;
        }

        const Alarm = struct {
            timer: Timer,
            caller: Self,

            fn ring(timer: *Timer) void {
                const alarm: *Alarm = @fieldParentPtr("timer", timer);
                const scheduler, const task = .{ alarm.caller.scheduler, alarm.caller.task };
                if (task.post(.{ .expiry = true })) wake(scheduler, task);
            }
        };
    };
}

/// C's `errno` is the thread's, so a task takes its value along.
pub const Errno = struct {
    value: if (links_libc) c_int else void,

    const links_libc = @import("builtin").link_libc;

    pub inline fn save() Errno {
        return .{ .value = if (links_libc) address().* };
    }

    pub inline fn restore(saved: Errno) void {
        if (links_libc) address().* = saved.value;
    }

    noinline fn address() *c_int {
        return std.c._errno();
    }
};

/// From any thread.
pub fn signal(scheduler: anytype, task: *Task) void {
    if (task.post(.{ .signal = true })) wake(scheduler, task);
}

/// From any thread. The task must not be freed meanwhile, but may have ended.
pub fn requestCancel(scheduler: anytype, task: *Task) void {
    if (postCancel(task)) wake(scheduler, task);
}

/// The first half of `requestCancel`. If it returns true, the caller must `wake` the task.
pub fn postCancel(task: *Task) bool {
    const owner = task.owner.?;
    if (task.post(.{ .cancel = true })) return true;
    owner.noteCancel(owner);
    return false;
}

/// For a claimed task, which may be another runtime's.
pub inline fn wake(scheduler: anytype, task: *Task) void {
    const owner = task.owner.?;
    if (owner == &scheduler.services) scheduler.ready(task) else owner.ready(owner, task);
}

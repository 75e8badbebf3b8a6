//! Stands in for the functions of libc that the scheduler or the race detector must know of. A program's own
//! definition wins over that of the library.

const builtin = @import("builtin");
const std = @import("std");
const linux = std.os.linux;
const hooks = @import("hooks.zig");
const link = hooks.link;

/// These take just what their system calls do.
const system_calls = .{ "read", "readv", "recvfrom", "recvmsg", "accept", "accept4" } ++
    .{ "write", "writev", "sendto", "sendmsg", "shutdown", "connect", "bind", "close", "flock" } ++
    .{ "poll", "epoll_ctl", "epoll_wait", "nanosleep", "sched_yield", "fsync", "fdatasync" };

fn SystemCall(comptime number: linux.SYS) type {
    return struct {
        fn call(a: usize, b: usize, c: usize, d: usize, e: usize, f: usize) callconv(.c) isize {
            return withErrno(link.system_call(@intFromEnum(number), &.{ a, b, c, d, e, f }));
        }
    };
}

fn withErrno(returned: usize) isize {
    if (linux.errno(returned) == .SUCCESS) return @bitCast(returned);
    std.c._errno().* = @intFromEnum(linux.errno(returned));
    return -1;
}

fn recv(socket: usize, buffer: usize, len: usize, flags: usize) callconv(.c) isize {
    return SystemCall(.recvfrom).call(socket, buffer, len, flags, 0, 0);
}

fn send(socket: usize, buffer: usize, len: usize, flags: usize) callconv(.c) isize {
    return SystemCall(.sendto).call(socket, buffer, len, flags, 0, 0);
}

fn clockGettime(clock: usize, time: usize) callconv(.c) isize {
    return withErrno(link.system_call(@intFromEnum(linux.SYS.clock_gettime), &.{ clock, time, 0, 0, 0, 0 }));
}

extern fn __libc_free(memory: ?*anyopaque) void;
extern fn __libc_realloc(memory: ?*anyopaque, len: usize) ?*anyopaque;
extern fn dlvsym(handle: usize, name: [*:0]const u8, version: [*:0]const u8) ?*anyopaque;

/// glibc hands freed memory to other threads, in code that is not instrumented.
fn free(memory: ?*anyopaque) callconv(.c) void {
    if (link.detects) hooks.forget(@intFromPtr(memory), std.c.malloc_usable_size(memory));
    __libc_free(memory);
}

fn realloc(memory: ?*anyopaque, len: usize) callconv(.c) ?*anyopaque {
    if (link.detects) hooks.forget(@intFromPtr(memory), std.c.malloc_usable_size(memory));
    return __libc_realloc(memory, len);
}

const Effect = enum {
    /// No switch is forced on the holder of a lock, so it is seldom found locked.
    lock,
    unlock,
    /// At a condition, whose lock is the second argument.
    wait,
    /// Orders all its callers, as a semaphore or a barrier may.
    meet,
    spawn,
};

fn Pthreads(comptime name: [:0]const u8, comptime effect: Effect) type {
    return struct {
        const Function = *const fn (usize, usize, usize, usize) callconv(.c) c_int;
        /// Every thread finds the same one, so monotonic.
        var original: std.atomic.Value(?Function) = .init(null);

        fn call(a: usize, b: usize, c: usize, d: usize) callconv(.c) c_int {
            const function = original.load(.monotonic) orelse find();
            const task = hooks.watched orelse return function(a, b, c, d);
            const key = if (effect == .wait) b else a;
            if (effect == .spawn) link.before_thread() else if (effect != .lock) hooks.release(task, key);
            const code = function(a, b, c, d);
            switch (effect) {
                .lock => if (code == 0) {
                    hooks.acquire(task, key);
                    task.locks += 1;
                },
                .unlock => task.locks -|= 1,
                .wait => hooks.acquire(task, key),
                .meet => {
                    hooks.acquire(task, key);
                    hooks.release(task, key);
                },
                .spawn => {},
            }
            return code;
        }

        fn find() Function {
            const next = std.math.maxInt(usize);
            // Without a version, an old glibc gives the condition variables of 2002.
            const found = dlvsym(next, name, "GLIBC_2.3.2") orelse std.c.dlsym(@ptrFromInt(next), name).?;
            original.store(@ptrCast(@alignCast(found)), .monotonic);
            return @ptrCast(@alignCast(found));
        }
    };
}

comptime {
    for (system_calls) |name| if (@hasField(linux.SYS, name))
        @export(&SystemCall(@field(linux.SYS, name)).call, .{ .name = name });
    @export(&recv, .{ .name = "recv" });
    @export(&send, .{ .name = "send" });
    @export(&clockGettime, .{ .name = "clock_gettime" });
    if (builtin.abi.isGnu()) {
        @export(&free, .{ .name = "free" });
        @export(&realloc, .{ .name = "realloc" });
        for (.{
            .{ .lock, "pthread_mutex_", .{ "lock", "trylock", "timedlock" } },
            .{ .lock, "pthread_rwlock_", .{ "rdlock", "tryrdlock", "timedrdlock" } },
            .{ .lock, "pthread_rwlock_", .{ "wrlock", "trywrlock", "timedwrlock" } },
            .{ .lock, "pthread_spin_", .{ "lock", "trylock" } },
            .{ .unlock, "pthread_", .{ "mutex_unlock", "rwlock_unlock", "spin_unlock" } },
            .{ .wait, "pthread_cond_", .{ "wait", "timedwait" } },
            .{ .meet, "sem_", .{ "post", "wait", "trywait", "timedwait" } },
            .{ .meet, "pthread_", .{ "once", "barrier_wait" } },
            .{ .spawn, "pthread_", .{"create"} },
        }) |row| for (row[2]) |name| @export(&Pthreads(row[1] ++ name, row[0]).call, .{ .name = row[1] ++ name });
    }
}

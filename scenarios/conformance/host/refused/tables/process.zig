//! Refusals of the calls for entropy, children, waiting and io_uring.

const linux = @import("std").os.linux;
const supervisor = @import("../../../fixtures/supervisor.zig");
const data = @import("../work/data.zig");
const process = @import("../work/process.zig");
const sockets = @import("../work/sockets.zig");
const refusal = @import("../refusal.zig");
const Row = @import("../Row.zig");
const Work = @import("../Trial.zig").Work;
const differsFrom = refusal.differsFrom;
const equals = refusal.equals;
const fail = refusal.fail;
const failIf = refusal.failIf;
const hasBitOf = refusal.hasBitOf;
const no_io_uring = refusal.no_io_uring;

const children = [_]Work{ process.spawn, process.kill };
const pidfds = [_][]const u8{ "pidfd_open", "pidfd_send_signal", "pidfd_getfd" };
const newer_waits = [_][]const u8{ "epoll_pwait2", "futex_waitv", "futex_wake", "futex_wait", "futex_requeue" };
const rings = [_][]const u8{ "io_uring_setup", "io_uring_enter", "io_uring_register" };
const ring_work = [_]Work{ process.tasks, data.read_write, sockets.stream };
const id_is_pidfd = 3;
const close_range_cloexec = 4;
const grnd_nonblock = 1;
const grnd_insecure = 4;
const madv_free = 8;

pub const rows = [_]Row{
    // Before Linux 3.17.
    .{ .name = "without-getrandom", .rules = fail(.NOSYS, &.{"getrandom"}), .optional = &.{process.random} },
    // Filters that are older than the call.
    .{
        .name = "with-getrandom-denied",
        .rules = fail(.PERM, &.{"getrandom"}),
        .optional = &.{process.random},
        .breaks_libc = true,
    },
    // Before Linux 5.6.
    .{
        .name = "without-insecure-entropy",
        .rules = failIf(.INVAL, "getrandom", &.{hasBitOf(2, grnd_insecure)}),
        .optional = &.{process.random},
    },
    // Early in a boot, for a call that must not wait.
    .{
        .name = "before-entropy-is-ready",
        .rules = failIf(.AGAIN, "getrandom", &.{equals(2, grnd_nonblock)}),
        .optional = &.{process.random},
    },
    // Before Linux 5.9.
    .{
        .name = "without-close-range",
        .on = &.{.@"an-old-kernel"},
        .rules = fail(.NOSYS, &.{"close_range"}),
        .optional = &.{ process.close, process.spawn },
    },
    .{
        .name = "with-close-range-denied",
        .on = &.{.@"an-old-container"},
        .rules = fail(.PERM, &.{"close_range"}),
        .optional = &.{ process.close, process.spawn },
    },
    // CLOSE_RANGE_CLOEXEC, in Linux 5.9 and 5.10.
    .{
        .name = "without-close-range-flags",
        .rules = failIf(.INVAL, "close_range", &.{hasBitOf(2, close_range_cloexec)}),
        .optional = &.{process.spawn},
    },
    // Before Linux 5.1.
    .{
        .name = "without-pidfds",
        .on = &.{ .@"an-old-kernel", .gvisor },
        .rules = no_io_uring ++ fail(.NOSYS, &pidfds) ++ failIf(.INVAL, "waitid", &.{equals(0, id_is_pidfd)}),
        .optional = &children,
    },
    .{
        .name = "with-pidfds-denied",
        .on = &.{.@"an-old-container"},
        .rules = fail(.PERM, &pidfds),
        .optional = &children,
    },
    // Linux 5.3, which opens them, but takes no flags and cannot wait for one.
    .{
        .name = "with-early-pidfds",
        .rules = failIf(.INVAL, "pidfd_open", &.{differsFrom(1, 0)}) ++
            failIf(.INVAL, "waitid", &.{equals(0, id_is_pidfd)}),
        .optional = &children,
    },
    // A filter that allows opening them, but not signals through them.
    .{
        .name = "with-pidfd-signals-denied",
        .rules = fail(.PERM, &.{"pidfd_send_signal"}),
        .optional = &.{process.kill},
    },
    // Before Linux 5.3, and Docker to this day.
    .{
        .name = "without-clone3",
        .on = &.{ .@"an-old-kernel", .@"an-old-container" },
        .rules = fail(.NOSYS, &.{"clone3"}),
        .optional = &.{ process.spawn, process.tasks },
    },
    // Docker before 20.10.10.
    .{
        .name = "with-clone3-denied",
        .rules = fail(.PERM, &.{"clone3"}),
        .optional = &.{ process.spawn, process.tasks },
        .breaks_libc = true,
    },
    // Before Linux 5.11, 5.16 and 6.7.
    .{
        .name = "without-newer-waits",
        .on = &.{.@"an-old-kernel"},
        .rules = no_io_uring ++ fail(.NOSYS, &newer_waits),
        .optional = &.{ process.tasks, sockets.stream },
    },
    .{
        .name = "with-newer-waits-denied",
        .on = &.{.@"an-old-container"},
        .rules = fail(.PERM, &(newer_waits ++ rings)),
        .optional = &.{process.tasks},
    },
    // Kernels that were built without them.
    .{
        .name = "without-timerfd-or-membarrier",
        .rules = no_io_uring ++ fail(.NOSYS, &.{ "timerfd_create", "membarrier", "memfd_create" }),
        .optional = &.{process.tasks},
    },
    // systemd's SystemCallFilter=~@resources, with SystemCallErrorNumber=EPERM.
    .{
        .name = "with-placement-denied",
        .rules = fail(.PERM, &.{ "sched_setaffinity", "sched_setscheduler", "sched_setattr", "setpriority", "mbind" }),
        .optional = &.{process.tasks},
    },
    // A container whose cpuset lacks the processor that is asked for.
    .{ .name = "with-affinity-invalid", .rules = fail(.INVAL, &.{"sched_setaffinity"}), .optional = &.{process.tasks} },
    // A filter that lists only the calls that it allows.
    .{
        .name = "with-processors-hidden",
        .rules = fail(.PERM, &.{ "sched_getaffinity", "getcpu", "membarrier" }),
        .optional = &.{process.tasks},
    },
    // MADV_FREE came with Linux 4.5, and advice on huge pages, populating and guards is optional or later.
    .{
        .name = "without-newer-advice",
        .on = &.{.gvisor},
        .rules = failIf(.INVAL, "madvise", &.{.{ .argument = 2, .match = .is_at_least, .value = madv_free }}),
        .optional = &.{ process.tasks, data.map },
    },
    // Before Linux 5.1, and kernels that were built without it.
    .{
        .name = "without-io-uring",
        .on = &.{ .@"an-old-kernel", .gvisor },
        .rules = fail(.NOSYS, &rings),
        .optional = &ring_work,
    },
    // Docker, and where kernel.io_uring_disabled is set.
    .{ .name = "with-io-uring-denied", .rules = fail(.PERM, &rings), .optional = &ring_work, .is_unasked = true },
    // Before Linux 5.12, where a ring counts as locked memory.
    .{ .name = "without-memory-for-a-ring", .rules = fail(.NOMEM, rings[0..1]), .optional = &ring_work },
    // Linux 5.15.
    .{
        .name = "with-an-early-io-uring",
        .rules = failIf(.INVAL, "io_uring_register", &.{.{ .argument = 1, .match = .is_at_least, .value = 20 }}),
        .inspection = .{ .call = "io_uring_setup", .answer = refuseNewerSetups },
        .optional = &ring_work,
    },
};

fn refuseNewerSetups(call: supervisor.Call) ?usize {
    const parameters = call.pointer(?*align(1) const linux.io_uring_params, 1) orelse return null;
    return if (parameters.flags >= linux.IORING_SETUP_SUBMIT_ALL) supervisor.failure(.INVAL) else null;
}

//! The epoll backend: tries an operation at once, and again each time its descriptor is ready.
//!
//! A descriptor is armed for one event at a time and only while something waits on it. So any
//! number of loops can share one. The kernel keeps a registration for a number and a file together,
//! so changing it fails once the number means another file. That is tried before each use.

const std = @import("std");
const linux = std.os.linux;
const clock = @import("clock.zig");
const Completion = @import("Completion.zig");
const Finished = @import("fifo.zig").Fifo(Completion);
const Epoll = @This();

gpa: std.mem.Allocator,
fd: linux.fd_t,
bell: linux.fd_t,
/// Indexed by descriptor.
watches: std.ArrayList(Watch) = .empty,
/// `epoll_pwait2`, from Linux 5.11. Without it waits are rounded up to whole milliseconds.
precise_waits: bool = true,

const Watch = struct {
    readers: Waiters = .{},
    writers: Waiters = .{},

    fn waiters(watch: *Watch, direction: Completion.Direction) *Waiters {
        return if (direction == .read) &watch.readers else &watch.writers;
    }

    fn events(watch: *Watch) u32 {
        var wanted: u32 = 0;
        for (directions) |direction| {
            if (watch.waiters(direction).first != null) wanted |= direction.events();
        }
        return wanted;
    }

    fn finishAll(watch: *Watch, code: linux.E, finished: *Finished) void {
        for (directions) |direction| while (watch.waiters(direction).first) |completion| {
            completion.fail(code);
            watch.waiters(direction).finish(completion, finished);
        };
    }
};

const Waiters = struct {
    first: ?*Completion = null,
    last: ?*Completion = null,

    fn append(waiters: *Waiters, completion: *Completion) void {
        completion.previous = waiters.last;
        completion.next = null;
        if (waiters.last) |last| last.next = completion else waiters.first = completion;
        waiters.last = completion;
    }

    fn finish(waiters: *Waiters, completion: *Completion, finished: *Finished) void {
        if (completion.previous) |before| before.next = completion.next else waiters.first = completion.next;
        if (completion.next) |after| after.previous = completion.previous else waiters.last = completion.previous;
        report(completion, finished);
    }
};

const directions = [_]Completion.Direction{ .read, .write };

pub fn init(gpa: std.mem.Allocator, fd: linux.fd_t, bell: linux.fd_t) error{SystemResources}!Epoll {
    // Edge-triggered, so each write is an event and the counter is never read.
    var event: linux.epoll_event = .{ .events = linux.EPOLL.IN | linux.EPOLL.ET, .data = .{ .fd = bell } };
    if (linux.epoll_ctl(fd, linux.EPOLL.CTL_ADD, bell, &event) != 0) return error.SystemResources;
    return .{ .gpa = gpa, .fd = fd, .bell = bell };
}

pub fn deinit(epoll: *Epoll) void {
    epoll.watches.deinit(epoll.gpa);
    _ = linux.close(epoll.fd);
}

pub fn submit(epoll: *Epoll, completion: *Completion, finished: *Finished) void {
    if (!completion.was_tried and completion.attempt()) return report(completion, finished);
    const watch = epoll.watchOf(completion.fd) catch |err| {
        completion.fail(if (err == error.OutOfMemory) .NOMEM else .BADF);
        return report(completion, finished);
    };
    epoll.dropStale(completion.fd, finished);
    watch.waiters(completion.awaits()).append(completion);
    epoll.arm(completion.fd, finished);
}

pub fn cancel(epoll: *Epoll, completion: *Completion, finished: *Finished) void {
    const watch = &epoll.watches.items[@intCast(completion.fd)];
    completion.fail(.CANCELED);
    watch.waiters(completion.awaits()).finish(completion, finished);
    if (watch.events() == 0) _ = linux.epoll_ctl(epoll.fd, linux.EPOLL.CTL_DEL, completion.fd, null);
}

/// Null waits without a limit.
pub fn collect(epoll: *Epoll, wait_ns: ?u64, finished: *Finished) void {
    var events: [128]linux.epoll_event = undefined;
    for (events[0..epoll.wait(&events, wait_ns)]) |event| {
        const fd = event.data.fd;
        if (fd == epoll.bell) continue;
        const watch = &epoll.watches.items[@intCast(fd)];
        epoll.dropStale(fd, finished);
        for (directions) |direction| {
            const relevant = @as(u32, direction.events()) | linux.EPOLL.ERR | linux.EPOLL.HUP;
            if (event.events & relevant != 0) serve(watch.waiters(direction), finished);
        }
        if (watch.events() != 0) epoll.arm(fd, finished);
    }
}

fn serve(waiters: *Waiters, finished: *Finished) void {
    while (waiters.first) |completion| {
        if (completion.wasClosed()) {
            completion.fail(.BADF);
        } else if (completion.operation == .poll) {
            completion.result = 0;
        } else if (!completion.attempt() and !completion.endIfShutDown()) return;
        waiters.finish(completion, finished);
    }
}

fn report(completion: *Completion, finished: *Finished) void {
    std.debug.assert(completion.state == .in_flight);
    completion.state = .finished;
    finished.push(completion);
}

fn watchOf(epoll: *Epoll, fd: linux.fd_t) error{ OutOfMemory, BadDescriptor }!*Watch {
    const index = std.math.cast(usize, fd) orelse return error.BadDescriptor;
    const known = epoll.watches.items.len;
    if (index >= known) {
        if (linux.errno(linux.fcntl(fd, linux.F.GETFD, 0)) == .BADF) return error.BadDescriptor;
        try epoll.watches.appendNTimes(epoll.gpa, .{}, index + 1 - known);
    }
    return &epoll.watches.items[index];
}

/// If the kernel refuses, everything that waits on the descriptor finishes.
fn arm(epoll: *Epoll, fd: linux.fd_t, finished: *Finished) void {
    const watch = &epoll.watches.items[@intCast(fd)];
    var event: linux.epoll_event = .{ .events = watch.events() | linux.EPOLL.ONESHOT, .data = .{ .fd = fd } };
    var code = linux.errno(linux.epoll_ctl(epoll.fd, linux.EPOLL.CTL_MOD, fd, &event));
    if (code == .NOENT) code = linux.errno(linux.epoll_ctl(epoll.fd, linux.EPOLL.CTL_ADD, fd, &event));
    // PERM is epoll's answer for a file that `poll` calls always ready.
    if (code != .SUCCESS) watch.finishAll(if (code == .PERM) .SUCCESS else if (code == .NOSPC) .NOMEM else code, finished);
}

/// Fails what waits for a file that has lost this number. Leaves the descriptor disarmed.
fn dropStale(epoll: *Epoll, fd: linux.fd_t, finished: *Finished) void {
    const watch = &epoll.watches.items[@intCast(fd)];
    if (watch.events() == 0) return;
    var event: linux.epoll_event = .{ .events = linux.EPOLL.ONESHOT, .data = .{ .fd = fd } };
    if (linux.epoll_ctl(epoll.fd, linux.EPOLL.CTL_MOD, fd, &event) != 0) watch.finishAll(.BADF, finished);
}

fn wait(epoll: *Epoll, events: []linux.epoll_event, wait_ns: ?u64) usize {
    const returned = if (epoll.precise_waits) precise: {
        const timeout = clock.timespec(wait_ns orelse 0);
        const timeout_address = if (wait_ns == null) 0 else @intFromPtr(&timeout);
        const fd: usize = @intCast(epoll.fd);
        break :precise linux.syscall6(.epoll_pwait2, fd, @intFromPtr(events.ptr), events.len, timeout_address, 0, 0);
    } else coarse: {
        const wait_ms = if (wait_ns) |ns| std.math.lossyCast(i32, (ns +| 999_999) / std.time.ns_per_ms) else -1;
        break :coarse linux.epoll_pwait(epoll.fd, events.ptr, @intCast(events.len), wait_ms, null);
    };
    const code = linux.errno(returned);
    if (code == .SUCCESS) return returned;
    if (code == .INTR) return 0;
    if (!epoll.precise_waits) std.debug.panic("epoll_wait failed with {t}", .{code});
    epoll.precise_waits = false;
    return epoll.wait(events, wait_ns);
}

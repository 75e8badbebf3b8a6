//! The epoll backend: tries an operation at once, and again each time its descriptor is ready.
//!
//! A descriptor is registered edge-triggered, and stays so between two waits. Any number of loops
//! can share one: a loop drops it when its events go unclaimed.
//!
//! Other code may close a descriptor, and the number may then mean another file. The kernel keeps a
//! registration for a number and a file together, so it can tell when that has happened.
//! A wait that has been *confirmed* in this way is checked again before its operation is tried, and
//! so never reaches the next file. To spare a busy loop both calls, a wait first trusts the
//! registration that it finds. It is confirmed before the loop sleeps, or when it has lasted a few milliseconds.

const std = @import("std");
const assert = std.debug.assert;
const linux = std.os.linux;
const clock = @import("clock.zig");
const Completion = @import("Completion.zig");
const descriptors = @import("descriptors.zig");
const Finished = @import("fifo.zig").Fifo(Completion);
const Epoll = @This();

gpa: std.mem.Allocator,
fd: linux.fd_t,
bell: linux.fd_t,
/// Indexed by descriptor.
watches: std.ArrayList(Watch) = .empty,
/// `epoll_pwait2`, from Linux 5.11. Without it waits are rounded up to whole milliseconds.
precise_waits: bool = true,
/// A list through `Watch.next_trusted` of those whose wait may not be confirmed.
trusted: linux.fd_t = no_watch,
next_sweep_ns: u64 = 0,
/// The kernel had no event at the last look, and nothing was submitted since.
is_quiet: bool = false,

const no_watch = -1;
/// The time between two sweeps. A busy loop comes back to each descriptor well within it.
const sweep_ns = .{ .min = 4 * std.time.ns_per_ms, .per_watch = 25 * std.time.ns_per_us };
/// A shorter wait does not count as sleep.
const sleep_min_ns = 200 * std.time.ns_per_us;

const Watch = struct {
    readers: Waiters = .{},
    writers: Waiters = .{},
    /// The events that the kernel was last asked for, and the descriptor's generation then.
    registered: u16 = 0,
    generation: u16 = 0,
    /// Of those who wait now. `old` is a trusted wait that a sweep has seen.
    proof: enum { trusted, old, confirmed } = .confirmed,
    /// Whether the last event found nobody waiting.
    was_unclaimed: bool = false,
    next_trusted: ?linux.fd_t = null,

    fn waiters(watch: *Watch, direction: Completion.Direction) *Waiters {
        return if (direction == .read) &watch.readers else &watch.writers;
    }

    fn events(watch: *Watch) u16 {
        var wanted: u16 = 0;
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
        assert((waiters.first == null) == (waiters.last == null));
        completion.previous = waiters.last;
        completion.next = null;
        if (waiters.last) |last| last.next = completion else waiters.first = completion;
        waiters.last = completion;
    }

    fn finish(waiters: *Waiters, completion: *Completion, finished: *Finished) void {
        assert((completion.previous == null) == (waiters.first == completion));
        assert((completion.next == null) == (waiters.last == completion));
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
    if (std.debug.runtime_safety) for (epoll.watches.items) |*watch| assert(watch.events() == 0);
    _ = linux.close(epoll.fd);
    epoll.abandon();
}

pub fn abandon(epoll: *Epoll) void {
    epoll.watches.deinit(epoll.gpa);
}

pub fn submit(epoll: *Epoll, completion: *Completion, finished: *Finished) void {
    if (!completion.was_tried and attempt(completion)) return report(completion, finished);
    const watch = epoll.watchOf(completion.fd) catch |err| {
        completion.fail(if (err == error.OutOfMemory) .NOMEM else .BADF);
        return report(completion, finished);
    };
    const direction = completion.awaits();
    // A poll has not been tried, so an edge would come too late for it.
    const can_trust = watch.events() == 0 and completion.operation != .poll and
        watch.registered & direction.events() != 0 and watch.generation == completion.generation;
    epoll.is_quiet = false;
    epoll.dropStale(completion.fd, finished);
    watch.waiters(direction).append(completion);
    watch.was_unclaimed = false;
    if (!can_trust) return epoll.confirm(completion.fd, finished);
    watch.proof = .trusted;
    if (watch.next_trusted == null) epoll.listTrusted(completion.fd);
}

pub fn cancel(epoll: *Epoll, completion: *Completion, finished: *Finished) void {
    completion.fail(.CANCELED);
    epoll.watches.items[@intCast(completion.fd)].waiters(completion.awaits()).finish(completion, finished);
}

/// Null waits without a limit.
pub fn collect(epoll: *Epoll, wait_ns: ?u64, finished: *Finished) void {
    var events: [128]linux.epoll_event = undefined;
    var count: usize = 0;
    if (epoll.trusted != no_watch and wait_ns orelse sleep_min_ns >= sleep_min_ns) {
        if (!epoll.is_quiet) count = epoll.wait(&events, 0);
        if (count == 0) epoll.sweep(.all, finished);
    }
    if (count == 0) count = epoll.wait(&events, if (finished.isEmpty()) wait_ns else 0);
    epoll.is_quiet = count == 0;
    for (events[0..count]) |event|
        if (event.data.fd != epoll.bell) epoll.dispatch(event.data.fd, event.events, finished);
    if (epoll.trusted != no_watch and clock.nowNs() >= epoll.next_sweep_ns) epoll.sweep(.old, finished);
}

fn dispatch(epoll: *Epoll, fd: linux.fd_t, events: u32, finished: *Finished) void {
    const watch = &epoll.watches.items[@intCast(fd)];
    if (watch.events() == 0) {
        if (watch.was_unclaimed and watch.registered != 0) {
            _ = linux.epoll_ctl(epoll.fd, linux.EPOLL.CTL_DEL, fd, null);
            watch.registered = 0;
        }
        watch.was_unclaimed = true;
        return;
    }
    epoll.dropStale(fd, finished);
    for (directions) |direction| {
        const relevant = @as(u32, direction.events()) | linux.EPOLL.ERR | linux.EPOLL.HUP;
        if (events & relevant != 0) serve(watch.waiters(direction), finished);
    }
}

fn listTrusted(epoll: *Epoll, fd: linux.fd_t) void {
    epoll.watches.items[@intCast(fd)].next_trusted = epoll.trusted;
    epoll.trusted = fd;
}

fn sweep(epoll: *Epoll, which: enum { all, old }, finished: *Finished) void {
    var count: u64 = 0;
    defer epoll.next_sweep_ns = clock.nowNs() + @max(sweep_ns.min, count * sweep_ns.per_watch);
    var next = epoll.trusted;
    epoll.trusted = no_watch;
    while (next != no_watch) : (count += 1) {
        const fd = next;
        const watch = &epoll.watches.items[@intCast(fd)];
        next = watch.next_trusted.?;
        watch.next_trusted = null;
        if (watch.events() == 0 or watch.proof == .confirmed) continue;
        if (which == .all or watch.proof == .old) epoll.confirm(fd, finished) else {
            watch.proof = .old;
            epoll.listTrusted(fd);
        }
    }
}

fn serve(waiters: *Waiters, finished: *Finished) void {
    while (waiters.first) |completion| {
        if (completion.wasClosed()) {
            completion.fail(.BADF);
        } else if (completion.operation == .poll) {
            completion.result = 0;
        } else if (!attempt(completion) and !completion.endIfShutDown()) return;
        waiters.finish(completion, finished);
    }
}

fn attempt(completion: *Completion) bool {
    if (!completion.owner_retries) return completion.attempt();
    completion.fail(.INTR);
    return true;
}

fn report(completion: *Completion, finished: *Finished) void {
    assert(completion.state == .in_flight);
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

/// Registers the file that has the number now. If the kernel refuses, all that waits on it finishes.
fn confirm(epoll: *Epoll, fd: linux.fd_t, finished: *Finished) void {
    const watch = &epoll.watches.items[@intCast(fd)];
    assert(watch.events() != 0);
    const generation = descriptors.generation(fd);
    const is_known = watch.registered != 0 and watch.generation == generation;
    var code = epoll.register(fd, if (is_known) linux.EPOLL.CTL_MOD else linux.EPOLL.CTL_ADD);
    if (code == .NOENT or code == .EXIST)
        code = epoll.register(fd, if (is_known) linux.EPOLL.CTL_ADD else linux.EPOLL.CTL_MOD);
    watch.generation = generation;
    watch.proof = .confirmed;
    // PERM is epoll's answer for a file that `poll` calls always ready.
    if (code != .SUCCESS)
        watch.finishAll(if (code == .PERM) .SUCCESS else if (code == .NOSPC) .NOMEM else code, finished);
}

/// Fails the confirmed waits for a file that has lost this number.
fn dropStale(epoll: *Epoll, fd: linux.fd_t, finished: *Finished) void {
    const watch = &epoll.watches.items[@intCast(fd)];
    if (watch.events() == 0 or watch.proof != .confirmed) return;
    // Unlike a change, this leaves a registration as it is, and so causes no second event.
    var no_events: linux.epoll_event = .{ .events = linux.EPOLL.ET, .data = .{ .fd = fd } };
    if (linux.errno(linux.epoll_ctl(epoll.fd, linux.EPOLL.CTL_ADD, fd, &no_events)) == .EXIST) return;
    watch.registered = 0;
    watch.finishAll(.BADF, finished);
}

/// The kernel then reports the descriptor if it is ready, as after an edge.
fn register(epoll: *Epoll, fd: linux.fd_t, operation: u32) linux.E {
    const watch = &epoll.watches.items[@intCast(fd)];
    var event: linux.epoll_event = .{ .events = @as(u32, watch.events()) | linux.EPOLL.ET, .data = .{ .fd = fd } };
    const code = linux.errno(linux.epoll_ctl(epoll.fd, operation, fd, &event));
    watch.registered = if (code == .SUCCESS) watch.events() else 0;
    return code;
}

fn wait(epoll: *Epoll, events: []linux.epoll_event, wait_ns: ?u64) usize {
    const is_precise = epoll.precise_waits and wait_ns != null and wait_ns != 0;
    const returned = if (is_precise) precise: {
        const timeout = clock.timespec(wait_ns.?);
        const fd: usize = @intCast(epoll.fd);
        const events_at, const timeout_at = .{ @intFromPtr(events.ptr), @intFromPtr(&timeout) };
        break :precise linux.syscall6(.epoll_pwait2, fd, events_at, events.len, timeout_at, 0, 0);
    } else coarse: {
        const wait_ms = if (wait_ns) |ns| std.math.lossyCast(i32, (ns +| 999_999) / std.time.ns_per_ms) else -1;
        break :coarse linux.epoll_pwait(epoll.fd, events.ptr, @intCast(events.len), wait_ms, null);
    };
    const code = linux.errno(returned);
    if (code == .SUCCESS) return returned;
    if (code == .INTR) return 0;
    if (!is_precise) std.debug.panic("epoll_wait failed with {t}", .{code});
    epoll.precise_waits = false;
    return epoll.wait(events, wait_ns);
}

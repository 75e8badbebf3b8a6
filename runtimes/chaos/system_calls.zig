//! System calls that a task makes itself, through std or through libc. One that would wait for a descriptor,
//! for time or at a futex first waits in the scheduler, and is made once it would not block.

const std = @import("std");
const linux = std.os.linux;
const system = @import("io").system;
const failure = system.errors.failure;
const Call = @import("io/Call.zig");
const Runtime = @import("Runtime.zig");
const descriptors = @import("descriptors.zig");
const observe = @import("faults/observe.zig");
const sockets = @import("io/sockets.zig");
const waits = @import("io/waits.zig");

pub const Arguments = [6]usize;

/// Those that an architecture does not have are never asked for.
const handlers = .{
    .{ receive, .{ "read", "readv", "recvfrom", "recvmsg", "accept", "accept4" } },
    .{ send, .{ "write", "writev", "sendto", "sendmsg", "shutdown", "connect", "bind", "epoll_ctl" } },
    .{ send, .{ "close", "flock" } },
    .{ sync, .{ "fsync", "fdatasync" } },
    .{ poll, .{ "poll", "ppoll" } },
    .{ epollWait, .{ "epoll_wait", "epoll_pwait" } },
    .{ sleep, .{ "nanosleep", "clock_nanosleep" } },
    .{ futex, .{"futex"} },
    .{ yield, .{"sched_yield"} },
};

pub fn make(number: linux.SYS, arguments: Arguments) usize {
    const task = Runtime.caller() orelse return real(number, arguments);
    if (isCalled(number, "clock_gettime")) Runtime.instance.has_read_system_clock = true;
    inline for (handlers) |row| inline for (row[1]) |name| if (isCalled(number, name)) {
        const s = &Runtime.instance.scheduler;
        s.enter(task, @frameAddress());
        defer s.leave(task);
        const request: Request = .{
            .call = .{ .runtime = &Runtime.instance, .s = s, .task = task, .own = null },
            .number = number,
            .arguments = arguments,
        };
        // What a test prints must not change its schedule.
        if (row[0] == send and request.fd() <= 2) return request.finish();
        const address = if (row[0] == futex) arguments[0] else 0;
        s.step(task, address);
        const returned = row[0](request);
        s.stepAfter(task, address);
        return returned;
    };
    return real(number, arguments);
}

inline fn isCalled(number: linux.SYS, comptime name: []const u8) bool {
    return @hasField(linux.SYS, name) and number == @field(linux.SYS, name);
}

inline fn real(number: linux.SYS, a: Arguments) usize {
    const systemCall = if (@hasDecl(linux, "uncontrolled_syscall6")) linux.uncontrolled_syscall6 else linux.syscall6;
    return systemCall(number, a[0], a[1], a[2], a[3], a[4], a[5]);
}

const Request = struct {
    call: Call,
    number: linux.SYS,
    arguments: Arguments,

    fn is(request: Request, comptime name: []const u8) bool {
        return isCalled(request.number, name);
    }

    /// The upper half of a register that holds an `int` may be anything.
    fn int(request: Request, index: usize) i32 {
        return @truncate(@as(isize, @bitCast(request.arguments[index])));
    }

    fn fd(request: Request) linux.fd_t {
        return request.int(0);
    }

    fn finish(request: Request) usize {
        request.call.s.expose(request.call.task);
        defer request.call.s.reclaim(request.call.task);
        return real(request.number, request.arguments);
    }

    /// A negative number of milliseconds is no limit.
    fn milliseconds(request: Request, index: usize) ?u64 {
        return @as(u64, std.math.cast(u32, request.int(index)) orelse return null) * std.time.ns_per_ms;
    }

    fn timespec(request: Request, index: usize) ?u64 {
        const time = @as(?*const linux.timespec, @ptrFromInt(request.arguments[index])) orelse return null;
        return std.math.lossyCast(u64, time.sec) *| std.time.ns_per_s +| std.math.lossyCast(u64, time.nsec);
    }

    fn timeout(request: Request, wait_ns: ?u64) std.Io.Timeout {
        const ns = wait_ns orelse return .none;
        // The program would measure the wait by a clock that virtual time leaves behind.
        if (ns > 0 and request.call.runtime.has_read_system_clock) request.call.s.goOutside(.system_clock);
        return .{ .duration = .{ .raw = .fromNanoseconds(ns), .clock = .awake } };
    }

    /// Returns false if the time has run out.
    fn awaitAny(request: Request, watched: []linux.pollfd, wait_ns: ?u64) bool {
        const call = request.call;
        const deadline_ns = call.deadline(request.timeout(wait_ns));
        call.task.held = watched;
        defer call.task.held = &.{};
        while (linux.poll(watched.ptr, @intCast(watched.len), 0) == 0) {
            if (deadline_ns != null and deadline_ns.? <= call.s.clock.now_ns) {
                call.task.watched.was_idle = true;
                return false;
            }
            _ = call.s.block(call.task, .{ .cause = .descriptors, .deadline_ns = deadline_ns });
        }
        return true;
    }

    /// Waits for the first argument to become readable. If it was closed meanwhile, the call gets a copy.
    fn finishOnceReadable(request: Request, wait_ns: ?u64) ?usize {
        var held: [1]linux.pollfd = .{.{ .fd = request.fd(), .events = linux.POLL.IN, .revents = 0 }};
        defer descriptors.closeCopy(held[0], request.fd());
        if (!request.awaitAny(&held, wait_ns)) return null;
        var ready = request;
        ready.arguments[0] = @intCast(held[0].fd);
        // Fewer bytes than are there. A caller that does not block may take that to mean that there are no more.
        const is_plain = request.is("read") or request.is("recvfrom") and request.int(3) == 0;
        if (is_plain and descriptors.isStream(held[0].fd)) {
            const whole = @min(descriptors.readable(held[0].fd), request.arguments[2]);
            if (request.call.liberty(.read, whole -| 1)) |len| ready.arguments[2] = len;
        }
        defer request.call.communicate(held[0].fd);
        return ready.finish();
    }
};

fn receive(request: Request) usize {
    const call, const fd = .{ request.call, request.fd() };
    const accepts = request.is("accept") or request.is("accept4");
    const flags = if (request.is("recvfrom")) request.int(3) else if (request.is("recvmsg")) request.int(2) else 0;
    const kind = descriptors.kindOf(fd);
    const mode = system.flagsOf(fd);
    const may_wait = kind != .file and !mode.NONBLOCK and mode.ACCMODE != .WRONLY and
        flags & linux.MSG.DONTWAIT == 0 and accepts == descriptors.isListening(fd);
    const returned = if (may_wait)
        request.finishOnceReadable(descriptors.receiveTimeout(fd)) orelse failure(.AGAIN)
    else
        request.finish();
    if (!may_wait) call.communicate(fd);
    if (linux.errno(returned) == .AGAIN) call.task.watched.was_idle = true;
    if (accepts and linux.errno(returned) == .SUCCESS) sockets.connected(call, @intCast(returned));
    return returned;
}

fn send(request: Request) usize {
    const call, const fd = .{ request.call, request.fd() };
    call.communicate(fd);
    call.s.may_have_backlog = true;
    if (request.is("epoll_ctl") or request.is("connect")) call.s.sockets.closed_circuits = @splat(false);
    if (request.is("close")) {
        if (call.s.watch) |watch| observe.noteClose(watch, call.task, fd);
        sockets.prepareClose(call, fd);
    }
    if (request.is("bind")) {
        call.s.facts.used_network = true;
        // Both kinds of IP address have the port here.
        if (@as(*align(1) const linux.sockaddr.in, @ptrFromInt(request.arguments[1])).port != 0)
            call.s.facts.is_exclusive = true;
    }
    const returned = request.finish();
    if (request.is("close") or request.is("flock")) call.s.wakeAll(.file_lock, 0);
    if (request.is("connect")) sockets.connected(call, fd);
    return returned;
}

fn sync(request: Request) usize {
    const returned = request.finish();
    if (request.call.s.watch) |watch| if (returned == 0) watch.replacements.noteSync(request.fd());
    return returned;
}

fn poll(request: Request) usize {
    const call = request.call;
    if (request.is("ppoll") and request.arguments[3] != 0) return request.finish();
    const first: ?[*]linux.pollfd = @ptrFromInt(request.arguments[0]);
    const asked: []linux.pollfd = if (first) |all| all[0..@intCast(request.int(1))] else &.{};
    const held = std.heap.smp_allocator.dupe(linux.pollfd, asked) catch return failure(.NOMEM);
    defer std.heap.smp_allocator.free(held);
    _ = request.awaitAny(held, if (request.is("poll")) request.milliseconds(2) else request.timespec(2));
    for (held, asked) |now, before| descriptors.closeCopy(now, before.fd);
    call.communicate(null);
    return linux.poll(asked.ptr, @intCast(asked.len), 0);
}

fn epollWait(request: Request) usize {
    if (request.is("epoll_pwait") and request.arguments[4] != 0) return request.finish();
    var at_once = request;
    at_once.arguments[3] = 0;
    return at_once.finishOnceReadable(request.milliseconds(3)) orelse 0;
}

fn sleep(request: Request) usize {
    const is_relative = request.is("nanosleep") or request.int(1) == 0;
    if (!is_relative) return request.finish();
    const call = request.call;
    const ns = request.timespec(if (request.is("nanosleep")) 0 else 2) orelse return failure(.FAULT);
    call.task.watched.was_idle = ns == 0;
    _ = call.s.block(call.task, .{ .cause = .sleep, .deadline_ns = call.deadline(request.timeout(ns)) });
    return 0;
}

fn futex(request: Request) usize {
    const call = request.call;
    const word: *const u32 = @ptrFromInt(request.arguments[0]);
    const value: u32 = @bitCast(request.int(2));
    switch (std.enums.fromInt(linux.FUTEX_COMMAND, request.int(1) & 0x7f) orelse return request.finish()) {
        .WAIT => {
            const timeout = request.timeout(request.timespec(3));
            const deadline_ns = call.deadline(timeout);
            _ = call.s.block(call.task, waits.waitFor(call, word, value, timeout) orelse return failure(.AGAIN));
            return if (deadline_ns != null and deadline_ns.? <= call.s.clock.now_ns) failure(.TIMEDOUT) else 0;
        },
        // A thread that is out of control may wait there too.
        .WAKE => waits.futexWake(call, word, value),
        else => {},
    }
    return request.finish();
}

fn yield(request: Request) usize {
    request.call.s.yield(request.call.task);
    request.call.task.watched.was_idle = true;
    return 0;
}

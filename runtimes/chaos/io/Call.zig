//! A call to the `Io` by the task that has the turn, with the means to wait.

const std = @import("std");
const Io = std.Io;
const linux = std.os.linux;
const forward = @import("forward");
const system = @import("io").system;
const Runtime = @import("../Runtime.zig");
const Schedule = @import("../Schedule.zig");
const Scheduler = @import("../Scheduler.zig");
const Task = @import("../Task.zig");
const descriptors = @import("../descriptors.zig");
const vtable = @import("vtable.zig");
const Call = @This();

runtime: *Runtime,
s: *Scheduler,
task: *Task,
/// Set if the program called a `Threaded` of its own. It may rely on what `Threaded` does, so only the
/// liberties that the system takes with `Threaded` are open.
own: ?*Io.Threaded,
/// Whether the operation is one of a batch, which completes only once there is something to report.
is_batched: bool = false,

pub fn isOneOf(name: []const u8, names: anytype) bool {
    @setEvalBranchQuota(100_000);
    inline for (names) |each| if (std.mem.eql(u8, name, each)) return true;
    return false;
}

pub fn uncontrolled(threaded: *Io.Threaded) Io {
    return if (@hasDecl(Io.Threaded, "uncontrolled_io")) threaded.uncontrolled_io() else threaded.io();
}

/// Lets `Threaded` make the call. Should that block after all, the watchdog lets the others go on.
pub fn direct(call: Call, comptime name: []const u8, arguments: anytype) forward.Result(name) {
    call.s.expose(call.task);
    defer call.s.reclaim(call.task);
    return forward.to(uncontrolled(call.own orelse &call.runtime.threaded), name, arguments);
}

/// The same for a system call.
pub fn systemCall(call: Call, comptime function: anytype, arguments: anytype) usize {
    call.s.expose(call.task);
    defer call.s.reclaim(call.task);
    return system.errors.persist(function, arguments);
}

/// Lets a helper thread make a call that waits for something outside, and that a cancel can interrupt.
pub fn offload(call: Call, comptime name: []const u8, arguments: anytype) forward.Result(name) {
    const Helper = struct {
        fn run(
            s: *Scheduler,
            plain: Io,
            is_done: *std.atomic.Value(bool),
            passed: @TypeOf(arguments),
        ) forward.Result(name) {
            Scheduler.is_helper = true;
            defer s.ring();
            // Release, though `await` is what publishes the result.
            defer is_done.store(true, .release);
            return forward.to(plain, name, passed);
        }
    };
    const s = call.s;
    if (s.facts.outside.count() == 0) s.goOutside(.peer);
    const plain = uncontrolled(&call.runtime.threaded);
    var is_done: std.atomic.Value(bool) = .init(false);
    var future =
        plain.concurrent(Helper.run, .{ s, plain, &is_done, arguments }) catch return call.direct(name, arguments);
    if (s.block(call.task, .{ .cause = .helper, .key = @intFromPtr(&is_done), .is_cancelable = true }) == .event)
        return future.await(plain);
    s.expose(call.task);
    const result = future.cancel(plain);
    s.reclaim(call.task);
    if (result) |_| {} else |err| if (err == error.Canceled) call.task.cancel = .acknowledged;
    return result;
}

/// Calls the program's code, or code that calls the `Io`.
pub fn outside(call: Call, function: anytype, arguments: anytype) @TypeOf(@call(.auto, function, arguments)) {
    const frame = call.task.frame;
    call.s.leave(call.task);
    defer call.s.enter(call.task, frame);
    return @call(.auto, function, arguments);
}

pub fn io(call: Call) Io {
    return if (call.own) |own| own.io() else .{ .userdata = call.runtime, .vtable = &vtable.strict };
}

pub fn liberty(call: Call, kind: Schedule.Kind, most: u64) ?u32 {
    return call.s.choices.liberty(call.task, kind, most);
}

/// A liberty that `Threaded` does not take.
pub fn strictLiberty(call: Call, kind: Schedule.Kind, most: u64) ?u32 {
    return if (call.own == null) call.liberty(kind, most) else null;
}

pub fn deadline(call: Call, timeout: Io.Timeout) ?u64 {
    if (timeout == .deadline and timeout.deadline.clock == .real) call.s.facts.epoch = call.s.clock.epoch_ns;
    const ns = call.s.clock.deadline(timeout, call.task.cpu_ns) orelse return null;
    call.s.facts.profile.uses_time = true;
    if (call.s.watch) |watch| if (ns > call.s.clock.now_ns and watch.offer(call.task, .expire, &.{}) != null) {
        call.s.stall(ns - call.s.clock.now_ns);
        call.task.is_overdue = true;
    };
    return ns;
}

/// A cancelation point. Returns false if the deadline came first.
pub fn wait(call: Call, how: Task.Wait) Io.Cancelable!bool {
    var cancelable = how;
    cancelable.is_cancelable = true;
    if (call.s.watch) |watch| watch.noteWait(call.task, how);
    const waker = call.s.block(call.task, cancelable);
    if (waker == .cancel) try call.task.checkCancel();
    return waker == .event;
}

/// Calls `attempt(call, fd, arguments...)` each time that `fd` has the `events`, until it gives a result.
pub fn persist(
    call: Call,
    fd: linux.fd_t,
    events: i16,
    comptime attempt: anytype,
    arguments: anytype,
) Io.Cancelable!Attempted(attempt) {
    try call.task.checkCancel();
    var held: [1]linux.pollfd = .{.{ .fd = fd, .events = events, .revents = 0 }};
    call.task.held = &held;
    defer call.task.held = &.{};
    defer descriptors.closeCopy(held[0], fd);
    while (true) {
        if (@call(.auto, attempt, .{ call, held[0].fd } ++ arguments)) |result| return result;
        _ = try call.wait(.{ .cause = .descriptors });
    }
}

fn Attempted(comptime attempt: anytype) type {
    return @typeInfo(@typeInfo(@TypeOf(attempt)).@"fn".return_type.?).optional.child;
}

/// The call has passed data or news through the kernel, which may have woken a task and orders what two tasks
/// do. Only the two ends of one connection share an order. With null, it is that of everything else.
pub fn communicate(call: Call, socket: ?linux.fd_t) void {
    const s = call.s;
    s.must_poll = true;
    if (!s.link.detects or call.task.pauses > 0) return;
    const ports = descriptors.Ports.of(socket orelse -1);
    const is_connection = ports != null and ports.?.peer != 0 and descriptors.isStream(socket.?);
    // No variable has an address this high.
    const key = ~@as(usize, if (is_connection) 2 * @as(usize, ports.?.own ^ ports.?.peer) else 0);
    s.acquire(call.task, key);
    s.release(call.task, key);
}

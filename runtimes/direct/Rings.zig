//! An engine's two rings, and how it waits for them. A polled ring takes nothing but direct reads
//! and writes, so everything else goes to the ordinary one, as do files that cannot be polled.

const std = @import("std");
const Io = std.Io;
const linux = std.os.linux;
const features = @import("features.zig");
const Diagnostic = @import("Diagnostic.zig");
const File = @import("File.zig");
const Options = @import("Options.zig");
const Ring = @import("Ring.zig");
const Rings = @This();

ordinary: Ring,
/// Made for the first file whose device can be polled.
polled: ?Ring = null,
sqpoll: features.Status,
setup: Ring.Setup,
io: ?Io,
spin_ns: u32,

pub const InitError = Ring.InitError || error{FeatureRefused};

/// How long a task sleeps between two looks at a polled ring that no kernel thread polls.
const poll_interval: Io.Duration = .fromMicroseconds(20);

/// A polled ring that completes nothing for this long has stalled.
const stall_ns = 5 * std.time.ns_per_ms;

/// With this many transfers in flight, a device has work for the time that we take to wake.
/// With fewer it may finish them all together, and then stands idle until we submit again.
const deep_queue = 32;

/// Leaves a spin that is meant to cover the gaps between a fast disk's completions.
const deep_spin_divisor = 8;

pub fn init(options: Options) InitError!Rings {
    const bell_or_null = if (options.io == null) null else try createBell();
    // One entry for each buffer, and one for an operation such as `open`, and one for a nudge.
    var setup: Ring.Setup = .{ .depth = options.buffers + 2, .bell = bell_or_null };
    errdefer if (setup.bell) |bell| closeBell(bell);
    const wish = options.features.sqpoll;
    const worthwhile = wish == .on or (wish == .auto and (std.Thread.getCpuCount() catch 2) > 1);
    const shared = if (worthwhile) try initSqpoll(setup, options) else null;
    // Before `sqpoll` is settled, so that it is not blamed where there is no io_uring at all.
    var ordinary = shared orelse Ring.init(setup) catch |err|
        return Diagnostic.fail(options.diagnostic, err, "no io_uring could be made; it needs Linux 5.12", .{});
    errdefer ordinary.deinit();
    const refusal: ?features.Refusal = if (shared != null) null else if (worthwhile) .kernel else .one_cpu;
    const sqpoll: features.Status =
        if (wish == .off) .off else try features.settle(.sqpoll, wish, refusal, options.diagnostic);
    if (shared != null) setup.sqpoll = .{ .idle_ms = options.sqpoll_idle_ms, .attach_to = ordinary.uring.fd };
    return .{ .ordinary = ordinary, .sqpoll = sqpoll, .setup = setup, .io = options.io, .spin_ns = options.spin_ns };
}

/// Null if the kernel refuses.
fn initSqpoll(base: Ring.Setup, options: Options) Ring.InitError!?Ring {
    var setup = base;
    setup.sqpoll = .{ .idle_ms = options.sqpoll_idle_ms, .attach_to = null };
    if (options.share_with) |other| {
        // Neither field changes after `init`, so another thread may read them.
        if (other.rings.sqpoll == .on) setup.sqpoll.?.attach_to = other.rings.ordinary.uring.fd;
    }
    return Ring.init(setup) catch |err| if (err == error.IoUringUnavailable) null else err;
}

fn createBell() Ring.InitError!linux.fd_t {
    const bell = linux.eventfd(0, linux.EFD.CLOEXEC);
    return switch (linux.errno(bell)) {
        .SUCCESS => @intCast(bell),
        .MFILE => error.ProcessFdQuotaExceeded,
        else => error.SystemResources,
    };
}

fn closeBell(bell: linux.fd_t) void {
    _ = linux.close(bell);
}

pub fn deinit(rings: *Rings) void {
    if (rings.polled) |*polled| polled.deinit();
    rings.ordinary.deinit();
    if (rings.setup.bell) |bell| closeBell(bell);
}

/// Null if the kernel refuses.
pub fn ensurePolled(rings: *Rings) ?*Ring {
    if (rings.polled == null) {
        var setup = rings.setup;
        setup.iopoll = true;
        rings.polled = Ring.init(setup) catch return null;
    }
    return &rings.polled.?;
}

/// The ring of the file's transfers.
pub fn of(rings: *Rings, file: *const File) *Ring {
    return if (file.uses(.iopoll)) &rings.polled.? else &rings.ordinary;
}

pub fn flush(rings: *Rings) void {
    if (rings.polled) |*polled| polled.flush();
    rings.ordinary.flush();
}

pub fn pop(rings: *Rings) ?linux.io_uring_cqe {
    if (rings.ordinary.pop()) |entry| return entry;
    return if (rings.polled) |*polled| polled.pop() else null;
}

/// Starts what is queued, and waits for a completion, but may return without one.
/// `any_cached` says whether anything in flight goes through the page cache.
pub fn wait(rings: *Rings, any_cached: bool) Io.Cancelable!enum { woken, stalled } {
    if (rings.polled) |*polled| {
        if (polled.in_flight > 0) return if (try rings.waitPolled(polled)) .woken else .stalled;
    }
    std.debug.assert(rings.ordinary.in_flight > 0); // Or nothing would end the wait.
    if (rings.io) |io| {
        rings.ordinary.flush();
        if (rings.ordinary.hasCompletion() or try rings.hearBell(io, .none)) return .woken;
    }
    // Cached transfers are the `sqpoll` thread's own work, which waking us would interrupt.
    const sleep_is_cheap = !any_cached and rings.ordinary.in_flight >= deep_queue;
    rings.ordinary.wait(if (sleep_is_cheap) rings.spin_ns / deep_spin_divisor else rings.spin_ns, null);
    return .woken;
}

/// Returns whether either ring has a completion.
fn waitPolled(rings: *Rings, polled: *Ring) Io.Cancelable!bool {
    const limit: Io.Timeout = .{ .duration = .{ .raw = .fromNanoseconds(stall_ns), .clock = .awake } };
    const deadline_ns = Ring.now() + stall_ns;
    while (true) {
        rings.flush(); // Without `sqpoll`, this is what polls the device.
        if (polled.hasCompletion() or rings.ordinary.hasCompletion()) return true;
        if (Ring.now() >= deadline_ns) return false;
        if (rings.io) |io| {
            if (!polled.hasSqpoll() or !try rings.hearBell(io, limit)) try io.sleep(poll_interval, .awake);
        } else if (polled.hasSqpoll() and rings.ordinary.in_flight == 0) {
            polled.wait(rings.spin_ns, stall_ns); // No system call would wait for both rings.
        }
    }
}

/// The bell counts, so a completion since the caller last looked is not missed.
/// False if the runtime cannot wait for it.
fn hearBell(rings: *Rings, io: Io, timeout: Io.Timeout) Io.Cancelable!bool {
    var count: [8]u8 = undefined;
    const bell: Io.File = .{ .handle = rings.setup.bell.?, .flags = .{ .nonblocking = false } };
    const read: Io.Operation = .{ .file_read_streaming = .{ .file = bell, .data = &.{&count} } };
    if (timeout == .none) return !std.meta.isError((try io.operate(read)).file_read_streaming);
    // Not `operateTimeout`, which leaves the read pending when its time is up.
    var storage: [1]Io.Operation.Storage = undefined;
    var batch: Io.Batch = .init(&storage);
    defer batch.cancel(io);
    batch.addAt(0, read);
    batch.awaitConcurrent(io, timeout) catch |err|
        return if (err == error.Canceled) error.Canceled else err == error.Timeout;
    return !std.meta.isError(batch.next().?.result.file_read_streaming);
}

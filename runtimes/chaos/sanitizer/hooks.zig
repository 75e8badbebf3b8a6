//! The functions that code compiled with `-fsanitize-thread` calls, in place of ThreadSanitizer's own.
//!
//! This is the root of an object of its own, since instrumented hooks would call themselves. Each atomic
//! operation first lets the scheduler switch tasks. Each access is shown to the race detector.

const builtin = @import("builtin");
const std = @import("std");
const interface = @import("interface.zig");
const Detector = @import("Detector.zig");
const Watched = interface.Watched;

pub const panic = std.debug.no_panic;

pub const link = @extern(*interface.Link, .{ .name = interface.link_name });

pub threadlocal var watched: ?*Watched = null;
threadlocal var calls: Detector.Calls = .{};
/// How many functions the thread has entered, now and after entering each of `calls`.
threadlocal var entered: u64 = 0;
threadlocal var entered_at: [(Detector.Calls{}).addresses.len]u64 = @splat(0);
var detector: Detector = .{};

const hooks: interface.Hooks = .{
    .watch = watch,
    .release = release,
    .acquire = acquire,
    .acquire_all = acquireAll,
    .free = noteFree,
    .forget = forget,
    .calls = countCalls,
    .first_call_since = firstCallSince,
};

fn countCalls() callconv(.c) u64 {
    return entered;
}

fn firstCallSince(earlier: u64) callconv(.c) interface.Call {
    for (0..@min(calls.depth, entered_at.len)) |depth| {
        if (entered_at[depth] > earlier) return .{ .depth = depth, .return_address = calls.addresses[depth] };
    }
    return .{ .depth = calls.depth, .return_address = 0 };
}

fn watch(task: ?*Watched) callconv(.c) void {
    watched = task;
}

pub fn release(task: *Watched, key: usize) callconv(.c) void {
    if (!enterDetector()) return;
    defer leaveDetector();
    detector.release(task, key);
}

pub fn acquire(task: *Watched, key: usize) callconv(.c) void {
    if (!enterDetector()) return;
    defer leaveDetector();
    detector.acquire(task, key);
}

fn acquireAll(task: *Watched) callconv(.c) void {
    if (!enterDetector()) return;
    defer leaveDetector();
    detector.acquireAll(task);
}

fn noteFree(address: usize, len: usize) callconv(.c) void {
    plain(address, len, true);
}

pub fn forget(address: usize, len: usize) callconv(.c) void {
    if (!enterDetector()) return;
    defer leaveDetector();
    detector.forget(address, len);
}

/// One task runs at a time, but a thread that is out of control may free memory meanwhile.
var detector_lock: std.atomic.Mutex = .unlocked;
/// Keeps out a signal handler that has interrupted the detector.
threadlocal var is_in_detector = false;

fn enterDetector() bool {
    if (!link.detects or is_in_detector) return false;
    is_in_detector = true;
    while (!detector_lock.tryLock()) _ = std.os.linux.sched_yield();
    return true;
}

fn leaveDetector() void {
    detector_lock.unlock();
    is_in_detector = false;
}

fn detect(task: *Watched, access: Detector.Access) void {
    if (!enterDetector()) return;
    var race: interface.Race = undefined;
    const has_raced = detector.check(task, &calls, access, &race);
    leaveDetector();
    if (has_raced) link.on_race(&race);
}

export fn __tsan_init() void {
    link.hooks = &hooks;
}

export fn __tsan_func_entry(return_address: usize) void {
    entered += 1;
    if (calls.depth < calls.addresses.len) {
        calls.addresses[calls.depth] = return_address;
        entered_at[calls.depth] = entered;
    }
    calls.depth += 1;
}

export fn __tsan_func_exit() void {
    calls.depth -|= 1;
    calls.numbered = @min(calls.numbered, calls.depth);
}

inline fn plain(address: usize, len: usize, is_write: bool) void {
    const task = watched orelse return;
    if (task.is_muted) return;
    const instruction = @returnAddress();
    task.accesses +%= 1;
    // The watchdog lowers `stop_at` from its own thread. Seeing that late only costs exactness.
    if (task.accesses >= @atomicLoad(u32, &task.stop_at, .monotonic) or link.stopOf(instruction).*)
        link.before_access(task, address, @frameAddress());
    checkSuspicion(address, len, false);
    if (link.detects)
        detect(task, .{ .address = address, .len = len, .is_write = is_write, .instruction = instruction });
}

inline fn checkSuspicion(address: usize, len: usize, is_atomic: bool) void {
    const is_in_range = address < link.suspect_range[1] and address + len > link.suspect_range[0];
    if (is_in_range or link.suspicionOf(address).* != 0)
        link.before_suspect_access(address, len, is_atomic, @frameAddress());
}

export fn __tsan_memcpy(to: [*]u8, from: [*]const u8, len: usize) [*]u8 {
    plain(@intFromPtr(from), len, false);
    plain(@intFromPtr(to), len, true);
    @memmove(to[0..len], from[0..len]);
    return to;
}

export fn __tsan_memset(to: [*]u8, byte: c_int, len: usize) [*]u8 {
    plain(@intFromPtr(to), len, true);
    @memset(to[0..len], @truncate(@as(c_uint, @bitCast(byte))));
    return to;
}

fn Plain(comptime len: usize, comptime is_write: bool) type {
    return struct {
        fn hook(address: usize) callconv(.c) void {
            plain(address, len, is_write);
        }
    };
}

/// As C11 numbers them.
const Order = enum(c_int) {
    relaxed,
    consume,
    acquire,
    release,
    acq_rel,
    seq_cst,

    fn acquires(order: Order) bool {
        return order != .relaxed and order != .release;
    }

    fn releases(order: Order) bool {
        return order == .release or order == .acq_rel or order == .seq_cst;
    }
};

/// Every operation is made sequentially consistent, which is at least what was asked for.
fn Atomic(comptime T: type) type {
    return struct {
        fn load(place: *T, order: Order) callconv(.c) T {
            before(place);
            const value = @atomicLoad(T, place, .seq_cst);
            after(place, .load, order, true);
            return value;
        }

        fn store(place: *T, value: T, order: Order) callconv(.c) void {
            before(place);
            after(place, .store, order, @atomicRmw(T, place, .Xchg, value, .seq_cst) == value);
        }

        fn compareExchange(place: *T, expected: T, new: T, success: Order, failure: Order) callconv(.c) T {
            before(place);
            const found = @cmpxchgStrong(T, place, expected, new, .seq_cst, .seq_cst) orelse {
                after(place, .update, success, expected == new);
                return expected;
            };
            after(place, .load, failure, true);
            return found;
        }

        fn Update(comptime operation: std.builtin.AtomicRmwOp) type {
            return struct {
                fn hook(place: *T, operand: T, order: Order) callconv(.c) T {
                    before(place);
                    const old = @atomicRmw(T, place, operation, operand, .seq_cst);
                    after(place, .update, order, @atomicLoad(T, place, .seq_cst) == old);
                    return old;
                }
            };
        }

        inline fn before(place: *T) void {
            const task = watched orelse return;
            if (task.is_muted) return;
            link.before_atomic(task, @intFromPtr(place), @frameAddress());
            checkSuspicion(@intFromPtr(place), @sizeOf(T), true);
        }

        inline fn after(place: *T, kind: enum { load, store, update }, order: Order, is_idle: bool) void {
            const task = watched orelse return;
            if (!task.is_muted) task.was_idle = is_idle;
            if (!link.detects) return;
            const address = @intFromPtr(place);
            if (kind != .store and order.acquires()) acquire(task, address);
            if (!task.is_muted) detect(task, .{
                .address = address,
                .len = @sizeOf(T),
                .is_write = kind != .load,
                .is_atomic = true,
                .instruction = @returnAddress(),
            });
            if (kind != .load and order.releases()) release(task, address);
        }
    };
}

fn offer(function: anytype, comptime format: []const u8, arguments: anytype) void {
    @export(function, .{ .name = std.fmt.comptimePrint(format, arguments) });
}

comptime {
    @setEvalBranchQuota(1_000_000);
    offer(&__tsan_memcpy, "__tsan_memmove", .{});
    for (.{ 1, 2, 4, 8, 16 }) |len| for (.{ "", "unaligned_" }) |manner| {
        offer(&Plain(len, false).hook, "__tsan_{s}read{d}", .{ manner, len });
        offer(&Plain(len, true).hook, "__tsan_{s}write{d}", .{ manner, len });
    };
    const has_wide_atomics = builtin.cpu.arch == .aarch64 or builtin.cpu.has(.x86, .cx16);
    for (.{ u8, u16, u32, u64 } ++ if (has_wide_atomics) .{u128} else .{}) |T| {
        const name = std.fmt.comptimePrint("__tsan_atomic{d}_", .{@bitSizeOf(T)});
        offer(&Atomic(T).load, name ++ "load", .{});
        offer(&Atomic(T).store, name ++ "store", .{});
        offer(&Atomic(T).compareExchange, name ++ "compare_exchange_val", .{});
        offer(&Atomic(T).Update(.Xchg).hook, name ++ "exchange", .{});
        for (.{
            .{ .Add, "add" },
            .{ .Sub, "sub" },
            .{ .And, "and" },
            .{ .Or, "or" },
            .{ .Xor, "xor" },
            .{ .Nand, "nand" },
        }) |each|
            offer(&Atomic(T).Update(each[0]).hook, name ++ "fetch_" ++ each[1], .{});
    }
    _ = @import("libc.zig");
}

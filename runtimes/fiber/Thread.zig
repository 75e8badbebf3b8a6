//! A thread whose memory outlasts it, and serves the next thread.
//!
//! An optimised function may keep the address of a thread-local variable while its fiber moves to
//! another thread. `std.Thread` unmaps those variables when a thread ends, so such a function
//! would crash, even if it only asks std's allocator for memory.

const std = @import("std");
const linux = std.os.linux;
const Thread = @This();

/// A guard page, the stack, and the thread-local variables.
memory: []align(std.heap.page_size_min) u8,
entry: *const fn (*anyopaque) void = undefined,
argument: *anyopaque = undefined,
/// Without libc, the thread's id, which the kernel clears at its end.
handle: if (std.Thread.use_pthreads) std.c.pthread_t else std.atomic.Value(i32) = undefined,

const stack_size = std.Thread.SpawnConfig.default_stack_size;

pub fn init() error{SystemResources}!Thread {
    const page_size = std.heap.pageSize();
    // libc takes its room from the stack.
    const locals_size = if (std.Thread.use_pthreads) 0 else linux.tls.area_desc.alignment + linux.tls.area_desc.size;
    const size = std.mem.alignForward(usize, page_size + stack_size + locals_size, page_size);
    const flags: linux.MAP = .{ .TYPE = .PRIVATE, .ANONYMOUS = true, .NORESERVE = true, .STACK = true };
    const read_write: linux.PROT = .{ .READ = true, .WRITE = true };
    const memory = std.posix.mmap(null, size, read_write, flags, -1, 0) catch return error.SystemResources;
    errdefer std.posix.munmap(memory);
    _ = linux.madvise(memory.ptr, memory.len, linux.MADV.NOHUGEPAGE);
    if (linux.mprotect(memory.ptr, page_size, .{}) != 0) return error.SystemResources;
    return .{ .memory = memory };
}

/// Once no fiber that ran here is left.
pub fn deinit(thread: *Thread) void {
    std.posix.munmap(thread.memory);
}

/// While no thread runs, a fiber may use it.
pub fn stackMemory(thread: *const Thread) []u8 {
    return thread.memory[std.heap.pageSize()..][0..stack_size];
}

/// The thread must stay in place until `join`, after which it can start again.
pub fn start(thread: *Thread, entry: *const fn (*anyopaque) void, argument: *anyopaque) error{SystemResources}!void {
    thread.entry = entry;
    thread.argument = argument;
    const stack = thread.stackMemory();
    if (std.Thread.use_pthreads) {
        var attributes: std.c.pthread_attr_t = undefined;
        if (std.c.pthread_attr_init(&attributes) != .SUCCESS) return error.SystemResources;
        defer _ = std.c.pthread_attr_destroy(&attributes);
        if (std.c.pthread_attr_setstack(&attributes, stack.ptr, stack.len) != .SUCCESS) return error.SystemResources;
        if (std.c.pthread_create(&thread.handle, &attributes, enterFromLibc, thread) != .SUCCESS)
            return error.SystemResources;
        return;
    }
    const top = @intFromPtr(stack.ptr) + stack.len;
    const locals: [*]u8 = @ptrFromInt(std.mem.alignForward(usize, top, linux.tls.area_desc.alignment));
    // std is about to clear them all, a signal stack included, and one call is cheaper than the faults.
    const populate_write = 23;
    _ = linux.madvise(@ptrFromInt(top), @intFromPtr(thread.memory.ptr) + thread.memory.len - top, populate_write);
    const thread_pointer = linux.tls.prepareArea(locals[0..linux.tls.area_desc.size]);
    const C = linux.CLONE;
    const flags = C.VM | C.FS | C.FILES | C.SIGHAND | C.THREAD | C.SYSVSEM | C.SETTLS |
        C.PARENT_SETTID | C.CHILD_CLEARTID;
    const id = &thread.handle.raw;
    const returned = linux.clone(enterFromKernel, top, flags, @intFromPtr(thread), id, thread_pointer, id);
    if (linux.errno(returned) != .SUCCESS) return error.SystemResources;
}

/// Also gives the thread's pages back. They read as zeroes from then on.
pub fn join(thread: *Thread) void {
    if (std.Thread.use_pthreads) {
        std.debug.assert(std.c.pthread_join(thread.handle, null) == .SUCCESS);
    } else while (true) {
        const id = thread.handle.load(.acquire);
        if (id == 0) break;
        _ = linux.futex_4arg(&thread.handle, .{ .cmd = .WAIT, .private = false }, @bitCast(id), null);
    }
    _ = linux.madvise(thread.memory.ptr, thread.memory.len, linux.MADV.DONTNEED);
}

fn enterFromLibc(argument: ?*anyopaque) callconv(.c) ?*anyopaque {
    _ = enterFromKernel(@intFromPtr(argument));
    return null;
}

fn enterFromKernel(address: usize) callconv(.c) u8 {
    const thread: *Thread = @ptrFromInt(address);
    // Fills std's cache of the id, so that no fiber which has moved on can put its own there.
    std.mem.doNotOptimizeAway(std.Thread.getCurrentId());
    thread.entry(thread.argument);
    return 0;
}

test "each thread starts with fresh thread-locals" {
    const Probe = struct {
        threadlocal var mark: u32 = 7;

        fn run(found: *anyopaque) void {
            @as(*u32, @ptrCast(@alignCast(found))).* = mark;
            mark += 1;
        }
    };
    var thread: Thread = try .init();
    defer thread.deinit();
    for (0..3) |_| {
        var found: u32 = 0;
        try thread.start(Probe.run, &found);
        thread.join();
        try std.testing.expectEqual(7, found);
    }
}

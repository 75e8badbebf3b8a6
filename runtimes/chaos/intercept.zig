//! For a copy of std to call, so that code which does not use the runtime's `Io` comes under control too.
//!
//! The copy renames a function `f` to `uncontrolled_f`, and has `f` call its namesake here. On a thread that is
//! not a task's, and while no runtime is active, each does what std would.

const std = @import("std");
const Io = std.Io;
const Thread = std.Thread;
const Allocator = std.mem.Allocator;
const Alignment = std.mem.Alignment;
const Runtime = @import("Runtime.zig");
const Scheduler = @import("Scheduler.zig");
const Task = @import("Task.zig");
const system_calls = @import("system_calls.zig");
const tasks = @import("io/tasks.zig");
const vtable = @import("io/vtable.zig");

pub const faults = @import("faults/intercept.zig");

const runtime = &Runtime.instance;
const s = &runtime.scheduler;

inline fn enter() ?*Task {
    const task = Runtime.caller() orelse return null;
    s.enter(task, @frameAddress());
    return task;
}

pub const threaded = struct {
    pub fn io(t: *Io.Threaded) Io {
        return .{ .userdata = t, .vtable = &vtable.own };
    }

    pub fn deinit(t: *Io.Threaded) void {
        if (enter()) |task| {
            tasks.awaitAll(s, task, t);
            s.leave(task);
        }
        t.uncontrolled_deinit();
    }
};

/// What `std.os.linux.syscall1` and its siblings are.
pub const system = struct {
    const SYS = std.os.linux.SYS;

    pub fn syscall0(number: SYS) usize {
        return syscall6(number, 0, 0, 0, 0, 0, 0);
    }

    pub fn syscall1(number: SYS, a: usize) usize {
        return syscall6(number, a, 0, 0, 0, 0, 0);
    }

    pub fn syscall2(number: SYS, a: usize, b: usize) usize {
        return syscall6(number, a, b, 0, 0, 0, 0);
    }

    pub fn syscall3(number: SYS, a: usize, b: usize, c: usize) usize {
        return syscall6(number, a, b, c, 0, 0, 0);
    }

    pub fn syscall4(number: SYS, a: usize, b: usize, c: usize, d: usize) usize {
        return syscall6(number, a, b, c, d, 0, 0);
    }

    pub fn syscall5(number: SYS, a: usize, b: usize, c: usize, d: usize, e: usize) usize {
        return syscall6(number, a, b, c, d, e, 0);
    }

    pub fn syscall6(number: SYS, a: usize, b: usize, c: usize, d: usize, e: usize, f: usize) usize {
        return system_calls.make(number, .{ a, b, c, d, e, f });
    }
};

pub const thread = struct {
    const Adopted = struct {
        task: Task = .{ .watched = .{ .id = 0 }, .role = .thread },
        node: std.DoublyLinkedList.Node = .{},
        handle: Thread.Handle = undefined,
        stack_size: usize,
        is_detached: bool = false,

        const gpa = std.heap.smp_allocator;

        fn of(handle: Thread.Handle) ?*Adopted {
            var next = runtime.threads.last;
            while (next) |node| : (next = node.prev) {
                const adopted: *Adopted = @alignCast(@fieldParentPtr("node", node));
                if (adopted.handle == handle) return adopted;
            }
            return null;
        }

        fn destroy(adopted: *Adopted) void {
            runtime.threads.remove(&adopted.node);
            gpa.destroy(adopted);
        }
    };

    pub fn spawn(config: Thread.SpawnConfig, comptime function: anytype, arguments: anytype) Thread.SpawnError!Thread {
        const Wrapper = struct {
            fn run(adopted_or_null: ?*Adopted, passed: @TypeOf(arguments)) void {
                if (adopted_or_null) |adopted| {
                    adopted.task.turn().await();
                    s.begin(&adopted.task, @frameAddress(), adopted.stack_size);
                }
                _ = Thread.uncontrolled_callFn(function, passed);
                if (adopted_or_null) |adopted| end(adopted);
            }
        };
        const parent =
            enter() orelse return Thread.uncontrolled_spawn(config, Wrapper.run, .{ @as(?*Adopted, null), arguments });
        defer s.leave(parent);
        s.step(parent, 0);
        if (s.task_count >= Scheduler.tasks_max) return error.ThreadQuotaExceeded;
        if (s.watch) |watch| if (watch.offer(parent, .fail, &.{error.SystemResources}) != null)
            return error.SystemResources;
        const adopted = try Adopted.gpa.create(Adopted);
        errdefer Adopted.gpa.destroy(adopted);
        adopted.* = .{ .stack_size = config.stack_size };
        const spawned = try Thread.uncontrolled_spawn(config, Wrapper.run, .{ @as(?*Adopted, adopted), arguments });
        adopted.handle = spawned.getHandle();
        runtime.threads.append(&adopted.node);
        s.add(parent, &adopted.task, 0);
        s.step(parent, 0);
        return spawned;
    }

    fn end(adopted: *Adopted) void {
        const task = Runtime.caller() orelse return;
        s.enter(task, 0);
        if (s.watch) |watch| watch.noteEnd(task, null);
        const next = s.finish(task);
        if (adopted.is_detached) adopted.destroy();
        s.pass(next);
    }

    pub fn join(joined: Thread) void {
        const task = enter() orelse return joined.uncontrolled_join();
        defer s.leave(task);
        s.step(task, 0);
        if (Adopted.of(joined.getHandle())) |adopted| {
            tasks.join(s, task, &adopted.task);
            adopted.destroy();
            joined.uncontrolled_join();
        } else {
            s.expose(task);
            joined.uncontrolled_join();
            s.reclaim(task);
        }
        s.step(task, 0);
    }

    pub fn detach(detached: Thread) void {
        if (enter()) |task| {
            defer s.leave(task);
            if (Adopted.of(detached.getHandle())) |adopted| {
                if (s.watch) |watch| watch.ledger.forget(.task, adopted.task.id());
                if (adopted.task.has_ended) adopted.destroy() else adopted.is_detached = true;
            }
        }
        detached.uncontrolled_detach();
    }

    pub fn getCpuCount() Thread.CpuCountError!usize {
        if (Runtime.active() != null) if (s.affinity.cores) |cores| return std.posix.CPU_COUNT(cores);
        return Thread.uncontrolled_getCpuCount();
    }
};

/// std's own allocators are trusted. Their locks would add steps that matter to nobody, and would order
/// accesses that the program leaves unordered.
pub const allocator = struct {
    pub fn rawAlloc(a: Allocator, len: usize, alignment: Alignment, return_address: usize) ?[*]u8 {
        const task = pause(a) orelse return a.vtable.alloc(a.ptr, len, alignment, return_address);
        defer unpause(task);
        const memory = a.vtable.alloc(a.ptr, len, alignment, return_address) orelse return null;
        forget(memory[0..len]);
        faults.allocated(a, memory[0..len]);
        return memory;
    }

    pub fn rawResize(a: Allocator, memory: []u8, alignment: Alignment, len: usize, return_address: usize) bool {
        const task = pause(a) orelse return a.vtable.resize(a.ptr, memory, alignment, len, return_address);
        defer unpause(task);
        if (!a.vtable.resize(a.ptr, memory, alignment, len, return_address)) return false;
        if (len > memory.len) forget(memory.ptr[memory.len..len]);
        return true;
    }

    pub fn rawRemap(a: Allocator, memory: []u8, alignment: Alignment, len: usize, return_address: usize) ?[*]u8 {
        const task = pause(a) orelse return a.vtable.remap(a.ptr, memory, alignment, len, return_address);
        defer unpause(task);
        const moved = a.vtable.remap(a.ptr, memory, alignment, len, return_address) orelse return null;
        forget(moved[0..len]);
        if (moved != memory.ptr) {
            faults.freeing(a, memory);
            faults.allocated(a, moved[0..len]);
        }
        return moved;
    }

    pub fn rawFree(a: Allocator, memory: []u8, alignment: Alignment, return_address: usize) void {
        if (isTrusted(a) and Runtime.caller() != null)
            if (s.hooks) |hooks| hooks.free(@intFromPtr(memory.ptr), memory.len);
        const task = pause(a) orelse return a.vtable.free(a.ptr, memory, alignment, return_address);
        defer unpause(task);
        faults.freeing(a, memory);
        a.vtable.free(a.ptr, memory, alignment, return_address);
    }

    fn isTrusted(a: Allocator) bool {
        const heap = std.heap;
        return a.vtable == heap.smp_allocator.vtable or a.vtable == heap.page_allocator.vtable or
            a.vtable == heap.c_allocator.vtable or a.vtable == std.testing.allocator.vtable;
    }

    fn pause(a: Allocator) ?*Task {
        const task = Runtime.caller() orelse return null;
        if (!isTrusted(a)) return null;
        task.pauses += 1;
        task.allocations += 1;
        if (s.hooks) |hooks| hooks.watch(null);
        return task;
    }

    fn unpause(task: *Task) void {
        task.pauses -= 1;
        task.allocations -= 1;
        task.watched.is_muted = task.pauses > 0;
        if (task.allocations == 0) if (s.hooks) |hooks| hooks.watch(&task.watched);
    }
};

/// Memory that the program maps itself is new, whatever was there before.
pub fn forget(memory: []const u8) void {
    if (Runtime.active() != null) if (s.hooks) |hooks| hooks.forget(@intFromPtr(memory.ptr), memory.len);
}

/// The testing allocator takes a stack trace at each call, and std's unwinder would first read the program's
/// debug information, in every run. Returns null where std has to do it.
pub fn captureStack(first_address: ?usize, addresses: []usize) ?[]usize {
    const task = Scheduler.current orelse return null;
    var frames = task.frames(@frameAddress());
    // The first is in std's own function.
    _ = frames.next();
    var wanted = first_address;
    var len: usize = 0;
    while (len < addresses.len) {
        addresses[len] = frames.next() orelse break;
        if (addresses[len] == wanted) wanted = null;
        len += @intFromBool(wanted == null);
    }
    return addresses[0..len];
}

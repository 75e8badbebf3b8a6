//! Puts a runtime through something that changes or ends its process: `hardship RUNTIME KIND`.
//! `test_hardship.py` judges what it prints.

const std = @import("std");
const Io = std.Io;
const linux = std.os.linux;
const coro = @import("coro");
const evented = @import("evented");
const filters = @import("filters");

const Kind = enum { overflow, panic, no_io_uring, no_ring_later, no_preadv2, no_descriptors, no_address_space, burst };

const gpa = std.heap.smp_allocator;

pub fn main(init: std.process.Init.Minimal) !void {
    const kind = std.meta.stringToEnum(Kind, std.mem.span(init.args.vector[2])).?;
    switch (std.meta.stringToEnum(enum { evented, coro }, std.mem.span(init.args.vector[1])).?) {
        .evented => try endure(evented.Runtime, .{ .threads = 2 }, kind),
        .coro => try endure(coro.Runtime, .{}, kind),
    }
}

fn endure(comptime Runtime: type, options: Runtime.Options, kind: Kind) !void {
    // As a container's default seccomp profile does.
    if (kind == .no_io_uring) try filters.refuse(.io_uring_setup, .PERM);
    if (kind == .no_preadv2) for ([_]linux.SYS{ .preadv2, .pwritev2 }) |call| try filters.refuse(call, .NOSYS);
    const rt = if (kind == .no_descriptors)
        try startWithFewestDescriptors(Runtime, options)
    else
        try Runtime.init(gpa, options);
    defer rt.deinit();
    const io = rt.io();
    switch (kind) {
        .overflow => try inTask(io, recurse, .{0}),
        .panic => try inTask(io, outerFunction, .{io}),
        .no_io_uring, .no_ring_later => {
            // As a low memlock limit does.
            if (kind == .no_ring_later) try filters.refuse(.io_uring_setup, .NOMEM);
            try transferLargeBlock(io);
            std.debug.print("backend: {t}\n", .{rt.backend()});
        },
        .no_preadv2 => try inTask(io, relay, .{io}),
        .no_descriptors => {
            const address: Io.net.IpAddress = .{ .ip4 = .loopback(0) };
            std.debug.print("listen: {any}\n", .{address.listen(io, .{})});
        },
        .no_address_space => try spawnUntilRefused(io),
        .burst => try burst(io),
    }
    try inTask(io, Io.sleep, .{ io, .fromMilliseconds(1), .awake });
    std.debug.print("still works\n", .{});
}

fn inTask(io: Io, function: anytype, arguments: std.meta.ArgsTuple(@TypeOf(function))) !void {
    var future = try io.concurrent(function, arguments);
    try future.await(io);
}

fn recurse(depth: usize) error{}!void {
    var frame: [1024]u8 = undefined;
    std.mem.doNotOptimizeAway(&frame);
    if (depth != std.math.maxInt(usize)) try recurse(depth + 1);
    std.mem.doNotOptimizeAway(&frame);
}

noinline fn outerFunction(io: Io) !void {
    try io.sleep(.fromMilliseconds(1), .awake);
    try innerFunction();
}

noinline fn innerFunction() error{}!void {
    @panic("the task gave up");
}

/// Through a file and a pipe, with each of the four kinds of transfer.
fn relay(io: Io) !void {
    var buffer: [16]u8 = undefined;
    const file: Io.File = .{ .handle = try std.posix.memfd_create("relay", 0), .flags = .{ .nonblocking = false } };
    defer file.close(io);
    try file.writePositionalAll(io, "a message", 100);
    const stored = buffer[0..try file.readPositionalAll(io, &buffer, 102)];

    var ends: [2]linux.fd_t = undefined;
    if (linux.pipe2(&ends, .{}) != 0) return error.NoPipe;
    const source: Io.File = .{ .handle = ends[0], .flags = file.flags };
    const sink: Io.File = .{ .handle = ends[1], .flags = file.flags };
    defer Io.File.closeMany(io, &.{ source, sink });
    var writer = try io.concurrent(Io.File.writeStreamingAll, .{ sink, io, stored });
    defer writer.cancel(io) catch {};
    var received: [16]u8 = undefined;
    std.debug.print("relayed: {s}\n", .{received[0..try source.readStreaming(io, &.{&received})]});
}

/// Beside another task, a runtime would give such a write to a ring.
fn transferLargeBlock(io: Io) !void {
    var sleeper = try io.concurrent(Io.sleep, .{ io, .fromSeconds(3600), .awake });
    defer sleeper.cancel(io) catch {};
    const block = try gpa.alloc(u8, 1 << 20);
    defer gpa.free(block);
    @memset(block, 7);
    const file = try Io.Dir.cwd().createFile(io, "block", .{ .read = true });
    defer file.close(io);
    try file.writePositionalAll(io, block, 0);
    @memset(block, 0);
    const len = try file.readPositionalAll(io, block, 0);
    if (len != block.len or !std.mem.allEqual(u8, block, 7)) return error.WrongBytes;
}

fn limit(resource: linux.rlimit_resource, soft: u64) !void {
    try std.posix.setrlimit(resource, .{ .cur = soft, .max = (try std.posix.getrlimit(resource)).max });
}

/// Each failed start must give back what it took, or the limit would have to rise for ever.
fn startWithFewestDescriptors(comptime Runtime: type, options: Runtime.Options) !*Runtime {
    for (3..10) |count| {
        try limit(.NOFILE, count);
        return Runtime.init(gpa, options) catch |err| {
            std.debug.print("init: {t}\n", .{err});
            continue;
        };
    }
    return error.NeverStarted;
}

fn spawnUntilRefused(io: Io) !void {
    try limit(.AS, 4 << 30);
    var group: Io.Group = .init;
    defer group.cancel(io);
    for (0..10_000) |_| group.concurrent(io, Io.sleep, .{ io, .max, .awake }) catch |err| {
        return std.debug.print("concurrent: {t}\n", .{err});
    };
}

fn burst(io: Io) !void {
    const before_mib = try residentMib(io);
    var touched: Io.Semaphore = .{};
    var group: Io.Group = .init;
    for (0..1000) |_| try group.concurrent(io, touchStack, .{ io, &touched });
    for (0..1000) |_| try touched.wait(io);
    std.debug.print("peak: {d} MiB\n", .{try residentMib(io) -| before_mib});
    group.cancel(io);
    for (0..300) |_| if (try residentMib(io) > before_mib + 4) try io.sleep(.fromMilliseconds(100), .awake);
    std.debug.print("left: {d} MiB\n", .{try residentMib(io) -| before_mib});
}

fn touchStack(io: Io, touched: *Io.Semaphore) Io.Cancelable!void {
    var memory: [64 * 1024]u8 = @splat(1);
    std.mem.doNotOptimizeAway(&memory);
    touched.post(io);
    try io.sleep(.max, .awake);
}

fn residentMib(io: Io) !usize {
    var buffer: [128]u8 = undefined;
    var fields = std.mem.tokenizeScalar(u8, try Io.Dir.cwd().readFile(io, "/proc/self/statm", &buffer), ' ');
    _ = fields.next();
    return try std.fmt.parseInt(usize, fields.next().?, 10) * std.heap.pageSize() >> 20;
}

//! Either runtime, in each of its set-ups.

const std = @import("std");
const Io = std.Io;
const linux = std.os.linux;
const coro = @import("coro");
const evented = @import("evented");
const SlowDisk = @import("SlowDisk");
const Runtime = @This();

io: Io,
of: union(enum) { evented: *evented.Runtime, coro: *coro.Runtime },

pub const Kind = enum {
    /// `evented` with default options.
    default,
    /// The same, in a process that is confined to one CPU.
    default_one_cpu,
    evented_1,
    evented_2,
    epoll_1,
    epoll_2,
    coro,
    coro_epoll,

    /// Whether tasks may run at the same time. The others are excused from what needs a second thread.
    pub fn isParallel(kind: Kind) bool {
        return switch (kind) {
            .default, .default_one_cpu, .evented_2, .epoll_2 => true,
            .evented_1, .epoll_1, .coro, .coro_epoll => false,
        };
    }

    pub fn isCoro(kind: Kind) bool {
        return kind == .coro or kind == .coro_epoll;
    }
};

pub const gpa = std.heap.smp_allocator;
pub const loopback: Io.net.IpAddress = .{ .ip4 = .loopback(0) };

pub fn init(kind: Kind) !Runtime {
    return start(kind, null, false);
}

pub fn initWith(kind: Kind, diagnostics: ?evented.Runtime.Diagnostics) !Runtime {
    return start(kind, diagnostics, false);
}

/// With `file_calls = .pool`.
pub fn initPooled(kind: Kind) !Runtime {
    return start(kind, null, true);
}

fn start(kind: Kind, diagnostics: ?evented.Runtime.Diagnostics, pooled: bool) !Runtime {
    if (kind.isCoro()) {
        var options: coro.Runtime.Options = .{ .diagnostics = diagnostics };
        if (kind == .coro_epoll) options.loop.backend = .epoll;
        if (pooled) options.file_calls = .pool;
        const rt = try coro.Runtime.init(gpa, options);
        return .{ .io = rt.io(), .of = .{ .coro = rt } };
    }
    var options: evented.Runtime.Options = .{ .diagnostics = diagnostics };
    if (kind == .evented_1 or kind == .epoll_1) options.threads = 1;
    if (kind == .evented_2 or kind == .epoll_2) options.threads = 2;
    if (kind == .epoll_1 or kind == .epoll_2) options.backend = .epoll;
    if (pooled) options.file_calls = .pool;
    const rt = try evented.Runtime.init(gpa, options);
    return .{ .io = rt.io(), .of = .{ .evented = rt } };
}

pub fn deinit(runtime: Runtime) void {
    switch (runtime.of) {
        inline else => |rt| rt.deinit(),
    }
}

pub fn dumpTasks(runtime: Runtime, writer: *Io.Writer) !void {
    switch (runtime.of) {
        inline else => |rt| try rt.dumpTasks(writer),
    }
}

pub fn nap(io: Io, ms: i64) Io.Cancelable!void {
    return io.sleep(.fromMilliseconds(ms), .awake);
}

/// Returns once the tasks have gone as far as they can, however busy the machine is.
pub fn settle(io: Io) !void {
    var quiet_count: u32 = 0;
    while (quiet_count < 2) {
        try nap(io, 1);
        quiet_count = if (try othersSleep()) quiet_count + 1 else 0;
    }
}

/// Returns once that many requests wait on the disk.
pub fn awaitHeld(io: Io, disk: SlowDisk, count: u32) Io.Cancelable!void {
    while (disk.heldCount() < count) try nap(io, 1);
}

fn othersSleep() !bool {
    const plain = Io.Threaded.global_single_threaded.io();
    const threads = try Io.Dir.cwd().openDir(plain, "/proc/self/task", .{ .iterate = true });
    defer threads.close(plain);
    var running_count: u32 = 0;
    var entries = threads.iterate();
    while (try entries.next(plain)) |entry| {
        var buffers: [2][64]u8 = undefined;
        const path = try std.fmt.bufPrint(&buffers[0], "{s}/stat", .{entry.name});
        const status = threads.readFile(plain, path, &buffers[1]) catch continue;
        running_count += @intFromBool(std.mem.find(u8, status, ") S") == null);
    }
    return running_count == 1;
}

pub fn inTask(io: Io, function: anytype, arguments: std.meta.ArgsTuple(@TypeOf(function))) !void {
    var future = try io.concurrent(function, arguments);
    try future.await(io);
}

pub fn pipe() ![2]Io.File {
    const handles = try Io.Threaded.pipe2(.{ .CLOEXEC = true });
    return .{ fileOf(handles[0]), fileOf(handles[1]) };
}

pub fn fileOf(handle: std.posix.fd_t) Io.File {
    return .{ .handle = handle, .flags = .{ .nonblocking = false } };
}

pub fn socketPair() ![2]Io.net.Stream {
    var handles: [2]std.posix.fd_t = undefined;
    if (linux.socketpair(std.posix.AF.UNIX, std.posix.SOCK.STREAM, 0, &handles) != 0) return error.NoSockets;
    return .{ streamOf(handles[0]), streamOf(handles[1]) };
}

pub fn streamOf(handle: std.posix.fd_t) Io.net.Stream {
    return .{ .socket = .{ .handle = handle, .address = .{ .ip4 = .loopback(0) } } };
}

pub fn receiveByte(io: Io, stream: Io.net.Stream) !u8 {
    var buffer: [1]u8 = undefined;
    var reader = stream.reader(io, &buffer);
    return reader.interface.takeByte();
}

pub fn sendByte(io: Io, stream: Io.net.Stream, byte: u8) !void {
    var writer = stream.writer(io, &.{});
    try writer.interface.writeByte(byte);
}

/// Sends until the socket takes no more, and returns the length.
pub fn fill(socket: linux.fd_t) usize {
    const chunk: [16 * 1024]u8 = @splat('x');
    var total: usize = 0;
    while (true) {
        const len = linux.sendto(socket, &chunk, chunk.len, linux.MSG.DONTWAIT, null, 0);
        if (linux.errno(len) != .SUCCESS) return total;
        total += len;
    }
}

/// Until a cancel, or the end of the stream.
pub fn echo(io: Io, stream: Io.net.Stream) void {
    while (true) sendByte(io, stream, receiveByte(io, stream) catch return) catch return;
}

pub fn usage() linux.rusage {
    return std.posix.getrusage(linux.rusage.SELF);
}

/// How often the process's threads go to sleep in a fifth of a second, during which `wait` runs.
pub fn sleepsDuring(comptime wait: anytype, arguments: anytype) !isize {
    const before = usage().nvcsw;
    try @call(.auto, wait, arguments ++ .{200});
    return usage().nvcsw - before;
}

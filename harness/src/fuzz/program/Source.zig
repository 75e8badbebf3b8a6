//! Something that tasks wait on, for one unit at a time. At the end, each unit that was given must
//! have been taken once, or still be there.

const std = @import("std");
const Io = std.Io;
const net = Io.net;
const linux = std.os.linux;
const kernel = @import("kernel.zig");
const waiting = @import("waiting.zig");
const broken = @import("watchdog.zig").broken;
const zig_version = @import("zig_version.zig");
const Source = @This();

sort: Sort,
is_open: bool = false,
/// The units given and not yet taken, each counted as 1 << 32 plus its value. Read at the end only.
balance: std.atomic.Value(u64) = .init(0),
serial: std.atomic.Value(u8) = .init(0),
/// The units of a futex or a condition.
units: std.atomic.Value(u32) = .init(0),
mutex: Io.Mutex = .init,
condition: Io.Condition = .init,
semaphore: Io.Semaphore = .{},
queue: Io.Queue(u8) = undefined,
/// Room for more than can be left over, so that giving never waits.
queue_buffer: [512]u8 = undefined,
/// For taking and for giving. A listener and a datagram socket have only the first.
ends: [2]kernel.Fd = @splat(-1),

pub const Sort = enum {
    futex,
    condition,
    semaphore,
    queue,
    pipe,
    stream,
    datagram,
    listener,

    pub fn hasHandles(sort: Sort) bool {
        return @intFromEnum(sort) >= @intFromEnum(Sort.pipe);
    }

    pub fn usesCondition(sort: Sort) bool {
        return sort == .condition or sort == .semaphore or sort == .queue;
    }
};

/// A second stream is a Unix socket.
pub fn open(source: *Source, io: Io, is_second: bool) !void {
    const any_port: net.IpAddress = .{ .ip4 = .loopback(0) };
    switch (source.sort) {
        .futex, .condition, .semaphore => {},
        .queue => source.queue = .init(&source.queue_buffer),
        .pipe => source.ends = try kernel.pipe(),
        .stream => source.ends = try connection(io, is_second, source),
        .datagram => source.ends[0] = (try any_port.bind(io, .{ .mode = .dgram })).handle,
        .listener => source.ends[0] = (try any_port.listen(io, .{ .kernel_backlog = 1000 })).socket.handle,
    }
    source.is_open = true;
}

/// `owner` is any address that nothing else uses meanwhile, and names a Unix socket.
pub fn connection(io: Io, is_unix: bool, owner: *const anyopaque) ![2]kernel.Fd {
    var buffer: [32]u8 = undefined;
    const name = try std.fmt.bufPrintSentinel(&buffer, "{x}", .{@intFromPtr(owner)}, 0);
    defer _ = linux.unlink(name);
    const unix: net.UnixAddress = try .init(name);
    var server = if (is_unix) try unix.listen(io, .{}) else try net.IpAddress.listen(&.{ .ip4 = .loopback(0) }, io, .{});
    defer server.deinit(io);
    const client = if (is_unix) try unix.connect(io) else try socket(server.socket.handle).address.connect(io, .{ .mode = .stream });
    errdefer client.close(io);
    kernel.enable(client.socket.handle, linux.IPPROTO.TCP, linux.TCP.NODELAY);
    return .{ (try server.accept(io)).socket.handle, client.socket.handle };
}

/// With the address that the kernel reports, so that nothing goes to another socket.
pub fn socket(fd: kernel.Fd) net.Socket {
    return .{ .handle = fd, .address = kernel.Address.of(fd).loopback() orelse .{ .ip4 = .loopback(0) } };
}

pub fn file(fd: kernel.Fd) Io.File {
    return .{ .handle = fd, .flags = .{ .nonblocking = false } };
}

fn nextUnit(source: *Source) u8 {
    const unit = if (source.sort == .queue or source.sort.hasHandles()) source.serial.fetchAdd(1, .monotonic) else 0;
    _ = source.balance.fetchAdd(1 << 32 | @as(u64, unit), .monotonic);
    return unit;
}

pub fn taken(source: *Source, unit: u8) void {
    _ = source.balance.fetchSub(1 << 32 | @as(u64, unit), .monotonic);
}

/// Gives a unit even if it returns an error, because a task waits for it.
pub fn give(source: *Source, io: Io) anyerror!void {
    const unit = source.nextUnit();
    errdefer if (source.sort.hasHandles()) source.deliver(unit);
    switch (source.sort) {
        .futex => {
            _ = source.units.fetchAdd(1, .seq_cst);
            io.futexWake(u32, &source.units.raw, 1);
        },
        .condition => {
            source.mutex.lockUncancelable(io);
            defer source.mutex.unlock(io);
            source.units.raw += 1;
            source.condition.signal(io);
        },
        .semaphore => source.semaphore.post(io),
        .queue => try source.queue.putOne(io, unit),
        .pipe => try file(source.ends[1]).writeStreamingAll(io, &.{unit}),
        .stream => while (try zig_version.write(io, source.ends[1], "", &.{&.{unit}}, 1) == 0) {},
        .datagram => try socket(source.ends[0]).send(io, &socket(source.ends[0]).address, &.{unit}),
        .listener => {
            const client = try socket(source.ends[0]).address.connect(io, .{ .mode = .stream });
            kernel.write(client.socket.handle, &.{unit});
            client.close(io);
        },
    }
}

/// As another process would. Only for the sorts that have handles.
pub fn giveOutside(source: *Source, us: u16) void {
    kernel.pause(us);
    source.deliver(source.nextUnit());
}

fn deliver(source: *Source, unit: u8) void {
    const address: kernel.Address = .of(source.ends[0]);
    switch (source.sort) {
        .datagram => _ = kernel.call(linux.sendto, .{ source.ends[0], &.{unit}, 1, 0, @ptrCast(&address.storage), address.len }),
        .listener => kernel.visit(address, &.{unit}),
        else => kernel.write(source.ends[1], &.{unit}),
    }
}

/// Waits for a unit, or for `timeout_us` if the sort and `via` have a timeout. Returns whether it got one.
pub fn take(source: *Source, io: Io, via: waiting.Via, when: waiting.When, timeout_us: i64) anyerror!bool {
    var unit: [1]u8 = .{0};
    var vector: [1][]u8 = .{&unit};
    switch (source.sort) {
        .futex => if (!source.takeFromFutex()) {
            try if (via == .operate) io.futexWait(u32, &source.units.raw, 0) else io.futexWaitTimeout(u32, &source.units.raw, 0, when.timeout(timeout_us));
            // A task that was woken must look, or the wake-up is lost to the others.
            if (!source.takeFromFutex()) return false;
        },
        .condition => {
            try source.mutex.lock(io);
            defer source.mutex.unlock(io);
            while (source.units.raw == 0) try source.condition.wait(io, &source.mutex);
            source.units.raw -= 1;
        },
        .semaphore => try source.semaphore.wait(io),
        .queue => unit[0] = try source.queue.getOne(io),
        .pipe => {
            const result = try waiting.operate(io, .{ .file_read_streaming = .{ .file = file(source.ends[0]), .data = &vector } }, via, when, timeout_us);
            if (try result.file_read_streaming == 0) return false;
        },
        .stream => if (try zig_version.read(io, source.ends[0], &vector) == 0) return error.EndOfStream,
        .datagram => {
            var message: [1]net.IncomingMessage = .{.init};
            const operation: Io.Operation = .{ .net_receive = .{ .socket_handle = source.ends[0], .message_buffer = &message, .data_buffer = &unit, .flags = .{} } };
            const err, const count = (try waiting.operate(io, operation, via, when, timeout_us)).net_receive;
            if (count == 0) return err orelse error.NoProgress;
        },
        .listener => {
            var server: net.Server = .{ .socket = socket(source.ends[0]), .options = {} };
            const client = try server.accept(io);
            defer client.close(io);
            const before = io.swapCancelProtection(.blocked);
            defer _ = io.swapCancelProtection(before);
            errdefer source.salvage(io, client.socket.handle);
            if (try zig_version.read(io, client.socket.handle, &vector) == 0) return error.EndOfStream;
        },
    }
    source.taken(unit[0]);
    return true;
}

/// A read may fail for lack of memory. Closing its connection would then lose the unit, through no
/// fault of the runtime's. The client may need this thread before it writes, so this cannot block.
fn salvage(source: *Source, io: Io, client: kernel.Fd) void {
    while (kernel.poll(client, linux.POLL.IN, 0) == 0) io.sleep(.fromMicroseconds(100), .awake) catch return;
    var unit: [1]u8 = undefined;
    if (kernel.read(client, &unit).len > 0) source.taken(unit[0]);
}

fn takeFromFutex(source: *Source) bool {
    var units = source.units.load(.seq_cst);
    while (units > 0) units = source.units.cmpxchgWeak(units, units - 1, .seq_cst, .seq_cst) orelse return true;
    return false;
}

pub fn close(source: *Source, io: Io) !void {
    if (!source.is_open) return;
    for (0..source.units.raw + source.semaphore.permits) |_| source.taken(0);
    var unit: [1]u8 = undefined;
    if (source.sort == .queue) while (try source.queue.get(io, &unit, 0) == 1) source.taken(unit[0]);
    // A packet may be on its way if the kernel has put off its work.
    if (source.sort.hasHandles()) while (kernel.poll(source.ends[0], linux.POLL.IN, if (source.balance.raw == 0) 0 else 100) != 0) {
        const fd: kernel.Fd = if (source.sort != .listener) source.ends[0] else @intCast(kernel.call(linux.accept, .{ source.ends[0], null, null }) orelse break);
        defer if (source.sort == .listener) kernel.close(fd);
        if (kernel.read(fd, &unit).len == 0) break;
        source.taken(unit[0]);
    };
    const left = @as(i64, @bitCast(source.balance.raw +% (1 << 31))) >> 32;
    if (left > 0) broken("lost-data", "{d} of the units given to a {t} were never taken, and are not there", .{ left, source.sort });
    if (left < 0) broken("doubled-data", "{d} more units were taken from a {t} than were given", .{ -left, source.sort });
    if (source.balance.raw != 0) broken("wrong-data", "the units taken from a {t} are not those that were given", .{source.sort});
    for (source.ends) |fd| if (fd >= 0) if (source.sort == .pipe) file(fd).close(io) else socket(fd).close(io);
}

//! One operation on a descriptor, and its result.
//!
//! From `submit` until the callback, the completion and all memory that its operation points to
//! belong to the loop and the kernel. A cancel does not shorten that: the callback always runs,
//! once, and tells whether the operation had already taken effect.
//!
//! If the descriptor is closed meanwhile, the operation either goes on with the old file or fails
//! with `BADF`. See `descriptors.noteClose`.

const std = @import("std");
const linux = std.os.linux;
const descriptors = @import("descriptors.zig");
const Completion = @This();

fd: linux.fd_t,
operation: Operation,
callback: *const fn (*Completion) void = undefined,
/// Whether `attempt` has failed since the loop last ran, so that it need not start with another.
was_tried: bool = false,
/// Lets the loop finish with `INTR` instead of making an attempt. Even an attempt can block: on a
/// buffer that is mapped from a slow file.
owner_retries: bool = false,
/// As from a system call: a count, a descriptor, or a negated `errno`.
result: i32 = undefined,

// The rest belongs to the loop.
state: enum { idle, in_flight, finished } = .idle,
generation: u16 = 0,
next: ?*Completion = null,
previous: ?*Completion = null,

pub const Operation = union(enum) {
    /// Finishes once the descriptor is ready, hung up or in error. Transfers nothing.
    /// The result is the events that were seen, or 0 if the loop does not tell.
    poll: Direction,
    /// The new descriptor is close-on-exec.
    accept: struct { address: *linux.sockaddr, address_len: *linux.socklen_t },
    receive: Receive,
    send: struct { message: *const linux.msghdr_const, flags: u32 = 0 },
    /// A loop without `transfersFiles` fails this and `write_at` with `OPNOTSUPP`.
    read_at: struct { vectors: []const std.posix.iovec, offset: u63 },
    write_at: struct { vectors: []const std.posix.iovec_const, offset: u63 },
};

pub const Receive = struct {
    message: *linux.msghdr,
    flags: u32 = 0,
    /// The caller will not look at `message.flags`.
    ignores_flags: bool = false,

    pub fn plain(receive: Receive) ?[]u8 {
        return if (receive.ignores_flags) plainBuffer(receive.message) else null;
    }
};

pub const Direction = enum {
    read,
    write,

    /// As `poll` and `epoll` both spell it.
    pub fn events(direction: Direction) u15 {
        return switch (direction) {
            .read => linux.POLL.IN | linux.POLL.PRI,
            .write => linux.POLL.OUT,
        };
    }
};

pub fn errno(completion: *const Completion) linux.E {
    return if (completion.result < 0) @enumFromInt(-completion.result) else .SUCCESS;
}

pub fn fail(completion: *Completion, code: linux.E) void {
    completion.result = -@as(i32, @intFromEnum(code));
}

pub fn wasClosed(completion: *const Completion) bool {
    return completion.generation != descriptors.generation(completion.fd);
}

pub fn awaits(completion: *const Completion) Direction {
    return switch (completion.operation) {
        .poll => |direction| direction,
        .accept, .receive, .read_at => .read,
        .send, .write_at => .write,
    };
}

/// Does the operation now if that needs no waiting, and returns whether `result` is set.
pub fn attempt(completion: *Completion) bool {
    const fd = completion.fd;
    const returned: usize = switch (completion.operation) {
        .poll => return false,
        .accept => |o| accepted: {
            // `accept` has no flag for this, and another thread may win a connection that
            // looked ready.
            setNonblocking(fd, true);
            break :accepted linux.accept4(fd, o.address, o.address_len, linux.SOCK.CLOEXEC);
        },
        .receive => |o| if (o.plain()) |buffer|
            linux.recvfrom(fd, buffer.ptr, buffer.len, o.flags | linux.MSG.DONTWAIT, null, null)
        else
            linux.recvmsg(fd, o.message, o.flags | linux.MSG.DONTWAIT),
        .send => |o| if (plainBuffer(o.message)) |buffer|
            linux.sendto(fd, buffer.ptr, buffer.len, o.flags | linux.MSG.DONTWAIT, null, 0)
        else
            linux.sendmsg(fd, o.message, o.flags | linux.MSG.DONTWAIT),
        .read_at, .write_at => {
            completion.fail(.OPNOTSUPP);
            return true;
        },
    };
    completion.result = @truncate(@as(isize, @bitCast(returned)));
    return completion.errno() != .AGAIN;
}

/// For an attempt that failed though the descriptor may be ready. A Unix listener or a datagram
/// socket that was shut down is ready for ever, and tells why only to a call that may block.
pub fn endIfShutDown(completion: *Completion) bool {
    if (completion.operation != .accept and completion.operation != .receive) return false;
    const read_side_closed = 0x2000; // POLLRDHUP
    var entry = [_]linux.pollfd{.{ .fd = completion.fd, .events = read_side_closed, .revents = 0 }};
    if (linux.poll(&entry, 1, 0) != 1 or entry[0].revents & read_side_closed == 0) return false;
    // What arrived between the attempt and the shutdown still comes first.
    if (completion.attempt()) return true;
    completion.fail(if (completion.operation == .accept) .INVAL else .SUCCESS);
    return true;
}

/// The kernel is faster with a bare buffer than with a message that holds nothing else. It
/// transfers no more than an `i32` can count.
pub fn plainBuffer(message: anytype) ?@TypeOf(message.iov[0].base[0..message.iovlen]) {
    if (message.iovlen != 1 or message.name != null or message.controllen != 0) return null;
    return message.iov[0].base[0..@min(message.iov[0].len, std.math.maxInt(i32))];
}

pub fn setNonblocking(fd: linux.fd_t, nonblocking: bool) void {
    var on: c_int = @intFromBool(nonblocking);
    _ = linux.ioctl(fd, linux.T.FIONBIO, @intFromPtr(&on));
}

//! Makes the system calls on one socket fail for a while. A runtime may use any call of a family,
//! so all of them are watched. An operation in an io_uring is no system call, and is not affected.

const std = @import("std");
const conformance = @import("iobench").conformance;
const Context = conformance.Context;
const linux = conformance.posix.linux;
const supervisor = @import("../../fixtures/supervisor.zig");
const Buffer = std.posix.iovec_const;
const Call = supervisor.Call;

pub const Family = enum { accept, connect, send, receive };

/// The calls to which a real kernel can give an error.
pub const Callers = enum { all, blocking, nonblocking };

pub const Plan = struct {
    code: std.os.linux.E,
    callers: Callers,
    /// Null for any socket.
    socket: ?std.posix.fd_t,
    /// So many messages, or pieces of a stream, get through first.
    after: u32 = 0,
    times: u32 = 1,
};

var lock: std.atomic.Mutex = .unlocked;
var plan: ?Plan = null;
var refusal_count: u32 = 0;

/// For `Case.prepared`.
pub fn start(t: *Context, comptime family: Family) !void {
    try supervisor.start(t, switch (family) {
        .accept => &.{ "accept", "accept4" },
        .connect => &.{"connect"},
        .send => &.{ "sendto", "sendmsg", "sendmmsg", "write", "writev", "pwritev2", "sendfile" },
        .receive => &.{ "recvfrom", "recvmsg", "recvmmsg", "read", "readv", "preadv2" },
    }, answer);
}

pub fn begin(next: Plan) void {
    acquire();
    defer lock.unlock();
    plan = next;
    refusal_count = 0;
}

pub fn end() void {
    acquire();
    defer lock.unlock();
    plan = null;
}

/// How many calls have been given the error since `begin`.
pub fn refusals() u32 {
    acquire();
    defer lock.unlock();
    return refusal_count;
}

fn acquire() void {
    while (!lock.tryLock()) _ = linux.sched_yield();
}

fn answer(call: Call) ?usize {
    acquire();
    defer lock.unlock();
    const now = &(plan orelse return null);
    const cookie = cookieOf(call.descriptor()) orelse return null;
    if (now.socket != null and cookie != cookieOf(now.socket.?)) return null;
    if (refusal_count == now.times) return null;
    if (now.after != 0) return letThrough(call, &plan.?.after);
    if (now.callers != .all and (now.callers == .blocking) != mayBlock(call)) return null;
    if (call.number == .connect and now.code == .INTR) {
        if (!supervisor.answers_arrive) return null;
        startConnecting(call);
    }
    refusal_count += 1;
    return supervisor.failure(now.code);
}

/// Names the socket, whichever copy of its descriptor the runtime uses.
fn cookieOf(descriptor: linux.fd_t) ?u64 {
    return option(u64, descriptor, linux.SO.COOKIE);
}

fn option(comptime T: type, descriptor: linux.fd_t, name: u32) ?T {
    var value: T = 0;
    var len: linux.socklen_t = @sizeOf(T);
    return if (linux.getsockopt(descriptor, linux.SOL.SOCKET, name, @ptrCast(&value), &len) == 0) value else null;
}

const o_nonblock: u32 = @bitCast(linux.O{ .NONBLOCK = true });

fn mayBlock(call: Call) bool {
    if (linux.fcntl(call.descriptor(), linux.F.GETFL, 0) & o_nonblock != 0) return false;
    return switch (call.number) {
        .sendmsg, .recvmsg => call.arguments[2] & linux.MSG.DONTWAIT == 0,
        .sendto, .recvfrom, .sendmmsg, .recvmmsg => call.arguments[3] & linux.MSG.DONTWAIT == 0,
        .preadv2, .pwritev2 => call.arguments[5] & linux.RWF.NOWAIT == 0,
        else => true,
    };
}

/// A TCP connection goes on after a signal has ended the call that began it.
fn startConnecting(call: Call) void {
    const socket = call.descriptor();
    if (refusal_count != 0 or option(u32, socket, linux.SO.PROTOCOL) != linux.IPPROTO.TCP) return;
    const flags = linux.fcntl(socket, linux.F.GETFL, 0);
    _ = linux.fcntl(socket, linux.F.SETFL, flags | o_nonblock);
    _ = call.make();
    _ = linux.fcntl(socket, linux.F.SETFL, flags);
}

/// A call that meets an error half way returns what it has done, and leaves the error to the next.
fn letThrough(call: Call, allowance: *u32) ?usize {
    const is_vector = call.number == .sendmmsg or call.number == .recvmmsg;
    if (!is_vector or !supervisor.answers_arrive) {
        allowance.* -= 1;
        return if (supervisor.answers_arrive) writeShort(call) else null;
    }
    var part = call;
    part.arguments[2] = @min(allowance.*, @as(u32, @truncate(call.arguments[2])));
    part.arguments[3] |= linux.MSG.DONTWAIT;
    const returned = part.make();
    if (linux.errno(returned) == .AGAIN) return null;
    if (linux.errno(returned) == .SUCCESS) allowance.* -= @intCast(returned);
    return returned;
}

const short_len = 5;

fn writeShort(call: Call) ?usize {
    if (option(u32, call.descriptor(), linux.SO.TYPE) != linux.SOCK.STREAM) return null;
    const buffers: []const Buffer = switch (call.number) {
        .write, .sendto => &.{.{ .base = call.pointer(?[*]const u8, 1) orelse return null, .len = call.arguments[2] }},
        .writev, .pwritev2 => (call.pointer(?[*]const Buffer, 1) orelse return null)[0..call.arguments[2]],
        .sendmsg => buffersOf(call.pointer(*const linux.msghdr_const, 1)),
        else => return null,
    };
    for (buffers) |buffer| if (buffer.len != 0) {
        const flags = linux.MSG.DONTWAIT | linux.MSG.NOSIGNAL;
        const returned = linux.sendto(call.descriptor(), buffer.base, @min(buffer.len, short_len), flags, null, 0);
        return if (linux.errno(returned) == .AGAIN) null else returned;
    };
    return null;
}

fn buffersOf(message: *const linux.msghdr_const) []const Buffer {
    return if (message.iovlen == 0) &.{} else message.iov[0..message.iovlen];
}

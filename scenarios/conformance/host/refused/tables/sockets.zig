//! Refusals of calls, flags and options on sockets.

const linux = @import("std").os.linux;
const supervisor = @import("../../../fixtures/supervisor.zig");
const sockets = @import("../work/sockets.zig");
const refusal = @import("../refusal.zig");
const Row = @import("../Row.zig");
const Work = @import("../Trial.zig").Work;
const differsFrom = refusal.differsFrom;
const equals = refusal.equals;
const fail = refusal.fail;
const failIf = refusal.failIf;
const failOptions = refusal.failOptions;
const hasBitOf = refusal.hasBitOf;
const no_io_uring = refusal.no_io_uring;

const traffic = [_]Work{ sockets.stream, sockets.datagrams };
const msg_zerocopy = 0x4000000;
const mptcp = 262;

pub const rows = [_]Row{
    // It has no io_uring either.
    .{
        .name = "with-recvfrom-refusing-cmsg-cloexec",
        .on = &.{.gvisor},
        .rules = no_io_uring ++ failIf(.INVAL, "recvfrom", &.{hasBitOf(3, linux.MSG.CMSG_CLOEXEC)}),
        .optional = &traffic,
    },
    // Before Linux 3.0, and library kernels.
    .{
        .name = "without-sendmmsg",
        .rules = no_io_uring ++ fail(.NOSYS, &.{"sendmmsg"}),
        .usual = &.{sockets.datagrams},
    },
    .{
        .name = "without-recvmmsg",
        .rules = no_io_uring ++ fail(.NOSYS, &.{"recvmmsg"}),
        .optional = &.{sockets.datagrams},
    },
    // Before Linux 2.6.36 on ARM, and emulators.
    .{ .name = "without-accept4", .rules = no_io_uring ++ fail(.NOSYS, &.{"accept4"}), .unnamed = &.{sockets.stream} },
    // Where net.ipv4.tcp_fastopen is 0, and on sockets that cannot send without a copy.
    .{
        .name = "without-send-flags",
        .on = &.{.gvisor},
        .rules = failIf(.OPNOTSUPP, "sendto", &.{hasBitOf(3, linux.MSG.FASTOPEN | msg_zerocopy)}) ++
            failIf(.OPNOTSUPP, "sendmsg", &.{hasBitOf(2, linux.MSG.FASTOPEN | msg_zerocopy)}),
        .optional = &traffic,
    },
    // Each is missing from some kernel, emulator or sandbox.
    .{
        .name = "without-tuning-options",
        .on = &.{.gvisor},
        // SO_BUSY_POLL, SO_INCOMING_CPU, SO_ZEROCOPY, SO_PREFER_BUSY_POLL
        .rules = failOptions(linux.SOL.SOCKET, &.{ 46, 49, 60, 69 }) ++
            // TCP_CORK, _DEFER_ACCEPT, _QUICKACK, _USER_TIMEOUT, _FASTOPEN, _NOTSENT_LOWAT, _FASTOPEN_CONNECT, _INQ
            failOptions(linux.IPPROTO.TCP, &.{ 3, 9, 12, 18, 23, 25, 30, 36 }) ++
            // UDP_SEGMENT, UDP_GRO, IP_MTU_DISCOVER, IP_RECVERR, IP_BIND_ADDRESS_NO_PORT
            failOptions(linux.IPPROTO.UDP, &.{ 103, 104 }) ++ failOptions(linux.IPPROTO.IP, &.{ 10, 11, 24 }) ++
            failIf(.PROTONOSUPPORT, "socket", &.{equals(2, mptcp)}),
        .optional = &(traffic ++ .{sockets.listen}),
    },
    // Before Linux 3.9, and emulators.
    .{
        .name = "without-reuseport",
        .rules = failOptions(linux.SOL.SOCKET, &.{linux.SO.REUSEPORT}),
        .optional = &traffic,
        .usual = &.{sockets.listen},
    },
    // A kernel that was started with ipv6.disable=1.
    .{
        .name = "without-ip6",
        .rules = failIf(.AFNOSUPPORT, "socket", &.{equals(0, linux.AF.INET6)}),
        .optional = &traffic,
        .usual = &.{sockets.families},
    },
    // A service with systemd's RestrictAddressFamilies=AF_INET.
    .{
        .name = "with-only-ip4",
        .rules = failIf(.AFNOSUPPORT, "socket", &.{differsFrom(0, linux.AF.INET)}),
        .optional = &.{sockets.families},
    },
    // WSL 1.
    .{
        .name = "without-exclusive-wakes",
        .rules = no_io_uring,
        .inspection = .{ .call = "epoll_ctl", .answer = refuseExclusiveWakes },
        .optional = &traffic,
    },
};

fn refuseExclusiveWakes(call: supervisor.Call) ?usize {
    const event = call.pointer(?*align(1) const linux.epoll_event, 3) orelse return null;
    const is_refused = call.arguments[1] != linux.EPOLL.CTL_DEL and event.events & linux.EPOLL.EXCLUSIVE != 0;
    return if (is_refused) supervisor.failure(.INVAL) else null;
}

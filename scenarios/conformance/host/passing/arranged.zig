//! Passing errors that the kernel really gives, in a network of the case's own. Unlike those of
//! injected.zig, they also reach a runtime that uses io_uring. The cases have the same endings.

const std = @import("std");
const Io = std.Io;
const net = Io.net;
const conformance = @import("iobench").conformance;
const Case = conformance.Case;
const Context = conformance.Context;
const linux = conformance.posix.linux;
const sandbox = @import("../../fixtures/sandbox.zig");
const injected = @import("injected.zig");
const network = @import("network.zig");
const subjects = @import("subjects.zig");
const Way = @import("Way.zig");

const Tcp = subjects.Connect(.tcp);
const Udp = subjects.Connect(.udp);
const Send = subjects.Send;
const Receive = subjects.Incoming(.receive);

const no_host: []const anyerror = &.{error.HostUnreachable};
const denied: []const anyerror = &.{error.AccessDenied};
const no_port = injected.no_port;
const no_route = injected.no_route;

pub const cases = row("connect-over-an-unreachable-route", Tcp, Route(.@"unreachable"), no_host) ++
    row("connect-over-a-prohibited-route", Tcp, Route(.prohibit), denied) ++
    row("connect-over-a-blackhole-route", Tcp, Route(.blackhole), null) ++
    row("connect-udp-over-an-unreachable-route", Udp, Route(.@"unreachable"), no_host) ++
    row("connect-without-a-free-port", Tcp, NoFreePort, no_port) ++
    row("connect-udp-without-a-free-port", Udp, NoFreePort, no_port) ++
    row("connect-answered-by-host-unreachable", Tcp, Router(.host_unreachable), no_host) ++
    row("connect-answered-by-net-unreachable", Tcp, Router(.net_unreachable), &.{error.NetworkUnreachable}) ++
    row("connect-answered-by-host-unknown", Tcp, Router(.host_unknown), no_route) ++
    row("send-over-an-unreachable-route", Send, Detour(.@"unreachable"), no_host) ++
    row("send-over-a-prohibited-route", Send, Detour(.prohibit), denied) ++
    row("send-over-a-blackhole-route", Send, Detour(.blackhole), null) ++
    row("send-of-too-much-control-data", Send, Overlong, &.{ error.SystemResources, error.MessageOversize }) ++
    row("send-after-port-unreachable", Send, Bounce(.port_unreachable), null) ++
    row("send-after-a-filter-answered", Send, Bounce(.filtered), no_host) ++
    row("receive-after-port-unreachable", Receive, Bounce(.port_unreachable), null) ++
    row("receive-after-a-filter-answered", Receive, Bounce(.filtered), null);

/// `named` is null where the error set has no name for the error, or another case checks it.
fn row(comptime name: []const u8, comptime Subject: type, comptime Cause: type, named: ?[]const anyerror) []const Case {
    const run = Trials(Subject, Cause).run;
    const effect = conformance.customary("passing-error/" ++ name ++ "-loses-nothing", Subject.cites, run)
        .with(.{null}).prepared(sandbox.ownNetwork).onlyOnLinux();
    var naming = effect.with(.{named}).leavingResources();
    naming.name = "passing-error/" ++ name ++ "-is-named";
    return if (named == null) &.{effect} else &.{ effect, naming };
}

/// A `Cause` has `begin` and `end`, and `is_lasting` if no call can succeed between the two.
fn Trials(comptime Subject: type, comptime Cause: type) type {
    return struct {
        /// Checks the name of the error if `named` is given, and otherwise the effects.
        fn run(t: *Context, named: ?[]const anyerror) !void {
            for (Subject.ways) |way| if (way.isOffered()) {
                var subject: Subject = try .open(t);
                defer subject.close();
                if (@hasDecl(Subject, "supply")) try subject.supply(.all);
                var cause: Cause = try .begin(t, &subject);
                const result = finish(t, &subject, way);
                try cause.end(t, &subject);
                if (named) |errors| {
                    result catch t.expectAnyError(errors, result);
                    continue;
                }
                if (result) |_| {
                    t.expect(!Cause.is_lasting, "the kernel refused, but every call succeeded", .{});
                } else |_| try finish(t, &subject, way);
                try subject.verify();
            };
        }

        fn finish(t: *Context, subject: *Subject, way: Way) anyerror!void {
            for (0..100) |_| if (subject.isDone()) return else try subject.step(way);
            t.fail("100 calls made no progress", .{});
        }
    };
}

fn Route(comptime kind: network.RouteKind) type {
    return struct {
        const is_lasting = true;

        fn begin(t: *Context, _: anytype) !@This() {
            network.changeRoute(t, .add_route, kind, .{ 127, 0, 0, 1 });
            return .{};
        }

        fn end(_: @This(), t: *Context, _: anytype) !void {
            network.changeRoute(t, .delete_route, kind, .{ 127, 0, 0, 1 });
        }
    };
}

/// The third message is for an address with such a route.
fn Detour(comptime kind: network.RouteKind) type {
    return struct {
        const is_lasting = true;
        const address: net.IpAddress = .{ .ip4 = .{ .bytes = .{ 127, 0, 0, 2 }, .port = 9 } };

        fn begin(t: *Context, subject: *Send) !@This() {
            network.changeRoute(t, .add_route, kind, address.ip4.bytes);
            subject.spoiled = .{ .index = 2, .address = &address };
            return .{};
        }

        fn end(_: @This(), t: *Context, subject: *Send) !void {
            network.changeRoute(t, .delete_route, kind, address.ip4.bytes);
            subject.spoiled = null;
        }
    };
}

/// The third message has more control data than a socket may allocate, which gives ENOBUFS.
const Overlong = struct {
    const is_lasting = true;

    fn begin(t: *Context, subject: *Send) !Overlong {
        const control = try t.arena.alloc(u8, 1 << 20);
        @memset(control, 0);
        var probe = std.mem.zeroInit(linux.msghdr_const, .{ .iov = &[_]std.posix.iovec_const{} });
        probe.control, probe.controllen = .{ control.ptr, control.len };
        if (linux.errno(linux.sendmsg(subject.pair.peer.handle, &probe, 0)) != .NOBUFS)
            t.skip("this host lets a socket allocate 1 MiB for control data", .{});
        subject.spoiled = .{ .index = 2, .control = control };
        return .{};
    }

    fn end(_: Overlong, _: *Context, subject: *Send) !void {
        subject.spoiled = null;
    }
};

/// The peer has the only port that the kernel may choose.
const NoFreePort = struct {
    const is_lasting = true;

    fn begin(t: *Context, subject: anytype) !NoFreePort {
        var buffer: [16]u8 = undefined;
        const port = subject.peer.address.getPort();
        try sandbox.tuneNetwork(t, "ip_local_port_range", try std.fmt.bufPrint(&buffer, "{d} {d}", .{ port, port }));
        return .{};
    }

    fn end(_: NoFreePort, t: *Context, _: anytype) !void {
        try sandbox.tuneNetwork(t, "ip_local_port_range", "32768 60999");
    }
};

/// A router answers in place of the listener, so the error comes while the connection is under way.
fn Router(comptime code: network.Unreachable) type {
    return struct {
        router: *network.Router,

        const is_lasting = true;

        fn begin(t: *Context, subject: *Tcp) !@This() {
            return .{ .router = try .start(t, subject.peer, code) };
        }

        fn end(cause: @This(), t: *Context, _: *Tcp) !void {
            cause.router.stop(t);
        }
    };
}

/// An earlier datagram has come back. The kernel gives that error to the next call, once.
fn Bounce(comptime code: network.Unreachable) type {
    return struct {
        const is_lasting = false;

        fn begin(t: *Context, subject: anytype) !@This() {
            network.bounceDatagram(t, subject.pair.own.socket.address, subject.pair.peer.address, code);
            return .{};
        }

        fn end(_: @This(), _: *Context, _: anytype) !void {}
    };
}

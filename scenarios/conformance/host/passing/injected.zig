//! Errors that a socket call gives for a while. The runtime may try again or report the error.
//!
//! Each row of the tables gives up to three cases, which check one thing each:
//!
//!     -is-named        an error that is reported has its proper name
//!     -loses-nothing   whatever is reported is true, and the socket works afterwards
//!     -ends            if the error lasts, the call does not try again for ever
//!
//! A case passes if the runtime never met the error, as one that uses io_uring does not. So each
//! table also runs where io_uring is missing, and arranged.zig makes real errors.

const std = @import("std");
const Io = std.Io;
const E = std.os.linux.E;
const conformance = @import("iobench").conformance;
const Case = conformance.Case;
const Context = conformance.Context;
const filters = @import("../../fixtures/filters.zig");
const kernel = @import("../../fixtures/kernel.zig");
const injection = @import("injection.zig");
const subjects = @import("subjects.zig");
const Way = @import("Way.zig");

pub const cases = casesOf("accept", subjects.Accept, &accept) ++
    casesOf("connect", subjects.Connect(.tcp), &connect) ++
    sweepsOf("timed-connect", subjects.Connect(.timed_tcp), &connect, .usual) ++
    casesOf("connect-udp", subjects.Connect(.udp), &connect_udp) ++
    casesOf("connect-unix", subjects.Connect(.unix), &connect_unix) ++
    casesOf("write", subjects.Write, &write) ++
    [_]Case{caseOf("write-file", subjects.WriteFile, write[0..4], .effect, .usual).sinceZig(17)} ++
    casesOf("send", subjects.Send, &send) ++
    casesOf("read", subjects.Incoming(.read), &read) ++
    casesOf("receive", subjects.Incoming(.receive), &receive) ++
    sweepsOf("receive-many-timed", subjects.Incoming(.timed_receive_many), &receive, .usual) ++
    casesOf("receive-tcp", subjects.Incoming(.stream_receive), &receive_tcp);

const Row = struct {
    name: []const u8,
    codes: []const E,
    /// What the call may return. Null where its error set has no name for these, or another case checks it.
    named: ?[]const anyerror,
    callers: injection.Callers = .all,
    course: enum {
        /// It concerns one call, connection or packet.
        passes,
        /// It may last. A runtime may wait for it to pass, but a cancel or a timeout must end that wait.
        shortage,
        /// It lasts until somebody acts, so the caller has to hear of it.
        lasts,
        /// The connection is dead, and the kernel says so only once.
        fatal,
    } = .passes,
};

const denied: []const anyerror = &.{ error.AccessDenied, error.PermissionDenied };
pub const no_route: []const anyerror = &.{ error.HostUnreachable, error.NetworkUnreachable, error.NetworkDown };
const bad_peer: []const anyerror = &.{ error.ConnectionAborted, error.ProtocolFailure, error.NetworkDown };

const signal: Row = .{ .name = "eintr", .codes = &.{.INTR}, .named = &.{}, .callers = .blocking };
/// Another reader came first, or the packet had a bad checksum.
const false_readiness: Row = .{ .name = "eagain", .codes = &.{.AGAIN}, .named = &.{}, .callers = .nonblocking };
const no_buffers: Row =
    .{ .name = "enobufs", .codes = &.{.NOBUFS}, .named = &.{error.SystemResources}, .course = .shortage };
const no_memory: Row =
    .{ .name = "enomem", .codes = &.{.NOMEM}, .named = &.{error.SystemResources}, .course = .shortage };
const network_down: Row = .{ .name = "enetdown", .codes = &.{.NETDOWN}, .named = &.{error.NetworkDown} };
/// From a firewall or a cgroup's program.
const firewall: Row = .{ .name = "eperm", .codes = &.{.PERM}, .named = denied, .course = .lasts };
/// From a security module or a route that prohibits.
const policy: Row = .{ .name = "eacces", .codes = &.{.ACCES}, .named = denied, .course = .lasts };
const no_network: Row =
    .{ .name = "enetunreach", .codes = &.{.NETUNREACH}, .named = &.{error.NetworkUnreachable}, .course = .lasts };
const no_host: Row =
    .{ .name = "ehostunreach", .codes = &.{.HOSTUNREACH}, .named = &.{error.HostUnreachable}, .course = .lasts };
/// What rarer ICMP messages become.
const rare_icmp = [_]E{ .HOSTDOWN, .NONET, .NOPROTOOPT };

const accept = [_]Row{
    signal,
    false_readiness,
    no_buffers,
    no_memory,
    .{ .name = "econnaborted", .codes = &.{.CONNABORTED}, .named = &.{error.ConnectionAborted} },
    .{ .name = "eproto", .codes = &.{.PROTO}, .named = bad_peer },
    .{ .name = "eperm", .codes = &.{.PERM}, .named = &.{error.BlockedByFirewall} },
    .{ .name = "emfile", .codes = &.{.MFILE}, .named = &.{error.ProcessFdQuotaExceeded}, .course = .shortage },
    .{ .name = "enfile", .codes = &.{.NFILE}, .named = &.{error.SystemFdQuotaExceeded}, .course = .shortage },
    // accept(2) lists these as errors of the new connection, after which a server should try again.
    .{ .name = "enetdown", .codes = &.{.NETDOWN}, .named = bad_peer },
    .{ .name = "unreachable", .codes = &([_]E{ .NETUNREACH, .HOSTUNREACH } ++ rare_icmp), .named = bad_peer },
    .{ .name = "eopnotsupp", .codes = &.{.OPNOTSUPP}, .named = bad_peer },
};

pub const no_port: []const anyerror = &.{ error.AddressUnavailable, error.SystemResources, error.WouldBlock };

const connect = [_]Row{
    signal,
    no_network,
    no_host,
    network_down,
    policy,
    .{ .name = "eaddrnotavail", .codes = &.{.ADDRNOTAVAIL}, .named = no_port[0..2], .course = .shortage },
    // Unlike EINPROGRESS, this says that no connection is under way.
    .{ .name = "eagain", .codes = &.{.AGAIN}, .named = no_port },
    // A call that does not block learns of these later, as in arranged.zig.
    .{ .name = "etimedout", .codes = &.{.TIMEDOUT}, .named = &.{error.Timeout}, .callers = .blocking },
    .{ .name = "econnreset", .codes = &.{.CONNRESET}, .named = &.{error.ConnectionResetByPeer}, .callers = .blocking },
    no_buffers,
    no_memory,
    firewall,
};

const connect_udp = [_]Row{
    no_network,
    .{ .name = "eagain", .codes = &.{.AGAIN}, .named = no_port, .course = .shortage },
};

const connect_unix = [_]Row{
    signal,
    policy,
    firewall,
    // The listener's queue is full.
    .{ .name = "eagain", .codes = &.{.AGAIN}, .named = &.{error.WouldBlock}, .callers = .nonblocking },
    no_memory,
};

const dead: Row = .{ .name = "unreachable", .codes = &.{ .HOSTUNREACH, .NETUNREACH }, .named = null, .course = .fatal };

const write = [_]Row{
    signal,
    no_buffers,
    no_memory,
    .{ .name = dead.name, .codes = dead.codes, .named = no_route, .course = .fatal },
    .{ .name = "eperm", .codes = &.{.PERM}, .named = null, .course = .lasts },
    .{ .name = "eacces", .codes = &.{.ACCES}, .named = null, .course = .lasts },
};

const send = [_]Row{
    signal,
    no_buffers,
    no_memory,
    no_network,
    no_host,
    network_down,
    policy,
    firewall,
    // These concern an earlier datagram, and the one in hand has not been sent.
    .{ .name = "econnrefused", .codes = &.{.CONNREFUSED}, .named = null },
    .{ .name = "icmp", .codes = &rare_icmp, .named = null },
};

const read = [_]Row{ signal, false_readiness, no_buffers, no_memory, dead, policy };
const receive_tcp = [_]Row{ signal, false_readiness, no_memory, dead };

const receive = [_]Row{
    signal,
    false_readiness,
    no_buffers,
    no_memory,
    network_down,
    // These concern a datagram that was sent, and those that have arrived are still there.
    .{ .name = "econnrefused", .codes = &.{.CONNREFUSED}, .named = null },
    .{ .name = "emsgsize", .codes = &.{.MSGSIZE}, .named = &.{error.MessageOversize} },
    .{ .name = "icmp", .codes = &([_]E{ .NETUNREACH, .HOSTUNREACH } ++ rare_icmp), .named = null },
};

const Check = enum { name, effect, end };
const Host = enum { usual, without_io_uring };

fn casesOf(comptime call: []const u8, comptime Subject: type, comptime rows: []const Row) []const Case {
    @setEvalBranchQuota(100_000);
    var all: []const Case = &.{};
    for (rows, 0..) |row, index| {
        const name, const one = .{ call ++ "-" ++ row.name, rows[index..][0..1] };
        all = all ++ .{caseOf(name, Subject, one, .effect, .usual)};
        if (row.named != null) all = all ++ .{caseOf(name, Subject, one, .name, .usual)};
        if (row.course == .shortage or row.course == .lasts) all = all ++ .{caseOf(name, Subject, one, .end, .usual)};
    }
    return all ++ sweepsOf(call ++ "-without-io-uring", Subject, rows, .without_io_uring);
}

/// Two cases for a whole table.
fn sweepsOf(comptime name: []const u8, comptime Subject: type, rows: []const Row, host: Host) []const Case {
    return &.{ caseOf(name, Subject, rows, .effect, host), caseOf(name, Subject, rows, .name, host) };
}

fn caseOf(comptime name: []const u8, comptime Subject: type, rows: []const Row, check: Check, host: Host) Case {
    const ending = switch (check) {
        .name => "-is-named",
        .effect => "-loses-nothing",
        .end => "-ends",
    };
    const case = conformance.customary("passing-error/" ++ name ++ ending, Subject.cites, Trials(Subject).run)
        .with(.{ rows, check }).prepared(Preparation(Subject.family, host).run).needing(.linux64);
    return if (check == .effect) case else case.leavingResources();
}

fn Preparation(comptime family: injection.Family, comptime host: Host) type {
    return struct {
        fn run(t: *Context) !void {
            try injection.start(t, family);
            if (host == .usual) return;
            t.may_decline_to_start = true;
            const rule: filters.Rule = .{ .call = .io_uring_setup, .action = filters.failWith(.NOSYS) };
            _ = kernel.granted(t, "a seccomp filter", filters.install(&.{rule}, 0));
        }
    };
}

/// When the error comes.
const Moment = struct {
    after: u32 = 0,
    times: u32 = 1,
    /// The call has found nothing and waits, and the error meets it when it wakes.
    is_on_waking: bool = false,
};

const moments = [_]Moment{
    .{},
    .{ .times = 3 },
    .{ .after = 1 },
    .{ .after = 2, .times = 2 },
    .{ .is_on_waking = true },
};

/// Far more than any subject needs.
const steps_max = 100;

fn Trials(comptime Subject: type) type {
    const has_supply = @hasDecl(Subject, "supply");
    return struct {
        t: *Context,
        row: Row,
        code: E,
        way: Way,
        subject: Subject,
        /// Only a flag: the result comes through the future.
        has_returned: std.atomic.Value(bool) = .init(false),

        const Trial = @This();

        fn run(t: *Context, rows: []const Row, check: Check) !void {
            for (rows) |row| for (row.codes) |code| for (Subject.ways) |way| for (moments) |moment| {
                if (!way.isOffered() or check == .name and row.named == null) continue;
                if (if (check == .end) !std.meta.eql(moment, .{}) else !suits(moment, code)) continue;
                var trial: Trial = .{ .t = t, .row = row, .code = code, .way = way, .subject = try .open(t) };
                defer trial.subject.close();
                defer injection.end();
                if (check == .end) try trial.lasting() else try trial.passing(moment, check);
            };
        }

        fn suits(moment: Moment, code: E) bool {
            if (moment.is_on_waking) return has_supply and conformance.offer.has(.concurrency);
            // It means that nothing is there, so the runtime may wait until more arrives.
            if (code == .AGAIN and has_supply) return false;
            return moment.after == 0 or Subject.family != .connect;
        }

        fn begin(trial: *Trial, after: u32, times: u32) void {
            injection.begin(.{
                .code = trial.code,
                .callers = trial.row.callers,
                .socket = trial.subject.socket(),
                .after = after,
                .times = times,
            });
        }

        fn step(trial: *Trial) anyerror!void {
            defer trial.has_returned.store(true, .monotonic);
            return trial.subject.step(trial.way);
        }

        fn hasReturned(trial: *Trial) bool {
            return trial.has_returned.load(.monotonic);
        }

        fn hasMetTheError(trial: *Trial) bool {
            return trial.hasReturned() or injection.refusals() != 0;
        }

        fn firstStep(trial: *Trial, moment: Moment) anyerror!void {
            const t = trial.t;
            if (!has_supply or !moment.is_on_waking) {
                if (has_supply) trial.subject.supply(.all) catch |err| t.endWith(err);
                trial.begin(moment.after, moment.times);
                return trial.step();
            }
            var waiting = t.io.concurrent(step, .{trial}) catch |err| t.endWith(err);
            t.io.sleep(.fromMilliseconds(1), .awake) catch |err| t.endWith(err);
            trial.begin(0, 1);
            trial.subject.supply(.first) catch |err| t.endWith(err);
            t.eventually("the call woke", hasMetTheError, .{trial});
            injection.end();
            trial.subject.supply(.rest) catch |err| t.endWith(err);
            return waiting.await(t.io);
        }

        fn passing(trial: *Trial, moment: Moment, check: Check) !void {
            const t, const code = .{ trial.t, trial.code };
            var result = trial.firstStep(moment);
            var failures: u32 = 0;
            for (0..steps_max) |_| {
                result catch |err| {
                    failures += 1;
                    if (injection.refusals() == 0) return err;
                    if (check == .name) return t.expectAnyError(trial.row.named.?, trial.unlessRetried(err));
                    if (trial.row.course == .fatal) return;
                    if (failures > injection.refusals()) t.fail("error.{t} after E{t} had passed", .{ err, code });
                };
                if (trial.subject.isDone() or check == .name and injection.refusals() == moment.times) break;
                result = trial.step();
            } else if (check == .effect) t.fail("after E{t}, {d} calls made no progress", .{ code, steps_max });
            injection.end();
            if (check == .name) return;
            try trial.subject.verify();
            if (trial.row.course == .fatal and injection.refusals() != 0 and moment.after == 0)
                t.fail("the kernel ended the connection with E{t}, but no call reported an error", .{code});
        }

        fn unlessRetried(trial: *Trial, err: anyerror) anyerror {
            if (trial.row.named.?.len != 0) return err;
            trial.t.fail("expected another try after E{t}, found error.{t}", .{ trial.code, err });
        }

        fn lasting(trial: *Trial) !void {
            const t = trial.t;
            if (has_supply) try trial.subject.supply(.all);
            trial.way.limit = .fromMilliseconds(5);
            trial.begin(0, std.math.maxInt(u32));
            var calling = try t.io.concurrent(step, .{trial});
            if (trial.row.course == .lasts or trial.way.isTimed()) {
                t.eventually("the end of an endless retry, while the error lasted", hasReturned, .{trial});
            } else t.eventually("the call began", hasMetTheError, .{trial});
            calling.cancel(t.io) catch {};
        }
    };
}

//! Looking up host names. A faulty runtime could send a query for any name, so every case runs
//! inside `sandbox.ownResolver`, where the only resolver is the case's own.

const std = @import("std");
const Io = std.Io;
const net = Io.net;
const conformance = @import("iobench").conformance;
const Case = conformance.Case;
const Context = conformance.Context;
const contract = conformance.contract;
const customary = conformance.customary;
const Channel = @import("../fixtures/Channel.zig");
const NameServer = @import("../fixtures/NameServer.zig");
const sandbox = @import("../fixtures/sandbox.zig");
const scene = @import("../fixtures/scene.zig");
const sockets = @import("../fixtures/sockets.zig");

const lookup = "Io.net.HostName.lookup";
const errors = "Io.net.HostName.LookupError";
const resolv_conf = "Io.net.HostName.ResolvConf";
const connect = "Io.net.HostName.connect";

pub const cases = sandboxed(&.{
    customary("lookup/literal-needs-no-resolver", lookup, literal),
    contract("lookup/literal-of-the-wrong-family", "Io.net.HostName.LookupOptions.family", literalOfWrongFamily),
    customary("lookup/localhost-is-loopback", lookup, localhost).with(.{"localhost"}),
    customary("lookup/under-localhost-is-loopback", lookup, localhost).with(.{"app.localhost"}),
    customary("lookup/hosts-file-gives-every-address", lookup, hostsFile).prepared(hosts(several)),
    customary("lookup/hosts-file-as-people-write-it", lookup, untidyHostsFile).prepared(untidyHosts),
    customary("lookup/hosts-file-ignores-case", lookup, gives)
        .with(.{ "bOX", null, &.{"10.1.0.1"} }).prepared(hosts("10.1.0.1 Box\n")),
    customary("lookup/hosts-file-comes-before-dns", lookup, gives)
        .with(.{ "both.test", .ip4, &.{"10.1.0.1"} }).prepared(hosts("10.1.0.1 both.test\n")),
    customary("lookup/hosts-file-comes-before-loopback", lookup, hostsBeforeLoopback)
        .prepared(hosts("127.0.0.1 localhost\n10.1.0.1 app.localhost\n")),
    contract("lookup/dns-gives-both-families", lookup, dnsFamilies),
    contract("lookup/dns-gives-the-canonical-name", "Io.net.HostName.LookupResult.canonical_name", canonicalName),
    contract("lookup/dns-unknown-name", errors, unknownName),
    contract("lookup/dns-malformed-record", errors, malformedRecord),
    customary("lookup/dns-uses-the-search-list", resolv_conf, searchList).prepared(resolver("search test invalid")),
    contract("lookup/dns-search-gives-one-canonical-name", lookup, searchList)
        .prepared(resolver("search invalid test")),
    customary("lookup/dns-ignores-a-wrong-id", lookup, answers).with(.{"forged.test"}).prepared(persistent),
    customary("lookup/dns-asks-again", "Io.net.HostName.ResolvConf.attempts", answers)
        .with(.{"lossy.test"}).prepared(persistent),
    contract("lookup/dns-silence-is-a-failure", errors, serverFails).with(.{"silent.test"}).prepared(impatient),
    contract("lookup/dns-server-failure-is-named", errors, serverFails).with(.{"failing.test"}).prepared(impatient),
    customary("lookup/dns-refusal-is-a-failure", errors, serverFails).with(.{"refused.test"}).prepared(impatient),
    customary("lookup/dns-asks-again-after-a-server-failure", lookup, answers)
        .with(.{"shaky.test"}).prepared(persistent),
    customary("lookup/dns-search-goes-on-after-a-server-failure", lookup, searchList)
        .prepared(resolver("search broken test\noptions timeout:2 attempts:1")),
    customary("lookup/dns-keeps-one-family-after-a-server-failure", lookup, gives)
        .with(.{ "half.test", null, both[0..1] }).prepared(resolver("options timeout:2 attempts:1")),
    customary("lookup/dns-passes-over-a-failing-server", resolv_conf, failingServerFirst).prepared(two_servers),
    customary("lookup/dns-passes-over-an-absent-server", resolv_conf, answers)
        .with(.{"both.test"}).prepared(two_servers),
    customary("lookup/dns-asks-an-ip6-server", resolv_conf, ip6Server)
        .prepared(configured("resolv.conf", "nameserver 127.0.0.2\nnameserver ::1\n")),
    customary("lookup/dns-follows-a-chain-of-aliases", lookup, longAnswer).with(.{"chain.test"}),
    customary("lookup/dns-fetches-a-truncated-answer", lookup, longAnswer).with(.{"long.test"}),
    contract("lookup/waits-for-a-slow-consumer", lookup, slowConsumer).prepared(hosts(several)),
    contract("lookup/never-blocks-on-16-slots", lookup, sixteenSlots),
    customary("lookup/many-at-once", lookup, manyAtOnce),
    contract("lookup/heeds-pending-cancel", lookup, heedsCancel),
    contract("lookup/canceled-while-waiting-for-dns", lookup, canceledWaitingForDns).prepared(patient),
    contract("lookup/canceled-while-the-queue-is-full", lookup, canceledOnFullQueue).prepared(hosts(several)),
    contract("lookup/connect-finds-the-address-that-listens", connect, connects).prepared(hosts(one_listens)),
    contract("lookup/connect-names-what-failed", connect, connectFails),
    contract("lookup/connect-is-canceled", connect, connectIsCanceled).prepared(patient),
    customary("lookup/names-of-every-length", "Io.net.HostName.max_len", longNames).prepared(withLongNames),
});

fn sandboxed(comptime list: []const Case) [list.len]Case {
    var prepared: [list.len]Case = undefined;
    for (&prepared, list) |*new, case|
        new.* = if (case.Preparation == null) case.prepared(sandbox.ownResolver) else case;
    return Case.allOnlyOnLinux(prepared);
}

// A runtime may read these files only once, so they are written before it starts.

const several = "10.1.0.1 box\n10.9.9.9 boxer\n10.1.0.2 other box\nfd00::7 box\n";
const one_listens = "127.0.0.2 box\n198.51.100.1 box\n127.0.0.3 box\n127.0.0.4 box\n";
const persistent = resolver("options timeout:3 attempts:10");
const patient = resolver("options timeout:30 attempts:1");
const impatient = resolver("options timeout:1 attempts:1");
const two_servers =
    configured("resolv.conf", "nameserver 127.0.0.2\nnameserver 127.0.0.1\noptions timeout:2 attempts:2\n");

fn hosts(comptime text: []const u8) fn (*Context) anyerror!void {
    return configured("hosts", text);
}

fn resolver(comptime line: []const u8) fn (*Context) anyerror!void {
    return configured("resolv.conf", "nameserver 127.0.0.1\n" ++ line ++ "\n");
}

fn configured(comptime name: []const u8, comptime text: []const u8) fn (*Context) anyerror!void {
    return struct {
        fn prepare(t: *Context) anyerror!void {
            try sandbox.ownResolver(t);
            try sandbox.configure(t, name, text);
        }
    }.prepare;
}

fn untidyHosts(t: *Context) !void {
    try sandbox.ownResolver(t);
    const text = "# 10.9.9.1 box\n\n10.9.9.2 {s}\nnonsense box\n10.9.9.3 other # box\n \t10.1.0.1\t\tbox";
    try sandbox.configure(t, "hosts", scene.print(t, text, .{scene.repeat(t, "padding ", 1000)}));
}

const Results = Io.Queue(net.HostName.LookupResult);
const port = 0x1234;

const Found = struct {
    addresses: []const net.IpAddress,
    canonical_name: []const u8,
};

/// Takes what a lookup that has returned left in its queue, which must be closed.
fn drain(t: *Context, results: *Results) !Found {
    var addresses: std.ArrayList(net.IpAddress) = .empty;
    var canonical_name: []const u8 = "";
    var one: [1]net.HostName.LookupResult = undefined;
    while (results.getUncancelable(t.io, &one, 0) catch null) |count| {
        t.expect(count == 1, "the lookup returned without closing its queue", .{});
        switch (one[0]) {
            .address => |address| try addresses.append(t.arena, address),
            .canonical_name => |name| {
                t.expect(canonical_name.len == 0, "the lookup gave two canonical names", .{});
                canonical_name = try t.arena.dupe(u8, name.bytes);
            },
        }
    }
    return .{ .addresses = addresses.items, .canonical_name = canonical_name };
}

fn find(t: *Context, name: []const u8, family: ?sockets.Family) anyerror!Found {
    var slots: [32]net.HostName.LookupResult = undefined;
    var results: Results = .init(&slots);
    var name_buffer: [net.HostName.max_len]u8 = undefined;
    const options: net.HostName.LookupOptions =
        .{ .port = port, .family = family, .canonical_name_buffer = &name_buffer };
    const result = net.HostName.lookup(try .init(name), t.io, &results, options);
    const found = try drain(t, &results);
    try result;
    t.expect(found.canonical_name.len > 0, "the lookup of {s} gave no canonical name", .{name});
    return found;
}

/// In any order.
fn expectAddresses(t: *Context, name: []const u8, family: ?sockets.Family, expected: []const []const u8) anyerror!void {
    const found = (try find(t, name, family)).addresses;
    for (expected) |text| {
        const wanted: net.IpAddress = try .parse(text, port);
        for (found) |address| {
            if (address.eql(&wanted)) break;
        } else t.fail("{s} should give {f}, but gave {any}", .{ name, wanted, found });
    }
    t.expectEqual(scene.print(t, "addresses of {s}", .{name}), expected.len, found.len);
}

/// The same, with the name server running.
fn gives(t: *Context, name: []const u8, family: ?sockets.Family, expected: []const []const u8) !void {
    const server: *NameServer = try .start(t);
    defer server.stop();
    try expectAddresses(t, name, family, expected);
}

const not_found = [_]anyerror{ error.UnknownHostName, error.NoAddressReturned };

fn literal(t: *Context) !void {
    const server: *NameServer = try .start(t);
    defer server.stop();
    try expectAddresses(t, "192.0.2.7", null, &.{"192.0.2.7"});
    try expectAddresses(t, "127.0.0.1", .ip4, &.{"127.0.0.1"});
    t.expect(!server.wasAsked(), "a literal address was sent to the resolver", .{});
}

fn literalOfWrongFamily(t: *Context) !void {
    const server: *NameServer = try .start(t);
    defer server.stop();
    t.expectAnyError(&(not_found ++ .{error.AddressFamilyUnsupported}), find(t, "192.0.2.7", .ip6));
}

/// RFC 6761, even when the hosts file is silent.
fn localhost(t: *Context, name: []const u8) !void {
    const server: *NameServer = try .start(t);
    defer server.stop();
    try expectAddresses(t, name, null, &.{ "127.0.0.1", "::1" });
    try expectAddresses(t, name, .ip4, &.{"127.0.0.1"});
    try expectAddresses(t, name, .ip6, &.{"::1"});
}

fn hostsFile(t: *Context) !void {
    try expectAddresses(t, "box", null, &.{ "10.1.0.1", "10.1.0.2", "fd00::7" });
    try expectAddresses(t, "box", .ip4, &.{ "10.1.0.1", "10.1.0.2" });
    try expectAddresses(t, "box", .ip6, &.{"fd00::7"});
}

fn untidyHostsFile(t: *Context) !void {
    try expectAddresses(t, "box", null, &.{"10.1.0.1"});
}

fn hostsBeforeLoopback(t: *Context) !void {
    const server: *NameServer = try .start(t);
    defer server.stop();
    try expectAddresses(t, "app.localhost", .ip4, &.{"10.1.0.1"});
    t.expect(!server.wasAsked(), "a name in the hosts file was sent to the resolver", .{});
}

const both = [_][]const u8{ "10.0.0.1", "fd00::1" };

fn dnsFamilies(t: *Context) !void {
    const server: *NameServer = try .start(t);
    defer server.stop();
    try expectAddresses(t, "both.test", null, &both);
    try expectAddresses(t, "both.test.", .ip4, both[0..1]);
    try expectAddresses(t, "both.test", .ip6, both[1..]);
    try expectAddresses(t, "only4.test", null, both[0..1]);
}

fn canonicalName(t: *Context) !void {
    const server: *NameServer = try .start(t);
    defer server.stop();
    for ([_][]const u8{ "both.test", "alias.test" }) |name|
        t.expectBytes("the canonical name", "both.test", (try find(t, name, null)).canonical_name);
}

fn unknownName(t: *Context) !void {
    const server: *NameServer = try .start(t);
    defer server.stop();
    t.expectAnyError(&not_found, find(t, "nobody.test", null));
    t.expectAnyError(&not_found, find(t, "only4.test", .ip6));
}

fn malformedRecord(t: *Context) !void {
    const server: *NameServer = try .start(t);
    defer server.stop();
    const permitted = not_found ++ .{ error.InvalidDnsARecord, error.NameServerFailure };
    t.expectAnyError(&permitted, find(t, "short.test", .ip4));
}

fn searchList(t: *Context) !void {
    try gives(t, "both", null, &both);
}

fn answers(t: *Context, name: []const u8) !void {
    try gives(t, name, .ip4, both[0..1]);
}

/// A caller may try again after this error, but not after one that says that there is no such name.
fn serverFails(t: *Context, name: []const u8) !void {
    const server: *NameServer = try .start(t);
    defer server.stop();
    t.expectError(error.NameServerFailure, find(t, name, .ip4));
}

fn failingServerFirst(t: *Context) !void {
    const broken: *NameServer = try .startBroken(t);
    defer broken.stop();
    try answers(t, "both.test");
}

fn ip6Server(t: *Context) !void {
    const server: *NameServer = try .startIp6(t);
    defer server.stop();
    try expectAddresses(t, "both.test", null, &both);
}

fn longAnswer(t: *Context, name: []const u8) !void {
    const server: *NameServer = try .start(t);
    defer server.stop();
    try expectAddresses(t, name, null, &both);
    t.expectBytes("the canonical name", "both.test", (try find(t, name, .ip4)).canonical_name);
}

fn lookUpInto(t: *Context, name: []const u8, results: *Results) anyerror!void {
    try net.HostName.lookup(try .init(name), t.io, results, .{ .port = port });
}

/// The queue is the caller's, so a lookup must wait on it and wake its reader as the runtime does.
fn slowConsumer(t: *Context) !void {
    for ([_]bool{ true, false }) |lookup_waits| {
        var results: Results = .init(&.{});
        var looking = try t.io.concurrent(lookUpInto, .{ t, "box", &results });
        var addresses: usize = 0;
        while (true) {
            if (lookup_waits) t.settle();
            const result = results.getOne(t.io) catch break;
            addresses += @intFromBool(result == .address);
        }
        try looking.await(t.io);
        t.expectEqual("addresses", 3, addresses);
    }
}

fn sixteenSlots(t: *Context) !void {
    const server: *NameServer = try .start(t);
    defer server.stop();
    var slots: [16]net.HostName.LookupResult = undefined;
    var results: Results = .init(&slots);
    var looking = try t.io.concurrent(lookUpInto, .{ t, "many.test", &results });
    const what = "the lookup of 20 addresses returned, or filled its queue and blocked";
    t.eventually(what, isClosedOrBlocked, .{ t, &results });
    t.expect(results.type_erased.closed, "the lookup blocked on a queue of 16", .{});
    try looking.await(t.io);
}

fn isClosedOrBlocked(t: *Context, results: *Results) bool {
    const queue = &results.type_erased;
    queue.mutex.lockUncancelable(t.io);
    defer queue.mutex.unlock(t.io);
    return queue.closed or queue.putters.first != null;
}

fn manyAtOnce(t: *Context) !void {
    const server: *NameServer = try .start(t);
    defer server.stop();
    var tasks: [12]Io.Future(anyerror!void) = undefined;
    for (&tasks, 0..) |*task, i| {
        const name = if (i % 2 == 0) "both.test" else "only4.test";
        const expected: []const []const u8 = if (i % 2 == 0) &both else both[0..1];
        task.* = try t.io.concurrent(expectAddresses, .{ t, name, null, expected });
    }
    for (&tasks) |*task| try task.await(t.io);
}

fn heedsCancel(t: *Context) !void {
    const server: *NameServer = try .start(t);
    defer server.stop();
    try t.expectCanceledBefore(find, .{ t, "both.test", null });
    t.expect(!server.wasAsked(), "a canceled lookup asked the resolver", .{});
    try try t.whileProtected(expectAddresses, .{ t, "both.test", null, &both });
}

/// Cancels `call` once the resolver, which will not answer, has been asked.
fn cancelWhileAsking(t: *Context, call: anytype, args: std.meta.ArgsTuple(@TypeOf(call))) !void {
    const server: *NameServer = try .start(t);
    defer server.stop();
    var asking = try t.io.concurrent(call, args);
    t.eventually("the resolver was asked", NameServer.wasAsked, .{server});
    t.settle();
    t.expectError(error.Canceled, asking.cancel(t.io));
}

fn canceledWaitingForDns(t: *Context) !void {
    try cancelWhileAsking(t, find, .{ t, "silent.test", null });
}

fn canceledOnFullQueue(t: *Context) !void {
    var results: Results = .init(&.{});
    try t.expectCanceledDuring(lookUpInto, .{ t, "box", &results });
    _ = try drain(t, &results);
}

fn connectTo(t: *Context, name: []const u8) anyerror!net.Stream {
    return net.HostName.connect(try .init(name), t.io, port, .{ .mode = .stream });
}

fn connects(t: *Context) !void {
    var server = try (try net.IpAddress.parse("127.0.0.3", port)).listen(t.io, .{});
    defer server.deinit(t.io);
    try Channel.End.writeAllAndClose(.{ .stream = try connectTo(t, "box") }, t, "found");
    const accepted: Channel.End = .{ .stream = try server.accept(t.io) };
    defer accepted.close(t);
    try accepted.expectNext(t, "found");
}

fn connectFails(t: *Context) !void {
    const server: *NameServer = try .start(t);
    defer server.stop();
    t.expectError(error.ConnectionRefused, connectTo(t, "127.0.0.1"));
    t.expectAnyError(&not_found, connectTo(t, "nobody.test"));
}

fn connectIsCanceled(t: *Context) !void {
    try cancelWhileAsking(t, connectTo, .{ t, "silent.test" });
}

const name_lens = [_]usize{ 1, 63, 65, 129, 253 };

fn longLabels(t: *Context) []const u8 {
    return scene.repeat(t, scene.print(t, "{s}.", .{scene.repeat(t, "n", 63)}), 4);
}

/// Before the runtime starts, since it may read the hosts file only once.
fn withLongNames(t: *Context) !void {
    try sandbox.ownResolver(t);
    var text: []const u8 = "";
    for (name_lens) |len| text = scene.print(t, "{s}10.1.0.1 {s}\n", .{ text, longLabels(t)[0..len] });
    try sandbox.configure(t, "hosts", text);
}

fn longNames(t: *Context) !void {
    const labels = longLabels(t);
    for (name_lens) |len| {
        var slots: [16]net.HostName.LookupResult = undefined;
        var results: Results = .init(&slots);
        net.HostName.lookup(try .init(labels[0..len]), t.io, &results, .{ .port = 80 }) catch |err|
            t.fail("a name of {d} bytes in the hosts file: {t}", .{ len, err });
        while (true) switch (try results.getOne(t.io)) {
            .address => |address| break t.expectEqual("the address", try net.IpAddress.parse("10.1.0.1", 80), address),
            .canonical_name => {},
        };
    }
}

//! A disk that answers with an error, or that moves fewer bytes than it was asked to.

const std = @import("std");
const E = std.os.linux.E;
const Case = @import("iobench").conformance.Case;
const scene = @import("../../fixtures/scene.zig");
const SlowDisk = @import("../../fixtures/slow_disk/SlowDisk.zig");
const Call = @import("Call.zig");
const Rig = @import("Rig.zig");
const Site = @import("Site.zig");
const Successor = @import("Successor.zig");

pub const cases = Rig.casesOf(&.{
    kind("reports-a-failure", .contract, From(.storage).reports, Call.canFail),
    kind("reports-a-server-error", .contract, From(.server).reports, Call.canFail),
    kind("names-a-failure", .customary, From(.storage).names, From(.storage).hasNames),
    kind("names-a-server-error", .customary, From(.server).names, From(.server).hasNames),
    kind("survives-a-failure", .customary, survives, cannotFail),
    kind("counts-short-transfers", .contract, short, canBeShort),
});

fn kind(suffix: []const u8, basis: Case.Basis, body: anytype, suits: fn (Call) bool) Rig.Kind {
    return .{ .area = "failing-disk", .suffix = suffix, .basis = basis, .body = body, .suits = suits };
}

/// Any disk gives the first kind of error, and a network file system also gives the second. They have
/// separate cases, so that a runtime that mishandles a rare error is still tested with the common ones.
const Origin = enum { storage, server };

const Failure = struct {
    errno: E,
    origin: Origin = .storage,
    /// The requests that a real file system answers with it.
    requests: SlowDisk.Requests = .initMany(std.enums.values(SlowDisk.Request)),
    /// If the call's error set has some of these, it must return one of them.
    names: []const []const u8 = &.{},

    fn suits(failure: Failure, requests: SlowDisk.Requests) bool {
        return failure.requests.intersectWith(requests).count() != 0;
    }

    fn isNamedBy(failure: Failure, call: Call) bool {
        for (failure.names) |name| if (call.hasError(name)) return true;
        return false;
    }
};

const growing = [_]SlowDisk.Request{ .symlink, .mknod, .mkdir, .rename, .link, .create, .write, .copy, .flush, .fsync };
const changing = growing ++ [_]SlowDisk.Request{ .setattr, .unlink, .rmdir };

const failures = [_]Failure{
    .{ .errno = .IO, .names = &.{ "InputOutput", "FileSystem", "HardwareFailure" } },
    .{ .errno = .NOSPC, .requests = .initMany(&growing ++ .{.setattr}), .names = &.{"NoSpaceLeft"} },
    .{ .errno = .DQUOT, .requests = .initMany(&growing ++ .{.setattr}), .names = &.{"DiskQuota"} },
    .{ .errno = .NOLCK, .requests = .initOne(.lock), .names = &.{ "SystemResources", "FileLocksUnsupported" } },
    .{ .errno = .FBIG, .requests = .initMany(&.{ .write, .copy }), .names = &.{"FileTooBig"} },
    // The server's own file system has turned read-only.
    .{ .errno = .ROFS, .origin = .server, .requests = .initMany(&changing), .names = &.{"ReadOnlyFileSystem"} },
    // A server checks permissions at each request. For a lock, this error says that it is taken.
    .{
        .errno = .ACCES,
        .origin = .server,
        .requests = .complement(.initOne(.lock)),
        .names = &.{ "AccessDenied", "PermissionDenied" },
    },
    // The server has lost the file, does not answer, or has gone.
    .{ .errno = .STALE, .origin = .server },
    .{ .errno = .TIMEDOUT, .origin = .server },
    .{ .errno = .NOTCONN, .origin = .server },
};

/// Each says something untrue about the file or the call, on which a program would act.
const misleading = [_]anyerror{
    error.FileNotFound, error.EndOfStream, error.PathAlreadyExists, error.NotDir,     error.IsDir,
    error.NotLink,      error.DirNotEmpty, error.WouldBlock,        error.Unseekable, error.Canceled,
    error.AddressInUse,
};

fn isMisleading(err: anyerror) bool {
    return std.mem.findScalar(anyerror, &misleading, err) != null;
}

fn From(comptime origin: Origin) type {
    return struct {
        fn reports(rig: *const Rig) anyerror!void {
            try Rig.Maker.run(.task, rig.t, forEachTrial, .{ rig, origin, always, .honesty });
            try forEachTrial(rig, origin, 1, .honesty);
        }

        fn names(rig: *const Rig) anyerror!void {
            try Rig.Maker.run(.task, rig.t, forEachTrial, .{ rig, origin, always, .name });
            try forEachTrial(rig, origin, always, .name);
        }

        fn hasNames(call: Call) bool {
            for (failures) |failure| {
                if (failure.origin == origin and failure.suits(call.requests) and failure.isNamedBy(call)) return true;
            }
            return false;
        }
    };
}

fn cannotFail(call: Call) bool {
    return !call.canFail();
}

fn canBeShort(call: Call) bool {
    return call.movesData() and !(call.traits.is_cached and call.effect == .reads);
}

/// More failures than any retry should wait for. The limit ends a runtime that retries for ever.
const always = 200;

/// One call that has met a failure.
const Trial = struct {
    site: *Site,
    failure: Failure,
    is_once: bool,
    when: []const u8,
    strike_count: u32,
    result: anyerror!void,
};

/// Makes the call with each failure that suits it, at each stage.
fn forEachTrial(rig: *const Rig, origin: Origin, times: u32, check: enum { honesty, name }) anyerror!void {
    const site: *Site = try .open(rig);
    for (rig.stages()) |stage| for (failures) |failure| {
        if (failure.origin != origin or (check == .name and !failure.isNamedBy(rig.call))) continue;
        if (!failure.suits(if (stage == .lookup) .initOne(.lookup) else rig.call.requests)) continue;
        rig.inject(stage.aim(rig, .{ .errno = failure.errno, .times = times }));
        const result = site.call();
        const strike_count = rig.disk.strikeCount();
        rig.heal();
        const often = if (times == 1) " once" else "";
        const trial: Trial = .{
            .site = site,
            .failure = failure,
            .is_once = times == 1,
            .when = scene.print(rig.t, "with E{t}{s}{s}", .{ failure.errno, often, stage.describe() }),
            .strike_count = strike_count,
            .result = result,
        };
        if (check == .honesty) try expectHonest(trial) else expectName(trial);
        try site.rewind();
    };
    site.close();
}

fn expectHonest(trial: Trial) anyerror!void {
    const site, const t, const call = .{ trial.site, trial.site.t, trial.site.rig.call };
    const was_struck = trial.strike_count != 0;
    t.expect(trial.strike_count < always, "an endless retry: {d} tries {s}", .{ always, trial.when });
    trial.result catch |err| {
        t.expect(was_struck and !isMisleading(err), "{s}, the call returned error.{t}", .{ trial.when, err });
        site.poisonBuffer();
        return site.expectUndone(trial.when);
    };
    // A second try may succeed. But the kernel reports lost pages once, so a second sync proves nothing.
    const may_recover = call.movesData() or (trial.is_once and !call.requests.contains(.fsync));
    t.expect(may_recover or !was_struck, "{s}, the call succeeded", .{trial.when});
    try site.expectDone(trial.when);
}

/// Success and misleading errors are left to `reports`, so that one fault breaks one rule.
fn expectName(trial: Trial) void {
    const t, const call = .{ trial.site.t, trial.site.rig.call };
    const err = if (trial.result) |_| return else |err| err;
    if (isMisleading(err)) return;
    // The page cache may turn any error into EIO.
    if ((call.traits.is_cached or call.effect == .copies) and err == error.InputOutput) return;
    for (trial.failure.names) |name| if (std.mem.eql(u8, name, @errorName(err))) return;
    for (trial.failure.names) |name| {
        t.expect(!call.hasError(name), "{s}: expected error.{s}, found error.{t}", .{ trial.when, name, err });
    }
}

/// The call has no way to report the failure.
fn survives(rig: *const Rig) anyerror!void {
    for (failures) |failure| {
        if (!failure.suits(rig.call.requests)) continue;
        const site: *Site = try .open(rig);
        var successor: Successor = .of(site);
        rig.inject(.{ .wait = .hung, .errno = failure.errno });
        const claimer = try std.Thread.spawn(.{}, claimThenRelease, .{ rig, &successor });
        try site.call();
        claimer.join();
        rig.heal();
        successor.expectOpen(scene.print(rig.t, "with E{t}", .{failure.errno}));
        site.close();
    }
}

fn claimThenRelease(rig: *const Rig, successor: *Successor) void {
    for (0..200) |_| if (rig.disk.strikeCount() == 0) Rig.pauseThread(200);
    successor.claim();
    rig.disk.release();
}

fn short(rig: *const Rig) anyerror!void {
    for ([_]Rig.Maker{ .task, .caller }) |maker| try maker.run(rig.t, callShort, .{rig});
}

/// The transfers end inside the header, a slice or the splat, at the end of a buffer, and at the end of a page.
fn callShort(rig: *const Rig) anyerror!void {
    const site: *Site = try .open(rig);
    const limits: []const u32 = if (rig.call.traits.is_large) &.{ 4096, 70_001 } else &.{ 61, 375, 1000, 3050, 4096 };
    for (limits) |bytes_max| {
        rig.inject(.{ .bytes_max = bytes_max });
        const result = site.call();
        rig.heal();
        const when = scene.print(rig.t, "with at most {d} bytes for each request", .{bytes_max});
        result catch |err| rig.t.fail("{s}, the call returned error.{t}", .{ when, err });
        try site.expectDone(when);
        try site.rewind();
    }
    site.close();
}

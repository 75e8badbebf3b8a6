//! The faults that each call to the `Io` can have. Each error is one that a sound program can meet.

const std = @import("std");
const Io = std.Io;
const linux = std.os.linux;
const forward = @import("forward");
const system = @import("io").system;
const Call = @import("../io/Call.zig");
const Watch = @import("Watch.zig");
const descriptors = @import("../descriptors.zig");
const isOneOf = Call.isOneOf;

const opening = .{ error.ProcessFdQuotaExceeded, error.AccessDenied };
const naming = .{ error.NoSpaceLeft, error.AccessDenied };
const writing = .{ error.NoSpaceLeft, error.InputOutput, error.DiskQuota };
const connecting = .{ error.ConnectionRefused, error.ProcessFdQuotaExceeded };
const unreachable_peer = .{ error.NetworkUnreachable, error.HostUnreachable };

/// A call gets those of its row's errors that its own set has.
const by_entry = .{
    .{ .{ "concurrent", "groupConcurrent", "batchAwaitConcurrent" }, .{error.ConcurrencyUnavailable} },
    .{ .{ "dirOpenFile", "dirOpenDir" }, opening ++ .{error.FileNotFound} },
    .{ .{ "dirCreateFile", "dirCreateFileAtomic", "dirCreateDirPathOpen" }, .{error.NoSpaceLeft} ++ opening },
    .{ .{ "dirCreateDir", "dirCreateDirPath", "dirSymLink" }, naming },
    .{ .{ "dirRename", "dirRenamePreserve", "dirHardLink", "fileHardLink" }, naming },
    .{ .{ "dirDeleteFile", "dirDeleteDir", "dirAccess", "dirReadLink", "dirRealPathFile" }, .{error.AccessDenied} },
    .{ .{ "dirSetPermissions", "dirSetFilePermissions", "fileSetPermissions" }, .{error.ReadOnlyFileSystem} },
    .{ .{ "dirSetTimestamps", "fileSetTimestamps" }, .{error.ReadOnlyFileSystem} },
    .{ .{"dirStatFile"}, .{ error.AccessDenied, error.FileNotFound } },
    .{ .{ "dirRead", "dirStat", "fileStat", "fileLength", "fileLock", "fileTryLock" }, .{error.SystemResources} },
    .{ .{ "fileReadPositional", "fileMemoryMapRead" }, .{error.InputOutput} },
    .{ .{ "fileWritePositional", "fileSetLength", "fileMemoryMapWrite" }, writing },
    .{ .{"fileSync"}, .{ error.InputOutput, error.NoSpaceLeft } },
    .{ .{ "fileMemoryMapCreate", "fileMemoryMapSetLength" }, .{error.OutOfMemory} },
    .{ .{ "processSpawn", "processSpawnPath" }, .{ error.SystemResources, error.FileNotFound } },
    .{ .{ "netListenIp", "netListenUnix", "netBindIp" }, .{ error.AddressInUse, error.ProcessFdQuotaExceeded } },
    .{ .{"netSocketCreatePair"}, .{error.ProcessFdQuotaExceeded} },
    .{ .{"netAccept"}, .{ error.ConnectionAborted, error.ProcessFdQuotaExceeded, error.SystemResources } },
    .{ .{"netConnectIp"}, connecting ++ .{error.Timeout} ++ unreachable_peer },
    .{ .{"netConnectUnix"}, connecting ++ .{error.FileNotFound} },
    .{ .{"netLookup"}, .{ error.UnknownHostName, error.NameServerFailure } },
};

/// std lets these fail in order to try another way, and a cancel would be lost there.
const never_canceled =
    .{ "fileStat", "fileLength", "fileIsTty", "fileSupportsAnsiEscapeCodes", "lockStderr", "tryLockStderr" };

/// How long a task waits for the cancel that a test's clean-up may bring.
const teardown_ns = .{ .virtual = 200 * std.time.ns_per_ms, .real = 20 * std.time.ns_per_ms };

/// Returns the call's result, if it is to fail. A cancel is requested, and the call then finds it.
pub fn atCall(watch: *Watch, comptime name: []const u8, call: Call, arguments: anytype) ?forward.Result(name) {
    const Result = forward.Result(name);
    if (!watch.isInTest()) return null;
    const is_cancelable = comptime system.isCancelable(Result) or isOneOf(name, .{ "await", "netSend" });
    if (is_cancelable and comptime !isOneOf(name, never_canceled)) offerCancel(watch, call);
    if (call.task.isCanceled()) return null;

    if (comptime isOneOf(name, .{"operate"})) return atOperation(watch, call, arguments[0]) orelse return null;
    if (comptime isOneOf(name, .{"netRead"})) return atTransfer(watch, call, Result, arguments[0], .read);
    if (comptime isOneOf(name, .{ "netWrite", "netSend" }))
        return atTransfer(watch, call, Result, arguments[0], .write);
    if (comptime isOneOf(name, .{"netShutdown"})) {
        if (descriptors.isListening(arguments[0]) or !descriptors.isStream(arguments[0])) return null;
        return breakConnection(arguments[0], offer(watch, call, Result, .{error.SocketUnconnected}));
    }
    inline for (by_entry) |row| if (comptime isOneOf(name, row[0])) {
        if (@TypeOf(if (arguments.len > 0) arguments[0] else {}) == Io.File) if (arguments[0].handle <= 2) return null;
        const failure = offer(watch, call, Result, row[1]) orelse return contention(watch, name, call, arguments);
        if (comptime isOneOf(name, .{"netLookup"}))
            call.outside(@TypeOf(arguments[1].*).close, .{ arguments[1], call.io() });
        return failure;
    };
    return null;
}

/// The errors that only some arguments allow. Most come from another program that uses the same files.
fn contention(watch: *Watch, comptime name: []const u8, call: Call, arguments: anytype) ?forward.Result(name) {
    const Result = forward.Result(name);
    if (comptime isOneOf(name, .{ "dirOpenFile", "dirCreateFile" })) {
        const options = arguments[2];
        if (options.lock != .none and options.lock_nonblocking) return offer(watch, call, Result, .{error.WouldBlock});
        if (@hasField(@TypeOf(options), "exclusive") and options.exclusive)
            return offer(watch, call, Result, .{error.PathAlreadyExists});
    }
    if (comptime isOneOf(name, .{"dirRename"})) if (arguments[0].handle != arguments[2].handle)
        return offer(watch, call, Result, .{error.CrossDevice});
    return null;
}

fn offerCancel(watch: *Watch, call: Call) void {
    const task = call.task;
    // Nothing can cancel a plain thread.
    if (task.role == .thread or task.cancel != .none or task.protection == .blocked) return;
    if (watch.offer(task, .cancel, &.{}) != null) {
        task.cancel = .requested;
    } else if (task.role == .io and watch.offer(task, .teardown, &.{}) != null) {
        const s = call.s;
        s.requestCancel(&call.runtime.first_task);
        const wait_ns: u64 = if (s.clock.isReal()) teardown_ns.real else teardown_ns.virtual;
        _ = s.block(task, .{ .cause = .late, .deadline_ns = s.clock.now_ns + wait_ns, .is_cancelable = true });
    }
}

pub fn atOperation(watch: *Watch, call: Call, requested: Io.Operation) ?Io.Operation.Result {
    var operation = requested;
    const interest = system.interestOf(&operation);
    switch (operation) {
        .device_io_control => return null,
        inline else => |request, tag| {
            const direction: Direction = if (interest.direction == .read) .read else .write;
            const result = atTransfer(watch, call, @TypeOf(request).Result, interest.fd, direction) orelse return null;
            return @unionInit(Io.Operation.Result, @tagName(tag), result);
        },
    }
}

const Direction = enum { read, write };

/// A connection or a pipe really breaks, so that both its ends go on as they would after such an error.
fn atTransfer(watch: *Watch, call: Call, comptime Result: type, fd: linux.fd_t, direction: Direction) ?Result {
    if (fd <= 2) return null;
    switch (descriptors.kindOf(fd)) {
        .file => {
            if (direction == .read) return offer(watch, call, Result, .{error.InputOutput});
            return offer(watch, call, Result, writing);
        },
        .stream => {
            call.s.must_poll = true;
            if (direction == .read and watch.offer(call.task, .hangup, &.{}) != null) {
                _ = breakConnection(fd, @as(?void, {}));
                return null;
            }
            const lost = .{ error.ConnectionResetByPeer, error.Timeout, error.ConnectionTimedOut };
            if (direction == .read) return breakConnection(fd, offer(watch, call, Result, lost));
            // `Threaded` gives this name to EPIPE.
            const broken = .{ error.BrokenPipe, error.SocketUnconnected };
            return breakConnection(fd, offer(watch, call, Result, lost ++ broken));
        },
        .datagrams => {
            const undelivered = unreachable_peer ++ .{ error.PortUnreachable, error.SystemResources };
            return offer(watch, call, Result, undelivered);
        },
        .pipe => {
            // A pipe within the program is often a way to wake a task, and reading that cannot fail.
            if (direction == .read and !call.s.facts.outside.contains(.child_process)) return null;
            if (direction == .read) return offer(watch, call, Result, .{error.SystemResources});
            const failure = offer(watch, call, Result, .{error.BrokenPipe}) orelse return null;
            const ends = Io.Threaded.pipe2(.{ .CLOEXEC = true }) catch return failure;
            _ = linux.dup3(ends[1], fd, @bitCast(linux.O{ .CLOEXEC = true }));
            for (ends) |end| _ = linux.close(end);
            call.s.must_poll = true;
            return failure;
        },
        .other => return null,
    }
}

/// If there is a `failure`, ends the connection and drops what has arrived.
fn breakConnection(socket: linux.fd_t, failure: anytype) @TypeOf(failure) {
    if (failure == null) return null;
    _ = linux.shutdown(socket, linux.SHUT.RDWR);
    var dropped: [4096]u8 = undefined;
    while (descriptors.readable(socket) > 0) {
        const received = linux.recvfrom(socket, &dropped, dropped.len, linux.MSG.DONTWAIT, null, null);
        if (received == 0 or linux.errno(received) != .SUCCESS) break;
    }
    return failure;
}

/// `Result` is an error union, or a pair of an optional error and a count.
fn offer(watch: *Watch, call: Call, comptime Result: type, comptime candidates: anytype) ?Result {
    const is_pair = @typeInfo(Result) == .@"struct";
    const Error =
        if (is_pair) @typeInfo(@FieldType(Result, "0")).optional.child else @typeInfo(Result).error_union.error_set;
    const failures = comptime found: {
        @setEvalBranchQuota(100_000);
        var list: []const anyerror = &.{};
        for (candidates) |each| if (system.errors.contains(Error, each)) {
            list = list ++ [_]anyerror{each};
        };
        break :found list;
    };
    if (failures.len == 0) return null;
    const value = watch.offer(call.task, .fail, failures) orelse return null;
    const failure: Error = @errorCast(failures[value - 1]);
    return if (is_pair) .{ failure, 0 } else @as(Result, failure);
}

//! Tells the ledger and the replacements what each call to the `Io` has done.

const std = @import("std");
const Io = std.Io;
const linux = std.os.linux;
const forward = @import("forward");
const Call = @import("../io/Call.zig");
const Replacements = @import("Replacements.zig");
const Task = @import("../Task.zig");
const Watch = @import("Watch.zig");
const inject = @import("inject.zig");
const isOneOf = Call.isOneOf;

/// Makes the call with `perform`, unless it is to fail.
pub fn around(
    watch: *Watch,
    comptime name: []const u8,
    call: Call,
    arguments: anytype,
    comptime perform: anytype,
) forward.Result(name) {
    const task = call.task;
    const cancel = task.cancel;
    defer watch.followCancel(task, cancel, comptime kindOf(name));
    const is_connect = comptime isOneOf(name, .{ "netConnectIp", "netConnectUnix" });
    if (is_connect and watch.has_connected and watch.fault != null) watch.evidence.has_reconnected = true;
    if (inject.atCall(watch, name, call, arguments)) |failure| return failure;

    if (comptime isOneOf(name, .{ "fileClose", "dirClose", "netClose" })) for (arguments[0]) |each|
        noteClose(watch, task, if (@TypeOf(each) == linux.fd_t) each else each.handle);
    if (comptime isOneOf(name, .{ "groupAwait", "groupCancel" })) noteGroupEnd(watch, task, arguments[0]);
    const is_reaping = comptime isOneOf(name, .{ "childWait", "childKill" });
    const child = if (is_reaping) arguments[0].id else {};
    // Even a wait that is canceled gives up the child, so the program has done what it can.
    defer if (is_reaping) if (child) |id| if (arguments[0].id == null) {
        _ = watch.ledger.release(watch, task, .child, @intCast(id));
    };
    const is_rename = comptime isOneOf(name, .{"dirRename"});
    const target: Replacements.Name = if (is_rename) .{ .dir = arguments[2], .path = arguments[3] } else undefined;
    const existed = is_rename and Replacements.exists(target);

    const result = perform(name, call, arguments);
    if (comptime isOneOf(name, .{"futexWait"})) {
        const is_given_up = task.is_overdue or std.meta.isError(result);
        if (is_given_up and watch.abandoned == null) watch.abandoned = .init(watch, task, @intFromPtr(arguments[0]));
    }
    const value = if (@typeInfo(@TypeOf(result)) == .error_union) result catch return result else result;
    noteResources(watch, task, name, arguments, value);
    noteFiles(watch, task, name, arguments, value);
    if (is_rename)
        watch.replacements.noteRename(watch, task, .{ .dir = arguments[0], .path = arguments[1] }, target, existed);
    if (is_connect and watch.fault == null) watch.has_connected = true;
    return result;
}

fn kindOf(comptime name: []const u8) Watch.CallKind {
    if (isOneOf(name, .{ "await", "async", "groupAsync" })) return .passes_on;
    const waits = .{ "futexWait", "sleep", "groupAwait", "netRead", "netAccept", "netConnectIp", "operate" } ++
        .{ "batchAwaitAsync", "batchAwaitConcurrent", "childWait", "fileLock" };
    return if (isOneOf(name, waits)) .blocking else .other;
}

fn noteResources(watch: *Watch, task: *const Task, comptime name: []const u8, arguments: anytype, value: anytype) void {
    const ledger = &watch.ledger;
    const opening = .{ "dirOpenFile", "dirCreateFile", "dirOpenDir", "dirCreateDirPathOpen" } ++
        .{ "processExecutableOpen", "netListenIp", "netAccept", "netBindIp", "netConnectIp" };
    if (comptime isOneOf(name, opening)) noteOpen(watch, task, value.handle);
    if (comptime isOneOf(name, .{ "netListenUnix", "netConnectUnix" })) noteOpen(watch, task, value);
    if (comptime isOneOf(name, .{"netSocketCreatePair"})) for (value) |socket| noteOpen(watch, task, socket.handle);
    if (comptime isOneOf(name, .{"dirCreateFileAtomic"})) {
        noteOpen(watch, task, value.file.handle);
        if (value.close_dir_on_deinit) noteOpen(watch, task, value.dir.handle);
    }
    if (comptime isOneOf(name, .{ "processSpawn", "processSpawnPath" })) {
        if (value.id) |id| ledger.hold(watch, task, .child, @intCast(id));
        // These go with the child.
        for ([_]?Io.File{ value.stdin, value.stdout, value.stderr }) |pipe|
            ledger.forget(.descriptor, @intCast((pipe orelse continue).handle));
    }
    if (comptime isOneOf(name, .{ "fileLock", "fileTryLock" })) if (@TypeOf(value) == void or value) {
        if (arguments[1] == .none) return noteResources(watch, task, "fileUnlock", arguments, {});
        ledger.hold(watch, task, .file_lock, @intCast(arguments[0].handle));
    };
    if (comptime isOneOf(name, .{"fileUnlock"})) _ = ledger.release(watch, task, .file_lock, idOf(arguments[0].handle));
}

fn noteFiles(watch: *Watch, task: *const Task, comptime name: []const u8, arguments: anytype, value: anytype) void {
    const files = &watch.replacements;
    if (comptime isOneOf(name, .{"dirCreateFile"})) files.noteCreation(watch, task, value.handle, false);
    if (comptime isOneOf(name, .{"dirCreateFileAtomic"})) files.noteCreation(watch, task, value.file.handle, true);
    if (comptime isOneOf(name, .{"fileWritePositional"}))
        if (value > 0) files.noteWrite(watch, task, arguments[0].handle);
    if (comptime isOneOf(name, .{"fileMemoryMapWrite"})) files.noteWrite(watch, task, arguments[0].file.handle);
    if (comptime isOneOf(name, .{"operate"})) if (value == .file_write_streaming) {
        const written = value.file_write_streaming catch 0;
        if (written > 0) files.noteWrite(watch, task, arguments[0].file_write_streaming.file.handle);
    };
    if (comptime isOneOf(name, .{"fileSync"})) files.noteSync(arguments[0].handle);
    if (comptime isOneOf(name, .{"dirDeleteFile"}))
        files.noteDeletion(watch, task, .{ .dir = arguments[0], .path = arguments[1] });
}

fn idOf(fd: linux.fd_t) u32 {
    return @bitCast(fd);
}

fn noteOpen(watch: *Watch, task: *const Task, fd: linux.fd_t) void {
    watch.ledger.hold(watch, task, .descriptor, idOf(fd));
}

/// Before the descriptor is closed.
pub fn noteClose(watch: *Watch, task: *const Task, fd: linux.fd_t) void {
    if (watch.ledger.release(watch, task, .file_lock, idOf(fd))) |lock| {
        if (watch.meeting(lock.made, watch.spotOf(task))) |meeting|
            watch.report(.{ .lock_outlived = .{ .made = lock.made.at, .meeting = meeting } });
    }
    _ = watch.ledger.release(watch, task, .descriptor, idOf(fd));
}

fn noteGroupEnd(watch: *Watch, task: *const Task, group: *Io.Group) void {
    var tasks = watch.s.everyTask();
    while (tasks.next()) |member| if (member.faults.group == @intFromPtr(group)) {
        watch.ledger.noteReleaser(watch, task, (watch.ledger.find(.task, member.id()) orelse continue).*);
    };
}

//! A daemon starts its runtime, opens its port, and gives up its privileges before its first task.
//! Linux keeps them for each thread, so a thread that a runtime started earlier still has them.
//! libc passes a change of user or group on to all threads, but not the other changes.

const std = @import("std");
const Io = std.Io;
const conformance = @import("iobench").conformance;
const Case = conformance.Case;
const Context = conformance.Context;
const customary = conformance.customary;
const offer = conformance.offer;
const linux = conformance.posix.linux;
const system = conformance.posix.system;
const Route = @import("../../fixtures/route.zig").Route;
const filters = @import("../../fixtures/filters.zig");
const kernel = @import("../../fixtures/kernel.zig");
const sandbox = @import("../../fixtures/sandbox.zig");
const scene = @import("../../fixtures/scene.zig");
const status = @import("../../fixtures/status.zig");
const tasks = @import("../../concurrency/tasks.zig");
const chores = @import("chores.zig");

pub const cases = Case.allOnlyOnLinux(ofProcess(.user) ++ ofProcess(.group) ++ ofProcess(.@"supplementary-groups") ++
    ofProcess(.capabilities) ++ ofProcess(.@"right-to-new-privileges") ++ ofProcess(.@"filtered-system-calls") ++
    ofPaths(.user) ++ ofPaths(.group) ++ ofPaths(.@"supplementary-groups") ++ ofPaths(.capabilities) ++
    ofWrites(.user) ++ ofWrites(.capabilities) ++ [_]Case{
    losing(.user, "new-files", "Io.Dir.createFile", newFiles),
    losing(.group, "new-files", "Io.Dir.createFile", newFiles),
});

const Privilege = enum {
    user,
    group,
    @"supplementary-groups",
    capabilities,
    @"right-to-new-privileges",
    @"filtered-system-calls",

    /// Its line in /proc/PID/status.
    fn key(privilege: Privilege) []const u8 {
        return switch (privilege) {
            .user => "Uid",
            .group => "Gid",
            .@"supplementary-groups" => "Groups",
            .capabilities => "CapEff",
            .@"right-to-new-privileges" => "NoNewPrivs",
            .@"filtered-system-calls" => "Seccomp_filters",
        };
    }
};

fn losing(comptime privilege: Privilege, comptime who: []const u8, comptime cites: []const u8, body: anytype) Case {
    const case = customary("privilege/" ++ who ++ "-lose-the-" ++ @tagName(privilege), cites, body);
    return case.with(.{privilege}).prepared(struct {
        fn prepare(t: *Context) !void {
            try acquire(t, privilege);
        }
    }.prepare);
}

fn ofProcess(comptime privilege: Privilege) [2]Case {
    return .{
        losing(privilege, "tasks", "Io.concurrent", tasksLose),
        losing(privilege, "children", "process.spawn", childrenLose),
    };
}

fn ofPaths(comptime privilege: Privilege) [1]Case {
    return .{losing(privilege, "path-calls", "Io.Dir", pathCallsLose)};
}

fn ofWrites(comptime privilege: Privilege) [2]Case {
    return .{
        losing(privilege, "writes", "Io.File.writePositional", writesLose).with(.{ privilege, &plain_writes }),
        losing(privilege, "batches", "Io.Batch", writesLose).with(.{ privilege, &batched_writes }),
    };
}

const owner = 1001;
const owning_group = 1002;
const nobody = 65534;

/// Makes the folder "private", which only this privilege opens.
fn acquire(t: *Context, privilege: Privilege) !void {
    offer.require(.real_handles);
    if (privilege == .@"right-to-new-privileges" or privilege == .@"filtered-system-calls") return;
    try sandbox.privileged(t);
    if (scene.stat(t, t.executable).permissions.toMode() & 0o005 != 0o005)
        t.skip("other users may not execute the runner", .{});
    try scene.setMode(t, ".", 0o777);
    const private = try t.dir.createDirPathOpen(t.plain, "private", .{});
    defer private.close(t.plain);
    try scene.furnish(t, private);
    try scene.setMode(t, "private", 0o770);
    _ = kernel.granted(t, "changing an owner", linux.fchownat(t.dir.handle, "private", owner, owning_group, 0));
    const is_supplementary = privilege == .@"supplementary-groups";
    _ = kernel.granted(t, "setgroups", setGroups(if (is_supplementary) &.{owning_group} else &.{}));
    if (privilege == .group) _ = kernel.granted(t, "setgid", system.setgid(owning_group));
    const setgid_alone = 1 << linux.CAP.SETGID;
    if (privilege == .group or is_supplementary) sandbox.keepCapabilities(t, setgid_alone);
}

/// Returns its line in the status of the caller.
fn drop(t: *Context, privilege: Privilege) ![]const u8 {
    chores.requireMainThread(t);
    try chores.withoutTasks(t);
    const before = status.ofThread(t, privilege.key());
    switch (privilege) {
        .user => _ = kernel.granted(t, "setuid", system.setuid(nobody)),
        .group => _ = kernel.granted(t, "setgid", system.setgid(nobody)),
        .@"supplementary-groups" => _ = kernel.granted(t, "setgroups", setGroups(&.{})),
        .capabilities => {
            // Otherwise root gets them back with each exec. The kernel refuses the numbers that it does not know.
            for (0..64) |number| _ = linux.prctl(@intFromEnum(linux.PR.CAPBSET_DROP), number, 0, 0, 0);
            if (linux.prctl(@intFromEnum(linux.PR.CAPBSET_READ), 0, 0, 0, 0) != 0)
                t.skip("this host refuses a change of the capability bounding set", .{});
            sandbox.keepCapabilities(t, 0);
        },
        .@"right-to-new-privileges" => forgoNewPrivileges(t),
        // It allows every call: what counts is which threads have it.
        .@"filtered-system-calls" => _ = kernel.granted(t, "a seccomp filter", filters.install(&.{}, 0)),
    }
    const after = status.ofThread(t, privilege.key());
    if (std.mem.eql(u8, before, after)) t.skip("this host has taken the {t} already", .{privilege});
    return after;
}

fn setGroups(list: []const linux.gid_t) if (has_libc) c_int else usize {
    return if (has_libc) libc.setgroups(list.len, list.ptr) else linux.setgroups(list.len, list.ptr);
}

const has_libc = @import("builtin").link_libc;
const libc = struct {
    extern "c" fn setgroups(len: usize, list: [*]const std.posix.gid_t) c_int;
};

fn forgoNewPrivileges(t: *Context) void {
    _ = kernel.granted(t, "no_new_privs", linux.prctl(@intFromEnum(linux.PR.SET_NO_NEW_PRIVS), 1, 0, 0, 0));
}

fn expectLost(t: *Context, who: []const u8, privilege: Privilege, expected: []const u8, found: []const u8) void {
    t.expect(
        std.mem.eql(u8, expected, found),
        "{s} has the {t} that the program gave up before its first task: {s} is \"{s}\", and the program's is \"{s}\"",
        .{ who, privilege, privilege.key(), found, expected },
    );
}

fn tasksLose(t: *Context, privilege: Privilege) !void {
    try chores.inEveryTask(t, struct {
        fn check(context: *Context, lost: Privilege, expected: []const u8) void {
            expectLost(context, "a task", lost, expected, status.ofThread(context, lost.key()));
        }
    }.check, .{ t, privilege, try drop(t, privilege) });
}

fn childrenLose(t: *Context, privilege: Privilege) !void {
    const check = struct {
        fn check(context: *Context, lost: Privilege, expected: []const u8) !void {
            expectLost(context, "a child", lost, expected, try status.ofChild(context, lost.key()));
        }
    }.check;
    const expected = try drop(t, privilege);
    try check(t, privilege, expected);
    try tasks.together(t, 3, check, .{ t, privilege, expected });
}

fn pathCallsLose(t: *Context, privilege: Privilege) !void {
    _ = try drop(t, privilege);
    if (t.dir.statFile(t.plain, "private/file", .{})) |_| {
        t.skip("the file system of TMPDIR does not enforce permissions", .{});
    } else |_| {}
    expectShutOut(t, privilege);
    try chores.inEveryTask(t, expectShutOut, .{ t, privilege });
}

/// Other cases check which error each call gives.
fn expectShutOut(t: *Context, privilege: Privilege) void {
    const io, const dir = .{ t.io, t.dir };
    var buffer: [Io.Dir.max_path_bytes]u8 = undefined;
    inline for (.{
        .{ "openFile", dir.openFile(io, "private/file", .{}) },
        .{ "createFile", dir.createFile(io, "private/new", .{}) },
        .{ "openDir", dir.openDir(io, "private/full", .{}) },
        .{ "createDir", dir.createDir(io, "private/new-dir", .default_dir) },
        .{ "statFile", dir.statFile(io, "private/file", .{}) },
        .{ "access", dir.access(io, "private/file", .{}) },
        .{ "readLink", dir.readLink(io, "private/link", &buffer) },
        .{ "realPathFile", dir.realPathFile(io, "private/file", &buffer) },
        .{ "symLink", dir.symLink(io, "file", "private/new-link", .{}) },
        .{ "hardLink", dir.hardLink("private/file", dir, "private/twin", io, .{}) },
        .{ "setFilePermissions", dir.setFilePermissions(io, "private/file", .default_file, .{}) },
        .{ "rename", dir.rename("private/loop", dir, "private/moved", io) },
        .{ "deleteFile", dir.deleteFile(io, "private/dangling") },
        .{ "deleteDir", dir.deleteDir(io, "private/empty") },
    }) |call| if (!std.meta.isError(call[1]))
        t.fail("{s} used the {t} that the program gave up before its first task", .{ call[0], privilege });
}

const Write = enum { streaming, positional, long, set_length, timed, batched };
const plain_writes = [_]Write{ .streaming, .positional, .long, .set_length };
const batched_writes = [_]Write{ .timed, .batched };

fn writesLose(t: *Context, privilege: Privilege, writes: []const Write) !void {
    _ = try drop(t, privilege);
    const probe = try createSetuid(t);
    defer probe.close(t.plain);
    try probe.writeStreamingAll(t.plain, "x");
    if (try isSetuid(t, probe)) t.skip("the file system of TMPDIR keeps the setuid bit after a write", .{});
    try expectUnprivilegedWrites(t, privilege, writes);
    try tasks.together(t, 3, expectUnprivilegedWrites, .{ t, privilege, writes });
}

/// A write clears a file's setuid bit, unless the writer is privileged.
fn expectUnprivilegedWrites(t: *Context, privilege: Privilege, writes: []const Write) !void {
    for (writes) |write| {
        const file = try createSetuid(t);
        defer file.close(t.io);
        const operation: Io.Operation = .{ .file_write_streaming = .{ .file = file, .data = &.{"x"} } };
        switch (write) {
            .streaming => try file.writeStreamingAll(t.io, "x"),
            .positional => try file.writePositionalAll(t.io, "x", 0),
            .long => try file.writePositionalAll(t.io, chores.long_text, 0),
            .set_length => try file.setLength(t.io, 1),
            .timed, .batched => {
                const route: Route = if (write == .timed) .timed else .batched;
                while (try (try route.perform(t, operation)).file_write_streaming == 0) {}
            },
        }
        t.expect(
            !try isSetuid(t, file),
            "a write ({t}) kept a file's setuid bit, so it used the {t} that the program gave up",
            .{ write, privilege },
        );
    }
}

fn createSetuid(t: *Context) !Io.File {
    const file = try t.dir.createFile(t.plain, chores.freshName(t), .{});
    _ = kernel.granted(t, "a setuid file", linux.fchmod(file.handle, 0o4600));
    return file;
}

fn isSetuid(t: *Context, file: Io.File) !bool {
    return (try file.stat(t.plain)).permissions.toMode() & 0o4000 != 0;
}

fn newFiles(t: *Context, privilege: Privilege) !void {
    _ = try drop(t, privilege);
    try chores.inEveryTask(t, struct {
        fn check(context: *Context, lost: Privilege) !void {
            const file, const dir = .{ chores.freshName(context), chores.freshName(context) };
            (try context.dir.createFile(context.io, file, .{})).close(context.io);
            try context.dir.createDir(context.io, dir, .default_dir);
            for ([_][:0]const u8{ file, dir }) |name| {
                const id = kernel.owner(context, name)[@intFromBool(lost == .group)];
                context.expect(id == nobody, "a new file has the {t} {d}, which the program gave up", .{ lost, id });
            }
        }
    }.check, .{ t, privilege });
}

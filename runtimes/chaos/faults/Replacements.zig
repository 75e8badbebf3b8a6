//! Follows files from their creation to a rename, and reports the orders of calls in which a power cut would leave
//! neither the old contents nor the new. A rename can reach the disk before the writes that precede it.

const std = @import("std");
const Io = std.Io;
const linux = std.os.linux;
const Status = @import("io").system.Status;
const Evidence = @import("Evidence.zig");
const Task = @import("../Task.zig");
const Watch = @import("Watch.zig");
const Replacements = @This();

/// By inode.
files: Watch.Map(File) = .empty,
/// By `Name.key`.
deleted: Watch.Map(Watch.Event) = .empty,

const File = struct {
    created: Watch.Event,
    is_temporary: bool,
    /// The latest write since the file was synced.
    unsynced: ?Evidence.Spot = null,
    /// With the depth of the function that was running at both the creation and the rename.
    renamed: ?struct { how: Evidence.Replacement, depth: usize } = null,
};

pub const Name = struct {
    dir: Io.Dir,
    path: []const u8,

    fn status(name: Name) Status {
        return .at(name.dir.handle, &(std.posix.toPosixPath(name.path) catch return .{ .kind = 0, .size = 0 }));
    }

    fn key(name: Name) u64 {
        return std.hash.Wyhash.hash(Status.at(name.dir.handle, ".").inode, name.path);
    }
};

fn keyOf(status: Status) ?u64 {
    return if (status.kind == linux.S.IFREG and status.inode != 0) status.inode ^ status.device << 20 else null;
}

fn fileAt(replacements: *const Replacements, status: Status) ?*File {
    return replacements.files.getPtr(keyOf(status) orelse return null);
}

pub fn noteCreation(
    replacements: *Replacements,
    watch: *Watch,
    task: *const Task,
    fd: linux.fd_t,
    is_temporary: bool,
) void {
    const status: Status = .of(fd);
    // Opening a file that has contents makes no new version of it.
    if (status.size > 0) return;
    const file: File = .{ .created = watch.now(task), .is_temporary = is_temporary };
    watch.put(&replacements.files, keyOf(status) orelse return, file);
}

pub fn noteWrite(replacements: *Replacements, watch: *Watch, task: *const Task, fd: linux.fd_t) void {
    if (replacements.files.count() == 0) return;
    const file = replacements.fileAt(.of(fd)) orelse return;
    const at = watch.spotOf(task);
    file.unsynced = at;
    var renamed = file.renamed orelse return;
    file.renamed = null;
    // A program may well go on appending to the file, once the function that replaced it has returned.
    if (at.task != file.created.at.task or depthSince(watch, file.created) != renamed.depth) return;
    renamed.how.flaw = .written_later;
    renamed.how.other = at;
    watch.report(.{ .replaced = renamed.how });
}

pub fn noteSync(replacements: *Replacements, fd: linux.fd_t) void {
    (replacements.fileAt(.of(fd)) orelse return).unsynced = null;
}

pub fn noteDeletion(replacements: *Replacements, watch: *Watch, task: *const Task, name: Name) void {
    watch.put(&replacements.deleted, name.key(), watch.now(task));
}

/// Asks the kernel what `noteRename` needs to know of the time before.
pub fn exists(name: Name) bool {
    return keyOf(name.status()) != null;
}

pub fn noteRename(
    replacements: *Replacements,
    watch: *Watch,
    task: *const Task,
    from: Name,
    to: Name,
    existed: bool,
) void {
    const key = keyOf(to.status()) orelse return;
    const file = replacements.files.getPtr(key) orelse return;
    const old_name, const new_name = .{ Io.Dir.path.basename(from.path), Io.Dir.path.basename(to.path) };
    const at = watch.spotOf(task);
    const deletion = replacements.deleted.fetchRemove(to.key());
    const was_deleted = deletion != null and deletion.?.value.at.task == at.task and
        depthSince(watch, deletion.?.value) >= depthSince(watch, file.created);
    const is_temporary = file.is_temporary or looksTemporary(old_name, new_name);
    // Moving a file, or putting a log aside, replaces nothing that the program wants to keep.
    if (!is_temporary and (isPutAside(old_name, new_name) or !existed and !was_deleted)) {
        _ = replacements.files.remove(key);
        return;
    }
    var how: Evidence.Replacement = .{
        .flaw = .not_synced,
        .renamed = at,
        .other = at,
        .meeting = watch.meeting(file.created, at),
        .has_temporary_name = is_temporary,
    };
    file.renamed = if (how.meeting != null) .{ .how = how, .depth = depthSince(watch, file.created) } else null;
    file.is_temporary = false;
    if (file.unsynced == null and !was_deleted) return;
    if (file.unsynced == null) how.flaw = .target_deleted;
    how.other = file.unsynced orelse deletion.?.value.at;
    file.unsynced = null;
    watch.report(.{ .replaced = how });
}

fn depthSince(watch: *const Watch, event: Watch.Event) usize {
    return watch.s.hooks.?.first_call_since(event.calls).depth;
}

/// Whether the new name only adds to the old one, or has another number.
fn isPutAside(old_name: []const u8, new_name: []const u8) bool {
    var rest = new_name;
    for (old_name) |c| if (!std.ascii.isDigit(c)) {
        rest = rest[1 + (std.mem.findScalar(u8, rest, c) orelse return false) ..];
    };
    return !std.mem.eql(u8, old_name, new_name) and
        std.mem.startsWith(u8, new_name, old_name[0..@min(1, old_name.len)]);
}

/// Whether the file is called like a draft of the one that it becomes.
fn looksTemporary(old_name: []const u8, new_name: []const u8) bool {
    if (std.mem.endsWith(u8, old_name, "~")) return true;
    var words = std.mem.tokenizeAny(u8, old_name, "._- ");
    const marks = [_][]const u8{ "tmp", "temp", "new", "next", "part", "partial", "staging", "swp" };
    while (words.next()) |word| for (marks) |mark| {
        const is_mark = std.ascii.eqlIgnoreCase(std.mem.trimEnd(u8, word, "0123456789"), mark);
        if (is_mark and std.ascii.findIgnoreCase(new_name, mark) == null) return true;
    };
    return false;
}

test isPutAside {
    for ([_][]const u8{ "app.log.1", "app.1.log", "app.log.old" }) |name|
        try std.testing.expect(isPutAside("app.log", name));
    try std.testing.expect(isPutAside("app.1.log", "app.2.log"));
    try std.testing.expect(!isPutAside("data.compact", "data") and !isPutAside("data.17", "data"));
}

test looksTemporary {
    for ([_][]const u8{ "config.tmp", ".config.TMP42", "config~", "tmp-1f", "config.new" }) |name|
        try std.testing.expect(looksTemporary(name, "config"));
    for ([_][2][]const u8{ .{ "attempt", "done" }, .{ "part1", "part2" }, .{ "app.log", "app.1.log" } }) |names|
        try std.testing.expect(!looksTemporary(names[0], names[1]));
}

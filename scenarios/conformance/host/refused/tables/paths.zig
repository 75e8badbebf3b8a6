//! Refusals of the calls that look at a file or change its attributes.

const supervisor = @import("../../../fixtures/supervisor.zig");
const data = @import("../work/data.zig");
const paths = @import("../work/paths.zig");
const refusal = @import("../refusal.zig");
const Row = @import("../Row.zig");
const Work = @import("../Trial.zig").Work;
const fail = refusal.fail;

const statx_work = [_]Work{ data.read_write, data.pipe, data.copy, data.send_file, data.map };
const chmods = [_][]const u8{ "chmod", "fchmod", "fchmodat", "fchmodat2" };
const chowns = [_][]const u8{ "chown", "lchown", "fchown", "fchownat" };

pub const rows = [_]Row{
    // Before Linux 4.11, and WSL 1.
    .{
        .name = "without-statx",
        .rules = fail(.NOSYS, &.{"statx"}),
        .optional = &statx_work,
        .usual = &.{ paths.stat, paths.open, paths.make_path },
        .unnamed = &.{data.copy_file},
    },
    // Docker before 18.04.
    .{
        .name = "with-statx-denied",
        .rules = fail(.PERM, &.{"statx"}),
        .optional = &.{ data.pipe, data.copy },
        .usual = &.{paths.stat},
    },
    // Some cluster file systems.
    .{ .name = "with-statx-unsupported", .rules = fail(.OPNOTSUPP, &.{"statx"}), .unnamed = &.{paths.stat} },
    // Before Linux 5.6.
    .{
        .name = "without-openat2",
        .on = &.{ .@"an-old-kernel", .gvisor },
        .rules = fail(.NOSYS, &.{"openat2"}),
        .optional = &.{paths.open},
    },
    .{
        .name = "with-openat2-denied",
        .on = &.{.@"an-old-container"},
        .rules = fail(.PERM, &.{"openat2"}),
        .optional = &.{paths.open},
    },
    // RESOLVE_CACHED, before Linux 5.12.
    .{
        .name = "without-cached-lookups",
        .inspection = .{ .call = "openat2", .answer = refuseCachedLookups },
        .optional = &.{paths.open},
    },
    // Before Linux 5.8.
    .{
        .name = "without-faccessat2",
        .on = &.{.@"an-old-kernel"},
        .rules = fail(.NOSYS, &.{"faccessat2"}),
        .optional = &.{paths.plain_access},
        .usual = &.{paths.access},
    },
    .{
        .name = "with-faccessat2-denied",
        .on = &.{.@"an-old-container"},
        .rules = fail(.PERM, &.{"faccessat2"}),
        .optional = &.{paths.plain_access},
        .usual = &.{paths.access},
    },
    // Before Linux 6.6.
    .{
        .name = "without-fchmodat2",
        .on = &.{ .@"an-old-kernel", .gvisor },
        .rules = fail(.NOSYS, &.{"fchmodat2"}),
        .usual = &.{paths.permissions},
    },
    .{
        .name = "with-fchmodat2-denied",
        .on = &.{.@"an-old-container"},
        .rules = fail(.PERM, &.{"fchmodat2"}),
        .usual = &.{paths.permissions},
    },
    // FAT.
    .{ .name = "with-modes-denied", .rules = fail(.PERM, &chmods), .usual = &.{paths.permissions} },
    // SMB shares, and FUSE servers for object stores.
    .{ .name = "without-modes", .rules = fail(.OPNOTSUPP, &chmods), .unnamed = &.{paths.permissions} },
    // A user namespace or an NFS server that does not know the id.
    .{ .name = "with-an-unknown-id", .rules = fail(.INVAL, &chowns), .unnamed = &.{paths.owner} },
    // FAT, and NFS with root_squash.
    .{ .name = "with-owners-denied", .rules = fail(.PERM, &chowns), .usual = &.{paths.owner} },
    // FAT, for a user who has not mounted it.
    .{ .name = "with-times-denied", .rules = fail(.PERM, &.{"utimensat"}), .usual = &.{paths.times} },
    // FUSE servers for object stores.
    .{ .name = "without-times", .rules = fail(.OPNOTSUPP, &.{"utimensat"}), .unnamed = &.{paths.times} },
};

fn refuseCachedLookups(call: supervisor.Call) ?usize {
    const how = call.pointer(?*align(1) const [3]u64, 2) orelse return null;
    const resolve_cached = 0x20;
    return if (how[2] >= resolve_cached) supervisor.failure(.INVAL) else null;
}

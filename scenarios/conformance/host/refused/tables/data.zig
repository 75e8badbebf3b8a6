//! Refusals of the calls that move, map, sync and lock a file's bytes.

const std = @import("std");
const linux = std.os.linux;
const filters = @import("../../../fixtures/filters.zig");
const data = @import("../work/data.zig");
const names = @import("../work/names.zig");
const paths = @import("../work/paths.zig");
const process = @import("../work/process.zig");
const refusal = @import("../refusal.zig");
const Row = @import("../Row.zig");
const Work = @import("../Trial.zig").Work;
const bitsOf = refusal.bitsOf;
const differsFrom = refusal.differsFrom;
const equals = refusal.equals;
const fail = refusal.fail;
const failCommands = refusal.failCommands;
const failEachIf = refusal.failEachIf;
const failIf = refusal.failIf;
const failOpens = refusal.failOpens;
const hasBitOf = refusal.hasBitOf;

const copiers = [_]Work{ data.copy, data.copy_file };
const transfers = [_]Work{ data.read_write, data.pipe };
const vectored = [_][]const u8{ "preadv2", "pwritev2" };
const splices = [_][]const u8{ "sendfile", "splice", "tee", "vmsplice" };
const syncs = [_][]const u8{ "fsync", "fdatasync" };
const no_clones = failIf(.OPNOTSUPP, "ioctl", &.{equals(1, 0x40049409)}) ++ // FICLONE
    failIf(.OPNOTSUPP, "ioctl", &.{equals(1, 0x4020940d)}); // FICLONERANGE
const waits_at_offset = [_]filters.Test{ hasBitOf(5, linux.RWF.NOWAIT), differsFrom(3, std.math.maxInt(u32)) };
const maps_the_file = equals(1, data.map_len);
const map_shared = 0x1;
const map_populate = 0x8000;
const ofd_commands = [_]u32{ 36, 37, 38 };
const posix_lock_commands = [_]u32{ linux.F.GETLK, linux.F.SETLK, linux.F.SETLKW };

pub const rows = [_]Row{
    // Before Linux 4.5.
    .{
        .name = "without-copy-file-range",
        .on = &.{.gvisor},
        .rules = fail(.NOSYS, &.{"copy_file_range"}) ++ no_clones,
        .optional = &copiers,
    },
    // Between two file systems, except from Linux 5.3 to 5.18.
    .{
        .name = "across-file-systems",
        .on = &.{.@"an-old-kernel"},
        .rules = fail(.XDEV, &.{"copy_file_range"}) ++ no_clones,
        .optional = &copiers,
    },
    .{
        .name = "with-copy-file-range-unsupported",
        .on = &.{.nfs},
        .rules = fail(.OPNOTSUPP, &.{"copy_file_range"}) ++ no_clones,
        .optional = &copiers,
    },
    // Docker before 17.06.
    .{ .name = "with-copy-file-range-denied", .rules = fail(.PERM, &.{"copy_file_range"}), .optional = &copiers },
    // overlayfs and the kernel's own files, on some kernels from 5.3 to 5.18. It looks like the end of the file.
    .{ .name = "with-copy-file-range-idle", .rules = fail(.SUCCESS, &.{"copy_file_range"}), .optional = &copiers },
    // eCryptfs, and other file systems that cannot splice, from Linux 5.10 on.
    .{
        .name = "with-splicing-invalid",
        .rules = fail(.INVAL, &(splices ++ .{"copy_file_range"})),
        .optional = &(copiers ++ .{ data.send_file, data.pipe }),
    },
    // Emulators, and library kernels.
    .{
        .name = "without-splicing",
        .rules = fail(.NOSYS, &(splices ++ .{"copy_file_range"})),
        .optional = &(copiers ++ .{data.send_file}),
    },
    // A filter that lists only the calls that it allows.
    .{ .name = "with-splicing-denied", .rules = fail(.PERM, &splices), .optional = &.{ data.copy, data.send_file } },
    // A user who is over fs.pipe-user-pages-soft.
    .{
        .name = "with-larger-pipes-denied",
        .rules = failIf(.PERM, "fcntl", &.{equals(1, linux.F.SETPIPE_SZ)}),
        .is_unasked = true,
        .optional = &.{ data.send_file, process.spawn },
    },
    // Before Linux 4.6, and qemu-user.
    .{ .name = "without-preadv2", .rules = fail(.NOSYS, &vectored), .optional = &transfers },
    // Docker before 17.06.
    .{ .name = "with-preadv2-denied", .rules = fail(.PERM, &vectored), .optional = &transfers },
    // RWF_NOWAIT on tmpfs and FUSE, and on pipes before Linux 6.4.
    .{
        .name = "without-transfer-flags",
        .on = &.{ .@"an-old-kernel", .nfs },
        .rules = failEachIf(.OPNOTSUPP, &vectored, &.{differsFrom(5, 0)}),
        .optional = &(transfers ++ .{data.send_file}),
    },
    // RWF_NOWAIT for a buffered write on ext4, and for any transfer in some emulators.
    .{
        .name = "with-nowait-invalid",
        .rules = failEachIf(.INVAL, &vectored, &.{hasBitOf(5, linux.RWF.NOWAIT)}),
        .optional = &transfers,
    },
    // A file that is not in the page cache, and does not stay there.
    .{
        .name = "with-nothing-cached",
        .rules = failEachIf(.AGAIN, &vectored, &waits_at_offset),
        .optional = &.{ data.read_write, data.send_file },
    },
    // tmpfs before Linux 6.6, and ZFS before 0.8.
    .{
        .name = "without-direct-io",
        .rules = failOpens(.INVAL, .{ .DIRECT = true }) ++
            failIf(.INVAL, "fcntl", &.{ equals(1, linux.F.SETFL), hasBitOf(2, bitsOf(.{ .DIRECT = true })) }),
        .optional = &.{ data.read_write, data.copy_file },
    },
    // Another user's file.
    .{
        .name = "with-noatime-denied",
        .rules = failOpens(.PERM, .{ .NOATIME = true }),
        .is_unasked = true,
        .optional = &.{ data.read_write, paths.open },
    },
    // Before version 4.2 of NFS. Also ZFS and many FUSE servers.
    .{
        .name = "without-fallocate",
        .on = &.{.nfs},
        .rules = fail(.OPNOTSUPP, &.{"fallocate"}),
        .optional = &.{ data.length, data.read_write, data.copy_file, data.map },
    },
    // Some FUSE servers.
    .{ .name = "with-fallocate-invalid", .rules = fail(.INVAL, &.{"fallocate"}), .optional = &.{data.length} },
    // WSL 1, and library kernels.
    .{
        .name = "without-cache-hints",
        .rules = fail(.NOSYS, &.{ "fadvise64", "readahead", "sync_file_range", "mincore", "fallocate" }),
        .optional = &.{ data.read_write, data.copy, data.sync, data.length },
    },
    // FUSE servers for object stores.
    .{ .name = "with-truncating-denied", .rules = fail(.PERM, &.{"ftruncate"}), .usual = &.{data.length} },
    // FUSE with direct_io. 9p and VirtualBox's shared folders answer EINVAL.
    .{
        .name = "without-shared-maps",
        .rules = failIf(.NODEV, "mmap", &.{ maps_the_file, hasBitOf(3, map_shared) }),
        .unnamed = &.{data.map},
    },
    .{
        .name = "with-shared-maps-invalid",
        .rules = failIf(.INVAL, "mmap", &.{ maps_the_file, hasBitOf(3, map_shared) }),
        .unnamed = &.{data.map},
    },
    // Library kernels. std says that the option is then ignored.
    .{
        .name = "without-populate",
        .rules = failIf(.INVAL, "mmap", &.{ maps_the_file, hasBitOf(3, map_populate) }),
        .optional = &.{data.map},
    },
    // A file system that cannot sync, such as some SMB shares and VirtualBox's shared folders.
    .{
        .name = "with-fsync-invalid",
        .rules = fail(.INVAL, &syncs),
        .optional = &.{names.atomic_replace},
        .unnamed = &.{data.sync},
    },
    .{ .name = "with-fsync-unsupported", .rules = fail(.OPNOTSUPP, &syncs), .unnamed = &.{data.sync} },
    // Before Linux 3.15, and WSL 1.
    .{ .name = "without-ofd-locks", .rules = failCommands(.INVAL, &ofd_commands), .optional = &.{data.lock} },
    // Lustre without its flock option.
    .{
        .name = "without-locks",
        .rules = fail(.NOSYS, &.{"flock"}) ++ failCommands(.NOSYS, &(ofd_commands ++ posix_lock_commands)),
        .usual = &.{data.lock},
    },
    // Some SMB shares and FUSE servers.
    .{
        .name = "with-locks-unsupported",
        .rules = fail(.OPNOTSUPP, &.{"flock"}) ++ failCommands(.OPNOTSUPP, &(ofd_commands ++ posix_lock_commands)),
        .usual = &.{data.lock},
    },
};

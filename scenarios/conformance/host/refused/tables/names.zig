//! Refusals of the calls that make and move names.

const linux = @import("std").os.linux;
const filters = @import("../../../fixtures/filters.zig");
const data = @import("../work/data.zig");
const names = @import("../work/names.zig");
const refusal = @import("../refusal.zig");
const Row = @import("../Row.zig");
const differsFrom = refusal.differsFrom;
const fail = refusal.fail;
const failIf = refusal.failIf;
const failOpens = refusal.failOpens;
const hasBitOf = refusal.hasBitOf;

const no_tmpfile = failOpens(.OPNOTSUPP, .{ .TMPFILE = true });
const no_rename_flags = failIf(.INVAL, "renameat2", &.{differsFrom(4, 0)});
const links = [_][]const u8{ "link", "linkat" };
const symlinks = [_][]const u8{ "symlink", "symlinkat" };
const no_empty_path = failIf(.NOENT, "linkat", &.{hasBitOf(4, linux.AT.EMPTY_PATH)});

pub const rows = [_]Row{
    // Also many FUSE servers, and ZFS before 2.2.
    .{
        .name = "without-rename-flags",
        .on = &.{.nfs},
        .rules = no_rename_flags,
        .optional = &.{names.rename},
        .usual = &.{names.rename_preserve},
    },
    // Before Linux 3.15, and WSL 1. Some architectures have no other call to rename with.
    .{
        .name = "without-renameat2",
        .rules = if (filters.named("renameat") != null) fail(.NOSYS, &.{"renameat2"}) else no_rename_flags,
        .optional = &.{ names.rename, names.atomic_replace },
        .usual = &.{names.rename_preserve},
    },
    // Some FUSE servers.
    .{
        .name = "with-rename-flags-unsupported",
        .rules = failIf(.OPNOTSUPP, "renameat2", &.{differsFrom(4, 0)}),
        .usual = &.{names.rename_preserve},
    },
    // A filter that is older than the call.
    .{
        .name = "with-renameat2-denied",
        .rules = failIf(.PERM, "renameat2", &.{differsFrom(4, 0)}),
        .usual = &.{names.rename_preserve},
    },
    // VirtualBox's shared folders.
    .{
        .name = "without-rename-flags-or-links",
        .rules = no_rename_flags ++ no_tmpfile ++ fail(.PERM, &links),
        .usual = &.{ names.rename_preserve, names.atomic_link },
    },
    // A directory in a lower layer of overlayfs.
    .{
        .name = "across-layers",
        .rules = fail(.XDEV, &.{ "rename", "renameat", "renameat2" }),
        .usual = &.{names.rename_dir},
    },
    // Also FUSE, and overlayfs before Linux 6.10.
    .{
        .name = "without-tmpfile",
        .on = &.{ .nfs, .gvisor },
        .rules = no_tmpfile,
        .optional = &.{ names.atomic_link, names.atomic_replace, data.copy_file },
    },
    // Before Linux 3.11, which sees only the O_DIRECTORY in the flag.
    .{ .name = "before-tmpfile", .rules = failOpens(.ISDIR, .{ .TMPFILE = true }), .optional = &.{names.atomic_link} },
    // Emulators that do not know the flag.
    .{
        .name = "with-tmpfile-invalid",
        .rules = failOpens(.INVAL, .{ .TMPFILE = true }),
        .optional = &.{names.atomic_replace},
        .unnamed = &.{names.atomic_link},
    },
    // FAT.
    .{
        .name = "with-links-denied",
        .rules = no_tmpfile ++ fail(.PERM, &(links ++ symlinks)),
        .optional = &.{ names.atomic_link, names.atomic_replace, names.rename_preserve },
        .usual = &.{ names.link, names.link_file, names.symlink },
    },
    // SMB shares, and FUSE servers for object stores.
    .{
        .name = "without-links",
        .rules = no_tmpfile ++ fail(.OPNOTSUPP, &(links ++ symlinks)),
        .optional = &.{names.atomic_link},
        .usual = &.{ names.link, names.link_file },
        .unnamed = &.{names.symlink},
        .named = Row.denied,
    },
    // For a process without CAP_DAC_READ_SEARCH, before Linux 6.10.
    .{
        .name = "without-links-by-descriptor",
        .on = &.{ .@"an-old-kernel", .@"an-old-container" },
        .rules = no_empty_path,
        .usual = &.{ names.link_file, names.atomic_link },
    },
};

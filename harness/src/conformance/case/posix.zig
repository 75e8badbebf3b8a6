//! The system calls of POSIX, through `system`, and those of Linux alone, through `linux`. See os.zig.

const builtin = @import("builtin");
const std = @import("std");
const root = @import("root");

/// False on Linux too if the runner is built with `-Dposix-only`, to test the path of other systems.
pub const is_linux = builtin.os.tag == .linux and !(@hasDecl(root, "is_posix_only") and root.is_posix_only);

pub const linux = if (is_linux) std.os.linux else @compileError("this needs Linux: mark its case with onlyOnLinux()");
/// libc, or Linux's own calls in a program without libc.
pub const system = if (builtin.os.tag != .windows) std.posix.system else @compileError("mark this case with onlyOnPosix()");

pub const Handle = std.posix.fd_t;
pub const Pid = std.posix.pid_t;

/// Of a call through `system` or `linux`. The kernel's results are unsigned, and libc's are signed.
pub fn errno(result: anytype) std.posix.E {
    return if (@typeInfo(@TypeOf(result)).int.signedness == .unsigned) linux.errno(result) else std.c.errno(result);
}

/// The result of a call that succeeded.
pub fn succeeded(result: anytype) ?usize {
    return if (errno(result) == .SUCCESS) @intCast(result) else null;
}

// The calls that std spells differently, or does not have, for one of the two.

const Result = if (builtin.link_libc) c_int else usize;

pub fn fcntl(handle: Handle, command: i32, argument: usize) Result {
    return system.fcntl(handle, command, argument);
}

pub fn umask(mask: std.posix.mode_t) void {
    _ = if (builtin.link_libc) std.c.umask(mask) else linux.syscall1(.umask, mask);
}

pub fn mkfifoat(dir: Handle, name: [*:0]const u8, mode: std.posix.mode_t) Result {
    return if (builtin.link_libc) libc.mkfifoat(dir, name, mode) else linux.mknodat(dir, name, linux.S.IFIFO | mode, 0);
}

pub fn getpgid(pid: Pid) Result {
    return if (builtin.link_libc) libc.getpgid(pid) else linux.getpgid(pid);
}

pub fn waitpid(pid: Pid, status: *u32, flags: u31) Result {
    return system.waitpid(pid, @ptrCast(status), flags);
}

/// Without libc, a 32-bit system has a call of its own for that.
pub fn position(handle: Handle) ?u64 {
    if (builtin.link_libc or @sizeOf(usize) == 8) {
        const result = system.lseek(handle, 0, std.posix.SEEK.CUR);
        return if (errno(result) == .SUCCESS) @intCast(result) else null;
    }
    var found: u64 = undefined;
    return if (linux.llseek(handle, 0, @ptrCast(&found), linux.SEEK.CUR) == 0) found else null;
}

pub fn isOpen(handle: Handle) bool {
    return errno(fcntl(handle, std.posix.F.GETFD, 0)) == .SUCCESS;
}

/// A case's process may have so many descriptors.
pub const most_descriptors = 4096;

const libc = struct {
    extern "c" fn mkfifoat(dir: Handle, name: [*:0]const u8, mode: std.posix.mode_t) c_int;
    extern "c" fn getpgid(pid: Pid) Pid;
};

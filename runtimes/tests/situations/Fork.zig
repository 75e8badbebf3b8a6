//! A forked copy of the process that calls one function, and dies with the thread that forked it.

const std = @import("std");
const linux = std.os.linux;
const Runtime = @import("Runtime.zig");
const Fork = @This();

id: linux.pid_t,
stderr: linux.fd_t,

/// The child exits with 0 if the function returns, and with 1 if it fails.
pub fn start(function: anytype, arguments: std.meta.ArgsTuple(@TypeOf(function))) !Fork {
    const pipe = try Runtime.pipe();
    defer _ = linux.close(pipe[1].handle);
    const forked = linux.fork();
    if (linux.errno(forked) != .SUCCESS) return error.ForkFailed;
    if (forked != 0) return .{ .id = @intCast(forked), .stderr = pipe[0].handle };

    _ = linux.prctl(@intFromEnum(linux.PR.SET_PDEATHSIG), @intFromEnum(linux.SIG.KILL), 0, 0, 0);
    _ = linux.setrlimit(.CORE, &.{ .cur = 0, .max = 0 });
    _ = linux.dup3(pipe[1].handle, linux.STDERR_FILENO, 0);
    @as(anyerror!void, @call(.auto, function, arguments)) catch |err| fail(@errorName(err));
    linux.exit_group(0);
}

/// For the child.
pub fn fail(reason: []const u8) noreturn {
    _ = linux.write(linux.STDERR_FILENO, reason.ptr, reason.len);
    linux.exit_group(1);
}

pub const Outcome = struct { status: u32, stderr: []const u8 };

/// Keeps the thread until the child has ended.
pub fn wait(child: Fork) !Outcome {
    defer _ = linux.close(child.stderr);
    var text: std.ArrayList(u8) = .empty;
    while (true) {
        var buffer: [4096]u8 = undefined;
        const len = try std.posix.read(child.stderr, &buffer);
        if (len == 0) break;
        try text.appendSlice(Runtime.gpa, buffer[0..len]);
    }
    var status: u32 = undefined;
    while (true) switch (linux.errno(linux.syscall4(.wait4, @intCast(child.id), @intFromPtr(&status), 0, 0))) {
        .SUCCESS => return .{ .status = status, .stderr = text.items },
        .INTR => {},
        else => return error.NoChild,
    };
}

pub fn expectSuccess(child: Fork) !void {
    const outcome = try child.wait();
    if (outcome.status != 0) return reject(outcome);
}

pub fn reject(outcome: Outcome) error{WrongOutcome} {
    std.debug.print("the child ended with wait status 0x{x}, and wrote:\n{s}\n", .{ outcome.status, outcome.stderr });
    return error.WrongOutcome;
}

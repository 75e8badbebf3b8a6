//! Seccomp filters, which hold for the calling thread and for the threads that it starts.

const linux = @import("std").os.linux;

pub const Instruction = extern struct { code: u16, if_true: u8 = 0, if_false: u8 = 0, operand: u32 };
pub const load_word = 0x20;
pub const jump_if_equal = 0x15;
pub const give = 0x06;

/// Answers each `call` with `action`, and allows all others.
pub fn onCall(call: linux.SYS, action: u32) [4]Instruction {
    return .{
        .{ .code = load_word, .operand = @offsetOf(linux.SECCOMP.data, "nr") },
        .{ .code = jump_if_equal, .if_false = 1, .operand = @intCast(@intFromEnum(call)) },
        .{ .code = give, .operand = action },
        .{ .code = give, .operand = linux.SECCOMP.RET.ALLOW },
    };
}

pub fn failWith(code: linux.E) u32 {
    return linux.SECCOMP.RET.ERRNO | @as(u32, @intFromEnum(code));
}

/// Returns the listener, if `flags` ask for one.
pub fn install(filter: []const Instruction, flags: u32) error{NoSeccomp}!linux.fd_t {
    const program: extern struct { len: u16, filter: [*]const Instruction } = .{ .len = @intCast(filter.len), .filter = filter.ptr };
    _ = linux.prctl(@intFromEnum(linux.PR.SET_NO_NEW_PRIVS), 1, 0, 0, 0);
    const returned = linux.seccomp(linux.SECCOMP.SET_MODE_FILTER, flags, &program);
    return if (linux.errno(returned) == .SUCCESS) @intCast(returned) else error.NoSeccomp;
}

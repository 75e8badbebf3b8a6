//! Seccomp filters, which hold for the calling thread and for the threads that it starts.

const linux = @import("std").os.linux;

pub const Instruction = extern struct { code: u16, if_true: u8 = 0, if_false: u8 = 0, operand: u32 };
const load_word = 0x20;
const jump_if_equal = 0x15;
const give = 0x06;

/// Answers each `call` with `action`, and allows all others.
pub fn onCall(call: linux.SYS, action: u32) [4]Instruction {
    return .{
        .{ .code = load_word, .operand = @offsetOf(linux.SECCOMP.data, "nr") },
        .{ .code = jump_if_equal, .if_false = 1, .operand = @intCast(@intFromEnum(call)) },
        .{ .code = give, .operand = action },
        .{ .code = give, .operand = linux.SECCOMP.RET.ALLOW },
    };
}

/// Fails each `call` with `code`. The latest filter for a call decides its error.
pub fn refuse(call: linux.SYS, code: linux.E) error{SkipZigTest}!void {
    _ = install(&onCall(call, failWith(code)), 0) catch return error.SkipZigTest;
}

pub const Match = enum(u16) { equals = jump_if_equal, has_bit_of = 0x45 };

/// `refuse` for the calls in which `argument`, such as "arg2", matches `value`.
pub fn refuseIf(
    call: linux.SYS,
    comptime argument: []const u8,
    match: Match,
    value: u32,
    code: linux.E,
) error{SkipZigTest}!void {
    _ = install(&.{
        .{ .code = load_word, .operand = @offsetOf(linux.SECCOMP.data, "nr") },
        .{ .code = jump_if_equal, .if_false = 3, .operand = @intCast(@intFromEnum(call)) },
        .{ .code = load_word, .operand = @offsetOf(linux.SECCOMP.data, argument) },
        .{ .code = @intFromEnum(match), .if_false = 1, .operand = value },
        .{ .code = give, .operand = failWith(code) },
        .{ .code = give, .operand = linux.SECCOMP.RET.ALLOW },
    }, 0) catch return error.SkipZigTest;
}

fn failWith(code: linux.E) u32 {
    return linux.SECCOMP.RET.ERRNO | @as(u32, @intFromEnum(code));
}

/// Returns the listener, if `flags` ask for one.
pub fn install(filter: []const Instruction, flags: u32) error{NoSeccomp}!linux.fd_t {
    const Program = extern struct { len: u16, filter: [*]const Instruction };
    const program: Program = .{ .len = @intCast(filter.len), .filter = filter.ptr };
    _ = linux.prctl(@intFromEnum(linux.PR.SET_NO_NEW_PRIVS), 1, 0, 0, 0);
    const returned = linux.seccomp(linux.SECCOMP.SET_MODE_FILTER, flags, &program);
    return if (linux.errno(returned) == .SUCCESS) @intCast(returned) else error.NoSeccomp;
}

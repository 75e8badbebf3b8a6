//! The place where a flow of control left off.
//!
//! A switch is inlined and declares every register clobbered, so the compiler saves only the
//! values that are live at that call site. What the compiler keeps no value in belongs to the
//! thread and is not switched: the floating-point control and status words, the signal mask, and
//! the matrix state of AMX and SME.

const std = @import("std");
const builtin = @import("builtin");
const arch = builtin.cpu.arch;
const Context = @This();

/// Stack pointer, frame pointer and program counter, in the order that the assembly expects.
registers: [3]usize,

pub const stack_alignment = 16;

/// Must end by switching away: there is nothing to return to.
pub const Entry = *const fn (argument: *anyopaque) callconv(.c) noreturn;

/// What `launch` finds at the top of a new stack.
const Launch = extern struct { argument: *anyopaque, entry: Entry };

/// A context that calls `entry(argument)` on `stack` when it is first switched to.
pub fn init(stack: []u8, entry: Entry, argument: *anyopaque) Context {
    std.debug.assert(stack.len >= @sizeOf(Launch) + stack_alignment);
    const top = std.mem.alignBackward(usize, @intFromPtr(stack.ptr) + stack.len, stack_alignment);
    const first: *Launch = @ptrFromInt(top - @sizeOf(Launch));
    first.* = .{ .argument = argument, .entry = entry };
    return .{ .registers = .{ @intFromPtr(first), 0, @intFromPtr(&launch) } };
}

/// Only meaningful while the context is not running.
pub fn stackPointer(context: *const Context) usize {
    return context.registers[0];
}

/// Saves the caller in `from` and continues `to`. Returns, perhaps on another thread, when
/// something switches back to `from`.
pub inline fn switchTo(from: *Context, to: *const Context) void {
    if (comptime mayUse(.egpr)) switchInCall(from, to) else switchInline(from, to);
}

/// APX adds r16 to r31, which Zig's clobbers cannot name. The C convention lets a call destroy them.
noinline fn switchInCall(from: *Context, to: *const Context) callconv(.c) void {
    switchInline(from, to);
}

/// Zig's own x86 backend uses neither APX nor AVX-512, and heeds the clobbers of x87.
fn mayUse(comptime feature: std.Target.x86.Feature) bool {
    return arch == .x86_64 and builtin.zig_backend == .stage2_llvm and builtin.cpu.has(.x86, feature);
}

inline fn switchInline(from: *Context, to: *const Context) void {
    switch (arch) {
        .x86_64 => switchX86(from, to),
        .aarch64 => switchAarch64(from, to),
        else => @compileError("the context switch supports x86_64 and aarch64"),
    }
}

/// The clobbers cannot name the mask registers, and LLVM ignores their names for the x87 stack.
/// So each of those is an output that nothing reads. That takes all 15 outputs that Zig allows,
/// and the two argument registers are kept by hand, below the red zone.
inline fn switchX86(from: *Context, to: *const Context) void {
    const code =
        \\ leaq -128(%%rsp), %%rsp
        \\ pushq %%rdi
        \\ pushq %%rsi
        \\ leaq 0f(%%rip), %%rax
        \\ movq %%rsp, 0(%%rdi)
        \\ movq %%rbp, 8(%%rdi)
        \\ movq %%rax, 16(%%rdi)
        \\ movq 0(%%rsi), %%rsp
        \\ movq 8(%%rsi), %%rbp
        \\ jmpq *16(%%rsi)
        \\0:
        \\ popq %%rsi
        \\ popq %%rdi
        \\ leaq 128(%%rsp), %%rsp
    ;
    // The compiler pops the seven x87 outputs, so they must be there.
    const filling_x87 = code ++ "\n fldz\n fldz\n fldz\n fldz\n fldz\n fldz\n fldz";
    if (comptime !mayUse(.x87)) return asm volatile (code
        :
        : [from] "{rdi}" (&from.registers),
          [to] "{rsi}" (&to.registers),
        : clobbers);
    var float: f80 = undefined;
    if (comptime !mayUse(.avx512f)) {
        asm volatile (filling_x87
            : [st0] "={st}" (float),
              [st1] "={st(1)}" (float),
              [st2] "={st(2)}" (float),
              [st3] "={st(3)}" (float),
              [st4] "={st(4)}" (float),
              [st5] "={st(5)}" (float),
              [st6] "={st(6)}" (float),
            : [from] "{rdi}" (&from.registers),
              [to] "{rsi}" (&to.registers),
            : clobbers);
    } else {
        var mask: u16 = undefined;
        asm volatile (filling_x87
            : [st0] "={st}" (float),
              [st1] "={st(1)}" (float),
              [st2] "={st(2)}" (float),
              [st3] "={st(3)}" (float),
              [st4] "={st(4)}" (float),
              [st5] "={st(5)}" (float),
              [st6] "={st(6)}" (float),
              [k0] "={k0}" (mask),
              [k1] "={k1}" (mask),
              [k2] "={k2}" (mask),
              [k3] "={k3}" (mask),
              [k4] "={k4}" (mask),
              [k5] "={k5}" (mask),
              [k6] "={k6}" (mask),
              [k7] "={k7}" (mask),
            : [from] "{rdi}" (&from.registers),
              [to] "{rsi}" (&to.registers),
            : clobbers);
    }
}

/// The link register is kept on the stack by hand, since LLVM does not honour it as a clobber
/// under every name. Linux has no red zone on aarch64.
inline fn switchAarch64(from: *Context, to: *const Context) void {
    // The argument registers come back changed. They are declared as outputs and left out of
    // the clobbers, because LLVM miscompiles a register that is named as both.
    var first: usize = undefined;
    var second: usize = undefined;
    asm volatile (
        \\ str x30, [sp, #-16]!
        \\ mov x2, sp
        \\ adr x3, 0f
        \\ stp x2, x29, [x0]
        \\ str x3, [x0, #16]
        \\ ldp x2, x29, [x1]
        \\ ldr x3, [x1, #16]
        \\ mov sp, x2
        \\ br x3
        \\0:
        \\ ldr x30, [sp], #16
        : [first] "={x0}" (first),
          [second] "={x1}" (second),
        : [from] "{x0}" (&from.registers),
          [to] "{x1}" (&to.registers),
        : clobbers);
}

/// Enters the entry function with a null return address, which is where stack traces stop.
fn launch() callconv(.naked) noreturn {
    switch (arch) {
        .x86_64 => asm volatile (
            \\ movq 0(%%rsp), %%rdi
            \\ movq 8(%%rsp), %%rax
            \\ pushq $0
            \\ jmpq *%%rax
        ),
        .aarch64 => asm volatile (
            \\ ldp x0, x16, [sp]
            \\ mov x30, xzr
            \\ br x16
        ),
        else => comptime unreachable,
    }
}

const clobbers: std.builtin.assembly.Clobbers = all: {
    @setEvalBranchQuota(100_000);
    var all: std.builtin.assembly.Clobbers = .{ .memory = true };
    const Range = struct { []const u8, usize, usize };
    const named: []const []const u8, const numbered: []const Range = switch (arch) {
        .x86_64 => .{
            &.{ "rax", "rbx", "rcx", "rdx", "cc", "fpsr" },
            &.{ .{ "r", 8, 16 }, .{ "zmm", 0, 32 }, .{ "xmm", 0, 16 }, .{ "st", 0, 8 }, .{ "mm", 0, 8 } },
        },
        else => .{
            &.{ "nzcv", "ffr" },
            &.{ .{ "x", 2, 29 }, .{ "v", 0, 32 }, .{ "z", 0, 32 }, .{ "p", 0, 16 } },
        },
    };
    for (named) |name| @field(all, name) = true;
    for (numbered) |range| for (range[1]..range[2]) |number| {
        @field(all, std.fmt.comptimePrint("{s}{d}", .{ range[0], number })) = true;
    };
    break :all all;
};

/// Keeps more integers and floats alive across each switch than either CPU has registers for.
const Juggler = struct {
    own: Context = undefined,
    partner: *Juggler = undefined,
    seed: u64,
    digest: u64 = 0,

    fn juggle(juggler: *Juggler, comptime switching: bool) void {
        var integers: [34]u64 = undefined;
        var floats: [34]f64 = undefined;
        inline for (&integers, &floats, 0..) |*integer, *float, i| {
            integer.* = juggler.seed +% i;
            float.* = @floatFromInt(integer.*);
        }
        for (0..100) |round| {
            inline for (&integers, &floats) |*integer, *float| {
                integer.* = integer.* *% 31 +% round;
                float.* = float.* * 0.5 + @as(f64, @floatFromInt(integer.* % 64));
            }
            if (switching) juggler.own.switchTo(&juggler.partner.own);
        }
        inline for (integers, floats) |integer, float| {
            juggler.digest = juggler.digest *% 33 +% (integer ^ @as(u64, @bitCast(float)));
        }
    }

    fn enter(argument: *anyopaque) callconv(.c) noreturn {
        const juggler: *Juggler = @ptrCast(@alignCast(argument));
        juggler.juggle(true);
        juggler.own.switchTo(&juggler.partner.own);
        unreachable;
    }
};

test "live values survive switches on both sides" {
    var stack: [64 * 1024]u8 = undefined;
    var host: Juggler = .{ .seed = 1 };
    var guest: Juggler = .{ .seed = 1000, .partner = &host };
    host.partner = &guest;
    guest.own = .init(&stack, Juggler.enter, &guest);
    host.juggle(true);
    host.own.switchTo(&guest.own);

    for ([_]Juggler{ host, guest }) |switched| {
        var undisturbed: Juggler = .{ .seed = switched.seed };
        undisturbed.juggle(false);
        try std.testing.expectEqual(undisturbed.digest, switched.digest);
    }
}

test "an entry starts aligned, whatever the ends of its stack" {
    const Probe = struct {
        home: Context = undefined,
        address: usize = 1,

        fn enter(argument: *anyopaque) callconv(.c) noreturn {
            const probe: *@This() = @ptrCast(@alignCast(argument));
            var local: u8 align(stack_alignment) = 0;
            @as(*volatile usize, &probe.address).* = @intFromPtr(&local);
            var ended: Context = undefined;
            ended.switchTo(&probe.home);
            unreachable;
        }
    };
    var stack: [16 * 1024]u8 = undefined;
    for (0..stack_alignment) |cut| {
        var probe: Probe = .{};
        const guest: Context = .init(stack[0 .. stack.len - cut], Probe.enter, &probe);
        probe.home.switchTo(&guest);
        try std.testing.expectEqual(0, probe.address % stack_alignment);
        try std.testing.expect(probe.address - @intFromPtr(&stack) < stack.len);
    }
}

//! Short ways to write the rules of a `Row`.

const linux = @import("std").os.linux;
const filters = @import("../../fixtures/filters.zig");
const Rules = []const filters.Rule;
const Test = filters.Test;

pub fn fail(comptime code: linux.E, comptime calls: []const []const u8) Rules {
    return failEachIf(code, calls, &.{});
}

pub fn failIf(comptime code: linux.E, comptime call: []const u8, comptime tests: []const Test) Rules {
    return &.{.{ .call = filters.named(call), .tests = tests, .action = filters.failWith(code) }};
}

pub fn failEachIf(comptime code: linux.E, comptime calls: []const []const u8, comptime tests: []const Test) Rules {
    var rules: Rules = &.{};
    for (calls) |call| rules = rules ++ failIf(code, call, tests);
    return rules;
}

pub fn failOpens(comptime code: linux.E, comptime flag: linux.O) Rules {
    return failIf(code, "open", &.{hasBitOf(1, bitsOf(flag))}) ++ failIf(code, "openat", &.{hasBitOf(2, bitsOf(flag))});
}

pub fn failCommands(comptime code: linux.E, comptime commands: []const u32) Rules {
    var rules: Rules = &.{};
    for (commands) |command| rules = rules ++ failIf(code, "fcntl", &.{equals(1, command)});
    return rules;
}

pub fn failOptions(comptime level: u32, comptime options: []const u32) Rules {
    var rules: Rules = &.{};
    for (options) |option|
        rules = rules ++ failIf(.NOPROTOOPT, "setsockopt", &.{ equals(1, level), equals(2, option) });
    return rules;
}

pub fn bitsOf(flags: linux.O) u32 {
    return @bitCast(flags);
}

pub fn equals(argument: u3, value: u32) Test {
    return .{ .argument = argument, .match = .equals, .value = value };
}

pub fn differsFrom(argument: u3, value: u32) Test {
    return .{ .argument = argument, .match = .differs_from, .value = value };
}

pub fn hasBitOf(argument: u3, value: u32) Test {
    return .{ .argument = argument, .match = .has_bit_of, .value = value };
}

/// For a host that is too old to have it, so that a runtime with another way meets the refusal.
pub const no_io_uring = fail(.NOSYS, &.{"io_uring_setup"});

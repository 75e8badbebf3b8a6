//! Judges a call that the kernel may have refused.

const std = @import("std");
const Context = @import("iobench").conformance.Context;
const Trial = @This();

t: *Context,
/// The errors that the call may return. Null allows any.
named: ?[]const anyerror,
/// Whether the case goes on to look at what the call did.
checks_effects: bool,

/// Work that a case does several times, since a runtime may remember a refusal. It uses only
/// `t.dir`, which is a new scene each time.
pub const Work = struct {
    name: []const u8,
    cites: []const u8,
    /// Not a pointer, which would have it compiled for systems that skip its cases.
    run: Run,
    /// The errors by which its calls can say that the host does not offer this.
    declines: []const anyerror = &.{},
};

pub const Run = fn (*Context, Trial) anyerror!void;

pub const Outcome = enum {
    /// It must have had its whole effect.
    done,
    /// It must have had no effect.
    refused,
    unchecked,
};

/// `result` is an error union.
pub fn judge(trial: Trial, result: anytype) Outcome {
    const failure: ?anyerror = if (result) |_| null else |err| err;
    if (failure) |err| trial.expectNamed(err);
    return if (!trial.checks_effects) .unchecked else if (failure == null) .done else .refused;
}

/// The value of a call that may be refused, and that has no effect to look for if it is.
pub fn value(trial: Trial, result: anytype) ?@typeInfo(@TypeOf(result)).error_union.payload {
    return result catch |err| {
        trial.expectNamed(err);
        return null;
    };
}

/// For a call that must fail: with `expected`, or because it is refused.
pub fn expectError(trial: Trial, expected: anyerror, result: anytype) void {
    if (result) |_| {
        if (trial.checks_effects) trial.t.expectError(expected, result);
    } else |err| if (err != expected) trial.expectNamed(err);
}

pub fn expectNamed(trial: Trial, err: anyerror) void {
    const named = trial.named orelse return;
    if (named.len == 0) trial.t.fail("unexpected error.{t}", .{err});
    trial.t.expectAnyError(named, err);
}

//! Something that real hosts refuse, and the work in which a runtime may meet that. The rows are in
//! tables/, where the comment on each says which hosts.

const filters = @import("../../fixtures/filters.zig");
const supervisor = @import("../../fixtures/supervisor.zig");
const Work = @import("Trial.zig").Work;
const Row = @This();

/// Follows the work's name in the name of a case.
name: []const u8,
/// The profiles that it is part of.
on: []const Host = &.{},
rules: []const filters.Rule = &.{},
/// For a refusal that depends on what an argument points to.
inspection: ?struct { call: []const u8, answer: supervisor.Answer } = null,
/// Work that can be done without what is refused. One case checks its errors and its effects.
optional: []const Work = &.{},
/// Work whose usual call is refused. One case checks the name of its error, and one its effects.
usual: []const Work = &.{},
/// Work whose error set has no name for the refusal. Only its effects are checked.
unnamed: []const Work = &.{},
/// Errors that name the refusal, besides the work's own and those for EPERM.
named: []const anyerror = &.{},
/// No caller asks for what is refused, so EPERM for it does not mean that the work is denied.
is_unasked: bool = false,
/// glibc aborts or starts no thread on such a host, which is not the runtime's doing.
breaks_libc: bool = false,

pub const Host = enum {
    /// Linux 4.14.
    @"an-old-kernel",
    /// Docker before 20.10.10, whose filter answers EPERM to every call that it does not know.
    @"an-old-container",
    gvisor,
    nfs,
};

pub const denied: []const anyerror = &.{ error.AccessDenied, error.PermissionDenied };

pub fn namedErrors(comptime row: Row, comptime work: Work) []const anyerror {
    for (row.rules) |rule| {
        if (rule.action == filters.failWith(.PERM) and !row.is_unasked) return work.declines ++ row.named ++ denied;
    }
    return work.declines ++ row.named;
}

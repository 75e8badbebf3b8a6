//! How a case failed, read from evidence that any runtime gives: the message, the calls and the stack.

const std = @import("std");
const Severity = @import("iobench").conformance.Rule.Severity;
const Attempt = @import("../Attempt.zig");
const Symptom = @This();

kind: Kind,
/// What tells it from others of its kind: the resource that leaked, an error's name, or the words of a
/// panic or a check.
detail: []const u8 = "",
/// The function and the source line of a crash, if they are known.
place: ?[]const u8 = null,
/// The vtable entry that crashed, hung or returned the error, if that is known.
call: []const u8 = "",
/// The first error that the case would have accepted.
wanted: []const u8 = "",
/// The runtime said that it does not do this.
is_declined: bool = false,

pub const Kind = enum { crash, hang, leak, @"error", missing_error, check };

/// std's text gives each of these a meaning, and programs act on it. Other errors only name a cause.
const promised_errors = [_][]const u8{
    "Canceled", "Timeout", "EndOfStream", "Unseekable", "WouldBlock", "PathAlreadyExists",
};
/// A case is usually inside some of these while another of its tasks goes wrong.
const bystanders = [_][]const u8{
    "await", "cancel",     "groupAwait", "groupCancel",     "sleep",     "futexWaitUncancelable",
    "async", "concurrent", "groupAsync", "groupConcurrent", "futexWait",
};
const stub_words = [_][]const u8{ "todo", "implement", "not supported", "unsupported", "unused" };

pub fn of(arena: std.mem.Allocator, attempt: Attempt) !Symptom {
    const message = std.mem.sliceTo(attempt.message, '\n');
    if (attempt.outcome == .timeout) return .{ .kind = .hang, .call = busyCall(attempt) };
    if (attempt.outcome == .crash) return ofCrash(arena, message, busyCall(attempt));
    // The runtime crashed in a process that the case started.
    if (std.mem.find(u8, attempt.output, "panic: ")) |at|
        return ofCrash(arena, std.mem.sliceTo(attempt.output[at..], '\n'), "");
    if (std.mem.cutPrefix(u8, message, "leak: ")) |rest| {
        var parts = std.mem.tokenizeAny(u8, rest, " 0123456789");
        return .{ .kind = .leak, .detail = parts.next() orelse "" };
    }
    var symptom = ofErrors(attempt, message);
    if (symptom.kind == .check) symptom.detail = try wording(arena, message);
    symptom.is_declined = attempt.outcome == .unsupported;
    return symptom;
}

fn ofCrash(arena: std.mem.Allocator, message: []const u8, call: []const u8) !Symptom {
    const is_stub = for (stub_words) |word| {
        if (std.ascii.findIgnoreCase(message, word) != null) break true;
    } else false;
    return .{ .kind = .crash, .detail = try wording(arena, message), .call = call, .is_declined = is_stub };
}

/// Messages say "expected error.A or error.B, found error.C", or they name what a call returned.
fn ofErrors(attempt: Attempt, message: []const u8) Symptom {
    var symptom: Symptom = .{ .kind = .check };
    var is_listing_wanted = false;
    var words = std.mem.tokenizeAny(u8, message, " ,:;");
    while (words.next()) |word| {
        const named = std.mem.cutPrefix(u8, word, "error.");
        if (named == null and !std.mem.eql(u8, word, "or")) is_listing_wanted = std.mem.eql(u8, word, "expected");
        const name = named orelse word;
        if (is_listing_wanted) {
            if (named != null and symptom.wanted.len == 0) symptom.wanted = name;
        } else if (named != null or returnedBy(attempt, name).len > 0) {
            symptom.kind, symptom.detail, symptom.call = .{ .@"error", name, returnedBy(attempt, name) };
        }
    }
    if (symptom.kind == .@"error" or symptom.wanted.len == 0) return symptom;
    return .{ .kind = .missing_error, .detail = symptom.wanted, .wanted = symptom.wanted };
}

/// The entry that returned the error called `name`. Of several, the one that returned last.
fn returnedBy(attempt: Attempt, name: []const u8) []const u8 {
    var found: []const u8 = "";
    var latest: usize = 0;
    for (attempt.trace.errors) |each| {
        if (!std.mem.eql(u8, each.name, name)) continue;
        if (found.len == 0) found = each.entry;
        for (attempt.trace.latest[latest..], latest..) |line, index| {
            if (std.mem.eql(u8, std.mem.sliceTo(line, ' '), each.entry)) found, latest = .{ each.entry, index };
        }
    }
    return found;
}

/// The one call that had not returned, apart from the bystanders if there is another.
fn busyCall(attempt: Attempt) []const u8 {
    const unfinished = attempt.trace.unfinished;
    var found: []const u8 = "";
    for (unfinished) |line| {
        const call = std.mem.sliceTo(line, ' ');
        if (unfinished.len > 1 and isAmong(&bystanders, call)) continue;
        if (found.len > 0) return "";
        found = call;
    }
    return found;
}

/// The part of a message that does not change with names, addresses and lengths, or with a circumstance
/// such as "with EIO, ".
fn wording(arena: std.mem.Allocator, message: []const u8) ![]const u8 {
    var start: usize = 0;
    if (isAmong(&.{ "with", "after", "beside" }, std.mem.sliceTo(message, ' '))) {
        if (std.mem.find(u8, message, ", ")) |comma| start = comma + ", ".len;
    }
    var words: std.ArrayList(u8) = .empty;
    var is_quoted = false;
    for (message[start..]) |c| {
        if (c == '"') is_quoted = !is_quoted;
        if (is_quoted) continue;
        if (std.ascii.isDigit(c)) break;
        try words.append(arena, c);
    }
    return words.items;
}

fn isAmong(list: []const []const u8, wanted: []const u8) bool {
    for (list) |each| if (std.mem.eql(u8, each, wanted)) return true;
    return false;
}

/// The error that a call returned and should not have, or "".
pub fn errorName(symptom: Symptom) []const u8 {
    return if (symptom.kind == .@"error") symptom.detail else "";
}

/// Whether two failures look the same. The place of a crash says more than its call.
pub fn isLike(a: Symptom, b: Symptom) bool {
    if (a.kind != b.kind or !std.mem.eql(u8, a.detail, b.detail)) return false;
    if (a.kind != .crash) return std.mem.eql(u8, a.call, b.call);
    return std.mem.eql(u8, a.place orelse return true, b.place orelse return true);
}

/// Whether the case was stopped, and did not get to make a check.
pub fn isStop(symptom: Symptom) bool {
    return symptom.kind == .crash or symptom.kind == .hang or symptom.is_declined or
        (symptom.kind == .@"error" and !symptom.isWrongName());
}

/// The call failed, as it should, but with another error.
pub fn isWrongName(symptom: Symptom) bool {
    return symptom.kind == .@"error" and symptom.wanted.len > 0 and
        !isAmong(&promised_errors, symptom.wanted) and !isAmong(&promised_errors, symptom.detail);
}

/// `harm` is what it means if a check of the case's rule fails.
pub fn severity(symptom: Symptom, harm: Severity) Severity {
    if (symptom.is_declined) return .not_implemented;
    if (symptom.isWrongName()) return .wrong_error_name;
    switch (symptom.kind) {
        .crash, .hang => return .hang_or_crash,
        .leak => return .wrong_answer,
        .missing_error => return harm,
        .@"error" => {
            const is_false_end = harm == .data_loss and std.mem.eql(u8, symptom.detail, "EndOfStream");
            return if (is_false_end) .data_loss else .wrong_answer;
        },
        .check => {
            // Every race with a cancel also checks that the request arrives once.
            if (std.mem.find(u8, symptom.detail, "cancel request") != null) return .wrong_answer;
            if (std.mem.find(u8, symptom.detail, "endless retry") != null) return .hang_or_crash;
            const is_wait = std.mem.startsWith(u8, symptom.detail, "timed out before");
            return if (is_wait and harm != .data_loss) .hang_or_crash else harm;
        },
    }
}

test "the kind, the call and the severity are read from the evidence" {
    var arena: std.heap.ArenaAllocator = .init(std.testing.allocator);
    defer arena.deinit();
    const Row = struct { Attempt.Outcome, []const u8, Kind, []const u8, Severity };
    for ([_]Row{
        .{ .crash, "panic: TODO implement it", .crash, "fileSync", .not_implemented },
        .{ .crash, "panic: integer overflow", .crash, "fileSync", .hang_or_crash },
        .{ .timeout, "still running after 10s", .hang, "fileSync", .hang_or_crash },
        .{ .unsupported, "error.Unimplemented", .@"error", "", .not_implemented },
        .{ .fail, "unexpected error.Unexpected", .@"error", "fileStat", .wrong_answer },
        .{ .fail, "with the spelling 'dots': Unexpected", .@"error", "fileStat", .wrong_answer },
        .{ .fail, "expected error.A or error.B, found error.Unexpected", .@"error", "fileStat", .wrong_error_name },
        .{ .fail, "expected error.Canceled, found error.Unexpected", .@"error", "fileStat", .wrong_answer },
        .{ .fail, "expected error.InputOutput, found error.EndOfStream", .@"error", "", .data_loss },
        .{ .fail, "expected error.NoSpaceLeft, but the call succeeded", .missing_error, "", .data_loss },
        .{ .fail, "the file: expected 5 bytes, found 4", .check, "", .data_loss },
        .{ .fail, "one cancel request was delivered twice", .check, "", .wrong_answer },
        .{ .fail, "leak: 3 descriptors left after the runtime shut down", .leak, "", .wrong_answer },
    }) |row| {
        errdefer std.debug.print("for: {s}\n", .{row[1]});
        const symptom = try of(arena.allocator(), .{ .outcome = row[0], .message = row[1], .trace = .{
            .errors = &.{
                .{ .entry = "dirStat", .name = "Unexpected" },
                .{ .entry = "fileStat", .name = "Unexpected" },
            },
            .latest = &.{ "dirStat -> error.Unexpected", "fileStat -> error.Unexpected" },
            .unfinished = &.{ "await", "fileSync (2 calls)" },
        } });
        try std.testing.expectEqual(row[2], symptom.kind);
        try std.testing.expectEqualStrings(row[3], symptom.call);
        try std.testing.expectEqual(row[4], symptom.severity(.data_loss));
    }
}

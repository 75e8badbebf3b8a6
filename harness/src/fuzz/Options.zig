//! The fuzzer's command line.

const std = @import("std");
const Complaint = @import("../conformance/runner/Complaint.zig");
const command_line = @import("../conformance/runner/command_line.zig");
const Options = @This();

budget: ?[]const u8 = null,
programs: ?u64 = null,
seed: ?u64 = null,
against: ?[]const u8 = null,
expect: ?[]const u8 = null,
save: ?[]const u8 = null,
leaves_out: std.ArrayList([]const u8) = .empty,
jobs: ?u8 = null,
name: ?[]const u8 = null,
against_name: ?[]const u8 = null,
command: ?[]const u8 = null,
fail_fast: bool = false,
dry_run: bool = false,
json: bool = false,
help: bool = false,

pub const usage =
    "Looks for faults in an implementation of std.Io, with generated programs. Built with Zig " ++ @import("builtin").zig_version_string ++ ".\n" ++
    \\
    \\  --budget TIME        How long to search, such as 500ms, 30s, 10min or 2h (default: 1min).
    \\  --programs N         Stop after N programs. Without --budget, there is then no time limit.
    \\  --seed N             Which programs are generated (default: a random seed).
    \\  --against FILE       The fuzzer of another runtime, as the reference (default: std.Io.Threaded).
    \\  --expect FILE        The file that lists known findings.
    \\  --save DIR           Where standalone programs are written (default: fuzz-findings).
    \\  --leaves-out NAME    A feature or vtable entry that the Io does not offer. May be repeated.
    \\  --jobs N             How many programs run at once (default: one for each core, at most 16).
    \\  --fail-fast          Stop at the first finding that is not known.
    \\  --dry-run            Check the input and this machine, start and stop the runtime, run no program.
    \\  --json               Print lines of JSON.
    \\  --name NAME          What the text calls the runtime.
    \\  --against-name NAME  What the text calls the reference.
    \\  --command TEXT       How the command that repeats a finding begins.
    \\
    \\Exit status: 0 nothing new was found, 1 a finding, 2 bad input or a broken set-up, 130 interrupted.
    \\
    ;

/// `args` does not include the program's name.
pub fn parse(args: []const [:0]const u8, complaint: *Complaint) Complaint.Error!Options {
    return command_line.parse(Options, args, complaint);
}

/// Null if only `programs` limits the search.
pub fn budgetMs(options: Options, complaint: *Complaint) Complaint.Error!?u64 {
    const text = options.budget orelse return if (options.programs == null) std.time.ms_per_min else null;
    inline for (.{ .{ "ms", 1 }, .{ "s", std.time.ms_per_s }, .{ "m", std.time.ms_per_min }, .{ "min", std.time.ms_per_min }, .{ "h", std.time.ms_per_hour } }) |unit| {
        const count = std.fmt.parseInt(u32, std.mem.cutSuffix(u8, text, unit[0]) orelse "", 10) catch 0;
        if (count > 0) return @as(u64, count) * unit[1];
    }
    return complaint.raise("--budget takes a time such as 500ms, 30s, 10min or 2h, not '{s}'.", .{text});
}

test budgetMs {
    var arena: std.heap.ArenaAllocator = .init(std.testing.allocator);
    defer arena.deinit();
    var complaint: Complaint = .{ .arena = arena.allocator() };
    inline for (.{ .{ "500ms", 500 }, .{ "30s", 30_000 }, .{ "2min", 120_000 }, .{ "1h", 3_600_000 } }) |row|
        try std.testing.expectEqual(row[1], try budgetMs(.{ .budget = row[0] }, &complaint));
    for ([_][]const u8{ "", "10", "0s", "-1s", "s", "1 day" }) |text|
        try std.testing.expectError(error.BadInput, budgetMs(.{ .budget = text }, &complaint));
}

test "the usage names every option" {
    for (command_line.flagsOf(Options)) |flag| {
        if (!std.mem.eql(u8, flag, "--help")) try std.testing.expect(std.mem.find(u8, usage, flag) != null);
    }
}

//! The runner's command line.

const std = @import("std");
const Complaint = @import("Complaint.zig");
const command_line = @import("command_line.zig");
const Options = @This();

case: std.ArrayList([]const u8) = .empty,
filter: std.ArrayList([]const u8) = .empty,
leaves_out: std.ArrayList([]const u8) = .empty,
expect: ?[]const u8 = null,
write_expect: ?[]const u8 = null,
in_process: ?[]const u8 = null,
name: ?[]const u8 = null,
command: ?[]const u8 = null,
schedule: ?[]const u8 = null,
budget_ms: ?u32 = null,
threads: u16 = 2,
repeat: u16 = 1,
jobs: ?u8 = null,
seed: u64 = 0,
time_limit: u16 = 10,
same_seed: bool = false,
races: bool = false,
faults: bool = false,
fail_fast: bool = false,
coverage: bool = false,
verbose: bool = false,
json: bool = false,
dry_run: bool = false,
list: bool = false,
help: bool = false,

pub const usage =
    \\Checks an implementation of std.Io. Each case runs in a process and a folder of its own.
    \\
    \\  --case GLOB          Run only these cases, such as 'queue', '*cancel*' or 'rule:futex'. May be repeated.
    \\  --filter TEXT        Run only the cases whose names contain this. May be repeated.
    \\  --expect FILE        The file that lists known failures.
    \\  --write-expect FILE  Create or update such a file from this run.
    \\  --leaves-out NAME    A feature or vtable entry that the Io does not offer. May be repeated.
    \\  --threads N          How many threads run tasks (default: 2).
    \\  --repeat N           Run each case N times. A case that both passes and fails is flaky.
    \\  --seed N             The seed for races and test data. Each repeat uses the next number.
    \\  --same-seed          Use the seed itself for every repeat.
    \\  --budget-ms N        For `iobench test`: how long to search the schedules of one test.
    \\  --races              For `iobench test`: search them for data races.
    \\  --faults             For `iobench test`: inject faults. It needs --budget-ms.
    \\  --schedule TEXT      For `iobench test`: replay this one.
    \\  --jobs N             How many cases run at once (default: 3 for each core, at most 24).
    \\  --time-limit SECONDS The time that one case may take (default: 10).
    \\  --fail-fast          Stop at the first unexpected outcome.
    \\  --coverage           Show which cases reach which vtable entry.
    \\  --verbose            Explain every failure and skip, with stack traces.
    \\  --json               Print a line of JSON for each case, and the text as the last one.
    \\  --name NAME          What the text calls the runtime.
    \\  --command TEXT       How the command that reruns a case begins.
    \\  --dry-run            Check the input and this machine, start and stop the runtime, run no case.
    \\  --list               List the cases without running them. With --verbose, list them by rule.
    \\  --in-process NAME    Run one case in this process, for a debugger or strace.
    \\
    \\Exit status: 0 as expected, 1 an unexpected outcome, 2 bad input or a broken set-up.
    \\
;

/// `args` does not include the program's name.
pub fn parse(args: []const [:0]const u8, complaint: *Complaint) Complaint.Error!Options {
    return command_line.parse(Options, args, complaint);
}

test parse {
    var arena: std.heap.ArenaAllocator = .init(std.testing.allocator);
    defer arena.deinit();
    var complaint: Complaint = .{ .arena = arena.allocator() };
    const args = [_][:0]const u8{ "--case", "a", "--case=b=c", "--time-limit=3", "--fail-fast", "--seed", "0" };
    const options = try parse(&args, &complaint);
    try std.testing.expectEqualStrings("b=c", options.case.items[1]);
    try std.testing.expect(options.time_limit == 3 and options.fail_fast and options.threads == 2);

    try std.testing.expectError(error.BadInput, parse(&.{ "--repeat", "0" }, &complaint));
    try std.testing.expectEqualStrings("--repeat takes a whole number from 1 to 65535, not '0'.", complaint.text);
    try std.testing.expectError(error.BadInput, parse(&.{"--expct"}, &complaint));
    const suggestion = "unknown option '--expct'. Did you mean '--expect'? See --help.";
    try std.testing.expectEqualStrings(suggestion, complaint.text);
}

test "the usage names every option" {
    for (command_line.flagsOf(Options)) |flag| {
        if (!std.mem.eql(u8, flag, "--help")) try std.testing.expect(std.mem.find(u8, usage, flag) != null);
    }
}

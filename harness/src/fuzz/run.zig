//! The fuzzer, from its command line to its exit status.

const std = @import("std");
const Io = std.Io;
const Allocator = std.mem.Allocator;
const Attempt = @import("../conformance/runner/Attempt.zig");
const Complaint = @import("../conformance/runner/Complaint.zig");
const Expectations = @import("../conformance/runner/Expectations.zig");
const Launcher = @import("../conformance/runner/Launcher.zig");
const exit_status = @import("../conformance/runner/exit_status.zig");
const host = @import("../conformance/runner/host.zig");
const partial = @import("../conformance/runner/partial.zig");
const subject = @import("../conformance/runner/subject.zig");
const Campaign = @import("Campaign.zig");
const Finding = @import("Finding.zig");
const Judge = @import("Judge.zig");
const Options = @import("Options.zig");
const Report = @import("Report.zig");
const Side = @import("Side.zig");
const interruption = @import("interruption.zig");

const catalog: Expectations.Catalog = .{ .cases = &.{}, .rules = &.{}, .ruleOf = noRule, .is_complete = false };

fn noRule(_: usize) @import("iobench").conformance.Rule {
    return .contract("", "", "");
}

pub fn main(process: subject.Process, args: []const [:0]const u8) !u8 {
    return exit_status.of(run, "the fuzzer", process, args);
}

fn run(process: subject.Process, args: []const [:0]const u8, out: *Io.Writer, complaint: *Complaint) !u8 {
    const arena = process.arena;
    var options: Options = try .parse(args[1..], complaint);
    if (options.help) {
        try out.writeAll(Options.usage);
        return 0;
    }
    const budget_ms = try options.budgetMs(complaint);
    try options.leaves_out.appendSlice(arena, partial.declared);
    try partial.check(options.leaves_out.items, complaint);
    var expectations: Expectations = .{ .catalog = catalog };
    if (options.expect) |path| expectations = try .load(process.plain, path, .must_exist, catalog, complaint);

    var threaded: Io.Threaded = .init(std.heap.smp_allocator, .{ .environ = process.environ });
    defer threaded.deinit();
    const io = threaded.io();
    var environ = try process.environ.createMap(arena);
    for ([_][]const u8{ "ZIG_PROGRESS", "NO_COLOR", "CLICOLOR_FORCE" }) |name| _ = environ.swapRemove(name);
    const executable = try std.process.executablePathAlloc(io, arena);
    var launcher: Launcher =
        .{ .io = io, .arena = arena, .complaint = complaint, .executable = executable, .environ = &environ };
    try launcher.checkHost(.features);

    var tested: Side.Terms = .{ .executable = executable, .runtime = .adapter, .left_out = options.leaves_out.items };
    var reference: Side.Terms = .{ .executable = executable, .runtime = .threaded };
    if (options.against) |path| reference = try checkedReference(io, arena, path, complaint);
    const cores: u64 = @min(16, std.Thread.getCpuCount() catch 1);
    const jobs = @min(options.jobs orelse cores, options.programs orelse 255);
    var judges: std.ArrayList(Judge) = try .initCapacity(arena, jobs);
    defer for (judges.items) |*judge| for ([_]*Side{ &judge.tested, &judge.reference }) |side| side.stop(io);
    for (0..jobs) |_| judges.appendAssumeCapacity(.{
        .io = io,
        .tested = try .start(io, arena, &environ, &tested),
        .reference = try .start(io, arena, &environ, &reference),
    });

    var notes: std.ArrayList([]const u8) = .empty;
    const empty_run = try calibrate(arena, &judges.items[0].tested, &tested, "runtime", complaint);
    _ = try calibrate(arena, &judges.items[0].reference, &reference, "reference", complaint);
    const unchecked = "Even with no work: {s}. The programs do not check this.";
    if (empty_run.outcome != .pass)
        try notes.append(arena, try std.fmt.allocPrint(arena, unchecked, .{empty_run.message}));
    const on_kernel = try isOnKernel(arena, &judges.items[0].tested);
    if (!on_kernel) try notes.append(arena, "This Io's handles or clocks are not the kernel's, " ++
        "so it gets only concurrent programs without files or sockets.");

    var report: Report = .{
        .io = io,
        .arena = arena,
        .out = out,
        .options = &options,
        .command = options.command orelse args[0],
        .is_terminal = try Io.File.stdout().isTty(io),
    };
    var source: std.Random.IoSource = .{ .io = io };
    var campaign: Campaign = .{
        .io = io,
        .arena = arena,
        .report = &report,
        .launcher = &launcher,
        .expectations = expectations,
        .seed = options.seed orelse source.interface().int(u32),
        .budget_ms = budget_ms,
        .most_programs = options.programs,
        .fails_fast = options.fail_fast,
        .on_kernel = on_kernel,
        .started = .now(io, .awake),
    };
    interruption.watch();
    try report.start(campaign.seed, empty_run, notes.items);
    if (options.dry_run) return 0;
    try campaign.run(judges.items);
    try report.end(campaign.reach, campaign.elapsedMs(), campaign.findings.items);
    return if (campaign.new_findings > 0) 1 else if (interruption.isRequested()) 130 else 0;
}

/// The two processes exchange values without naming their fields, so they must be of one version.
fn checkedReference(io: Io, arena: Allocator, path: []const u8, complaint: *Complaint) !Side.Terms {
    const said = std.process.run(arena, io, .{ .argv = &.{ path, "--help" } }) catch |err|
        return complaint.raise("--against {s}: cannot run it: {s}.", .{ path, host.explain(err) });
    if (!std.mem.eql(u8, said.stdout, Options.usage))
        return complaint.raise("--against {s}: it is not a fuzzer of the same versions of iobench and Zig.", .{path});
    return .{ .executable = path, .runtime = .adapter };
}

/// Starts and stops the runtime with no work, to learn what can be asked of its shutdown.
fn calibrate(arena: Allocator, side: *Side, terms: *Side.Terms, role: []const u8, complaint: *Complaint) !Attempt {
    try side.send(.nothing, null);
    const empty_run = (try side.receive(arena)).attempt;
    if (!empty_run.hasStarted())
        return complaint.raise("the {s} did not start: {s}\n{s}", .{ role, empty_run.message, empty_run.output });
    terms.check = empty_run.fairCheck();
    return empty_run;
}

fn isOnKernel(arena: Allocator, side: *Side) !bool {
    for ([_][]const u8{ "real_handles", "real_time" }) |name|
        if (Finding.contains(side.terms.left_out, name)) return false;
    try side.send(.handles, null);
    return !std.mem.eql(u8, (try side.receive(arena)).attempt.not_offered orelse "", "real_handles");
}

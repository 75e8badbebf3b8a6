//! The fuzzer, from its command line to its exit status.

const std = @import("std");
const Io = std.Io;
const Attempt = @import("../conformance/runner/Attempt.zig");
const Complaint = @import("../conformance/runner/Complaint.zig");
const Expectations = @import("../conformance/runner/Expectations.zig");
const Launcher = @import("../conformance/runner/Launcher.zig");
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

fn noRule(_: usize) []const u8 {
    return "";
}

pub fn main(process: subject.Process, args: []const [:0]const u8) !u8 {
    var complaint: Complaint = .{ .arena = process.arena };
    var buffer: [4096]u8 = undefined;
    var stdout = Io.File.stdout().writerStreaming(process.plain, &buffer);
    return run(process, args, &stdout.interface, &complaint) catch |err| {
        const text = if (err == error.BadInput)
            complaint.text
        else if (stdout.err) |cause|
            try std.fmt.allocPrint(process.arena, "cannot write to standard output: {s}.", .{host.explain(cause)})
        else if (err == error.KeeperGone)
            "a process that runs the programs has ended. Check that TMPDIR has room, and the limits on processes and memory."
        else
            try std.fmt.allocPrint(process.arena, "this machine cannot run the fuzzer: {s}.", .{host.explain(err)});
        const line = try std.fmt.allocPrint(process.arena, "error: {s}\n", .{std.mem.trimEnd(u8, text, "\n")});
        Io.File.stderr().writeStreamingAll(process.plain, line) catch {}; // The status still tells.
        return 2;
    };
}

fn run(process: subject.Process, args: []const [:0]const u8, out: *Io.Writer, complaint: *Complaint) !u8 {
    const arena = process.arena;
    var options: Options = try .parse(args[1..], complaint);
    if (options.help) {
        try out.writeAll(Options.usage);
        try out.flush();
        return 0;
    }
    const budget_ms = try options.budgetMs(complaint);
    try options.leaves_out.appendSlice(arena, partial.declared);
    try partial.check(options.leaves_out.items, complaint);
    const expectations: Expectations = if (options.expect) |path| try .load(process.plain, path, .must_exist, catalog, complaint) else .{ .catalog = catalog };

    var threaded: Io.Threaded = .init(std.heap.smp_allocator, .{ .environ = process.environ });
    defer threaded.deinit();
    const io = threaded.io();
    var environ = try process.environ.createMap(arena);
    for ([_][]const u8{ "ZIG_PROGRESS", "NO_COLOR", "CLICOLOR_FORCE" }) |name| _ = environ.swapRemove(name);
    const executable = try std.process.executablePathAlloc(io, arena);
    var launcher: Launcher = .{ .io = io, .arena = arena, .complaint = complaint, .executable = executable, .environ = &environ };
    try launcher.checkHost(.features);

    var tested: Side.Terms = .{ .executable = executable, .runtime = .adapter, .left_out = options.leaves_out.items };
    var reference: Side.Terms = .{ .executable = options.against orelse executable, .runtime = if (options.against == null) .threaded else .adapter };
    if (options.against) |path| try checkReference(io, arena, path, complaint);
    const cores: u64 = @min(16, std.Thread.getCpuCount() catch 1);
    var judges: std.ArrayList(Judge) = try .initCapacity(arena, @min(options.jobs orelse cores, options.programs orelse 255));
    defer for (judges.items) |*judge| for ([_]*Side{ &judge.tested, &judge.reference }) |side| side.stop(io);
    for (0..@min(options.jobs orelse cores, options.programs orelse 255)) |_|
        judges.appendAssumeCapacity(.{ .io = io, .tested = try .start(io, arena, &environ, &tested), .reference = try .start(io, arena, &environ, &reference) });

    var notes: std.ArrayList([]const u8) = .empty;
    const empty_run = try calibrate(arena, &judges.items[0].tested, &tested, "runtime", complaint);
    _ = try calibrate(arena, &judges.items[0].reference, &reference, "reference", complaint);
    if (empty_run.outcome != .pass) try notes.append(arena, try std.fmt.allocPrint(arena, "Even with no work: {s}. The programs do not check this.", .{empty_run.message}));
    const on_kernel = try isOnKernel(arena, &judges.items[0].tested);
    if (!on_kernel) try notes.append(arena, "This Io's handles or clocks are not the kernel's, so it gets only concurrent programs without files or sockets.");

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
fn checkReference(io: Io, arena: std.mem.Allocator, path: []const u8, complaint: *Complaint) !void {
    const said = std.process.run(arena, io, .{ .argv = &.{ path, "--help" } }) catch |err|
        return complaint.raise("--against {s}: cannot run it: {s}.", .{ path, host.explain(err) });
    if (!std.mem.eql(u8, said.stdout, Options.usage)) return complaint.raise("--against {s}: this is not a fuzzer of the same versions of iobench and Zig.", .{path});
}

/// Starts and stops the runtime with no work, to learn what can be asked of its shutdown.
fn calibrate(arena: std.mem.Allocator, side: *Side, terms: *Side.Terms, role: []const u8, complaint: *Complaint) !Attempt {
    try side.send(.nothing, null);
    const empty_run = (try side.receive(arena)).attempt;
    if (!empty_run.hasStarted()) return complaint.raise("the {s} did not start: {s}\n{s}", .{ role, empty_run.message, empty_run.output });
    terms.check = empty_run.fairCheck();
    return empty_run;
}

fn isOnKernel(arena: std.mem.Allocator, side: *Side) !bool {
    for ([_][]const u8{ "real_handles", "real_time" }) |name| if (Finding.contains(side.terms.left_out, name)) return false;
    try side.send(.handles, null);
    return !std.mem.eql(u8, (try side.receive(arena)).attempt.not_offered orelse "", "real_handles");
}

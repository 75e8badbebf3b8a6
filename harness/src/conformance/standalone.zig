//! Runs one case with no runner around it. `iobench conform --repro` copies this into its programs.

const std = @import("std");
const Io = std.Io;
const adapter = @import("adapter");
const iobench = @import("iobench");
const conformance = iobench.conformance;
const Context = conformance.Context;

/// `options` has `cases` and `name`, `programs`, `seed`, `threads` and `time_limit_s`. It has
/// `Meter` to look for leaks after shutdown, and `left_out` with `substitute` for a partial `Io`.
pub fn runCase(init: std.process.Init.Minimal, comptime options: anytype) !u8 {
    const case = comptime find(&options.cases, options.name);
    var arena: std.heap.ArenaAllocator = .init(std.heap.page_allocator);
    var plain: Io.Threaded = .init_single_threaded;
    plain.allocator = std.heap.page_allocator;
    const io = plain.io();
    var heap: Context.Heap = .{};
    var prng: std.Random.DefaultPrng = .init(std.hash.Wyhash.hash(options.seed, case.name));
    var races = false;
    const args = try init.args.toSlice(arena.allocator());
    const is_child = args.len >= 3 and std.mem.eql(u8, args[1], conformance.Program.flag);
    if (!is_child) {
        conformance.Program.exitIfDescendant();
        conformance.Program.markDescendants();
        try enterNewFolder(io);
    }
    var t: Context = .{
        .io = io,
        .plain = io,
        .dir = Io.Dir.cwd().openDir(io, ".", .{ .iterate = true }) catch .cwd(),
        .path = std.process.currentPathAlloc(io, arena.allocator()) catch ".",
        .arena = arena.allocator(),
        .random = prng.random(),
        .threads = options.threads,
        .environ = init.environ,
        .heap = &heap,
        .executable = std.process.executablePathAlloc(io, arena.allocator()) catch "",
        .runner = .{ .conclude = conclude, .expect_exit = ignoreStatus, .allow_stack_traces = nothing, .races = &races },
    };
    if (is_child) {
        const program = for (options.programs) |each| {
            if (std.mem.eql(u8, each.name, args[2])) break each;
        } else t.fail("there is no program called '{s}'", .{args[2]});
        return if (program.on_runtime) onRuntime(&t, program.main, .{args[3..]}) else program.main(&t, args[3..]);
    }
    if (case.Preparation) |Preparation| try Preparation.values(&t);
    (try std.Thread.spawn(.{}, limitTime, .{ io, options.time_limit_s })).detach();
    const has_meter = @hasField(@TypeOf(options), "Meter");
    const before = if (has_meter) options.Meter.measure(&heap);
    _ = try onRuntime(&t, &struct {
        fn body(context: *Context) anyerror!u8 {
            const is_partial = @hasField(@TypeOf(options), "left_out");
            if (is_partial) options.substitute.enterWithout(context, options.left_out);
            defer if (is_partial) options.substitute.leave(context);
            try @call(.auto, case.Body.values, .{context} ++ case.Arguments.values);
            return 0;
        }
    }.body, .{});
    if (has_meter) inline for (.{ "descriptors", "threads", "heap_bytes" }) |name| {
        if (@field(options.Meter.measure(&heap), name) > @field(before, name)) t.fail("leak: {s} left after the runtime shut down", .{name});
    };
    conclude(.pass, "");
}

fn find(comptime cases: []const conformance.Case, comptime name: []const u8) conformance.Case {
    @setEvalBranchQuota(100_000);
    for (cases) |case| if (std.mem.eql(u8, case.name, name)) return case;
    @compileError("no case is called " ++ name);
}

/// The case's files stay there, to be looked at.
fn enterNewFolder(io: Io) !void {
    var id: u32 = undefined;
    io.random(std.mem.asBytes(&id));
    const path = "case-files/" ++ std.fmt.hex(id);
    try Io.Dir.cwd().createDirPath(io, path);
    try std.process.setCurrentPath(io, path);
}

fn onRuntime(t: *Context, function: anytype, args: anytype) !u8 {
    const Work = struct {
        t: *Context,
        function: @TypeOf(function),
        args: @TypeOf(args),
        status: u8 = 0,

        fn run(erased: *anyopaque, io: Io) anyerror!void {
            const work: *@This() = @ptrCast(@alignCast(erased));
            work.t.io = io;
            work.status = @call(.auto, work.function, .{work.t} ++ work.args) catch |err| work.t.endWith(err);
            work.t.heap.recover();
        }

        fn describe(_: *anyopaque, _: iobench.Job.Description) void {}
    };
    var work: Work = .{ .t = t, .function = function, .args = args };
    try adapter.run(iobench.Job{
        .gpa = t.heap.allocator(),
        .environ = t.environ,
        .threads = t.threads,
        .work = .{ .context = &work, .run = Work.run, .describe = Work.describe },
    });
    return work.status;
}

fn limitTime(io: Io, seconds: i64) void {
    io.sleep(.fromSeconds(seconds), .awake) catch {};
    std.debug.print("timeout: still running after {d}s\n", .{seconds});
    std.process.exit(1);
}

fn conclude(ending: Context.Ending, message: []const u8) noreturn {
    // Not through an `Io`, whose write a pending cancel would stop.
    for ([_][]const u8{ @tagName(ending), ": ", message, "\n" }) |part| _ = std.posix.system.write(2, part.ptr, part.len);
    std.process.exit(if (ending == .pass or ending == .skipped) 0 else 1);
}

fn ignoreStatus(_: u8) void {}

fn nothing() void {}

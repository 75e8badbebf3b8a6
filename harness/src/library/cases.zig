//! A library's tests as a suite of cases. Each one is set up and judged as `zig test` does it.

const std = @import("std");
const testing = std.testing;
const Level = std.log.Level;
const TestFn = std.builtin.TestFn;
const conformance = @import("iobench").conformance;
const Context = conformance.Context;
const Suite = conformance.Suite;

pub const testing_io = @import("testing_io.zig");

pub var suite: Suite = .{ .rules = &.{}, .cases = &.{}, .programs = &.{} };

/// As JSON in this variable, which every process of the runner inherits.
const settings_variable = "IOBENCH_TESTS";

const Settings = struct {
    library: Suite.Library,
    /// The package brings a test runner, which ours replaces.
    has_own_runner: bool,
};

/// A widely copied test runner runs the tests of two names before and after all the others.
const Role = enum { before_all, ordinary, after_all };

var settings: Settings = undefined;
var args: std.process.Args = undefined;
/// In the order of the suite's cases, which is that of their roles.
var functions: std.ArrayList(TestFn) = .empty;
/// Only a count, so monotonic.
var logged_errors: std.atomic.Value(usize) = .init(0);

pub fn load(all: []const TestFn, init: std.process.Init.Minimal) !void {
    var arena_state: std.heap.ArenaAllocator = .init(std.heap.page_allocator);
    const arena = arena_state.allocator();
    const json = init.environ.getPosix(settings_variable) orelse
        std.process.fatal("only `iobench test` can run this program", .{});
    settings = try std.json.parseFromSliceLeaky(Settings, arena, json, .{});
    args = init.args;
    for (std.enums.values(Role)) |role| for (all) |each| if (roleOf(each) == role) try functions.append(arena, each);

    const entries = try arena.alloc(Suite.Entry, all.len);
    var uses: std.StringHashMapUnmanaged(usize) = .empty;
    for (entries, functions.items) |*entry, each| {
        const name = try std.fmt.allocPrint(arena, "{f}", .{std.unicode.fmtUtf8(each.name)});
        for (name) |*c| if (std.ascii.isControl(c.*)) {
            c.* = ' ';
        };
        // The instances of a generic type can have tests of one name.
        const count = (try uses.getOrPutValue(arena, name, 0)).value_ptr;
        count.* += 1;
        const suffix = if (count.* == 1) "" else try std.fmt.allocPrint(arena, " ({d})", .{count.*});
        entry.* = .{
            .name = try std.mem.concat(arena, u8, &.{ settings.library.prefix, name, suffix }),
            .cites = "testing.io",
            .basis = .customary,
            .version = 1,
            .shutdown = if (settings.has_own_runner) .unchecked else .heap_only,
            .prepare = prepare,
            .run = run,
            .is_hook = roleOf(each) != .ordinary,
        };
    }
    suite.cases = entries;
    suite.library = settings.library;
}

fn roleOf(function: TestFn) Role {
    if (settings.has_own_runner and std.mem.endsWith(u8, function.name, "tests:beforeAll")) return .before_all;
    if (settings.has_own_runner and std.mem.endsWith(u8, function.name, "tests:afterAll")) return .after_all;
    return .ordinary;
}

fn prepare(t: *Context) anyerror!void {
    try std.process.setCurrentPath(t.plain, t.environ.getPosix("PWD").?);
    // The testing allocator needs them, to say where leaked memory came from.
    t.runner.allow_stack_traces();
    testing.environ = t.environ;
    testing.random_seed = t.random.int(u32);
    testing.io_instance = .init(std.heap.smp_allocator, .{ .argv0 = .init(args), .environ = t.environ });
}

fn run(t: *Context) anyerror!void {
    testing_io.runtime = t.io;
    if (t.io.userdata != @as(*anyopaque, &testing.io_instance)) testing_io.skipIfTuned(t);
    runHooks(t, .before_all);
    runTest(t);
    runHooks(t, .after_all);
}

fn runHooks(t: *Context, role: Role) void {
    const marks = t.runner.marks.?;
    resetAllocator();
    for (functions.items, 0..) |function, index| if (roleOf(function) == role) {
        marks.hook = @intCast(index);
        if (call(t, function)) |err| {
            if (err == error.SkipZigTest) continue;
            t.fail("error.{t}", .{err});
        }
    };
    marks.hook = null;
}

fn runTest(t: *Context) void {
    resetAllocator();
    testing_io.watch(t.runner.marks);
    const intercept = @import("root").iobench_intercept;
    if (intercept != void) intercept.faults.beginTest();
    const returned = call(t, functions.items[t.case_index]);
    if (intercept != void) intercept.faults.endTest(returned != null);
    testing_io.watch(null);

    var buffer: [512]u8 = undefined;
    var faults: std.Io.Writer = .fixed(&buffer);
    if (returned) |err| if (err != error.SkipZigTest) faults.print(", and error.{t}", .{err}) catch {};
    // Before the leak check, which logs errors itself.
    const errors = if (settings.has_own_runner) 0 else logged_errors.load(.monotonic);
    if (errors > 0) faults.print(", and it logged {d} error{s}", .{ errors, if (errors == 1) "" else "s" }) catch {};
    if (hasLeaked()) faults.writeAll(", and it leaked memory from std.testing.allocator") catch {};
    if (std.mem.cutPrefix(u8, faults.buffered(), ", and ")) |message| t.fail("{s}", .{message});
    if (returned != null) t.skip("the test returned error.SkipZigTest", .{});
}

/// Returns the function's error, if it has one. A child that it has forked does not come back.
fn call(t: *Context, function: TestFn) ?anyerror {
    const process = std.posix.system.getpid();
    const returned = function.func();
    if (std.posix.system.getpid() != process) std.process.exit(if (returned) 0 else |_| 1);
    returned catch |err| {
        if (err != error.SkipZigTest) if (@errorReturnTrace()) |trace| {
            t.runner.note_stack.?(trace.instruction_addresses[0..@min(trace.index, trace.instruction_addresses.len)]);
        };
        return err;
    };
    return null;
}

fn resetAllocator() void {
    const Instance = @TypeOf(testing.allocator_instance);
    const takes_backing = @typeInfo(@TypeOf(Instance.init)) == .@"fn";
    testing.allocator_instance =
        if (takes_backing) .init(std.heap.page_allocator, .{ .check_write_after_free = true }) else .init;
}

fn hasLeaked() bool {
    const leaks = testing.allocator_instance.deinit();
    return if (@typeInfo(@TypeOf(leaks)) == .int) leaks > 0 else leaks == .leak;
}

pub fn log(comptime level: Level, comptime scope: @EnumLiteral(), comptime format: []const u8, values: anytype) void {
    if (level == .err) _ = logged_errors.fetchAdd(1, .monotonic);
    if (@intFromEnum(level) <= @intFromEnum(testing.log_level)) std.log.defaultLog(level, scope, format, values);
}

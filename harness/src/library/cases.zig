//! A library's tests as a suite of cases. Each one is set up and judged as `zig test` does it.

const std = @import("std");
const testing = std.testing;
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
    /// The tests' working directory.
    folder: []const u8,
    /// The package brings a test runner, which ours replaces.
    has_own_runner: bool,
};

var settings: Settings = undefined;
var args: std.process.Args = undefined;
var tests: std.ArrayList(TestFn) = .empty;
/// A widely copied test runner runs the tests of these two names before and after all the others.
var before_all: std.ArrayList(TestFn) = .empty;
var after_all: std.ArrayList(TestFn) = .empty;
/// Only a count, so monotonic.
var logged_errors: std.atomic.Value(usize) = .init(0);

pub fn load(all: []const TestFn, init: std.process.Init.Minimal) !void {
    var arena_state: std.heap.ArenaAllocator = .init(std.heap.page_allocator);
    const arena = arena_state.allocator();
    const json = init.environ.getPosix(settings_variable) orelse std.process.fatal("only `iobench test` can run this program", .{});
    settings = try std.json.parseFromSliceLeaky(Settings, arena, json, .{});
    args = init.args;
    for (all) |each| try listFor(each.name).append(arena, each);

    const entries = try arena.alloc(Suite.Entry, tests.items.len);
    var uses: std.StringHashMapUnmanaged(usize) = .empty;
    for (entries, tests.items) |*entry, each| {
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
        };
    }
    suite.cases = entries;
    suite.library = settings.library;
}

fn listFor(name: []const u8) *std.ArrayList(TestFn) {
    if (settings.has_own_runner and std.mem.endsWith(u8, name, "tests:beforeAll")) return &before_all;
    if (settings.has_own_runner and std.mem.endsWith(u8, name, "tests:afterAll")) return &after_all;
    return &tests;
}

fn prepare(t: *Context) anyerror!void {
    try std.process.setCurrentPath(t.plain, settings.folder);
    // The testing allocator needs them, to say where leaked memory came from.
    t.runner.allow_stack_traces();
    testing.environ = t.environ;
    testing.random_seed = t.random.int(u32);
    testing.io_instance = .init(std.heap.smp_allocator, .{ .argv0 = .init(args), .environ = t.environ });
}

fn run(t: *Context) anyerror!void {
    testing_io.runtime = t.io;
    resetAllocator();
    for (before_all.items) |each| call(t, each, "before all tests: ");

    resetAllocator();
    testing_io.watch(t.runner.marks);
    call(t, tests.items[t.case_index], "");
    testing_io.watch(null);
    // Before the leak check, which logs errors itself.
    const errors = logged_errors.load(.monotonic);
    if (errors > 0 and !settings.has_own_runner) t.fail("it logged {d} error{s}", .{ errors, if (errors == 1) "" else "s" });
    if (hasLeaked()) t.fail("it leaked memory from std.testing.allocator", .{});

    resetAllocator();
    for (after_all.items) |each| call(t, each, "after all tests: ");
}

fn call(t: *Context, function: TestFn, comptime when: []const u8) void {
    function.func() catch |err| {
        if (err == error.SkipZigTest) t.skip("the test returned error.SkipZigTest", .{});
        if (@errorReturnTrace()) |trace| t.runner.note_stack.?(trace.instruction_addresses[0..@min(trace.index, trace.instruction_addresses.len)]);
        t.fail(when ++ "error.{t}", .{err});
    };
}

fn resetAllocator() void {
    const Instance = @TypeOf(testing.allocator_instance);
    const takes_backing = @typeInfo(@TypeOf(Instance.init)) == .@"fn";
    testing.allocator_instance = if (takes_backing) .init(std.heap.page_allocator, .{ .check_write_after_free = true }) else .init;
}

fn hasLeaked() bool {
    const leaks = testing.allocator_instance.deinit();
    return if (@typeInfo(@TypeOf(leaks)) == .int) leaks > 0 else leaks == .leak;
}

pub fn log(comptime level: std.log.Level, comptime scope: @EnumLiteral(), comptime format: []const u8, arguments: anytype) void {
    if (level == .err) _ = logged_errors.fetchAdd(1, .monotonic);
    if (@intFromEnum(level) <= @intFromEnum(testing.log_level)) std.log.defaultLog(level, scope, format, arguments);
}

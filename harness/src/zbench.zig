//! Steady scenarios in the shape that zBench's `addParam` takes, for a project that measures
//! with zBench already. Nothing here imports zBench.
//!
//! ```zig
//! const Pingpong = iobench.zbench.Steady(iobench.scenario("pingpong"));
//! const pingpong: Pingpong = try .init(gpa, io, .{ .ops = 1000 });
//! defer pingpong.deinit();
//! try bench.addParam("1,000 round trips", &pingpong, .{});
//! ```

const std = @import("std");
const Allocator = std.mem.Allocator;
const Scenario = @import("scenario/Scenario.zig");
const Trial = @import("scenario/Trial.zig");

/// For a scenario written against `std.Io`: a built-in one, or a file of your own.
pub fn Steady(comptime S: type) type {
    if (S.about.own_api) |api| {
        @compileError(S.about.name ++ " runs on " ++ api ++ "'s own API: use SteadyOn");
    }
    return Benchmark(S, S);
}

/// For a scenario written against a runtime's own API: `SteadyOn(scenario("switch"), coro)`.
pub fn SteadyOn(comptime S: type, comptime api: type) type {
    return Benchmark(S, S.On(api));
}

fn Benchmark(comptime S: type, comptime Code: type) type {
    if (S.about.kind != .steady) {
        @compileError(S.about.name ++ " is a cold scenario, which needs a process for each sample");
    }
    return struct {
        const Self = @This();

        // zBench hands `run` a pointer that was const, so all that changes lives behind another.
        state: *State,
        ops: u64,

        const State = struct { trial: Trial, code: Code };

        pub const Options = struct {
            /// Operations in each run that zBench times. One is too short for its clock.
            /// A scenario that works in batches rounds this up to whole ones.
            ops: u64 = 1000,
            params: S.Params = .{},
            /// An empty folder, for a scenario that makes files. You remove them afterwards.
            folder: ?std.Io.Dir = null,
        };

        /// Starts the scenario on `io`. Call this, zBench and `deinit` where `io` may be used.
        /// One that needs the harness's outside client, or a `folder` that it was not given, gives `error.Unsupported`.
        pub fn init(gpa: Allocator, io: std.Io, options: Options) !Self {
            const state = try gpa.create(State);
            errdefer gpa.destroy(state);
            state.trial = .init(gpa, io);
            state.trial.folder = options.folder;
            try state.code.init(&state.trial, options.params);
            return .{ .state = state, .ops = options.ops };
        }

        pub fn deinit(self: Self) void {
            self.state.code.deinit();
            // Some scenarios make their last check here.
            self.state.trial.check() catch |err| self.fail(err);
            self.state.trial.gpa.destroy(self.state);
        }

        /// zBench takes no error, and a wrong answer must give no timing, so this panics on one.
        pub fn run(self: *Self, _: Allocator) void {
            self.runChecked() catch |err| self.fail(err);
        }

        fn fail(self: Self, err: anyerror) noreturn {
            std.debug.panic("{s} failed with {t}: {s}", .{ S.about.name, err, self.state.trial.complaint() });
        }

        fn runChecked(self: Self) !void {
            _ = try self.state.code.run(self.ops);
            try self.state.trial.check();
        }
    };
}

const testing = std.testing;

/// Takes and calls a benchmark as zBench does: a const pointer, whose type is then erased.
fn runAsZBench(benchmark: anytype, times: usize) void {
    const T = @TypeOf(benchmark.*);
    comptime std.debug.assert(@TypeOf(benchmark) == *const T);
    const typed: *const fn (*T, Allocator) void = &T.run;
    const erased: *const fn (*const anyopaque, Allocator) void = @ptrCast(typed);
    for (0..times) |_| erased(benchmark, testing.failing_allocator);
}

test "every steady scenario on std.Io has zBench's shape" {
    inline for (@import("scenarios").all) |S| {
        if (comptime S.about.kind != .steady or S.about.own_api != null) continue;
        var folder = testing.tmpDir(.{});
        defer folder.cleanup();
        const started = Steady(S).init(testing.allocator, testing.io, .{ .ops = 3, .folder = folder.dir });
        if (@hasDecl(S, "needs") and S.needs(.{}).client != null) {
            try testing.expectError(error.Unsupported, started);
        } else {
            const benchmark = try started;
            defer benchmark.deinit();
            runAsZBench(&benchmark, 2);
        }
    }
}

test "each run does the operations asked for" {
    const Pingpong = Steady(@import("scenarios").named("pingpong"));
    const pingpong: Pingpong = try .init(testing.allocator, testing.io, .{ .ops = 7 });
    defer pingpong.deinit();
    runAsZBench(&pingpong, 3);
    try testing.expectEqual(21, pingpong.state.code.ball);
}

test "a failure that a task noted ends the run" {
    const Faulty = struct {
        pub const about: Scenario = .{ .name = "faulty", .version = 1, .kind = .steady, .description = "", .operation = "" };
        pub const Params = struct { lost: u32 = 0 };

        pub fn init(_: *@This(), trial: *Trial, params: Params) !void {
            trial.fail(error.Wrong, "lost {d}", .{params.lost});
        }

        pub fn run(_: *@This(), ops: u64) !u64 {
            return ops;
        }

        pub fn deinit(_: *@This()) void {}
    };
    const faulty: Steady(Faulty) = try .init(testing.allocator, .failing, .{ .params = .{ .lost = 2 } });
    defer testing.allocator.destroy(faulty.state);
    try testing.expectError(error.Wrong, faulty.runChecked());
    try testing.expectEqualStrings("lost 2", faulty.state.trial.complaint());
}

//! A program is a list of steps, and this is its interpreter. The files in this folder import
//! nothing but std and each other, so that a finding can be written out as one standalone file.
//!
//! A kind of call is a public function in one of the areas below. Its second parameter is a struct
//! of its arguments, all with defaults. The first is a `*World` in a sequential program and a
//! `*Task` in a concurrent one.

const std = @import("std");
const Io = std.Io;
const Scene = @import("Scene.zig");
const World = @import("World.zig");
const watchdog = @import("watchdog.zig");
const zig_version = @import("zig_version.zig");

pub const areas = .{
    @import("file_calls.zig"),
    @import("path_calls.zig"),
    @import("stream_calls.zig"),
    @import("datagram_calls.zig"),
    @import("transfer_calls.zig"),
    @import("task_calls.zig"),
    @import("wait_calls.zig"),
    @import("sharing_calls.zig"),
    @import("crowd_calls.zig"),
};

pub const most_steps = 60;

pub const Program = struct {
    conditions: Conditions = .{},
    steps: []const Step,
};

pub const Conditions = extern struct {
    is_concurrent: bool = false,
    /// Without root's powers, so that permission bits bind.
    unprivileged: bool = false,
    /// Whether every thread gets a stream of signals that have a handler.
    signals: bool = false,
    threads: u8 = 2,
    /// A sequential program's state is observed after so many steps.
    look_every: u8 = 1,
    /// How often a concurrent program is run in one process.
    rounds: u8 = 1,
    /// How many more descriptors a concurrent program may open. Zero sets no limit.
    spare_descriptors: u8 = 0,
    /// False if the runtime's handles or clocks are not the kernel's, which then cannot be asked.
    on_kernel: bool = true,
    /// A hang is this long a time in which no step ends and no thread has work.
    patience_ms: u16 = 800,
};

pub const Step = struct {
    call: Call,
    how: How = .directly,
    times: u16 = 1,
    /// In a concurrent program, the tasks with this script take the step. The first task has 0.
    script: u8 = 0,
};

pub const How = enum(u8) {
    directly,
    /// With cancel protection. In a sequential program, a cancel request is pending too.
    protected,
    /// With a cancel request pending.
    canceled,
    /// In a task of its own.
    in_task,
};

/// Where a run leaves its account.
pub const Log = struct {
    /// A sequential program's results, and the changes of state that were observed.
    transcript: *Io.Writer,
    /// One for each step.
    progress: []Progress,
};

/// Counts that are read when the process has ended, so they need no ordering.
pub const Progress = extern struct {
    begun: std.atomic.Value(u32) = .init(0),
    ended: std.atomic.Value(u32) = .init(0),
    skipped: std.atomic.Value(u32) = .init(0),

    pub fn begin(progress: *Progress) void {
        _ = progress.begun.fetchAdd(1, .monotonic);
    }

    /// A call returns `error.Skipped` if it has nothing to work on, or if its result would be uncertain.
    pub fn end(progress: *Progress, result: anyerror!void) void {
        _ = progress.ended.fetchAdd(1, .monotonic);
        if (result == error.Skipped) _ = progress.skipped.fetchAdd(1, .monotonic);
        watchdog.beat();
    }
};

pub const Kind = std.meta.Tag(Call);

pub const Call = call: {
    @setEvalBranchQuota(100_000);
    var names: []const []const u8 = &.{};
    var types: []const type = &.{};
    for (areas) |area| for (zig_version.declarations(area)) |name| {
        names = names ++ [_][]const u8{name};
        types = types ++ [_]type{Parameter(@field(area, name), "1")};
    };
    const Tag = @Enum(u8, .exhaustive, names, &std.simd.iota(u8, names.len));
    break :call @Union(.auto, Tag, names, types[0..names.len], &@splat(.{}));
};

fn Parameter(comptime function: anytype, comptime position: []const u8) type {
    return @FieldType(std.meta.ArgsTuple(@TypeOf(function)), position);
}

pub fn kindsOf(comptime area: type) []const Kind {
    @setEvalBranchQuota(100_000);
    var kinds: []const Kind = &.{};
    for (zig_version.declarations(area)) |name| kinds = kinds ++ [_]Kind{@field(Kind, name)};
    return kinds;
}

pub fn kindsFor(comptime sort: enum { sequential, concurrent }) []const Kind {
    @setEvalBranchQuota(100_000);
    var kinds: []const Kind = &.{};
    for (areas) |area| for (kindsOf(area)) |kind| {
        if ((Parameter(@field(area, @tagName(kind)), "0") == *World) == (sort == .sequential)) kinds = kinds ++ [_]Kind{kind};
    };
    return kinds;
}

fn AreaOf(comptime kind: Kind) type {
    @setEvalBranchQuota(100_000);
    for (areas) |area| if (@hasDecl(area, @tagName(kind))) return area;
    unreachable;
}

/// Makes one call. `context` is a `*World` or a `*Task`.
pub fn perform(context: anytype, call: Call) anyerror!void {
    switch (call) {
        inline else => |arguments, tag| {
            const function = @field(AreaOf(tag), @tagName(tag));
            if (Parameter(function, "0") == @TypeOf(context)) return function(context, arguments);
            unreachable;
        },
    }
}

/// Runs in the working directory, which must be empty.
pub fn run(io: Io, program: Program, log: Log) !void {
    if (!program.conditions.is_concurrent) return World.play(io, program, log);
    for (0..program.conditions.rounds) |_| try Scene.play(io, program, log);
}

//! `std.Io.Threaded` with the one fault that the executable is named for, such as
//! `time.sleep_rounds_down`. Under a name without a dot it has none, and `+` joins faults in different
//! entries. See docs/development.md#mutants.
//!
//! A variable in the environment would not do: some cases replace that.

const builtin = @import("builtin");
const std = @import("std");
const iobench = @import("iobench");
const real = @import("wrapper/real.zig");
const vtable = @import("wrapper/vtable.zig");
const zig_version = @import("wrapper/zig_version.zig");

const areas = if (builtin.os.tag == .linux and @sizeOf(usize) == 8) all_areas else portable_areas;

const portable_areas = struct {
    pub const dirs = all_areas.dirs;
    pub const futex = all_areas.futex;
    pub const tasks = all_areas.tasks;
    pub const time = all_areas.time;
};

const all_areas = struct {
    pub const batch = @import("faults/batch.zig");
    pub const cancel = @import("faults/cancel.zig");
    pub const datagrams = @import("faults/datagrams.zig");
    pub const dirs = @import("faults/dirs.zig");
    pub const files = @import("faults/files.zig");
    pub const futex = @import("faults/futex.zig");
    pub const history = @import("history.zig");
    pub const lookup = @import("faults/lookup.zig");
    pub const opening = @import("faults/opening.zig");
    pub const process = @import("faults/process.zig");
    pub const refusals = @import("faults/refusals.zig");
    pub const slow_disk = @import("faults/slow_disk.zig");
    pub const streams = @import("faults/streams.zig");
    pub const surroundings = @import("faults/surroundings.zig");
    pub const tasks = @import("faults/tasks.zig");
    pub const time = @import("faults/time.zig");
};

pub fn run(job: iobench.Job) !void {
    var threaded: std.Io.Threaded = .init(job.gpa, .{ .environ = job.environ });
    defer threaded.deinit();
    real.io = threaded.io();
    real.gpa = job.gpa;
    real.runs_tasks = true;

    var table = real.io.vtable.*;
    var path: [std.Io.Dir.max_path_bytes]u8 = undefined;
    const file = std.Io.Dir.path.basename(path[0..try std.process.executablePath(real.io, &path)]);
    const name = std.mem.cutSuffix(u8, file, ".exe") orelse file;
    if (std.mem.findScalar(u8, name, '.') != null) try mutate(&table, name);
    defer if (vtable.deinit) |deinit| deinit();
    job.describe(.{ .backend = "threads" });
    try job.run(.{ .userdata = real.io.userdata, .vtable = &table });
}

fn mutate(table: *std.Io.VTable, names: []const u8) error{NoSuchMutant}!void {
    var each = std.mem.splitScalar(u8, names, '+');
    while (each.next()) |name| try install(table, name);
}

fn install(table: *std.Io.VTable, wanted: []const u8) error{NoSuchMutant}!void {
    @setEvalBranchQuota(1_000_000);
    inline for (comptime zig_version.declarations(areas)) |area| {
        const faults = @field(areas, area);
        inline for (comptime zig_version.declarations(faults)) |name| {
            if (std.mem.eql(u8, wanted, area ++ "." ++ name)) return vtable.install(@field(faults, name), table);
        }
    }
    return error.NoSuchMutant;
}

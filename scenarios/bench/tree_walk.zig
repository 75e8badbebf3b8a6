//! Hashes every file in a tree, as a build system or a version control system does.

const std = @import("std");
const iobench = @import("iobench");
const Io = std.Io;
const TreeWalk = @This();

pub const about: iobench.Scenario = .{
    .name = "tree-walk",
    .version = 1,
    .kind = .steady,
    .group = .files,
    .description = "Walks a tree of small files, and reads and hashes each one, in a loop or with Group.async.",
    .why = "Build systems and version control make thousands of short file calls, with little work between them.",
    .operation = "file",
    .params = &.{
        .{ .name = "files", .description = "how many files, ten in each directory", .max = 100_000 },
        .{ .name = "style", .description = "one file after another, or a task for each file" },
    },
    .sweeps = .{
        .quick = &.{"style=loop,group"},
        .standard = &.{ "style=loop,group", "style=group threads=1,4" },
        .full = &.{ "files=100,2k style=loop,group", "style=group threads=1,2,4,8,16" },
    },
    .gate = .{ .sweep = "files=20", .timed = false },
};

pub const Params = struct {
    files: u32 = 100,
    style: enum { loop, group } = .loop,
};

const file_bytes_max = 4096;

pub fn needs(params: Params) iobench.Scenario.Needs {
    const files: u64 = params.files;
    return .{
        .time_ns = files * 300 * std.time.ns_per_us,
        .slice_ns = files * 100 * std.time.ns_per_us,
        .descriptors = if (params.style == .group) files else 0,
        .folder = .{ .size_bytes = 2 * files * file_bytes_max },
    };
}

trial: *iobench.Trial,
params: Params,
root: Io.Dir,
/// The sum of the files' hashes, which does not depend on their order.
expected: u64 = 0,
/// It is read after the group is awaited, which orders it, so `.monotonic` is enough.
found: std.atomic.Value(u64) = .init(0),

pub fn init(self: *TreeWalk, trial: *iobench.Trial, params: Params) !void {
    const io = trial.io;
    const folder = trial.folder orelse return error.Unsupported;
    const root = try folder.createDirPathOpen(io, "tree", .{ .open_options = .{ .iterate = true } });
    errdefer root.close(io);
    self.* = .{ .trial = trial, .params = params, .root = root };

    var prng: std.Random.DefaultPrng = .init(0);
    var buffers: struct { path: [32]u8, data: [file_bytes_max]u8 } = undefined;
    for (0..params.files) |i| {
        const path = try std.fmt.bufPrint(&buffers.path, "{d}/{d}/{d}", .{ i / 100, i / 10 % 10, i % 10 });
        if (i % 10 == 0) try root.createDirPath(io, Io.Dir.path.dirname(path).?);
        const data = buffers.data[0..prng.random().uintLessThan(usize, file_bytes_max)];
        prng.fill(data);
        try root.writeFile(io, .{ .sub_path = path, .data = data });
        self.expected +%= hash(path, data);
    }
}

fn hash(path: []const u8, data: []const u8) u64 {
    return std.hash.Wyhash.hash(std.hash.Wyhash.hash(0, path), data);
}

fn hashFile(self: *TreeWalk, path: []const u8) void {
    var buffer: [file_bytes_max]u8 = undefined;
    const data = self.root.readFile(self.trial.io, path, &buffer) catch |err| switch (err) {
        error.Canceled => return, // The walk has failed, and says why.
        else => return self.trial.fail(err, "reading {s}", .{path}),
    };
    _ = self.found.fetchAdd(hash(path, data), .monotonic);
}

fn walk(self: *TreeWalk) !void {
    const io = self.trial.io;
    var arena: std.heap.ArenaAllocator = .init(self.trial.gpa);
    defer arena.deinit();
    var group: Io.Group = .init;
    defer group.cancel(io);
    var walker = try self.root.walk(arena.allocator());
    while (try walker.next(io)) |entry| {
        if (entry.kind == .file) switch (self.params.style) {
            .loop => self.hashFile(entry.path),
            .group => group.async(io, hashFile, .{ self, try arena.allocator().dupe(u8, entry.path) }),
        };
    }
    try group.await(io);
}

pub fn run(self: *TreeWalk, ops: u64) !u64 {
    var done: u64 = 0;
    while (done < ops) : (done += self.params.files) {
        try self.walk();
        if (self.found.swap(0, .monotonic) != self.expected) {
            return self.trial.wrong("a file was left out, found twice or read wrongly", .{});
        }
    }
    return done;
}

pub fn deinit(self: *TreeWalk) void {
    self.root.close(self.trial.io);
}

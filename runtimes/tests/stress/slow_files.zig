//! Episodes on a file system whose every request takes up to a few milliseconds, and ends early if
//! a signal reaches its caller.

const std = @import("std");
const Io = std.Io;
const SlowDisk = @import("SlowDisk");
const Episode = @import("Episode.zig");

const cwd: Io.Dir = .cwd();
const chunk_max = 3000;
const write_count = 3;

/// A file holds exactly the writes that were acknowledged, and no cancel reaches the flush in `close`.
pub fn canceled(episode: *Episode) !void {
    const disk = episode.disk orelse return;
    const io = episode.io;
    var buffer: SlowDisk.PathBuffer = undefined;
    const path = SlowDisk.path(&buffer, .any, .brief, episode.prng.next());
    var bytes: [write_count * chunk_max]u8 = undefined;
    episode.prng.random().bytes(&bytes);

    const file = try episode.persist(Io.Dir.createFile, .{ cwd, io, path, .{ .read = true } });
    var len: usize = 0;
    const streaming = episode.below(2) == 0;
    for (0..write_count) |_| {
        const chunk = bytes[len..][0 .. 1 + episode.below(chunk_max)];
        len += try cancelSoon(episode, write, .{ io, file, chunk, if (streaming) null else len }) orelse 0;
    }
    _ = try cancelSoon(episode, Io.File.sync, .{ file, io });
    if (try cancelSoon(episode, Io.Dir.statFile, .{ cwd, io, path, .{} })) |stat| {
        if (stat.size != len) return error.BytesLostOrDoubled;
    }
    var found: [bytes.len + 1]u8 = undefined;
    const found_len = try episode.persist(Io.File.readPositionalAll, .{ file, io, &found, 0 });
    if (!std.mem.eql(u8, bytes[0..len], found[0..found_len])) return error.BytesLostOrDoubled;

    var closing = try io.concurrent(Io.File.close, .{ file, io });
    try episode.dither();
    closing.cancel(io);
    try cwd.deleteFile(io, path);
    if (disk.interruptCount(.{ .request = .flush }) != 0) return error.FlushInterrupted;
}

/// No signal reaches a call that nobody canceled, whatever the other episodes do.
pub fn undisturbed(episode: *Episode) !void {
    const disk = episode.disk orelse return;
    const io = episode.io;
    var buffer: SlowDisk.PathBuffer = undefined;
    const path = SlowDisk.path(&buffer, .any, .undisturbed, episode.prng.next());
    var bytes: [chunk_max]u8 = undefined;
    episode.prng.random().bytes(&bytes);
    {
        const file = try cwd.createFile(io, path, .{});
        defer file.close(io);
        try file.writeStreamingAll(io, &bytes);
        try file.sync(io);
    }
    var found: [bytes.len + 1]u8 = undefined;
    if (!std.mem.eql(u8, &bytes, try cwd.readFile(io, path, &found))) return error.BytesLostOrDoubled;
    try cwd.deleteFile(io, path);
    if (disk.interruptCount(.{ .wait = .undisturbed }) != 0) return error.UncanceledCallInterrupted;
}

fn write(io: Io, file: Io.File, bytes: []const u8, offset: ?u64) !usize {
    return file.writePositional(io, &.{bytes}, offset orelse return file.writeStreaming(io, &.{}, &.{bytes}, 1));
}

/// Spreads the cancels over the whole time that a request can take.
fn cancelSoon(
    episode: *Episode,
    function: anytype,
    arguments: std.meta.ArgsTuple(@TypeOf(function)),
) !?Episode.Payload(function) {
    var future = try episode.io.concurrent(function, arguments);
    const paused = episode.io.sleep(.fromMicroseconds(@intCast(episode.below(3000))), .awake);
    const outcome = future.cancel(episode.io);
    try paused;
    return episode.count(outcome);
}

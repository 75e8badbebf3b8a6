//! What a keeper that searches may ask of the runner. A question is a line on the keeper's stdout, before the
//! `Attempt`, with a `?` and then JSON. Its answer is a line of JSON on the keeper's stdin.

const std = @import("std");
const Io = std.Io;

pub const Question = union(enum) {
    /// Have the test's files restored. The answer is `true`.
    restore,
    /// How many runs may go on at once, now.
    lanes,
    /// The `Lines.Line` of each return address.
    lines: []const usize,
    /// For `Findings.Progress`.
    progress,
};

/// A test must not read the answers, so they have a descriptor of their own.
var answers: Io.File = undefined;

pub fn takeStdin(io: Io) !void {
    const system = std.posix.system;
    answers = .stdin();
    answers.handle = @intCast(system.dup(0));
    const nothing = try Io.Dir.cwd().openFile(io, "/dev/null", .{});
    defer nothing.close(io);
    _ = system.dup2(nothing.handle, 0);
}

pub fn ask(comptime Answer: type, arena: std.mem.Allocator, io: Io, question: Question) !Answer {
    var buffer: [4096]u8 = undefined;
    var out = Io.File.stdout().writerStreaming(io, &buffer);
    try out.interface.print("?{f}\n", .{std.json.fmt(question, .{})});
    try out.interface.flush();
    var in = answers.readerStreaming(io, &buffer);
    return readLine(Answer, arena, &in.interface) catch error.RunnerGone;
}

fn readLine(comptime T: type, arena: std.mem.Allocator, reader: *Io.Reader) !T {
    var line: Io.Writer.Allocating = .init(arena);
    _ = try reader.streamDelimiter(&line.writer, '\n');
    reader.toss(1);
    return std.json.parseFromSliceLeaky(T, arena, line.written(), .{});
}

/// The runner's side.
pub const Answerer = struct {
    context: *anyopaque,
    answer: *const fn (context: *anyopaque, Question, *std.json.Stringify) anyerror!void,
};

/// `std.process.run`, for a keeper that may ask.
pub fn converse(
    arena: std.mem.Allocator,
    io: Io,
    options: std.process.RunOptions,
    answerer: Answerer,
) !std.process.RunResult {
    var child = try std.process.spawn(io, .{
        .argv = options.argv,
        .environ_map = options.environ_map,
        .stdin = .pipe,
        .stdout = .pipe,
        .stderr = .pipe,
    });
    defer child.kill(io);
    var buffer: [256]u8 = undefined;
    var out = child.stdout.?.readerStreaming(io, &buffer);
    var room: [4096]u8 = undefined;
    var in = child.stdin.?.writerStreaming(io, &room);
    while (out.interface.peekByte() catch '{' == '?') {
        out.interface.toss(1);
        var json: std.json.Stringify = .{ .writer = &in.interface };
        try answerer.answer(answerer.context, try readLine(Question, arena, &out.interface), &json);
        try in.interface.writeByte('\n');
        try in.interface.flush();
    }
    const stdout = try out.interface.allocRemaining(arena, .unlimited);
    // The keeper writes only a line there, so it has not been waiting for room.
    var err = child.stderr.?.readerStreaming(io, &buffer);
    const stderr = try err.interface.allocRemaining(arena, .unlimited);
    return .{ .term = try child.wait(io), .stdout = stdout, .stderr = stderr };
}

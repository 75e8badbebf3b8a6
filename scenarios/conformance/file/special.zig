//! Files that are not on a disk: pipes, FIFOs, terminals and devices. What pipes share with
//! sockets is in streams.zig.

const std = @import("std");
const Io = std.Io;
const conformance = @import("iobench").conformance;
const Case = conformance.Case;
const Context = conformance.Context;
const posix = conformance.posix;
const linux = posix.linux;
const contract = conformance.contract;
const customary = conformance.customary;
const Channel = @import("../fixtures/Channel.zig");
const children = @import("../fixtures/children.zig");
const kernel = @import("../fixtures/kernel.zig");
const scene = @import("../fixtures/scene.zig");
const waiting = @import("../fixtures/waiting.zig");

pub const cases = scene.around(&(.{
    contract("pipe/is-unseekable", "Io.File.SeekError", unseekable).onlyOnPosix(),
    contract("pipe/reader-and-writer-fall-back-to-streaming", "Io.File.reader", fallsBack),
    contract("pipe/each-end-goes-one-way", "Io.Operation.FileReadStreaming.Error", oneWay),
    customary("pipe/read-into-nothing-does-not-wait", "Io.Operation.FileReadStreaming", readIntoNothing),
    customary("pipe/keeps-its-status-flags", "Io.File.Flags.nonblocking", keepsFlags),
    contract("pipe/nonblocking-read-waits-or-says-so", "Io.File.Flags.nonblocking", nonblockingRead),
    contract("pipe/nonblocking-write-waits-or-says-so", "Io.File.Flags.nonblocking", nonblockingWrite),
    contract("terminal/is-recognised", "Io.File.isTty", recognised).onlyOnLinux(),
    contract("terminal/nothing-else-is-one", "Io.File.isTty", nothingElse),
    customary("terminal/carries-lines-both-ways", "Io.File.readStreaming", carriesLines).onlyOnLinux(),
    contract("terminal/controls-only-if-allowed", "Io.Dir.OpenFileOptions.allow_ctty", controlling).onlyOnLinux(),
    customary("terminal/hang-up-wakes-the-reader", "Io.File.readStreaming", hangUpWakesReader)
        .with(.{Io.Timeout.none}).onlyOnLinux(),
    customary("terminal/hang-up-wakes-a-timed-reader", "Io.operateTimeout", hangUpWakesReader)
        .with(.{an_hour}).onlyOnLinux(),
    customary("terminal/hang-up-wakes-the-writer", "Io.File.writeStreaming", hangUpWakesWriter).onlyOnLinux(),
    customary("terminal/hang-up-fails-later-calls", "Io.Operation.FileWriteStreaming.Error", afterHangUp).onlyOnLinux(),
    customary("terminal/hang-up-of-the-program-wakes-the-emulator", "Io.File.readStreaming", programLeaves)
        .onlyOnLinux(),
    customary("device/null-is-empty-and-takes-all", "Io.File.readStreaming", nullDevice),
    customary("device/zero-never-ends", "Io.File.readStreaming", zeroDevice).onlyOnPosix(),
    contract("device/full-has-no-space", "Io.Operation.FileWriteStreaming.Error", fullDevice).onlyOnLinux(),
    customary("device/proc-file-is-read-despite-its-size", "Io.Dir.readFile", procFile).onlyOnLinux(),
    customary("device/socket-can-be-a-file", "Io.Operation.FileReadStreaming.Error", socketAsFile).onlyOnLinux(),
} ++ Case.allNeeding(.posix, waiting.cases("fifo/open", "Io.Dir.openFile", customary, OpenFifo, .{.open}) ++
    waiting.crowd("fifo/open", "Io.Dir.openFile", customary, OpenFifo, .{.open})) ++
    Case.allOnlyOnLinux(waiting.cases("terminal/read", "Io.File.readStreaming", contract, ReadTerminal, .{})))) ++
    Case.allNeeding(.posix, waiting.cases("fifo/create", "Io.Dir.createFile", customary, OpenFifo, .{.create}));

pub const programs = [_]conformance.Program{.{ .name = "open-terminal", .main = openTerminal, .on_runtime = true }};

/// For writing, which waits for a reader. A program that is given a FIFO for its output creates it.
const OpenFifo = struct {
    name: [:0]const u8,
    way: Way,
    reader: Io.File = undefined,

    const Way = enum { open, create };

    pub fn init(t: *Context, way: Way) !OpenFifo {
        const name = scene.print(t, "fifo-{x}", .{t.random.int(u64)});
        kernel.makeFifo(t, name);
        return .{ .name = name, .way = way };
    }

    pub fn call(wait: *OpenFifo, t: *Context) !void {
        switch (wait.way) {
            .open => (try t.dir.openFile(t.io, wait.name, .{ .mode = .write_only })).close(t.io),
            .create => (try t.dir.createFile(t.io, wait.name, .{})).close(t.io),
        }
    }

    pub fn release(wait: *OpenFifo, t: *Context) !void {
        wait.reader = kernel.open(t, wait.name, .{ .NONBLOCK = true });
    }

    pub fn finish(wait: *OpenFifo, t: *Context) !void {
        if (wait.way == .open)
            t.eventually("the last writer closed the FIFO", kernel.hasNoWriter, .{wait.reader.handle});
        wait.reader.close(t.plain);
    }
};

const ReadTerminal = struct {
    master: Io.File,
    terminal: Channel.End,

    pub fn init(t: *Context) !ReadTerminal {
        const made = try kernel.terminal(t);
        const file = try t.dir.openFile(t.io, made.path, .{ .mode = .read_write });
        return .{ .master = made.master, .terminal = .{ .file = file } };
    }

    pub fn call(wait: *ReadTerminal, t: *Context) !void {
        try wait.terminal.expectNext(t, "\n"); // One byte, so that a canceled call has read none of it.
    }

    pub fn release(wait: *ReadTerminal, t: *Context) !void {
        try wait.master.writeStreamingAll(t.plain, "\n");
    }

    pub fn finish(wait: *ReadTerminal, t: *Context) !void {
        wait.terminal.close(t);
        wait.master.close(t.plain);
    }
};

fn unseekable(t: *Context) !void {
    const channel: Channel = try .open(t, .pipe);
    defer channel.close(t);
    try channel.writer.writeAll(t, "kept");
    var buffer: [4]u8 = undefined;
    for ([_]u64{ 0, 1 }) |offset| {
        t.expectError(error.Unseekable, t.io.vtable.fileSeekTo(t.io.userdata, channel.reader.file, offset));
        t.expectError(error.Unseekable, t.io.vtable.fileSeekBy(t.io.userdata, channel.reader.file, @intCast(offset)));
        t.expectError(error.Unseekable, channel.reader.file.readPositional(t.io, &.{&buffer}, offset));
        t.expectError(error.Unseekable, channel.writer.file.writePositional(t.io, &.{"x"}, offset));
    }
    try channel.reader.expectNext(t, "kept");
}

fn fallsBack(t: *Context) !void {
    const channel: Channel = try .open(t, .pipe);
    defer channel.reader.close(t);
    var buffer: [4]u8 = undefined;
    var writer = channel.writer.file.writer(t.io, &buffer);
    try writer.interface.print("{d} and {s}", .{ 12345, "more" });
    try writer.end();
    channel.writer.close(t);
    var reader = channel.reader.file.reader(t.io, &buffer);
    t.expectBytes("what arrived", "12345 and more", try reader.interface.allocRemaining(t.arena, .unlimited));
}

/// The wrong end never becomes ready, so a runtime that polls first would wait for ever.
fn oneWay(t: *Context) !void {
    const channel: Channel = try .open(t, .pipe);
    defer channel.close(t);
    if (kernel.isTwoWay(t, channel.writer.file)) t.skip("on this host a pipe goes both ways", .{});
    t.expectAnyError(Channel.not_for_reading, channel.writer.expectNext(t, "x"));
    t.expectAnyError(Channel.not_for_writing, channel.reader.writeAll(t, "x"));
}

fn readIntoNothing(t: *Context) !void {
    const channel: Channel = try .open(t, .pipe);
    defer channel.close(t);
    t.expectEqual("bytes read", 0, try channel.reader.file.readStreaming(t.io, &.{&.{}}));
}

/// Other processes may share the description, as they do a shell's standard streams.
fn keepsFlags(t: *Context) !void {
    const channel: Channel = try .open(t, .pipe);
    defer channel.close(t);
    var reading = try t.startBlocked(Channel.End.expectNext, .{ channel.reader, t, "x" });
    try channel.writer.writeAll(t, "x");
    try reading.await(t.io);
    try t.expectCanceledDuring(Channel.End.expectNext, .{ channel.reader, t, "x" });
    kernel.expectTruthfulFlags(t, channel.reader.file);
    kernel.expectTruthfulFlags(t, channel.writer.file);
}

fn nonblockingRead(t: *Context) !void {
    const ends = kernel.pipe(t, .{ .nonblocking = true });
    defer Io.File.closeMany(t.io, &ends);
    const reader: Channel.End = .{ .file = ends[0] };
    var reading = try t.startBlocked(Channel.End.expectNext, .{ reader, t, "x" });
    try ends[1].writeStreamingAll(t.io, "x");
    reading.await(t.io) catch |err| if (err == error.WouldBlock) try reader.expectNext(t, "x") else return err;
    kernel.expectTruthfulFlags(t, ends[0]);
}

fn nonblockingWrite(t: *Context) !void {
    const ends = kernel.pipe(t, .{ .nonblocking = true });
    defer Io.File.closeMany(t.io, &ends);
    var writing = try t.startBlocked(Io.File.writeStreamingAll, .{ ends[1], t.io, Channel.overfull(t) });
    t.expectAnyError(&.{ error.WouldBlock, error.Canceled }, writing.cancel(t.io));
    kernel.expectTruthfulFlags(t, ends[1]);
}

fn recognised(t: *Context) !void {
    var wait: ReadTerminal = try .init(t);
    t.expectEqual("isTty", true, try wait.terminal.file.isTty(t.io));
    t.expectEqual("supportsAnsiEscapeCodes", true, try wait.terminal.file.supportsAnsiEscapeCodes(t.io));
    try wait.terminal.file.enableAnsiEscapeCodes(t.io);
    try wait.finish(t);
}

fn nothingElse(t: *Context) !void {
    const files = kernel.pipe(t, .{ .nonblocking = false }) ++
        .{ try scene.openFile(t, .read_write), try t.dir.openFile(t.io, scene.null_device, .{}) };
    defer Io.File.closeMany(t.io, &files);
    for (files) |file| {
        t.expectEqual("isTty", false, try file.isTty(t.io));
        t.expectEqual("supportsAnsiEscapeCodes", false, try file.supportsAnsiEscapeCodes(t.io));
        t.expectError(error.NotTerminalDevice, file.enableAnsiEscapeCodes(t.io));
    }
}

/// Ctrl-D ends the stream once, and the terminal goes on afterwards.
fn carriesLines(t: *Context) !void {
    var wait: ReadTerminal = try .init(t);
    try wait.terminal.writeAll(t, "prompt");
    try Channel.End.expectNext(.{ .file = wait.master }, t, "prompt");
    try wait.master.writeStreamingAll(t.plain, "first\n\x04second\n");
    t.expectBytes("the input up to Ctrl-D", "first\n", try wait.terminal.readToEnd(t));
    try wait.terminal.expectNext(t, "second\n");
    try wait.finish(t);
}

const an_hour: Io.Timeout = .{ .duration = .{ .raw = .fromSeconds(3600), .clock = .awake } };
/// Linux gives either, depending on the side and on whether the read was waiting.
const hung_up = [_]anyerror{ error.EndOfStream, error.InputOutput };

fn readByte(t: *Context, file: Io.File, timeout: Io.Timeout) anyerror!void {
    var byte: [1]u8 = undefined;
    const read: Io.Operation = .{ .file_read_streaming = .{ .file = file, .data = &.{&byte} } };
    _ = try (try if (timeout == .none) t.io.operate(read) else t.io.operateTimeout(read, timeout)).file_read_streaming;
}

fn hangUpWakesReader(t: *Context, timeout: Io.Timeout) !void {
    const wait: ReadTerminal = try .init(t);
    defer wait.terminal.close(t);
    var reading = try t.startBlocked(readByte, .{ t, wait.terminal.file, timeout });
    wait.master.close(t.plain);
    t.expectAnyError(&hung_up, reading.await(t.io));
}

fn hangUpWakesWriter(t: *Context) !void {
    const wait: ReadTerminal = try .init(t);
    defer wait.terminal.close(t);
    var writing = try t.startBlocked(Channel.End.writeAll, .{ wait.terminal, t, Channel.overfull(t) });
    wait.master.close(t.plain);
    t.expectAnyError(&.{ error.InputOutput, error.BrokenPipe }, writing.await(t.io));
}

fn afterHangUp(t: *Context) !void {
    const wait: ReadTerminal = try .init(t);
    defer wait.terminal.close(t);
    wait.master.close(t.plain);
    t.expectAnyError(&hung_up, readByte(t, wait.terminal.file, .none));
    t.expectAnyError(&.{ error.InputOutput, error.BrokenPipe }, wait.terminal.writeAll(t, "x"));
    _ = try wait.terminal.file.isTty(t.io);
}

/// The emulator's side reports a hang-up without ever being readable.
fn programLeaves(t: *Context) !void {
    const wait: ReadTerminal = try .init(t);
    defer wait.master.close(t.io);
    try wait.terminal.writeAll(t, "bye");
    try Channel.End.expectNext(.{ .file = wait.master }, t, "bye");
    var reading = try t.startBlocked(readByte, .{ t, wait.master, .none });
    wait.terminal.close(t);
    t.expectAnyError(&hung_up, reading.await(t.io));
}

fn controlling(t: *Context) !void {
    const made = try kernel.terminal(t);
    defer made.master.close(t.plain);
    try children.expectExit(t, 0, .{ .argv = t.command("open-terminal", &.{made.path}) });
}

/// Only the leader of a session without a terminal can gain one.
fn openTerminal(t: *Context, args: []const [:0]const u8) !u8 {
    if (!posix.is_linux) return 0;
    _ = kernel.witnessed(t, "a new session", linux.setsid());
    for ([_]bool{ false, true }) |allowed| {
        const file = try t.dir.openFile(t.io, args[0], .{ .mode = .read_write, .allow_ctty = allowed });
        defer file.close(t.io);
        var session: std.posix.pid_t = undefined;
        const controls = linux.errno(linux.ioctl(file.handle, linux.T.IOCGSID, @intFromPtr(&session))) == .SUCCESS;
        t.expectEqual("whether the terminal became the controlling one", allowed, controls);
    }
    return 0;
}

fn openDevice(t: *Context, path: []const u8) !Channel.End {
    if (!conformance.os.is_windows)
        t.dir.access(t.plain, path, .{ .read = true, .write = true }) catch t.skip("this host has no {s}", .{path});
    return .{ .file = try t.dir.openFile(t.io, path, .{ .mode = .read_write }) };
}

fn nullDevice(t: *Context) !void {
    const device = try openDevice(t, scene.null_device);
    defer device.close(t);
    try device.writeAll(t, t.randomBytes(100_000));
    device.expectEnd(t);
}

fn zeroDevice(t: *Context) !void {
    const device = try openDevice(t, "/dev/zero");
    defer device.close(t);
    const zeros = scene.repeat(t, "\x00", 50_000);
    try device.expectNext(t, zeros);
    const buffer = t.randomBytes(zeros.len);
    t.expectBytes("a positional read", zeros, buffer[0..try device.file.readPositionalAll(t.io, buffer, scene.far)]);
}

fn fullDevice(t: *Context) !void {
    const device = try openDevice(t, "/dev/full");
    defer device.close(t);
    t.expectError(error.NoSpaceLeft, device.writeAll(t, "x"));
    t.expectError(error.NoSpaceLeft, device.file.writePositionalAll(t.io, "x", 0));
}

fn procFile(t: *Context) !void {
    const path = "/proc/sys/kernel/ostype";
    var buffer: [64]u8 = undefined;
    t.expectBytes("a positional read", "Linux\n", try t.dir.readFile(t.io, path, &buffer));
    const end: Channel.End = .{ .file = try t.dir.openFile(t.io, path, .{}) };
    defer end.close(t);
    t.expectBytes("a streaming read", "Linux\n", try end.readToEnd(t));
}

/// As standard input is under inetd. The peer leaves with data unread, which is a reset.
fn socketAsFile(t: *Context) !void {
    var handles: [2]std.posix.fd_t = undefined;
    const result = linux.socketpair(linux.AF.UNIX, linux.SOCK.STREAM | linux.SOCK.CLOEXEC, 0, &handles);
    _ = kernel.granted(t, "a socket pair", result);
    const near: Channel.End = .{ .file = kernel.blockingFile(handles[0]) };
    const far: Channel.End = .{ .file = kernel.blockingFile(handles[1]) };
    defer near.close(t);
    var reading = try t.startBlocked(Channel.End.expectNext, .{ far, t, "read" });
    try near.writeAll(t, "read, unread");
    try reading.await(t.io);
    far.close(t);
    t.expectError(error.ConnectionResetByPeer, near.readToEnd(t));
    t.expectError(error.BrokenPipe, near.writeAll(t, "x"));
}

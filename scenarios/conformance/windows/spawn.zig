//! Starting a child on Windows, where the arguments travel as one line that the child takes apart again.

const std = @import("std");
const Io = std.Io;
const process = std.process;
const conformance = @import("iobench").conformance;
const Case = conformance.Case;
const Context = conformance.Context;
const contract = conformance.contract;
const customary = conformance.customary;
const children = @import("../fixtures/children.zig");
const scene = @import("../fixtures/scene.zig");

const option = "process.SpawnOptions.";
const argv = option ++ "argv";

pub const cases = Case.allNeeding(.windows, scene.around(&.{
    contract("spawn/quotes-spaces-and-empty-arguments", argv, arrive).with(.{&.{ "", "two words", " ", "a\tb", "a\nb", "" }}),
    contract("spawn/quotes-quotes", argv, arrive).with(.{&.{ "\"", "\"\"", "say \"no\"", "a\"b", "'c d'" }}),
    contract("spawn/quotes-backslashes", argv, arrive)
        .with(.{&.{ "\\", "a b\\", "a b\\\\", "\\\"", "a\\\\\"b", "\\\\server\\share", "next" }}),
    contract("spawn/leaves-the-shells-characters-alone", argv, arrive).with(.{&.{ "%PATH%", "a&b|c", "^", "<>", "*.*", "!x!" }}),
    contract("spawn/passes-every-plane", argv, arrive).with(.{&.{ "\u{e9}\u{20ac}", "\u{1f980} crab" }}),
    contract("spawn/passes-unpaired-surrogates", argv, arrive).with(.{&.{"a\xed\xb0\x80\xed\xa0\x80z"}}),
    contract("spawn/quotes-random-arguments", argv, randomArguments),
    contract("spawn/passes-a-line-of-30000-characters", argv, longLine),
    contract("spawn/refuses-arguments-that-are-not-wtf8", "process.SpawnError", notWtf8),
    contract("spawn/quotes-the-programs-name", argv, findsProgram).with(.{"scene\\my tools\\my tool.exe"}),
    contract("spawn/searches-the-path-for-an-exe", "process.spawn", findsProgram).with(.{"my tool"}).prepared(withSearchPath),
    contract("spawn/gives-the-child-the-parents-variables", option ++ "environ_map", inheritsVariables).prepared(withMark),
    contract("spawn/gives-the-child-the-named-variables", option ++ "environ_map", replacesVariables).prepared(withMark),
    contract("spawn/gives-the-child-a-working-dir", option ++ "cwd", workingDir),
    contract("spawn/starts-with-a-suspended-thread", option ++ "start_suspended", suspended),
    customary("spawn/names-a-missing-or-invalid-program", "process.SpawnError", namesFault),
    customary("batch-file/arguments-are-not-commands", "process.spawn", batchFile),
}));

pub const programs = [_]conformance.Program{
    .{ .name = "show-arguments", .main = showArguments },
    .{ .name = "show-variable", .main = showVariable },
    .{ .name = "show-working-dir", .main = showWorkingDir },
};

/// Ends each with a zero byte. std takes the line apart as Microsoft's C runtime does.
fn showArguments(t: *Context, args: []const [:0]const u8) !u8 {
    for (args) |arg| try Io.File.stdout().writeStreamingAll(t.io, arg[0 .. arg.len + 1]);
    return 0;
}

fn showVariable(t: *Context, args: []const [:0]const u8) !u8 {
    try Io.File.stdout().writeStreamingAll(t.io, t.environ.getAlloc(t.arena, args[0]) catch "(not set)");
    return 0;
}

fn showWorkingDir(t: *Context, _: []const [:0]const u8) !u8 {
    try Io.File.stdout().writeStreamingAll(t.io, t.path);
    return 0;
}

fn arrive(t: *Context, arguments: []const []const u8) !void {
    const expected = scene.print(t, "{s}\x00", .{try std.mem.join(t.arena, "\x00", arguments)});
    const found = try children.output(t, .{ .argv = t.command("show-arguments", arguments) });
    t.expectBytes("the child's arguments", expected, found);
}

fn randomArguments(t: *Context) !void {
    const awkward = "\\\\\"\" \ta";
    var arguments: [400][]const u8 = undefined;
    for (&arguments) |*argument| {
        const bytes = t.randomBytes(t.random.uintAtMost(usize, 6));
        for (bytes) |*byte| byte.* = awkward[byte.* % awkward.len];
        argument.* = bytes;
    }
    try arrive(t, &arguments);
}

/// Windows takes 32,767, and its shell only 8,191.
fn longLine(t: *Context) !void {
    try arrive(t, &.{ scene.repeat(t, "long ", 6000), "last" });
}

fn notWtf8(t: *Context) !void {
    const result = process.spawn(t.io, .{ .argv = t.command("exit", &.{ "0", "\xff" }) });
    t.expectAnyError(&.{ error.InvalidWtf8, error.BadPathName }, result);
}

fn withSearchPath(t: *Context) !void {
    try t.setEnv("PATH", scene.print(t, "{0s}\\missing;{0s}\\scene\\my tools", .{t.path}));
    try t.setEnv("PATHEXT", ".COM;.EXE");
}

/// A runtime that leaves the name unquoted starts "my.exe", or gives the child "tool.exe" as an argument.
fn findsProgram(t: *Context, name: []const u8) !void {
    try t.dir.createDir(t.plain, "my tools", .default_dir);
    const bytes = try Io.Dir.cwd().readFileAlloc(t.plain, t.executable, t.arena, .unlimited);
    try scene.put(t, "my tools/my tool.exe", bytes);
    try children.expectExit(t, 7, .{ .argv = children.renamed(t, name, t.command("exit", &.{"7"})) });
}

fn withMark(t: *Context) !void {
    try t.setEnv("MARK", "a=b \u{20ac}");
}

fn expectVariable(t: *Context, map: ?*const process.Environ.Map, name: []const u8, expected: []const u8) !void {
    const found = try children.output(t, .{ .argv = t.command("show-variable", &.{name}), .environ_map = map });
    t.expectBytes(name, expected, found);
}

fn inheritsVariables(t: *Context) !void {
    try expectVariable(t, null, "mark", "a=b \u{20ac}");
}

fn replacesVariables(t: *Context) !void {
    var map: process.Environ.Map = .init(t.arena);
    // Windows itself needs this one.
    try map.put("SystemRoot", t.environ.getAlloc(t.arena, "SystemRoot") catch "");
    try map.put("Only", "this one \u{1f980}");
    try expectVariable(t, &map, "ONLY", "this one \u{1f980}");
    try expectVariable(t, &map, "MARK", "(not set)");
}

fn workingDir(t: *Context) !void {
    const rows = [_]struct { process.Child.Cwd, []const u8 }{
        .{ .{ .dir = t.dir }, t.path },
        .{ .{ .path = "scene/full and more"[0..10] }, scene.absolute(t, "full") },
        .{ .inherit, Io.Dir.path.dirname(t.path).? },
    };
    for (rows) |row| {
        const found = try children.output(t, .{ .argv = t.command("show-working-dir", &.{}), .cwd = row[0] });
        t.expectBytes("the child's directory", row[1], found);
    }
}

fn suspended(t: *Context) !void {
    var child = try process.spawn(t.io, .{ .argv = t.command("exit", &.{"7"}), .start_suspended = true });
    var suspensions: u32 = 0;
    t.expectEqual("resuming the child's thread", .SUCCESS, std.os.windows.ntdll.NtResumeThread(child.thread_handle, &suspensions));
    t.expectEqual("how often it had been suspended", 1, suspensions);
    try children.expectTerm(t, .{ .exited = 7 }, &child);
}

fn namesFault(t: *Context) !void {
    try scene.put(t, "garbage.exe", "\x00not a program");
    t.expectError(error.FileNotFound, process.spawn(t.io, .{ .argv = &.{"scene\\missing.exe"} }));
    t.expectError(error.InvalidExe, process.spawn(t.io, .{ .argv = &.{"scene\\garbage.exe"} }));
}

/// Windows runs a batch file through its shell, which reads quotes in another way (CVE-2024-24576).
/// A runtime may refuse the file or the argument.
fn batchFile(t: *Context) !void {
    try scene.put(t, "script.bat", "@exit /b 0\r\n");
    for ([_][]const u8{ "\"&echo x>scene\\made&\"", "&echo x>scene\\made", "a\r\necho x>scene\\made" }) |argument| {
        var child = process.spawn(t.io, .{ .argv = &.{ "scene\\script.bat", argument } }) catch |err| switch (err) {
            error.InvalidBatchScriptArg, error.InvalidExe => continue,
            else => return err,
        };
        _ = try child.wait(t.io);
        scene.expectAbsent(t, "made");
    }
}

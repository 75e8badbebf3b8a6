//! Writes a finding as one Zig file that needs only std: its steps, and the interpreter's source.

const std = @import("std");
const Allocator = std.mem.Allocator;
const Writer = std.Io.Writer;
const Finding = @import("Finding.zig");
const World = @import("program/World.zig");
const literal = @import("literal.zig");
const program = @import("program/program.zig");

const File = struct { name: []const u8, text: []const u8 };

const files = all: {
    var all: []const File = &.{};
    for (.{
        "alone",       "Children",   "datagram_calls", "Digest",     "file_calls",    "kernel",   "metadata", "Observer",
        "path_calls",  "paths",      "program",        "Scene",      "sharing_calls", "sockets",  "Source",   "stream_calls",
        "Task",        "task_calls", "transfer_calls", "wait_calls", "waiting",       "watchdog", "World",    "zig_version",
        "crowd_calls",
    }) |stem| all = all ++ [_]File{.{ .name = stem ++ ".zig", .text = @embedFile("program/" ++ stem ++ ".zig") }};
    break :all all;
};

const head =
    \\//!
    \\//! `zig run` this file to try it on std.Io.Threaded. For another runtime, change `main`.
    \\//! The exit status is 0 if the fault does not show. To see what a step does, search for `fn NAME(`.
    \\//! {s}
    \\
    \\pub const main = @"finding".main;
    \\
    \\const @"finding" = struct {{
    \\    const std = @import("std");
    \\    const alone = @"alone.zig";
    \\
    \\    pub fn main(init: std.process.Init.Minimal) !void {{
    \\        try alone.prepare(program.conditions);
    \\        // Start your runtime here, with {d} threads, and give it `alone.allocator`.
    \\        var threaded: std.Io.Threaded = .init(alone.allocator, .{{ .environ = init.environ }});
    \\        try alone.run(threaded.io(), program);
    \\        threaded.deinit();
    \\        alone.finish(expected);
    \\    }}
    \\
    \\    const program: @"program.zig".Program = .{{
    \\        .conditions = {f},
    \\        .steps = &.{{
    \\
;

pub fn source(arena: Allocator, finding: Finding, description: []const u8) ![]const u8 {
    var text: Writer.Allocating = .init(arena);
    const w = &text.writer;
    const evidence = finding.evidence;
    const conditions = evidence.program.conditions;
    try writeLines(w, "//! ", description);
    const setting = if (conditions.is_concurrent) "The first task takes the steps of script 0." else "It starts with " ++ World.furniture ++ ".";
    try w.print(head, .{ setting, conditions.threads, literal.of(conditions) });
    for (evidence.program.steps) |step| try w.print("            {f},\n", .{literal.of(step)});
    try w.writeAll("        },\n    };\n\n");
    if (evidence.symptom.reference_did.len > 0) {
        try w.writeAll("    // What the runtime did:\n");
        try writeLines(w, "    // ", evidence.tested.transcript);
        try w.writeAll("\n    /// What the reference did.\n    const expected: ?[]const u8 =\n");
        try writeLines(w, "        \\\\", evidence.reference.transcript);
        try w.writeAll("        \\\\\n    ;\n};\n");
    } else try w.writeAll("    const expected: ?[]const u8 = null;\n};\n");
    try w.writeAll("\n// The rest is the interpreter.\n");
    try writeInterpreter(arena, w, evidence.program);
    return text.written();
}

fn writeLines(w: *Writer, prefix: []const u8, text: []const u8) !void {
    var lines = std.mem.tokenizeScalar(u8, text, '\n');
    while (lines.next()) |line| {
        try w.writeAll(prefix);
        for (line) |c| try w.writeByte(if (std.ascii.isControl(c)) '?' else c);
        try w.writeByte('\n');
    }
}

/// Each file that is needed becomes a struct with the file's name.
fn writeInterpreter(arena: Allocator, w: *Writer, whole: program.Program) !void {
    var needed: std.StringArrayHashMapUnmanaged(void) = .empty;
    try needed.put(arena, "alone.zig", {});
    var index: usize = 0;
    while (index < needed.count()) : (index += 1) {
        try w.print("\nconst @\"{s}\" = struct {{\n", .{needed.keys()[index]});
        var lines = std.mem.splitScalar(u8, std.mem.trimEnd(u8, textOf(needed.keys()[index]), "\n"), '\n');
        while (lines.next()) |line| {
            const before, const rest = std.mem.cut(u8, line, "@import(\"") orelse .{ line, "" };
            const name, const after = std.mem.cut(u8, rest, "\")") orelse .{ "", "" };
            if (!std.mem.endsWith(u8, name, ".zig")) {
                try w.print("{s}{s}\n", .{ if (line.len == 0) "" else "    ", line });
            } else if (!std.mem.endsWith(u8, name, "_calls.zig") or try usesArea(arena, whole, textOf(name))) {
                try needed.put(arena, name, {});
                try w.print("    {s}@\"{s}\"{s}\n", .{ before, name, after });
            }
        }
        try w.writeAll("};\n");
    }
}

fn textOf(name: []const u8) []const u8 {
    for (files) |file| if (std.mem.eql(u8, file.name, name)) return file.text;
    std.debug.panic("add {s} to `files` in standalone.zig", .{name});
}

fn usesArea(arena: Allocator, whole: program.Program, text: []const u8) !bool {
    for (whole.steps) |step| if (std.mem.find(u8, text, try std.fmt.allocPrint(arena, "\npub fn {t}(", .{step.call})) != null) return true;
    return whole.steps.len == 0;
}

//! The cases that a runtime is known not to pass, one case, pattern or rule a line:
//!
//!     # A comment.
//!     net/connect-with-timeout       crash|fail  zig=0.16  # Why.
//!     map/*                          crash                 # Any of these may crash.
//!     rule:cancel-racing-completion  racy                  # They may fail, but not every time.
//!
//! A case without a line is expected to pass. `flaky` permits any outcome. A case's own line comes
//! before patterns and rules. A line with `mode=fast` holds in that build mode alone, in place of a
//! line without a mode, and one with `target=wine` comes before a line without a target. A line that
//! starts with `fuzz/` is for the fuzzer's findings.
//!
//! A library's tests can have any name, and one file serves every runtime:
//!
//!     "test/mine/root.test.reads a line"  fail  runtime=chaos  # It comes before a line for all.
//!
//! A line for a finding of `--faults` accepts its cause, whichever test shows that.

const std = @import("std");
const Allocator = std.mem.Allocator;
const Build = @import("Build.zig");
const Complaint = @import("Complaint.zig");
const Library = @import("iobench").conformance.Suite.Library;
const Outcome = @import("Attempt.zig").Outcome;
const Rule = @import("iobench").conformance.Rule;
const explain = @import("host.zig").explain;
const makePrintable = @import("text.zig").makePrintable;
const names = @import("names.zig");
const Expectations = @This();

catalog: Catalog,
/// Every line of the file, so that it can be written back with its comments.
lines: []const Line = &.{},

pub const Outcomes = std.EnumSet(Outcome);
pub const size_limit = 4 * 1024 * 1024;

/// What a line may name.
pub const Catalog = struct {
    cases: []const []const u8,
    rules: []const []const u8,
    ruleOf: *const fn (case: usize) Rule,
    /// False in the fuzzer, which reads the same file and does not have the cases.
    is_complete: bool = true,
    library: ?Library = null,
};

pub const Line = struct {
    text: []const u8,
    /// Null for a comment, a blank line, or a line for another runtime or test program.
    entry: ?Entry,
};

pub const Entry = struct {
    /// As it is written: a case, a pattern, an area, or `rule:NAME`.
    subject: []const u8,
    /// An index into the case names, if `subject` is one case.
    case: ?usize = null,
    outcomes: Outcomes,
    /// A case may have any outcome, so long as it does not have it every time.
    racy: bool = false,
    /// Such as "0.16" or "0.16.0"; empty for every version.
    zig: []const u8 = "",
    /// Null for every mode that has no line of its own.
    mode: ?Build.Mode = null,
    /// As `Build.isOn` takes it. Empty for every target.
    target: []const u8 = "",
    /// Empty for every runtime.
    runtime: []const u8 = "",
    reason: []const u8,
    /// Counted from 1.
    line: usize = 0,

    /// A line for several cases does not say which of them fail, so each of them may pass.
    pub fn permitted(entry: Entry) Outcomes {
        var outcomes = entry.outcomes;
        if (entry.case == null or entry.racy) outcomes.insert(.pass);
        return outcomes;
    }

    /// Of the lines for a case, the first with the highest rank holds.
    fn rank(entry: Entry) u4 {
        var bits: u4 = 0;
        for ([_]bool{ entry.target.len > 0, entry.case != null, entry.runtime.len > 0, entry.mode != null }) |is_set|
            bits = bits << 1 | @intFromBool(is_set);
        return bits;
    }

    /// Formats as `fail|crash`.
    pub fn format(entry: Entry, w: *std.Io.Writer) std.Io.Writer.Error!void {
        var outcomes = entry.outcomes.iterator();
        var separator: []const u8 = "";
        while (outcomes.next()) |outcome| : (separator = "|") try w.print("{s}{t}", .{ separator, outcome });
        if (entry.racy) try w.print("{s}racy", .{separator});
    }
};

const rule_prefix = "rule:";
pub const finding_prefix = "fuzz/";

/// Whether the version `general` is `exact` or a start of it.
fn covers(general: []const u8, exact: []const u8) bool {
    if (general.len == 0) return true;
    const rest = std.mem.cutPrefix(u8, exact, general) orelse return false;
    return rest.len == 0 or !std.ascii.isDigit(rest[0]);
}

pub fn find(expectations: Expectations, case: usize, build: Build) ?Entry {
    return expectations.findExcept(case, build, 0);
}

/// As if the line `removed` were not there.
fn findExcept(expectations: Expectations, case: usize, build: Build, removed: usize) ?Entry {
    var rule: ?Rule = null;
    var best: ?Entry = null;
    for (expectations.lines) |line| {
        const entry = line.entry orelse continue;
        if (entry.line == removed or (best != null and entry.rank() <= best.?.rank())) continue;
        if (entry.case) |own| {
            if (own != case) continue;
        } else if (std.mem.cutPrefix(u8, entry.subject, rule_prefix)) |wanted| {
            rule = rule orelse expectations.catalog.ruleOf(case);
            if (!rule.?.answersTo(wanted)) continue;
        } else if (!isAbout(entry.subject, expectations.catalog.cases[case])) continue;
        if ((entry.mode orelse build.mode) == build.mode and covers(entry.zig, build.zig) and build.isOn(entry.target))
            best = entry;
    }
    return best;
}

fn isAbout(pattern: []const u8, name: []const u8) bool {
    const accepted = names.cutFinding(pattern) orelse return names.matches(pattern, name);
    return names.matches(accepted[1], (names.cutFinding(name) orelse return false)[1]);
}

/// Whether `entry` is for a finding that was not seen, although its test ran.
fn isMended(expectations: Expectations, entry: Entry, observations: []const Observation) bool {
    const tested, _ = names.cutFinding(entry.subject) orelse return false;
    var has_run = false;
    for (observations) |observation| {
        const name = expectations.catalog.cases[observation.case];
        if (isAbout(entry.subject, name) and permits(entry, observation.seen)) return false;
        has_run = has_run or std.mem.eql(u8, name, tested) and observation.seen.contains(.pass);
    }
    return has_run;
}

/// Whether a case with this entry, or with none, may have had the outcomes `seen`. A skip says
/// nothing about the runtime, so it is always permitted.
pub fn permits(entry: ?Entry, seen: Outcomes) bool {
    var permitted: Outcomes = if (entry) |e| e.permitted() else .initOne(.pass);
    if (entry != null and entry.?.racy and seen.contains(.pass)) return true;
    permitted.insert(.skipped);
    return permitted.contains(.flaky) or seen.subsetOf(permitted);
}

/// What a run saw of one case.
pub const Observation = struct { case: usize, seen: Outcomes, message: []const u8 };

/// Whether `entry` is for several cases, all of which ran and passed, although it says that some fail.
pub fn isOutdated(expectations: Expectations, entry: Entry, build: Build, observations: []const Observation) bool {
    // What another target does says nothing about a line for all.
    if (!build.isHome() and entry.target.len == 0) return false;
    if (entry.case != null or entry.racy or entry.outcomes.contains(.flaky) or entry.outcomes.contains(.pass)) return false;
    var has_passed = false;
    for (0..expectations.catalog.cases.len) |case| {
        if ((expectations.find(case, build) orelse continue).line != entry.line) continue;
        const seen = observed(observations, case) orelse return false;
        if (!permits(null, seen)) return false;
        has_passed = has_passed or seen.contains(.pass);
    }
    return has_passed;
}

fn observed(observations: []const Observation, case: usize) ?Outcomes {
    for (observations) |observation| if (observation.case == case and observation.seen.count() > 0) return observation.seen;
    return null;
}

pub fn load(io: std.Io, path: []const u8, presence: enum { must_exist, may_be_missing }, catalog: Catalog, complaint: *Complaint) Complaint.Error!Expectations {
    // Updating replaces the file, which must not happen to a device such as /dev/null.
    if (presence == .may_be_missing) if (std.Io.Dir.cwd().statFile(io, path, .{})) |stat| {
        if (stat.kind != .file) return complaint.raise("{s}: --write-expect needs a regular file.", .{path});
    } else |_| {};
    const bytes = std.Io.Dir.cwd().readFileAlloc(io, path, complaint.arena, .limited(size_limit)) catch |err| return switch (err) {
        error.FileNotFound => if (presence == .may_be_missing) .{ .catalog = catalog } else complaint.raise("{s}: no such file. To create it, use --write-expect.", .{path}),
        error.StreamTooLong => complaint.raise("{s}: an expectations file holds at most {Bi}.", .{ path, size_limit }),
        error.IsDir => complaint.raise("{s}: this is a folder, not an expectations file.", .{path}),
        else => complaint.raise("{s}: cannot read it: {s}.", .{ path, explain(err) }),
    };
    return parse(path, bytes, catalog, complaint);
}

pub fn parse(path: []const u8, bytes: []const u8, catalog: Catalog, complaint: *Complaint) Complaint.Error!Expectations {
    const arena = complaint.arena;
    const text = decode(arena, bytes) catch |err| switch (err) {
        error.OutOfMemory => |e| return e,
        else => return complaint.raise("{s}: this is not a text file.", .{path}),
    };
    var lines: std.ArrayList(Line) = .empty;
    var rows = std.mem.splitAny(u8, std.mem.trimEnd(u8, text, "\r\n\x1a"), "\r\n");
    while (rows.next()) |row| {
        const entry = parseLine(row, catalog, lines.items, complaint) catch |err| switch (err) {
            error.BadInput => return complaint.raise("{s}:{d}: {s}", .{ path, lines.items.len + 1, complaint.text }),
            else => |e| return e,
        };
        try lines.append(arena, .{ .text = row, .entry = entry });
    }
    return .{ .catalog = catalog, .lines = if (text.len == 0) &.{} else lines.items };
}

/// Only UTF-16 needs decoding. All that is parsed is ASCII, and comments keep their bytes.
fn decode(arena: Allocator, bytes: []const u8) ![]const u8 {
    var text = bytes;
    if (std.mem.startsWith(u8, bytes, "\xfe\xff") or std.mem.startsWith(u8, bytes, "\xff\xfe")) {
        const units = try arena.alloc(u16, bytes.len / 2 - 1);
        @memcpy(std.mem.sliceAsBytes(units), bytes[2..][0 .. 2 * units.len]);
        if (bytes[0] == 0xfe) for (units) |*unit| {
            unit.* = @byteSwap(unit.*);
        };
        text = try std.unicode.utf16LeToUtf8Alloc(arena, units);
    }
    if (std.mem.findScalar(u8, text, 0) != null) return error.Binary;
    return std.mem.replaceOwned(u8, arena, text, "\r\n", "\n");
}

/// With the bytes of a byte-order mark and of a no-break space.
const separators = " \t|,\u{feff}\u{a0}";

fn parseLine(row: []const u8, catalog: Catalog, earlier: []const Line, complaint: *Complaint) !?Entry {
    const literal, const rest = try cutLiteral(row, complaint);
    const data, const comment = std.mem.cutScalar(u8, rest, '#') orelse .{ rest, "" };
    var words = std.mem.tokenizeAny(u8, data, separators);
    const written = literal orelse words.next() orelse return null;
    const name = if (catalog.library == null) try std.ascii.allocLowerString(complaint.arena, written) else written;
    const reason = try makePrintable(complaint.arena, std.mem.trim(u8, comment, " \t"));
    var entry: Entry = .{ .subject = name, .case = try parseSubject(name, catalog, complaint), .outcomes = .{}, .reason = reason, .line = earlier.len + 1 };
    while (words.next()) |word| try parseWord(&entry, try std.ascii.allocLowerString(complaint.arena, word), catalog, complaint);
    if (entry.outcomes.count() == 0 and !entry.racy) return complaint.raise("'{s}' has no outcome. Write: {s} fail  # the reason", .{ name, name });
    if (entry.reason.len == 0) return complaint.raise("'{s}' has no reason. Add one after a '#'.", .{name});
    if (catalog.library) |library| {
        if (entry.runtime.len > 0 and !std.ascii.eqlIgnoreCase(entry.runtime, library.runtime)) return null;
    }
    for (earlier) |line| {
        const other = line.entry orelse continue;
        if (!std.mem.eql(u8, other.subject, name) or !std.mem.eql(u8, other.target, entry.target)) continue;
        if (other.mode != entry.mode or other.runtime.len != entry.runtime.len) continue;
        const advice = "'{s}' is on line {d} already. Keep one, or give each its own zig=, mode= or target=.";
        if (covers(other.zig, entry.zig) or covers(entry.zig, other.zig))
            return complaint.raise(advice, .{ name, other.line });
    }
    return entry;
}

/// The name in double quotes that a line may begin with, and the rest of the line.
fn cutLiteral(row: []const u8, complaint: *Complaint) !struct { ?[]const u8, []const u8 } {
    const text = std.mem.trimStart(u8, row, separators);
    if (!std.mem.startsWith(u8, text, "\"")) return .{ null, row };
    var end: usize = 1;
    while (end < text.len and text[end] != '"') end += if (text[end] == '\\') 2 else 1;
    if (end >= text.len) return complaint.raise("the name has no closing quote.", .{});
    const name = std.zig.string_literal.parseAlloc(complaint.arena, text[0 .. end + 1]) catch
        return complaint.raise("the name is not a Zig string. Write a backslash as \\\\.", .{});
    return .{ name, text[end + 1 ..] };
}

/// The index of the case, or null for a pattern, an area or a rule.
fn parseSubject(name: []const u8, catalog: Catalog, complaint: *Complaint) !?usize {
    if (!catalog.is_complete or std.mem.startsWith(u8, name, finding_prefix)) return null;
    if (std.mem.cutPrefix(u8, name, rule_prefix)) |wanted| {
        for (catalog.rules) |rule| if (std.mem.eql(u8, rule, wanted)) return null;
        return complaint.raise("there is no rule '{f}'.{f}", .{ quoted(wanted), names.Suggestion{ .typed = wanted, .candidates = catalog.rules } });
    }
    for (catalog.cases, 0..) |case, index| if (std.mem.eql(u8, case, name)) return index;
    for (catalog.cases) |case| if (names.matches(name, case)) return null;
    if (catalog.library) |library| {
        if (names.cutFinding(name) != null) return null;
        const is_this_programs = std.mem.startsWith(u8, name, library.prefix);
        if (if (is_this_programs) !library.is_complete else std.mem.startsWith(u8, name, "test/") or std.mem.startsWith(u8, name, "*")) return null;
    }
    return complaint.raise("there is no case '{f}'.{f}", .{ quoted(name), names.Suggestion{ .typed = name, .candidates = catalog.cases } });
}

fn parseWord(entry: *Entry, word: []const u8, catalog: Catalog, complaint: *Complaint) !void {
    if (std.mem.cutPrefix(u8, word, "zig=")) |version| {
        if (entry.zig.len != 0) return complaint.raise("a line takes one zig=VERSION. Give each version a line.", .{});
        _ = std.SemanticVersion.parse(version) catch std.SemanticVersion.parse(try std.mem.concat(complaint.arena, u8, &.{ version, ".0" })) catch
            return complaint.raise("'{f}' is not a Zig version like 0.16 or 0.17.1.", .{quoted(version)});
        entry.zig = version;
    } else if (std.mem.cutPrefix(u8, word, "mode=")) |mode| {
        if (entry.mode != null) return complaint.raise("a line takes one mode=MODE. Give each mode a line.", .{});
        entry.mode = std.meta.stringToEnum(Build.Mode, mode) orelse
            return complaint.raise("'{f}' is not a build mode: debug, safe, fast or small.", .{quoted(mode)});
    } else if (std.mem.cutPrefix(u8, word, "target=")) |target| {
        if (entry.target.len != 0) return complaint.raise("a line takes one target=NAME. Give each target a line.", .{});
        var parts = std.mem.splitScalar(u8, target, '-');
        while (parts.next()) |part| if (Build.compiled.has(part) == null) return complaint.raise(
            "'{f}' is not an architecture such as x86, a system such as windows, 32bit, qemu or wine.",
            .{quoted(part)},
        );
        entry.target = target;
    } else if (if (catalog.library != null) std.mem.cutPrefix(u8, word, "runtime=") else null) |runtime| {
        if (entry.runtime.len != 0 or runtime.len == 0) return complaint.raise("a line takes one runtime=NAME. Give each runtime a line.", .{});
        entry.runtime = runtime;
    } else if (std.mem.eql(u8, word, "racy")) {
        entry.racy = true;
    } else entry.outcomes.insert(std.meta.stringToEnum(Outcome, word) orelse return complaint.raise(
        "'{f}' is not an outcome (pass, fail, crash, timeout, unsupported, racy, flaky), zig=VERSION, mode=MODE or target=NAME. A reason starts with '#'.",
        .{quoted(word)},
    ));
}

fn quoted(word: []const u8) @TypeOf(std.zig.fmtString("")) {
    return std.zig.fmtString(word[0..@min(word.len, 100)]);
}

/// Writes the file as it must be for `observations` to be expected. Lines that they do not
/// contradict stay as they are, and a changed line keeps its reason, Zig version and mode.
/// `racy_rules` get a line each, for their cases that lose the race too seldom to have been seen.
pub fn write(old: Expectations, w: *std.Io.Writer, build: Build, observations: []const Observation, racy_rules: []const []const u8) !void {
    if (old.lines.len == 0) try w.writeAll("# Cases that are known not to pass: CASE OUTCOME [zig=VERSION] [mode=MODE] [target=NAME] # REASON\n");
    for (old.lines) |line| {
        if (line.entry) |entry| if (old.mayChange(entry, build)) {
            if (old.isOutdated(entry, build, observations) or old.isMended(entry, observations)) continue;
        };
        var entry, const seen = old.contradiction(line, build, observations) orelse {
            try w.print("{s}\n", .{line.text});
            continue;
        };
        entry.outcomes = seen;
        var otherwise = old.findExcept(entry.case.?, build, entry.line);
        if (otherwise != null and old.isOutdated(otherwise.?, build, observations)) otherwise = null;
        if (!permits(otherwise, seen)) try writeEntry(w, entry);
    }
    var target_buffer: [32]u8 = undefined;
    const target = build.ownTarget(&target_buffer);
    for (observations) |observation| {
        const entry = old.find(observation.case, build);
        if ((entry != null and entry.?.case != null and old.mayChange(entry.?, build)) or permits(entry, observation.seen)) continue;
        const name = old.catalog.cases[observation.case];
        const reason = std.mem.trim(u8, std.mem.sliceTo(observation.message, '\n'), " \t");
        try writeEntry(w, .{
            .subject = name,
            .outcomes = observation.seen,
            .zig = if (old.lists(name, target)) build.zig else "",
            .target = target,
            .runtime = if (old.catalog.library) |library| library.runtime else "",
            .reason = if (reason.len > 0) reason else if (observation.seen.eql(.initOne(.pass))) "It passes here." else "no message",
        });
    }
    for (racy_rules) |rule| {
        var buffer: [128]u8 = undefined;
        const subject = try std.fmt.bufPrint(&buffer, rule_prefix ++ "{s}", .{rule});
        if (old.lists(subject, target)) continue;
        const reason = "A case of this rule fails in a race.";
        try writeEntry(w, .{ .subject = subject, .outcomes = .{}, .racy = true, .target = target, .reason = reason });
    }
}

/// What one runtime does with a library's test must not change the line for all runtimes. The same
/// goes for one target.
fn mayChange(expectations: Expectations, entry: Entry, build: Build) bool {
    return (expectations.catalog.library == null or entry.runtime.len > 0) and (build.isHome() or entry.target.len > 0);
}

/// Whether some Zig version has a line for `subject` in every mode.
fn lists(expectations: Expectations, subject: []const u8, target: []const u8) bool {
    for (expectations.lines) |line| {
        const entry = line.entry orelse continue;
        if (entry.mode != null or (expectations.catalog.library != null and entry.runtime.len == 0)) continue;
        if (std.mem.eql(u8, entry.subject, subject) and std.mem.eql(u8, entry.target, target)) return true;
    }
    return false;
}

fn contradiction(old: Expectations, line: Line, build: Build, observations: []const Observation) ?struct { Entry, Outcomes } {
    const entry = line.entry orelse return null;
    const case = entry.case orelse return null;
    if ((old.find(case, build) orelse return null).line != entry.line or !old.mayChange(entry, build)) return null;
    const seen = observed(observations, case) orelse return null;
    return if (permits(entry, seen)) null else .{ entry, seen };
}

fn writeEntry(w: *std.Io.Writer, entry: Entry) !void {
    if (entry.runtime.len == 0) {
        try w.print("{s: <56} {f}", .{ entry.subject, entry });
    } else {
        try w.writeByte('"');
        for (entry.subject) |c| try w.print("{s}{c}", .{ if (c == '"' or c == '\\') "\\" else "", c });
        try w.print("\"  {f}  runtime={s}", .{ entry, entry.runtime });
    }
    if (entry.zig.len != 0) try w.print("  zig={s}", .{entry.zig});
    if (entry.mode) |mode| try w.print("  mode={t}", .{mode});
    if (entry.target.len != 0) try w.print("  target={s}", .{entry.target});
    try w.print("  # {s}\n", .{entry.reason});
}

test {
    _ = @import("expectations_test.zig");
}

const std = @import("std");
const testing = std.testing;
const Build = @import("Build.zig");
const Complaint = @import("Complaint.zig");
const Expectations = @import("Expectations.zig");
const Rule = @import("iobench").conformance.Rule;

const catalog: Expectations.Catalog = .{
    .cases = &.{ "queue/close", "queue/order", "sleep/zero" },
    .rules = &.{ "ending", "order" },
    .ruleOf = ruleOf,
};

fn ruleOf(case: usize) Rule {
    return .contract(catalog.rules[case % 2], "", "");
}

const Fixture = struct {
    arena: std.heap.ArenaAllocator = .init(testing.allocator),
    complaint: Complaint = undefined,

    fn parse(f: *Fixture, text: []const u8) !Expectations {
        f.complaint = .{ .arena = f.arena.allocator() };
        return .parse("e.txt", text, catalog, &f.complaint);
    }

    fn rewrite(f: *Fixture, text: []const u8, build: Build, observations: []const Expectations.Observation) ![]const u8 {
        var out: std.Io.Writer.Allocating = .init(f.arena.allocator());
        try (try f.parse(text)).write(&out.writer, build, observations, &.{});
        return out.written();
    }
};

test "a file as people save it reads like a clean one" {
    var f: Fixture = .{};
    defer f.arena.deinit();
    for ([_][]const u8{
        "queue/order fail|crash # why\n",
        "\xef\xbb\xbf# note\r\n\r\n  Queue/Order\tFAIL | Crash  ZIG=0.16 #why  \r\n",
        "# caf\xe9\rqueue/order\xa0fail,crash # why",
        "\xff\xfe" ++ comptime std.mem.sliceAsBytes(std.unicode.utf8ToUtf16LeStringLiteral("queue/order fail|crash # why\r\n")),
    }) |text| {
        const entry = (try f.parse(text)).find(1, .{ .zig = "0.16.0" }).?;
        try testing.expect(entry.outcomes.eql(.initMany(&.{ .fail, .crash })));
        try testing.expectEqualStrings("why", entry.reason);
    }
}

test "a bad line is refused by its number" {
    var f: Fixture = .{};
    defer f.arena.deinit();
    for ([_][2][]const u8{
        .{ "\nqueue/ordr fail # x", "e.txt:2: there is no case 'queue/ordr'. Did you mean 'queue/order'?" },
        .{ "queue/order fail", "e.txt:1: 'queue/order' has no reason" },
        .{ "queue/order # x", "e.txt:1: 'queue/order' has no outcome" },
        .{ "queue/order broken # x", "e.txt:1: 'broken' is not an outcome" },
        .{ "queue/order fail zig=new # x", "e.txt:1: 'new' is not a Zig version" },
        .{ "queue/order fail # x\nqueue/order crash zig=0.16 # y", "e.txt:2: 'queue/order' is on line 1 already" },
        .{ "queue/order fail mode=quick # x", "e.txt:1: 'quick' is not a build mode" },
        .{ "queue/order fail mode=fast # x\nqueue/order crash mode=fast # y", "e.txt:2: 'queue/order' is on line 1 already" },
        .{ "rule:endin fail # x", "e.txt:1: there is no rule 'endin'. Did you mean 'ending'?" },
        .{ "futex/* fail # x", "e.txt:1: there is no case 'futex/*'." },
        .{ "\x7fELF\x00", "e.txt: this is not a text file" },
    }) |example| {
        try testing.expectError(error.BadInput, f.parse(example[0]));
        try testing.expectStringStartsWith(f.complaint.text, example[1]);
    }
}

test "an entry holds for its Zig version alone" {
    var f: Fixture = .{};
    defer f.arena.deinit();
    const expectations = try f.parse("queue/close fail zig=0.1 # x\nqueue/close crash zig=0.17.1 # y");
    try testing.expect(expectations.find(0, .{ .zig = "0.16.0" }) == null);
    try testing.expect(expectations.find(0, .{ .zig = "0.17.10" }) == null);
    try testing.expectEqualStrings("y", expectations.find(0, .{ .zig = "0.17.1" }).?.reason);
}

test "a line for one mode takes the place of the general one there" {
    var f: Fixture = .{};
    defer f.arena.deinit();
    const expectations = try f.parse("queue/close crash # checked\nqueue/close pass mode=fast # unchecked");
    try testing.expectEqualStrings("checked", expectations.find(0, .{ .zig = "0.16.0", .mode = .safe }).?.reason);
    try testing.expectEqualStrings("unchecked", expectations.find(0, .{ .zig = "0.16.0", .mode = .fast }).?.reason);
}

test "rewriting keeps comments, reasons, other versions and cases that did not run" {
    var f: Fixture = .{};
    defer f.arena.deinit();
    const kept = "# mine\nqueue/close fail zig=0.17 # other\nsleep/zero fail # not run\n";
    const text = try f.rewrite(kept ++ "queue/order fail # mended\n", .{ .zig = "0.16.0" }, &.{
        .{ .case = 0, .seen = .initOne(.crash), .message = "panic: x\nmore" },
        .{ .case = 1, .seen = .initOne(.pass), .message = "" },
    });
    try testing.expectStringStartsWith(text, kept ++ "queue/close ");
    try testing.expectStringEndsWith(text, " crash  zig=0.16.0  # panic: x\n");
}

test "whatever was seen is expected after a rewrite" {
    var f: Fixture = .{};
    defer f.arena.deinit();
    var prng: std.Random.DefaultPrng = .init(1);
    const random = prng.random();
    var text: []const u8 = "";
    for (0..300) |round| {
        if (round % 10 == 7) text = "queue/close pass # a\nqueue fail # b\nrule:ending racy # c\nsleep/* crash mode=fast # d";
        if (round % 5 == 0) text = "queue/close fail # a\nqueue/close crash mode=fast # b\nsleep/zero fail mode=fast # c";
        const build: Build = .{ .zig = "0.16.0", .mode = if (random.boolean()) .debug else .fast };
        var observations: [3]Expectations.Observation = undefined;
        for (&observations, 0..) |*observation, case| {
            observation.* = .{ .case = case, .seen = .{}, .message = if (random.boolean()) "" else "a # b" };
            for (0..2) |_| observation.seen.insert(random.enumValue(Expectations.Outcomes.Key));
            observation.seen.remove(.flaky);
        }
        text = try f.rewrite(text, build, &observations);
        const expectations = try f.parse(text);
        for (observations) |o| try testing.expect(Expectations.permits(expectations.find(o.case, build), o.seen));
    }
}

test "a case's own line comes before a pattern or a rule, whose cases may also pass" {
    var f: Fixture = .{};
    defer f.arena.deinit();
    const build: Build = .{ .zig = "0.16.0" };
    const expectations = try f.parse("queue/* fail # pattern\nRule:Ending racy # rule\nqueue/order crash # own");
    for ([_][]const u8{ "pattern", "own", "rule" }, 0..) |reason, case| try testing.expectEqualStrings(reason, expectations.find(case, build).?.reason);
    try testing.expect(Expectations.permits(expectations.find(0, build), .initOne(.pass)));
    try testing.expect(!Expectations.permits(expectations.find(0, build), .initOne(.crash)));
    try testing.expect(Expectations.permits(expectations.find(2, build), .initMany(&.{ .pass, .crash })));
    try testing.expect(!Expectations.permits(expectations.find(2, build), .initOne(.crash)));
}

test "a pattern goes when all of its cases have run and passed" {
    var f: Fixture = .{};
    defer f.arena.deinit();
    const passes = [_]Expectations.Observation{ .{ .case = 0, .seen = .initOne(.pass), .message = "" }, .{ .case = 1, .seen = .initOne(.pass), .message = "" } };
    try testing.expectEqualStrings("queue fail # x\n", try f.rewrite("queue fail # x", .{ .zig = "0.16.0" }, passes[0..1]));
    try testing.expectEqualStrings("", try f.rewrite("queue fail # x", .{ .zig = "0.16.0" }, &passes));
}

const on_x86: Build = .{ .zig = "0.16.0", .arch = .x86, .bits = 32 };
const under_wine: Build = .{ .zig = "0.16.0", .os = .windows, .emulator = .{ .name = .wine, .version = "10.0" } };

test "a line with a target holds there alone, and comes before a line for all" {
    var f: Fixture = .{};
    defer f.arena.deinit();
    const expectations = try f.parse(
        \\queue/order  fail                      # all
        \\queue/*      crash  target=Wine1       # another version
        \\queue/*      crash  target=windows-wine10  # wine
        \\queue/order  pass   target=32bit       # narrow
    );
    try testing.expectEqualStrings("all", expectations.find(1, .{ .zig = "0.16.0" }).?.reason);
    try testing.expectEqualStrings("all", expectations.find(1, .{ .zig = "0.16.0", .os = .windows }).?.reason);
    try testing.expectEqualStrings("narrow", expectations.find(1, on_x86).?.reason);
    try testing.expectEqualStrings("wine", expectations.find(1, under_wine).?.reason);
    try testing.expectEqual(null, expectations.find(0, on_x86));
    try testing.expectError(error.BadInput, f.parse("queue/order fail target=x86-widnows # x"));
    try testing.expectStringStartsWith(f.complaint.text, "e.txt:1: 'widnows' is not an architecture");
}

test "a run on another target changes no line for all" {
    var f: Fixture = .{};
    defer f.arena.deinit();
    const before = "queue/order fail # all\nsleep/* crash # pattern\n";
    const seen = [_]Expectations.Observation{
        .{ .case = 0, .seen = .initOne(.timeout), .message = "stuck" },
        .{ .case = 1, .seen = .initOne(.pass), .message = "" },
        .{ .case = 2, .seen = .initOne(.pass), .message = "" },
    };
    const after = try f.rewrite(before, under_wine, &seen);
    try testing.expectStringStartsWith(after, before);
    const written = try f.parse(after);
    for (seen) |each| try testing.expect(Expectations.permits(written.find(each.case, under_wine), each.seen));
    try testing.expectEqualStrings("wine", written.find(0, under_wine).?.target);
    try testing.expectEqual(null, written.find(0, .{ .zig = "0.16.0", .os = .windows }));
    try testing.expectEqualStrings("all", written.find(1, on_x86).?.reason);
    try testing.expectEqualStrings(after, try f.rewrite(after, under_wine, &seen));
}

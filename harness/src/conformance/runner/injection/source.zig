//! Reads from a file's tokens what the judge of a fault must know of each line: above all, whether it is the
//! library's or only serves its tests.

const std = @import("std");
const Token = std.zig.Token;

pub const Marks = struct {
    is_test: bool = false,
    /// It is part of a `defer` or an `errdefer`.
    is_deferred: bool = false,
    /// It does something with an error besides returning it.
    may_drop_error: bool = false,
    /// Further down in its test or function is a call such as `release`, which an early return skips.
    skips_cleanup: bool = false,
    /// The type in which it lies.
    container: []const u8 = "",
    /// Sets of names, with a few bits for each name: the variable that it assigns, and all that it mentions.
    assigned: u64 = 0,
    mentioned: u64 = 0,

    pub fn mentions(marks: Marks, name: u64) bool {
        return name != 0 and marks.mentioned & name == name;
    }
};

const cleanups = [_][]const u8{ "release", "unlock", "unref", "post", "done", "stop", "shutdown", "close", "deinit" } ++
    .{ "end", "finish", "commit", "rollback", "leave" };

fn bitsOf(name: []const u8) u64 {
    const hash = std.hash.Wyhash.hash(0, name);
    var bits: u64 = 0;
    inline for (.{ 0, 6, 12 }) |shift| bits |= @as(u64, 1) << @as(u6, @truncate(hash >> shift));
    return bits;
}

/// One for each line. `path` is relative to the package.
pub fn marksOf(arena: std.mem.Allocator, path: []const u8, text: [:0]const u8) ![]const Marks {
    var file: File = .{ .marks = try arena.alloc(Marks, std.mem.countScalar(u8, text, '\n') + 1) };
    @memset(file.marks, .{});
    var tokenizer: std.zig.Tokenizer = .init(text);
    var line: u32 = 0;
    var counted: usize = 0;
    while (true) {
        const token = tokenizer.next();
        line += @intCast(std.mem.countScalar(u8, text[counted..token.loc.start], '\n'));
        counted = token.loc.start;
        if (token.tag == .doc_comment or token.tag == .container_doc_comment) continue;
        try file.words.append(arena, .{ .tag = token.tag, .text = text[token.loc.start..token.loc.end], .line = line });
        if (token.tag == .eof) break;
    }
    file.markStatements();
    file.markDeclarations();
    file.markCleanups();
    try file.markHelpers(arena, path);
    return file.marks;
}

fn isNamedLikeTests(path: []const u8) bool {
    var words = std.mem.tokenizeAny(u8, path, "/_-.");
    while (words.next()) |word| for ([_][]const u8{ "t", "test", "tests", "testing", "testutil", "mock" }) |name|
        if (std.ascii.eqlIgnoreCase(word, name)) return true;
    return false;
}

const Word = struct { tag: Token.Tag, text: []const u8, line: u32 };

const File = struct {
    words: std.ArrayList(Word) = .empty,
    marks: []Marks,

    /// The index of the last word of the statement, declaration or field that begins at `first`.
    fn endOf(file: File, first: usize) usize {
        const words = file.words.items;
        var depth: usize = 0;
        for (words[first .. words.len - 1], first..) |word, index| switch (word.tag) {
            .l_brace, .l_paren, .l_bracket => depth += 1,
            .r_paren, .r_bracket => depth -|= 1,
            .r_brace => {
                depth -|= 1;
                if (depth == 0) switch (words[index + 1].tag) {
                    .semicolon, .comma, .keyword_else, .keyword_catch, .bang, .l_brace, .pipe_pipe, .equal => {},
                    else => return index,
                };
            },
            .semicolon => if (depth == 0) return index,
            .comma => if (depth == 0 and words[first].tag == .identifier) return index,
            else => {},
        };
        return words.len - 1;
    }

    fn marksFrom(file: File, first: usize) []Marks {
        return file.marks[file.words.items[first].line .. file.words.items[file.endOf(first)].line + 1];
    }

    fn markStatements(file: File) void {
        const words = file.words.items;
        var last_try: ?u32 = null;
        var first_name: ?Word = null;
        for (words, 0..) |word, index| {
            const marks = &file.marks[word.line];
            if (first_name != null and first_name.?.line != word.line) first_name = null;
            switch (word.tag) {
                .keyword_test => file.markAsTest(index),
                .keyword_defer, .keyword_errdefer => for (file.marksFrom(index)) |*each| {
                    each.is_deferred = true;
                },
                .keyword_try => {
                    // What came before it on the line takes only the value.
                    if (last_try != word.line) marks.may_drop_error = false;
                    last_try = word.line;
                },
                .equal, .keyword_if, .keyword_while, .keyword_switch => if (last_try != word.line) {
                    marks.may_drop_error = true;
                    if (word.tag == .equal and first_name != null) marks.assigned = bitsOf(first_name.?.text);
                },
                .keyword_catch, .keyword_orelse => marks.may_drop_error = true,
                .identifier => if (!std.mem.eql(u8, word.text, "_")) {
                    first_name = first_name orelse word;
                    marks.mentioned |= bitsOf(word.text);
                    if (std.mem.eql(u8, word.text, "expectError")) marks.may_drop_error = true;
                },
                else => {},
            }
        }
    }

    fn markAsTest(file: File, first: usize) void {
        for (file.marksFrom(first)) |*each| each.is_test = true;
    }

    /// Outer ones come first, so the innermost stays.
    fn markDeclarations(file: File) void {
        const words = file.words.items;
        const alias = for (words[0..words.len -| 6], 0..) |word, index| {
            const is_alias = std.mem.eql(u8, words[index + 4].text, "testing") and words[index + 5].tag == .semicolon;
            if (is_alias and words[index + 1].tag == .equal) break word.text;
        } else "testing";
        for (words[0..words.len -| 4], 0..) |word, index| {
            const name, const after = .{ words[index + 1], words[index + 2 ..] };
            if (name.tag != .identifier or word.tag != .keyword_const and word.tag != .keyword_fn) continue;
            const is_type = std.ascii.isUpper(name.text[0]) and (word.tag == .keyword_fn or switch (after[1].tag) {
                .keyword_struct, .keyword_union, .keyword_enum, .keyword_extern, .keyword_packed => true,
                else => false,
            });
            if (is_type) for (file.marksFrom(index)) |*each| {
                each.container = name.text;
            };
            const is_private = index == 0 or words[index - 1].tag != .keyword_pub;
            if (isNamedLikeHelper(name.text) and (is_type or is_private and word.tag == .keyword_fn)) {
                file.markAsTest(index);
            } else if (is_private and word.tag == .keyword_fn and !is_type) {
                // `std.testing` is only for tests.
                for (words[index..file.endOf(index)], index + 1..) |inner, next| {
                    const is_testing = std.mem.eql(u8, inner.text, "testing") or std.mem.eql(u8, inner.text, alias);
                    if (is_testing and words[next].tag == .period) break file.markAsTest(index);
                }
            }
        }
    }

    /// A call that can fail is a step of the test like any other.
    fn markCleanups(file: File) void {
        const words = file.words.items;
        var start: u32 = 0;
        var last_try: ?u32 = null;
        for (words, 0..) |word, index| {
            if (word.tag == .keyword_test or word.tag == .keyword_fn) start = word.line;
            if (word.tag == .keyword_try) last_try = word.line;
            if (word.tag != .identifier or words[index + 1].tag != .l_paren) continue;
            if (file.marks[word.line].is_deferred or last_try == word.line) continue;
            for (cleanups) |name| if (std.mem.startsWith(u8, word.text, name)) {
                for (file.marks[start..word.line]) |*each| each.skips_cleanup = true;
            };
        }
    }

    /// A declaration serves only the tests if nothing public leads to it. A file in which nothing is public, or
    /// nothing is a test, is judged by its name.
    fn markHelpers(file: File, arena: std.mem.Allocator, path: []const u8) !void {
        const words = file.words.items;
        var private: std.StringArrayHashMapUnmanaged(usize) = .empty;
        var reached: std.ArrayList(usize) = .empty;
        var has_public = false;
        var has_tests = false;
        var first: usize = 0;
        while (first < words.len - 1) : (first = file.endOf(first) + 1) {
            const is_public = words[first].tag == .keyword_pub or words[first].tag == .keyword_export;
            has_public = has_public or is_public;
            has_tests = has_tests or words[first].tag == .keyword_test;
            const name = if (is_public) null else file.nameOf(first);
            if (name) |known| try private.put(arena, known, first) else try reached.append(arena, first);
        }
        const is_toolkit = std.mem.eql(u8, std.Io.Dir.path.stem(path), "testing");
        if (is_toolkit or isNamedLikeTests(path) and !(has_public and has_tests)) for (file.marks) |*each| {
            each.is_test = true;
        };
        if (!has_public) return;
        // Only in a file that is a type can `x.name` mean a private declaration.
        const is_type = for (reached.items) |each| {
            if (words[each].tag == .identifier) break true;
        } else for (private.values()) |each| {
            if (each + 3 < words.len and std.mem.eql(u8, words[each + 3].text, "@This")) break true;
        } else false;
        while (reached.pop()) |next| for (words[next .. file.endOf(next) + 1], next..) |word, index| {
            if (word.tag != .identifier or file.marks[word.line].is_test) continue;
            if (!is_type and index > 0 and words[index - 1].tag == .period) continue;
            try reached.append(arena, (private.fetchSwapRemove(word.text) orelse continue).value);
        };
        for (private.values()) |unreached| file.markAsTest(unreached);
    }

    fn nameOf(file: File, first: usize) ?[]const u8 {
        const words = file.words.items;
        for (words[first .. words.len - 1], first..) |word, index| switch (word.tag) {
            .keyword_fn, .keyword_const, .keyword_var => return words[index + 1].text,
            .keyword_pub, .keyword_export, .keyword_inline, .keyword_noinline, .keyword_threadlocal => {},
            else => break,
        };
        return null;
    }
};

fn isNamedLikeHelper(name: []const u8) bool {
    for ([_][]const u8{ "test", "mock", "fake" }) |start| if (std.ascii.startsWithIgnoreCase(name, start)) return true;
    return false;
}

/// Each line of `text` ends with a comment that has a letter for each mark.
fn expectMarks(path: []const u8, text: [:0]const u8) !void {
    var arena: std.heap.ArenaAllocator = .init(std.testing.allocator);
    defer arena.deinit();
    var lines = std.mem.splitScalar(u8, text, '\n');
    for (try marksOf(arena.allocator(), path, text)) |marks| {
        const line = lines.next().?;
        errdefer std.debug.print("{s}\n", .{line});
        const letters = line[std.mem.find(u8, line, "//") orelse line.len ..];
        const values = [_]bool{ marks.is_test, marks.is_deferred, marks.may_drop_error, marks.skips_cleanup };
        for ("TDEC", values) |letter, is|
            try std.testing.expectEqual(std.mem.findScalar(u8, letters, letter) != null, is);
    }
}

test "a helper is the library's only if something public leads to it" {
    try expectMarks("src/pool.zig",
        \\size: usize,
        \\pub fn get() error{ A, B }!struct { u8 } {
        \\    return inner();
        \\}
        \\fn inner() void {}
        \\fn serve() void { // T
        \\    other(); // T
        \\} // T
        \\fn other() void {} // T
        \\pub const TestServer = struct {}; // TE
        \\test "name" { // TC
        \\    const a = try get(); // TC
        \\    defer for (a) |b| { // TDC
        \\        b.close(); // TDC
        \\    }; // TDC
        \\    get() catch {}; // TEC
        \\    a.release(); // T
        \\    errdefer if (a) { // TDE
        \\    } else b.stop(); // TD
        \\    try expectError(e, get()); // TE
        \\} // T
    );
    try expectMarks("lib.zig", "pub fn testLink() void { dir.write(); }\nfn write() void {} // T");
    try expectMarks("lib.zig", "pub const A = struct { // E\nfn make() void { use(testing.io); } // T\n};");
    try expectMarks("lib.zig", "fn get() void {}\ntest {} // T");
    try expectMarks("lib.zig", "const t = std.testing; // E\nfn make() void { use(t.io); } // T");
    try expectMarks("src/pool_test.zig", "fn get() void {} // T\ntest {} // T");
    try expectMarks("tests/support.zig", "pub fn get() void {} // T");
    try expectMarks("src/testing.zig", "pub fn get() void {} // T\ntest {} // T");
    try expectMarks("tests/whole.zig", "pub fn get() void {}\ntest {} // T");
}

test "damaged source has marks for every line" {
    var arena: std.heap.ArenaAllocator = .init(std.testing.allocator);
    defer arena.deinit();
    var generator: std.Random.DefaultPrng = .init(1);
    const random = generator.random();
    const whole = @embedFile("source.zig");
    for (0..100) |_| {
        const start = random.uintLessThan(usize, whole.len - 500);
        const text = try arena.allocator().dupeSentinel(u8, whole[start..][0..random.uintAtMost(usize, 500)], 0);
        if (text.len > 0) text[random.uintLessThan(usize, text.len)] = random.int(u8);
        const marks = try marksOf(arena.allocator(), "a.zig", text);
        try std.testing.expectEqual(std.mem.countScalar(u8, text, '\n') + 1, marks.len);
    }
}

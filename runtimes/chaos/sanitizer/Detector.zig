//! Finds data races with vector clocks, as FastTrack and ThreadSanitizer do.
//!
//! Each 8 bytes of memory have four cells that remember accesses. An access races with a remembered one if
//! they overlap, one writes, one is not atomic, and the task's clock has not heard of the other.
//! Whatever it has no room for, it drops or takes as ordered: it may miss a race, but invents none.

const std = @import("std");
const interface = @import("interface.zig");
const Watched = interface.Watched;
const Detector = @This();

/// By the address of a page of the program's memory, over `page_size`.
pages: std.AutoHashMapUnmanaged(usize, *Page) = .empty,
/// The pages used last, by their number modulo the length.
recent: [64]struct { number: usize = 0, page: ?*Page = null } = @splat(.{}),
/// What has been released to each key.
released: std.AutoHashMapUnmanaged(usize, *Clock) = .empty,
/// Stands in for the keys that `released` has no room for.
overflow: Clock = @splat(0),
/// The latest time of each slot.
times: Clock = @splat(0),
/// Stacks as a tree. A stack's number is its index plus one, and 0 is the empty stack.
frames: std.AutoArrayHashMapUnmanaged(Frame, void) = .empty,
arena: std.heap.ArenaAllocator = .init(gpa),
evictions: u32 = 0,

const gpa = std.heap.page_allocator;
const Clock = @Vector(interface.slot_count, u32);
const page_size = 4096;
/// 256 MiB of cells, for 64 MiB of the program's memory.
const pages_max = 1 << 14;
const keys_max = 1 << 18;
/// Of a longer copy or fill, only the start is checked.
const range_max = 4096;

const Page = [page_size / 8][4]Cell;

/// The outermost frame of a stack holds the task's number in place of an address.
const Frame = struct { caller: u32, address: usize };

const Cell = packed struct(u64) {
    /// A bit for each byte. Zero in an unused cell.
    bytes: u8 = 0,
    is_write: bool = false,
    is_atomic: bool = false,
    slot: u6 = 0,
    time: u26 = 0,
    stack: u22 = 0,
};

/// The return addresses of a thread's calls, outermost first. `depth` may exceed their number.
pub const Calls = struct {
    addresses: [128]usize = @splat(0),
    depth: u32 = 0,
    /// The numbers of the stacks that end at each of the first `numbered` calls.
    numbers: [128]u32 = @splat(0),
    numbered: u32 = 0,
    /// The task for which they were numbered.
    task: u32 = 0,
};

pub const Access = struct { address: usize, len: usize, is_write: bool, is_atomic: bool = false, instruction: usize };

pub fn release(detector: *Detector, task: *Watched, key: usize) void {
    const clock = detector.clockOf(key);
    clock.* = @max(clock.*, @as(Clock, task.clock));
    detector.tick(task);
}

pub fn acquire(detector: *Detector, task: *Watched, key: usize) void {
    const clock = detector.released.get(key) orelse &detector.overflow;
    task.clock = @max(clock.*, @as(Clock, task.clock));
    // The first key that a task acquires is its start.
    if (!task.has_clock) detector.tick(task);
    task.has_clock = true;
}

pub fn acquireAll(detector: *Detector, task: *Watched) void {
    task.clock = detector.times;
}

fn tick(detector: *Detector, task: *Watched) void {
    const time = &@as(*[interface.slot_count]u32, @ptrCast(&detector.times))[slotOf(task)];
    time.* = @min(time.* + 1, std.math.maxInt(@FieldType(Cell, "time")));
    task.clock[slotOf(task)] = time.*;
}

fn slotOf(task: *const Watched) u6 {
    return @intCast(task.id % interface.slot_count);
}

fn clockOf(detector: *Detector, key: usize) *Clock {
    if (detector.released.get(key)) |clock| return clock;
    if (detector.released.count() == keys_max) return &detector.overflow;
    const clock = detector.arena.allocator().create(Clock) catch return &detector.overflow;
    clock.* = detector.overflow;
    detector.released.put(gpa, key, clock) catch return &detector.overflow;
    return clock;
}

pub fn forget(detector: *Detector, address: usize, len: usize) void {
    if (len / page_size > detector.pages.count()) {
        var numbers = detector.pages.keyIterator();
        while (numbers.next()) |number| detector.forgetInPage(number.*, address, address + len);
    } else for (address / page_size..(address + len + page_size - 1) / page_size) |number| {
        detector.forgetInPage(number, address, address + len);
    }
}

fn forgetInPage(detector: *Detector, number: usize, start: usize, end: usize) void {
    const first = @min(start -| number * page_size, page_size);
    const last = @min(end -| number * page_size, page_size);
    if (first < last) @memset((detector.pages.get(number) orelse return)[first / 8 .. (last + 7) / 8], @splat(.{}));
}

/// Remembers the access. If it races, returns true and describes that in `race`.
pub fn check(detector: *Detector, task: *Watched, calls: *Calls, access: Access, race: *interface.Race) bool {
    var has_raced = false;
    var made: Cell = .{ .is_write = access.is_write, .is_atomic = access.is_atomic, .slot = slotOf(task) };
    made.time = @intCast(task.clock[made.slot]);
    var address = access.address;
    const end = address +| @min(access.len, range_max);
    while (address < end) : (address = (address | 7) + 1) {
        const len: u4 = @intCast(@min(end - address, 8 - address % 8));
        made.bytes = @intCast((@as(u16, 1) << len) - 1 << @intCast(address % 8));
        const cells = &(detector.pageOf(address / page_size) orelse continue)[address % page_size / 8];
        if (isKnown(cells, made)) continue;
        if (made.stack == 0) made.stack = detector.stackOf(task.id, calls, access.instruction) catch return false;
        if (!has_raced) if (rival(cells, made, task)) |earlier| {
            has_raced = true;
            race.* = .{ .earlier = detector.describe(earlier), .later = detector.describe(made) };
        };
        detector.remember(cells, made, task);
    }
    return has_raced;
}

fn pageOf(detector: *Detector, number: usize) ?*Page {
    const recent = &detector.recent[number % detector.recent.len];
    if (recent.number == number) return recent.page;
    const page = detector.pages.get(number) orelse new: {
        if (detector.pages.count() == pages_max) return null;
        const page = detector.arena.allocator().create(Page) catch return null;
        page.* = @splat(@splat(.{}));
        detector.pages.put(gpa, number, page) catch return null;
        break :new page;
    };
    recent.* = .{ .number = number, .page = page };
    return page;
}

/// Whether whatever races with `b` also races with `a`, if `a` is no earlier.
fn covers(a: Cell, b: Cell) bool {
    return a.bytes & b.bytes == b.bytes and (a.is_write or !b.is_write) and (!a.is_atomic or b.is_atomic);
}

fn isKnown(cells: *const [4]Cell, made: Cell) bool {
    for (cells) |cell| if (cell.slot == made.slot and cell.time == made.time and covers(cell, made)) return true;
    return false;
}

fn isEarlier(cell: Cell, task: *const Watched) bool {
    return cell.slot == slotOf(task) or cell.time <= task.clock[cell.slot];
}

fn rival(cells: *const [4]Cell, made: Cell, task: *const Watched) ?Cell {
    for (cells) |cell| {
        const conflicts = (cell.is_write or made.is_write) and !(cell.is_atomic and made.is_atomic);
        if (cell.bytes & made.bytes != 0 and conflicts and !isEarlier(cell, task)) return cell;
    }
    return null;
}

fn remember(detector: *Detector, cells: *[4]Cell, made: Cell, task: *const Watched) void {
    var free: ?*Cell = null;
    for (cells) |*cell| {
        if (covers(made, cell.*) and isEarlier(cell.*, task)) cell.bytes = 0;
        if (cell.bytes == 0) free = cell;
    }
    if (free == null) detector.evictions +%= 1;
    (free orelse &cells[detector.evictions % cells.len]).* = made;
}

fn stackOf(detector: *Detector, task: u32, calls: *Calls, instruction: usize) !@FieldType(Cell, "stack") {
    if (calls.task != task) calls.numbered = 0;
    calls.task = task;
    var stack = if (calls.numbered > 0) calls.numbers[calls.numbered - 1] else try detector.numberOf(0, task);
    while (calls.numbered < @min(calls.depth, calls.addresses.len)) : (calls.numbered += 1) {
        stack = try detector.numberOf(stack, calls.addresses[calls.numbered]);
        calls.numbers[calls.numbered] = stack;
    }
    return std.math.cast(@FieldType(Cell, "stack"), try detector.numberOf(stack, instruction)) orelse error.OutOfMemory;
}

fn numberOf(detector: *Detector, caller: u32, address: usize) !u32 {
    if (detector.frames.count() > std.math.maxInt(@FieldType(Cell, "stack"))) return error.OutOfMemory;
    return @intCast((try detector.frames.getOrPut(gpa, .{ .caller = caller, .address = address })).index + 1);
}

fn describe(detector: *const Detector, cell: Cell) interface.Race.Access {
    var access: interface.Race.Access =
        .{ .task = 0, .is_write = cell.is_write, .is_atomic = cell.is_atomic, .stack = @splat(0) };
    var frame = detector.frames.keys()[cell.stack - 1];
    var depth: usize = 0;
    while (frame.caller != 0) : (frame = detector.frames.keys()[frame.caller - 1]) {
        if (depth < access.stack.len) access.stack[depth] = frame.address;
        depth += 1;
    }
    access.task = @intCast(frame.address);
    return access;
}

fn deinit(detector: *Detector) void {
    detector.pages.deinit(gpa);
    detector.released.deinit(gpa);
    detector.frames.deinit(gpa);
    detector.arena.deinit();
}

const Pair = struct {
    detector: Detector = .{},
    tasks: [2]Watched = .{ .{ .id = 1 }, .{ .id = 2 } },
    race: interface.Race = undefined,

    fn start(pair: *Pair) void {
        for (&pair.tasks) |*task| pair.detector.acquire(task, 0);
    }

    fn races(pair: *Pair, task: u1, kind: enum { read, write, atomic }, address: usize, len: usize) bool {
        const access: Access =
            .{
                .address = address,
                .len = len,
                .is_write = kind != .read,
                .is_atomic = kind == .atomic,
                .instruction = 7,
            };
        var calls: Calls = .{};
        return pair.detector.check(&pair.tasks[task], &calls, access, &pair.race);
    }
};

test "only accesses that overlap and conflict race" {
    var pair: Pair = .{};
    defer pair.detector.deinit();
    pair.start();
    try std.testing.expect(!pair.races(0, .write, 0x1ffe, 4) and !pair.races(1, .write, 0x2002, 6));
    try std.testing.expect(!pair.races(0, .read, 0x3000, 8) and !pair.races(1, .read, 0x3000, 8));
    try std.testing.expect(!pair.races(0, .atomic, 0x4000, 4) and !pair.races(1, .atomic, 0x4000, 4));
    try std.testing.expect(pair.races(1, .read, 0x4000, 1));
    try std.testing.expect(pair.races(1, .read, 0x2001, 1));
    try std.testing.expect(pair.race.earlier.task == 1 and pair.race.earlier.is_write and pair.race.later.task == 2);
    try std.testing.expectEqualSlices(usize, &.{ 7, 0 }, pair.race.later.stack[0..2]);
}

test "a release orders what came before it, and freed memory has no past" {
    var pair: Pair = .{};
    defer pair.detector.deinit();
    pair.start();
    _ = pair.races(0, .write, 0x1000, 8);
    pair.detector.release(&pair.tasks[0], 99);
    _ = pair.races(0, .write, 0x1008, 16);
    pair.detector.acquire(&pair.tasks[1], 99);
    pair.detector.forget(0x1010, 1 << 40);
    try std.testing.expect(!pair.races(1, .write, 0x1000, 8) and !pair.races(1, .write, 0x1010, 8));
    try std.testing.expect(pair.races(1, .write, 0x1008, 8));
}

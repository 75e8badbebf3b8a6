//! Knows which file systems belong to a server, as those of NFS and FUSE do. Any call on one of them
//! may wait for as long as that server likes. A scheduler that cannot relieve a blocked thread has to
//! know that beforehand. No function here asks a server, and where there is none they ask nothing.

const std = @import("std");
const Io = std.Io;
const linux = std.os.linux;
const clock = @import("loop").clock;
const Status = @import("routes.zig").Status;
const Mounts = @This();

// These only steer calls, so monotonic is enough, and two threads may read the table at once.
devices: [64]std.atomic.Value(u64) = @splat(.init(0)),
count: std.atomic.Value(usize) = .init(0),
stale_at_ns: std.atomic.Value(u64) = .init(0),

const fresh_ns = std.time.ns_per_s;
/// How the names of such file systems begin.
const served_kinds = [_][]const u8{ "fuse", "nfs", "cifs", "smb", "9p", "virtiofs", "ceph", "afs", "lustre" };
/// These begin so too, but the kernel serves them itself.
const control_kinds = [_][]const u8{ "fusectl", "nfsd" };

const resolve_no_xdev = 0x01;
const resolve_cached = 0x20;

pub inline fn hasServers(mounts: *Mounts) bool {
    const now_ns = clock.nowNs();
    if (now_ns >= mounts.stale_at_ns.load(.monotonic)) mounts.read(now_ns);
    return mounts.count.load(.monotonic) != 0;
}

/// Whether a vtable entry's arguments name anything on a server. A path follows the `Dir` that it starts from.
pub noinline fn servesAny(mounts: *Mounts, arguments: anytype) bool {
    inline for (arguments, 0..) |argument, index| {
        const is_served = switch (@TypeOf(argument)) {
            Io.File => mounts.serves(argument.handle),
            []const Io.File => for (argument) |file| {
                if (mounts.serves(file.handle)) break true;
            } else false,
            Io.Dir => mounts.serves(argument.handle),
            *Io.Dir.Reader => mounts.serves(argument.dir.handle),
            *Io.File.Reader, *Io.File.MemoryMap => mounts.serves(argument.file.handle),
            *const Io.net.UnixAddress => mounts.servesPath(.cwd(), argument.path),
            []const u8 => if (index == 0)
                mounts.servesPath(.cwd(), argument)
            else if (comptime dirBefore(@TypeOf(arguments), index)) |place|
                mounts.servesPath(arguments[place], argument)
            else
                false,
            else => false,
        };
        if (is_served) return true;
    }
    return false;
}

fn dirBefore(comptime Arguments: type, comptime index: usize) ?usize {
    var place = index;
    while (place > 0) {
        place -= 1;
        if (@FieldType(Arguments, std.fmt.comptimePrint("{d}", .{place})) == Io.Dir) return place;
    }
    return null;
}

pub fn serves(mounts: *Mounts, fd: linux.fd_t) bool {
    return mounts.has(.of(fd));
}

fn has(mounts: *Mounts, status: Status) bool {
    for (mounts.devices[0..mounts.count.load(.monotonic)]) |*device| {
        if (device.load(.monotonic) == status.device) return true;
    }
    return false;
}

/// A path that leaves the mount where it starts is followed through the kernel's caches alone. If
/// they do not have it, it counts as a server's.
fn servesPath(mounts: *Mounts, dir: Io.Dir, path: []const u8) bool {
    var buffer: [linux.PATH_MAX]u8 = undefined;
    const terminated = Io.Threaded.pathToPosix(path, &buffer) catch return false;
    if (mounts.has(.at(dir.handle, if (Io.Dir.path.isAbsolute(path)) "/" else ""))) return true;
    const within = find(dir, terminated, resolve_no_xdev);
    if (linux.errno(within) == .SUCCESS) _ = linux.close(@intCast(within));
    if (linux.errno(within) != .XDEV) return false;
    const cached = find(dir, terminated, resolve_cached);
    if (linux.errno(cached) != .SUCCESS) return true;
    defer _ = linux.close(@intCast(cached));
    return mounts.serves(@intCast(cached));
}

fn find(dir: Io.Dir, path: [:0]const u8, resolve: u64) usize {
    const how = [3]u64{ @as(u32, @bitCast(linux.O{ .PATH = true, .CLOEXEC = true })), 0, resolve };
    const start: usize = @bitCast(@as(isize, dir.handle));
    return linux.syscall4(.openat2, start, @intFromPtr(path.ptr), @intFromPtr(&how), @sizeOf(@TypeOf(how)));
}

/// Keeps what it knew if the table cannot be opened.
noinline fn read(mounts: *Mounts, now_ns: u64) void {
    mounts.stale_at_ns.store(now_ns + fresh_ns, .monotonic);
    const opened = linux.open("/proc/self/mountinfo", .{ .CLOEXEC = true }, 0);
    if (linux.errno(opened) != .SUCCESS) return;
    defer _ = linux.close(@intCast(opened));
    var buffer: [4096]u8 = undefined;
    var parser: Parser = .{};
    var count: usize = 0;
    while (true) {
        const len = linux.read(@intCast(opened), &buffer, buffer.len);
        if (len == 0 or linux.errno(len) != .SUCCESS) break;
        for (buffer[0..len]) |byte| if (parser.take(byte)) |device| if (count < mounts.devices.len) {
            mounts.devices[count].store(device, .monotonic);
            count += 1;
        };
    }
    mounts.count.store(count, .monotonic);
}

/// Takes the table byte by byte, because a line can have any length. See proc_pid_mountinfo(5).
const Parser = struct {
    word: [24]u8 = undefined,
    word_len: usize = 0,
    column: usize = 0,
    follows_dash: bool = false,
    device: u64 = 0,

    /// Returns the device of a file system that has a server.
    fn take(parser: *Parser, byte: u8) ?u64 {
        if (byte != ' ' and byte != '\n') {
            if (parser.word_len == parser.word.len) return null;
            parser.word[parser.word_len] = byte;
            parser.word_len += 1;
            return null;
        }
        const word = parser.word[0..parser.word_len];
        defer {
            parser.follows_dash = byte == ' ' and std.mem.eql(u8, word, "-");
            parser.column = if (byte == '\n') 0 else parser.column + 1;
            parser.word_len = 0;
        }
        if (parser.column == 2) {
            const major, const minor = std.mem.cutScalar(u8, word, ':') orelse return null;
            parser.device = Status.deviceOf(parseNumber(major), parseNumber(minor));
        }
        if (!parser.follows_dash) return null;
        for (control_kinds) |kind| if (std.mem.eql(u8, word, kind)) return null;
        for (served_kinds) |kind| if (std.mem.startsWith(u8, word, kind)) return parser.device;
        return null;
    }

    fn parseNumber(text: []const u8) u32 {
        return std.fmt.parseInt(u32, text, 10) catch 0;
    }
};

test "the table's file systems with a server are found" {
    const table =
        \\21 1 254:0 / / rw shared:1 - ext4 /dev/vda rw
        \\22 21 0:31 / /nfs rw - fusectl nfs rw
        \\23 21 0:52 / /a/mount/point/with/a/long\040name rw shared:7 master:2 - nfs4 host:/home rw
        \\24 21 0:53 / /mnt rw - fuse.sshfs host: rw
        \\
    ;
    var parser: Parser = .{};
    var buffer: [4]u64 = undefined;
    var found: std.ArrayList(u64) = .initBuffer(&buffer);
    for (table) |byte| if (parser.take(byte)) |device| found.appendAssumeCapacity(device);
    try std.testing.expectEqualSlices(u64, &.{ Status.deviceOf(0, 52), Status.deviceOf(0, 53) }, found.items);
}

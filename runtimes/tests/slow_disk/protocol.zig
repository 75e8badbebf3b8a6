//! The messages of FUSE 7.31 that the slow disk needs. See fuse(4).

pub const root_id = 1;

pub const Opcode = enum(u32) {
    lookup = 1,
    forget = 2,
    getattr = 3,
    setattr = 4,
    unlink = 10,
    open = 14,
    read = 15,
    write = 16,
    release = 18,
    fsync = 20,
    flush = 25,
    init = 26,
    create = 35,
    interrupt = 36,
    batch_forget = 42,
    _,
};

pub const RequestHeader = extern struct { len: u32, opcode: Opcode, id: u64, node: u64, caller: [4]u32 };
pub const ReplyHeader = extern struct { len: u32, negated_errno: i32, id: u64 };

/// Starts a read or a write. A write's bytes follow it.
pub const Transfer = extern struct { handle: u64, offset: u64, len: u32, unused: [5]u32 };
pub const Written = extern struct { len: u32, unused: u32 = 0 };

/// The new file's name follows it.
pub const Create = extern struct { unused: [4]u32 };

pub const SetAttributes = extern struct {
    valid: u32,
    unused: [3]u32,
    size: u64,

    pub const size_valid = 1 << 3;
};

pub const Attributes = extern struct {
    inode: u64,
    size: u64,
    blocks_and_times: [11]u32 = @splat(0),
    mode: u32,
    link_count: u32 = 1,
    unused: [5]u32 = @splat(0),
};

/// Lifetimes of zero make the kernel ask again each time.
pub const AttributesReply = extern struct { lifetime: [2]u64 = @splat(0), attributes: Attributes };
pub const Entry = extern struct { node: u64, generation_and_lifetimes: [4]u64 = @splat(0), attributes: Attributes };

pub const Opened = extern struct {
    handle: u64 = 0,
    /// Every read and write reaches the server, from the thread that makes the call.
    flags: u32 = direct_io,
    unused: u32 = 0,

    const direct_io = 1 << 0;
};

pub const Created = extern struct { entry: Entry, opened: Opened = .{} };

pub const Greeting = extern struct {
    major: u32 = 7,
    minor: u32 = 31,
    readahead_max: u32 = 0,
    flags: u32 = big_writes | parallel_lookups,
    background_max: u16 = 64,
    congestion_threshold: u16 = 48,
    write_max: u32,
    unused: [10]u32 = @splat(0),

    const big_writes = 1 << 5;
    const parallel_lookups = 1 << 18;
};

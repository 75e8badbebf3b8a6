//! What the scheduler and the sanitizer's hooks share. The hooks are compiled apart from the program,
//! so all of it has C's layout.

/// The program exports one under this name, and the hooks fill in `hooks` before `main`.
pub const link_name = "chaos_link";

pub const Link = extern struct {
    /// Null if the program is not instrumented.
    hooks: ?*const Hooks = null,
    /// A watched task is about to make an atomic operation.
    before_atomic: *const fn (*Watched, address: usize, frame: usize) callconv(.c) void,
    /// A watched task has reached its `stop_at`, or an instruction in `stops`.
    before_access: *const fn (*Watched, address: usize, frame: usize) callconv(.c) void,
    /// A watched task is about to touch memory that `suspicions` counts, or in `suspect_range`.
    before_suspect_access: *const fn (address: usize, len: usize, is_atomic: bool, frame: usize) callconv(.c) void,
    on_race: *const fn (*const Race) callconv(.c) void,
    /// A watched task is about to start a thread through libc.
    before_thread: *const fn () callconv(.c) void,
    /// Any thread has called one of libc's wrappers. Returns what the kernel would.
    system_call: *const fn (number: usize, arguments: *const [6]usize) callconv(.c) usize,
    /// Whether to look for data races.
    detects: bool = false,
    /// Indexed by `stopOf`.
    stops: [4096]bool = @splat(false),
    /// Indexed by `suspicionOf`.
    suspicions: [1 << 16]u8 = @splat(0),
    suspect_range: [2]usize = .{ 0, 0 },

    pub const granule = 16;

    pub inline fn suspicionOf(link: *Link, address: usize) *u8 {
        return &link.suspicions[(address / granule ^ address >> 20) % link.suspicions.len];
    }

    pub inline fn stopOf(link: *Link, instruction: usize) *bool {
        return &link.stops[instruction % link.stops.len];
    }
};

pub const Hooks = extern struct {
    /// Names the calling thread's task. With null, the hooks ignore the thread.
    watch: *const fn (?*Watched) callconv(.c) void,
    /// All that the task has done so far happens before what follows a later `acquire` of `key`.
    release: *const fn (*Watched, key: usize) callconv(.c) void,
    acquire: *const fn (*Watched, key: usize) callconv(.c) void,
    /// Everything so far happens before what the task does next.
    acquire_all: *const fn (*Watched) callconv(.c) void,
    /// The watched task is about to free the memory, which counts as writing it.
    free: *const fn (address: usize, len: usize) callconv(.c) void,
    /// The memory has a new owner, so its earlier accesses race with nothing.
    forget: *const fn (address: usize, len: usize) callconv(.c) void,
    /// How many functions the calling thread has entered.
    calls: *const fn () callconv(.c) u64,
    /// The outermost of the thread's running functions that it entered after so many others.
    first_call_since: *const fn (calls: u64) callconv(.c) Call,
};

/// `return_address` is 0 if there is no such call.
pub const Call = extern struct { depth: usize, return_address: usize };

/// Tasks whose numbers differ by a multiple of this count as one, which can only hide a race.
pub const slot_count = 64;

/// The hooks' part of a task.
pub const Watched = extern struct {
    id: u32,
    /// Plain accesses since the task's last step.
    accesses: u32 = 0,
    stop_at: u32 = 0,
    /// Whether the last atomic operation left its memory as it was.
    was_idle: bool = false,
    /// Whether only the order that its atomic operations make is of interest.
    is_muted: bool = false,
    /// How many locks of pthreads it holds.
    locks: u32 = 0,
    /// The task's vector clock.
    clock: [slot_count]u32 = @splat(0),
    has_clock: bool = false,
};

/// Return addresses, innermost first, up to the first zero.
pub const Stack = [32]usize;

/// Two accesses to one place, of which one writes, and with nothing to order them.
pub const Race = extern struct {
    earlier: Access,
    later: Access,

    pub const Access = extern struct { task: u32, is_write: bool, is_atomic: bool, stack: Stack };
};

//! What a scenario says about itself. A scenario is one file that declares
//!
//! - `pub const about: iobench.Scenario`;
//! - `pub const Params`, a struct with a default for each field. A field is an unsigned
//!   integer, a `std.Io.Duration` or an enum, and has an entry in `about.params`;
//! - optionally `pub fn needs(Params) iobench.Scenario.Needs`;
//! - the functions that its `Kind` lists.
//!
//! docs/adding-a-scenario.md has a whole example of each kind.

const Dialogue = @import("Dialogue.zig");

/// What `--scenario` takes: lower-case letters, digits and hyphens.
name: []const u8,
/// Raise it whenever the work changes, so that old and new figures are not compared.
version: u32,
kind: Kind,
/// The part of the closing table and of the report that it counts in.
group: Group = .tasks,
/// What it does, in a sentence.
description: []const u8,
/// What a reader learns from it.
why: []const u8 = "",
/// What one operation is, as a bare noun: "round trip".
operation: []const u8,
/// The figure by which runtimes are compared: `.ns_per_op`, `.bytes_per_s`, or a metric's name.
headline: @EnumLiteral() = .ns_per_op,
/// Set if the headline is a delay that a runtime either avoids or suffers in full. A ratio would
/// then only repeat the scenario's own constant, so reports say yes or no.
property: ?Property = null,
/// Whether most of the headline is a wait that the parameters set. It then counts in no score.
paced: bool = false,
/// Set if its peak memory, at two values of one parameter, shows what a task or the like costs.
growth: ?Growth = null,
params: []const Param = &.{},
/// Its own metrics, where they need a label or a rule for combining slices.
metrics: []const Metric = &.{},
/// The metrics that are printed beside the headline.
shown: []const []const u8 = &.{},
sweeps: Sweeps = .{},
gate: Gate = .{},
/// Whether it repeats a published experiment. Its workers then keep all cores, as the source's did,
/// and no other scenario may have its name.
published: bool = false,
/// Set for a scenario that uses a runtime's own API instead of `std.Io`. It runs on the adapters
/// that have a public declaration of this name, and keeps the functions of its kind in
/// `pub fn On(comptime api: type) type`, which is given that declaration.
own_api: ?[]const u8 = null,
/// Whether fio does the same work, given the parameters `size`, `block`, `depth`, `pattern` and
/// `cache`, and so runs beside the runtimes. With `pub fn OnEngine(comptime direct: type) type`,
/// which holds another `run`, the direct-I/O engine does too.
fio: bool = false,

pub const Group = enum { tasks, servers, files, processes };

pub const Kind = enum {
    /// Warms up, then runs in short slices, taking turns with the other runtimes. The file is a
    /// struct that does not move between these calls:
    ///
    /// ```zig
    /// pub fn init(self: *@This(), trial: *iobench.Trial, params: Params) !void
    /// /// Does at least `ops` operations, and returns how many.
    /// pub fn run(self: *@This(), ops: u64) !u64
    /// pub fn deinit(self: *@This()) void
    /// ```
    steady,
    /// Runs once in a fresh process, timed from before the runtime starts:
    ///
    /// ```zig
    /// /// Returns how many operations it did.
    /// pub fn run(trial: *iobench.Trial, params: Params) !u64
    /// ```
    cold,
};

pub const Property = struct {
    /// What a runtime does if its headline is below half of the full delay: "keeps serving".
    claim: []const u8,
    /// The parameter that gives the full delay. Without one, `delay_ns` does.
    delay_param: []const u8 = "",
    delay_ns: u64 = 0,
};

pub const Growth = struct {
    param: []const u8,
    /// The metric that says how many there were at once.
    count: []const u8,
    /// What they are, as a bare noun: "sleeping task".
    noun: []const u8,
};

pub const Param = struct {
    /// The field of `Params`.
    name: []const u8,
    description: []const u8,
    /// Whether an integer is a size, so that `4k` is 4,096 and not 4,000.
    bytes: bool = false,
    /// The least and the most that a user may ask for; nanoseconds for a duration. The maximum
    /// is never more than the field holds.
    min: u64 = 1,
    max: u64 = 1 << 62,
    /// Whether it means something only to the direct-I/O engine and fio. `std.Io` runtimes are left
    /// out of the workloads in which a sweep changes it.
    engine_only: bool = false,
    /// For a parameter that a scenario gains later, whose default does the same work as before. A
    /// workload has it only if a sweep or the user names it, so that the others match stored results.
    optional: bool = false,
};

pub const Metric = struct {
    name: []const u8,
    /// What tables and plots call it. By default, its name without the unit.
    label: []const u8 = "",
    /// How the values of a steady scenario's slices become one. By default `bytes` is a sum, a name
    /// that starts with `peak_` is a maximum, and any other keeps the last slice's value.
    slices: ?enum { sum, max, min, mean, last } = null,
};

/// What `iobench gate` does with the scenario, unless its settings say otherwise.
pub const Gate = struct {
    /// As one string of `Sweeps`. Size it for rounds of a fraction of a second.
    sweep: []const u8 = "",
    /// If false, only failures and memory are checked. Each scenario that is timed makes the gate
    /// take longer, and widens every interval.
    timed: bool = true,
};

/// The workloads that each preset runs. A string such as `"tasks=10k,50k duration=10s"` stands for
/// every combination of its values, with defaults for the keys that it leaves out. A preset
/// without strings runs those of the preset before it; `quick` then runs the defaults. The key
/// `threads` sweeps the thread count, as far as the host has cores.
pub const Sweeps = struct {
    quick: []const []const u8 = &.{},
    standard: []const []const u8 = &.{},
    full: []const []const u8 = &.{},
};

/// What one worker needs for one set of parameters. The harness checks it before any work starts.
pub const Needs = struct {
    /// Why these parameters do not go together, if they do not.
    refusal: ?[]const u8 = null,
    /// About how long a cold sample, or a steady scenario's `init`, takes on a good runtime.
    /// The time limit, the number of rounds and the time left come from it.
    time_ns: u64 = 0,
    /// How long a steady slice should be, where the usual 3 ms are too short.
    slice_ns: u64 = 0,
    /// The operations of a slice, where the scenario sets their pace. Zero has them counted out.
    slice_ops: u64 = 0,
    /// The slices of a round, where the usual 12 are too few.
    slices: u16 = 0,
    /// What even the leanest runtime will use.
    memory_bytes: u64 = 0,
    /// Descriptors open at once.
    descriptors: u64 = 0,
    /// Asks for `Trial.file`. Unless `direct` or `cold`, all of it is in the page cache.
    file: ?struct { size_bytes: u64, direct: bool, cold: bool = false, writable: bool = false } = null,
    /// Asks for `Trial.folder`, and says how much of the disk it will take.
    folder: ?struct { size_bytes: u64 = 0 } = null,
    /// Asks for `Trial.host`, with packets that take `delay_ns` each way. On a host that cannot delay
    /// packets, the parameter named by `delay_param` is set to zero.
    host: ?struct { ports: u16, delay_ns: u64, delay_param: []const u8 = "delay" } = null,
    /// Asks for the outside client, which comes when `Trial.inviteClient` is called.
    client: ?Load = null,
};

/// What a client does to a server.
pub const Load = struct {
    protocol: Dialogue.Protocol,
    connections: u32,
    /// Of an echoed message, or of an HTTP body.
    bytes: u32,
    /// How many messages a client sends before it reads their replies. For `.echo` only.
    pipeline: u16 = 1,
    /// Requests a second over all connections. Zero sends each as soon as the last is answered.
    rate: u32 = 0,
};

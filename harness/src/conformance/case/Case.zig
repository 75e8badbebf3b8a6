//! One check of one behaviour, as an area's `cases` table declares it. Exists at compile time
//! only, so the body of a case for another Zig version or system is never analysed.

const os = @import("os.zig");
const Case = @This();

/// `area/what-must-hold`. Expectation files and results refer to it, so it never changes.
name: []const u8,
/// The declaration under `std` that is tested, such as `Io.Future.cancel`.
cites: []const u8,
basis: Basis,
/// Raised when a change to the case can change its outcome.
version: u16 = 1,
/// Some Zig versions do not have the cited declaration.
may_be_undeclared: bool = false,
/// The first Zig release that the case suits, as its minor version.
first_zig_minor: u16 = 0,
shutdown: Shutdown = .like_empty_run,
need: os.Need = .nothing,
/// Where Threaded fails it, the fault is in std's code above the vtable, which every runtime shares.
finds_fault_of_std: bool = false,
Preparation: ?type = null,
Sequel: ?type = null,
Body: type,
Arguments: type = struct {
    pub const values = .{};
},

pub const Basis = enum {
    /// The cited declaration's documentation or types demand it.
    contract,
    /// The contract is silent; `Threaded` and POSIX behave so, and programs rely on it.
    customary,
};

/// What must be true of the process once the runtime has shut down.
pub const Shutdown = enum {
    /// It holds no more descriptors, threads or heap than at the start, as far as that is so after
    /// a run with no work. So one fault in shutting down does not fail every case.
    like_empty_run,
    /// The same, whatever a run with no work leaves.
    clean,
    /// As `like_empty_run`, for the heap alone. `zig test` checks no more.
    heap_only,
    unchecked,
};

/// `body` is a `fn (t: *Context) !void`. It passes by returning.
pub fn contract(name: []const u8, cites: []const u8, body: anytype) Case {
    return .{ .name = name, .cites = cites, .basis = .contract, .Body = Holding(body) };
}

pub fn customary(name: []const u8, cites: []const u8, body: anytype) Case {
    return .{ .name = name, .cites = cites, .basis = .customary, .Body = Holding(body) };
}

/// Passes `arguments`, a tuple, to the body after `t`, so that one body serves several cases.
pub fn with(case: Case, arguments: anytype) Case {
    var changed = case;
    changed.Arguments = Holding(arguments);
    return changed;
}

pub fn revised(case: Case, version: u16) Case {
    var changed = case;
    changed.version = version;
    return changed;
}

/// Skips the case, without compiling it, on a Zig that does not have the cited declaration.
pub fn whereDeclared(case: Case) Case {
    var changed = case;
    changed.may_be_undeclared = true;
    return changed;
}

/// Skips the case, without compiling it, before Zig 0.`minor`. For a change in std's behaviour
/// that no declaration shows.
pub fn sinceZig(case: Case, minor: u16) Case {
    var changed = case;
    changed.first_zig_minor = minor;
    return changed;
}

/// Skips the case, without compiling it, on other systems. For a case that uses `posix.linux` or
/// /proc, or expects what only Linux does.
pub fn onlyOnLinux(case: Case) Case {
    return case.needing(.linux);
}

/// For a case that uses `posix.system`, modes, signals or symbolic links, or expects what Windows does not do.
pub fn onlyOnPosix(case: Case) Case {
    return case.needing(.posix);
}

pub fn onlyOnWindows(case: Case) Case {
    return case.needing(.windows);
}

/// Of two needs, the narrower one holds.
pub fn needing(case: Case, need: os.Need) Case {
    if (case.need != .nothing and need != .nothing and (case.need == .windows) != (need == .windows))
        @compileError(case.name ++ " could run nowhere");
    var changed = case;
    changed.need = @enumFromInt(@max(@intFromEnum(case.need), @intFromEnum(need)));
    return changed;
}

pub fn allNeeding(need: os.Need, comptime cases: anytype) @TypeOf(cases) {
    var changed = cases;
    for (&changed) |*case| case.* = case.needing(need);
    return changed;
}

pub fn allOnlyOnLinux(comptime cases: anytype) @TypeOf(cases) {
    return allNeeding(.linux, cases);
}

/// Runs `prepare`, a `fn (t: *Context) !void`, before the runtime starts, while the process has
/// one thread: the place for namespaces, limits, user ids and `t.environ`. It must not use `t.io`.
pub fn prepared(case: Case, prepare: anytype) Case {
    var changed = case;
    changed.Preparation = Holding(prepare);
    return changed;
}

/// Runs `check`, a `fn (t: *Context) !void`, once the runtime has shut down. It must not use `t.io`.
pub fn followedBy(case: Case, check: anytype) Case {
    var changed = case;
    changed.Sequel = Holding(check);
    return changed;
}

/// Turns off the check that the process is as it was once the runtime has shut down.
pub fn leavingResources(case: Case) Case {
    var changed = case;
    changed.shutdown = .unchecked;
    return changed;
}

pub fn findingFaultOfStd(case: Case) Case {
    var changed = case;
    changed.finds_fault_of_std = true;
    return changed;
}

pub fn demandingCleanShutdown(case: Case) Case {
    var changed = case;
    changed.shutdown = .clean;
    return changed;
}

fn Holding(comptime held: anytype) type {
    return struct {
        pub const values = held;
    };
}

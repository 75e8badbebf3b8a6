//! On Windows, a case's process is the executable started again, in a job that holds all of its
//! descendants. It finds the memory that it shares with its keeper by the keeper's id.

const std = @import("std");
const Io = std.Io;
const nt = std.os.windows;
const os = @import("iobench").conformance.os;
const windows = @import("iobench").conformance.windows;
const Ending = @import("../isolation.zig").Ending;
const Handle = windows.Handle;

pub const Pid = struct { process: Handle, job: Handle };

// A process is one keeper at most, and shares one thing at a time.
var runner: Handle = undefined;
var mapping: Handle = undefined;

/// Makes this process outlive the runner for long enough to clear up. Returns false if the runner has gone.
pub fn becomeKeeper() !bool {
    // Under Wine, a standalone program's parent is no process of Windows.
    runner = if (windows.parentId() == 0) nt.GetCurrentProcess() else parent: {
        break :parent windows.OpenProcess(windows.synchronize, 0, windows.parentId()) orelse return false;
    };
    _ = SetConsoleCtrlHandler(outlastCtrlC, 1);
    // A crash must not wait for someone to close a dialog. Children inherit this.
    _ = SetErrorMode(0x0003);
    // The pipes of keepers that started at the same moment. The runner waits for the end of each.
    var handles: windows.Handles = .{};
    while (handles.next()) |handle| {
        const is_own = for ([_]Io.File{ .stdin(), .stdout(), .stderr() }) |file| {
            if (file.handle == handle) break true;
        } else false;
        if (!is_own and windows.flagsOf(handle) == windows.inheritable and windows.isPipe(handle))
            _ = windows.CloseHandle(handle);
    }
    return true;
}

fn outlastCtrlC(_: u32) callconv(.winapi) c_int {
    return 1;
}

/// Windows cannot tell without a write.
pub fn readerHasGone(_: i32) bool {
    return false;
}

/// A `T` that the child of `spawn` gets from `inheritShared`.
pub fn share(comptime T: type) !*T {
    const name = windows.objectName("shared", os.processId());
    const read_write = 4;
    mapping = CreateFileMappingW(windows.invalid, null, read_write, 0, @sizeOf(T), &name) orelse
        return error.SystemResources;
    return view(T, mapping);
}

pub fn unshare(shared: anytype) void {
    _ = UnmapViewOfFile(shared);
    _ = windows.CloseHandle(mapping);
}

/// For the child of `spawn`.
pub fn inheritShared(comptime T: type) !*T {
    // By default a timer is up to 15.6 ms late, and cases that nap thousands of times would run out of time.
    var previous: u32 = undefined;
    _ = NtSetTimerResolution(10_000, 1, &previous);
    const opened = OpenFileMappingW(map_read_write, 0, &windows.objectName("shared", windows.parentId())) orelse
        return error.KeeperGone;
    defer _ = windows.CloseHandle(opened);
    return view(T, opened);
}

const map_read_write = 6;

fn view(comptime T: type, handle: Handle) !*T {
    return @ptrCast(@alignCast(MapViewOfFile(handle, map_read_write, 0, 0, 0) orelse return error.SystemResources));
}

/// Starts this executable with one argument, in `folder`, with no input and with both outputs going to `output`.
pub fn spawn(io: Io, arena: std.mem.Allocator, argument: []const u8, folder: Io.Dir, output: Io.File) !Pid {
    const job = CreateJobObjectW(null, null) orelse return error.SystemResources;
    errdefer _ = windows.CloseHandle(job);
    // So the descendants end even if the keeper is killed.
    const limits: JobLimits = .{ .flags = kill_on_close };
    if (SetInformationJobObject(job, extended_limits, &limits, @sizeOf(JobLimits)) == 0) return error.SystemResources;

    const nul = std.unicode.utf8ToUtf16LeStringLiteral("NUL");
    const input = windows.CreateFileW(nul, windows.generic_read, windows.share.all, null, windows.open_existing, 0, null);
    defer _ = windows.CloseHandle(input);
    for ([_]Handle{ input, output.handle }) |handle|
        _ = windows.SetHandleInformation(handle, windows.inheritable, windows.inheritable);
    var startup = std.mem.zeroes(nt.STARTUPINFOW);
    startup.cb = @sizeOf(nt.STARTUPINFOW);
    startup.dwFlags = nt.STARTF_USESTDHANDLES;
    startup.hStdInput, startup.hStdOutput, startup.hStdError = .{ input, output.handle, output.handle };

    const executable = try std.process.executablePathAlloc(io, arena);
    const line = windows.wide(arena, try std.fmt.allocPrint(arena, "\"{s}\" {s}", .{ executable, argument }));
    // The real path, because the one in TEMP may have short names such as RUNNER~1.
    const place = windows.wide(arena, try folder.realPathFileAlloc(io, ".", arena));
    var started: nt.PROCESS.INFORMATION = undefined;
    const flags: nt.CreateProcessFlags = .{ .create_suspended = true };
    if (nt.kernel32.CreateProcessW(null, @constCast(line), null, null, .TRUE, flags, null, place, &startup, &started) == .FALSE)
        return error.SystemResources;
    defer _ = windows.CloseHandle(started.hThread);
    if (AssignProcessToJobObject(job, started.hProcess) == 0) {
        _ = nt.ntdll.NtTerminateProcess(started.hProcess, .CANCELLED);
        return error.SystemResources;
    }
    _ = nt.ntdll.NtResumeThread(started.hThread, null);
    return .{ .process = started.hProcess, .job = job };
}

/// Waits for at most `ms`. Null means that `pid` is still running.
pub fn wait(pid: Pid, ms: u31) error{RunnerGone}!?Ending {
    const has_ended = windows.WaitForSingleObject(pid.process, ms) == 0;
    if (windows.hasEnded(runner)) return error.RunnerGone;
    var status: u32 = 0;
    if (!has_ended or GetExitCodeProcess(pid.process, &status) == 0) return null;
    const is_exception = status >= 0xc000_0000;
    if (!is_exception) return .{ .exited = status };
    return .{ .killed = std.enums.tagName(nt.NTSTATUS, @enumFromInt(status)) orelse "an exception" };
}

/// Returns when they have ended, since until then their files cannot be removed.
pub fn killDescendants(_: Io, pid: Pid) void {
    _ = TerminateJobObject(pid.job, 1);
    _ = windows.WaitForSingleObject(pid.process, 5000);
    _ = windows.CloseHandle(pid.process);
    for (0..1000) |_| {
        var accounts: JobAccounts = undefined;
        if (QueryInformationJobObject(pid.job, basic_accounts, &accounts, @sizeOf(JobAccounts), null) == 0) break;
        if (accounts.active_processes == 0) break;
        os.pause(2);
    }
    _ = windows.CloseHandle(pid.job);
}

const basic_accounts = 1;
const extended_limits = 9;
const kill_on_close = 0x2000;

const JobLimits = extern struct {
    times: [2]u64 = @splat(0),
    flags: u32,
    working_set: [2]usize = @splat(0),
    processes: u32 = 0,
    affinity: usize = 0,
    classes: [2]u32 = @splat(0),
    transfers: [6]u64 = @splat(0),
    memory: [4]usize = @splat(0),
};

const JobAccounts = extern struct { times: [4]u64, earlier_counts: [2]u32, active_processes: u32, ended: u32 };

extern "kernel32" fn SetConsoleCtrlHandler(*const fn (u32) callconv(.winapi) c_int, add: c_int) callconv(.winapi) c_int;
extern "kernel32" fn SetErrorMode(u32) callconv(.winapi) u32;
extern "kernel32" fn CreateFileMappingW(Handle, ?*anyopaque, u32, u32, u32, windows.Name) callconv(.winapi) ?Handle;
extern "kernel32" fn OpenFileMappingW(access: u32, inherit: c_int, windows.Name) callconv(.winapi) ?Handle;
extern "kernel32" fn MapViewOfFile(Handle, access: u32, u32, u32, len: usize) callconv(.winapi) ?*anyopaque;
extern "kernel32" fn UnmapViewOfFile(*const anyopaque) callconv(.winapi) c_int;
extern "kernel32" fn CreateJobObjectW(?*anyopaque, ?windows.Name) callconv(.winapi) ?Handle;
extern "kernel32" fn SetInformationJobObject(Handle, class: u32, *const JobLimits, u32) callconv(.winapi) c_int;
extern "kernel32" fn QueryInformationJobObject(Handle, class: u32, *JobAccounts, u32, ?*u32) callconv(.winapi) c_int;
extern "kernel32" fn AssignProcessToJobObject(job: Handle, process: Handle) callconv(.winapi) c_int;
extern "kernel32" fn TerminateJobObject(Handle, status: u32) callconv(.winapi) c_int;
extern "kernel32" fn GetExitCodeProcess(Handle, *u32) callconv(.winapi) c_int;
extern "ntdll" fn NtSetTimerResolution(hundred_ns: u32, set: u8, previous: *u32) callconv(.winapi) nt.NTSTATUS;

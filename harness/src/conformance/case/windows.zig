//! The calls to Windows that the runner and the fixtures make, behind the back of any `Io`. std declares
//! few of them. See os.zig.

const builtin = @import("builtin");
const std = @import("std");
const nt = if (builtin.os.tag == .windows) std.os.windows else @compileError("mark this case with onlyOnWindows()");

pub const Handle = nt.HANDLE;
pub const invalid = nt.INVALID_HANDLE_VALUE;
pub const Name = [*:0]const u16;
/// Zero is failure.
const Bool = c_int;

pub const generic_read = 0x8000_0000;
pub const generic_write = 0x4000_0000;
pub const synchronize = 0x10_0000;
pub const open_existing = 3;
pub const overlapped = 0x4000_0000;
pub const inheritable = 1;
pub const share = .{ .read = 1, .write = 2, .delete = 4, .all = 7 };

pub extern "kernel32" fn Sleep(ms: u32) callconv(.winapi) void;
pub extern "kernel32" fn CloseHandle(Handle) callconv(.winapi) Bool;
pub extern "kernel32" fn CreateEventW(?*anyopaque, is_manual: Bool, is_set: Bool, ?Name) callconv(.winapi) ?Handle;
pub extern "kernel32" fn OpenEventW(access: u32, inherit: Bool, Name) callconv(.winapi) ?Handle;
pub extern "kernel32" fn OpenProcess(access: u32, inherit: Bool, id: u32) callconv(.winapi) ?Handle;
pub extern "kernel32" fn WaitForSingleObject(Handle, ms: u32) callconv(.winapi) u32;
pub extern "kernel32" fn SetHandleInformation(Handle, mask: u32, flags: u32) callconv(.winapi) Bool;
pub extern "kernel32" fn SetEnvironmentVariableW(Name, value: ?Name) callconv(.winapi) Bool;
pub extern "kernel32" fn CreateFileW(
    Name,
    access: u32,
    sharing: u32,
    ?*anyopaque,
    disposition: u32,
    flags: u32,
    template: ?Handle,
) callconv(.winapi) Handle;

pub fn wide(arena: std.mem.Allocator, text: []const u8) [:0]const u16 {
    return std.unicode.wtf8ToWtf16LeAllocZ(arena, text) catch |err| std.debug.panic("a name for Windows: {t}", .{err});
}

/// A short name in ASCII, without an allocator.
pub fn shortName(comptime format: []const u8, args: anytype) [64:0]u16 {
    var buffer: [64]u8 = undefined;
    var name: [64:0]u16 = @splat(0);
    for (std.fmt.bufPrint(&buffer, format, args) catch unreachable, 0..) |c, i| name[i] = c;
    return name;
}

/// The name of a kernel object that belongs to the process `id`.
pub fn objectName(comptime kind: []const u8, id: u32) [64:0]u16 {
    return shortName("iobench-" ++ kind ++ "-{d}", .{id});
}

/// Such as "8.0", or null on Windows itself.
pub fn wineVersion() ?[]const u8 {
    const function = GetProcAddress(GetModuleHandleA("ntdll.dll"), "wine_get_version") orelse return null;
    return std.mem.span(@as(*const fn () callconv(.c) [*:0]const u8, @ptrCast(@alignCast(function)))());
}

extern "kernel32" fn GetModuleHandleA(?[*:0]const u8) callconv(.winapi) *anyopaque;
extern "kernel32" fn GetProcAddress(*anyopaque, [*:0]const u8) callconv(.winapi) ?*const anyopaque;

// Handles.

/// Null for a handle that is not open.
pub fn flagsOf(handle: Handle) ?u32 {
    var flags: u32 = 0;
    return if (GetHandleInformation(handle, &flags) != 0) flags else null;
}

pub fn isPipe(handle: Handle) bool {
    return GetFileType(handle) == 3;
}

/// Whether it is a file, a pipe, a socket or a process. Windows' libraries keep other kinds for themselves.
pub fn isDescriptor(handle: Handle) bool {
    return GetFileType(handle) != 0 or GetProcessId(handle) != 0;
}

/// The process's open handles, which are multiples of four.
pub const Handles = struct {
    number: usize = 0,

    /// Windows hands out handles from pages of this many, and Wine always takes the lowest.
    const longest_gap = 256;

    pub fn next(handles: *Handles) ?Handle {
        for (0..longest_gap) |_| {
            handles.number += 4;
            if (flagsOf(@ptrFromInt(handles.number)) != null) return @ptrFromInt(handles.number);
        }
        return null;
    }
};

extern "kernel32" fn GetHandleInformation(Handle, *u32) callconv(.winapi) Bool;
extern "kernel32" fn GetFileType(Handle) callconv(.winapi) u32;
extern "kernel32" fn GetProcessId(Handle) callconv(.winapi) u32;

// Reading and writing. These wait, on a handle of either mode. Null is failure.

pub fn read(handle: Handle, buffer: []u8) ?usize {
    return transfer(ReadFile, handle, buffer);
}

pub fn write(handle: Handle, bytes: []const u8) ?usize {
    return transfer(WriteFile, handle, bytes);
}

fn transfer(function: anytype, handle: Handle, bytes: anytype) ?usize {
    var count: u32 = 0;
    if (!isAsynchronous(handle))
        return if (function(handle, bytes.ptr, @intCast(bytes.len), &count, null) != 0) count else null;
    const event = CreateEventW(null, 1, 0, null) orelse return null;
    defer _ = CloseHandle(event);
    // The low bit keeps the completion from a port to which the runtime may have tied the handle.
    var request: Request = .{ .event = @intFromPtr(event) | 1 };
    const has_failed = function(handle, bytes.ptr, @intCast(bytes.len), null, &request) == 0;
    if (has_failed and nt.GetLastError() != .IO_PENDING) return null;
    return if (GetOverlappedResult(handle, &request, &count, 1) != 0) count else null;
}

pub fn isAsynchronous(handle: Handle) bool {
    var mode: u32 = 0;
    var status: nt.IO_STATUS_BLOCK = undefined;
    const synchronous_modes = 0x30;
    if (nt.ntdll.NtQueryInformationFile(handle, &status, &mode, @sizeOf(u32), .Mode) != .SUCCESS) return false;
    return mode & synchronous_modes == 0;
}

const Request = extern struct { internal: [2]usize = @splat(0), offset: [2]u32 = @splat(0), event: usize };

extern "kernel32" fn ReadFile(Handle, [*]u8, u32, ?*u32, ?*Request) callconv(.winapi) Bool;
extern "kernel32" fn WriteFile(Handle, [*]const u8, u32, ?*u32, ?*Request) callconv(.winapi) Bool;
extern "kernel32" fn GetOverlappedResult(Handle, *Request, *u32, wait: Bool) callconv(.winapi) Bool;

// Threads and processes.

pub fn parentId() u32 {
    var facts: nt.PROCESS.BASIC_INFORMATION = undefined;
    const size = @sizeOf(@TypeOf(facts));
    if (nt.ntdll.NtQueryInformationProcess(nt.GetCurrentProcess(), .BasicInformation, &facts, size, null) != .SUCCESS)
        return 0;
    return @intCast(facts.InheritedFromUniqueProcessId);
}

pub fn hasEnded(process_or_thread: Handle) bool {
    return WaitForSingleObject(process_or_thread, 0) == 0;
}

/// The running threads that began in the program's own code. Windows starts others as it likes.
pub fn countThreads() usize {
    var count: usize = 0;
    var previous: ?Handle = null;
    while (true) {
        var thread: Handle = undefined;
        const status = NtGetNextThread(nt.GetCurrentProcess(), previous, synchronize | 0x40, 0, 0, &thread);
        if (previous) |handle| _ = CloseHandle(handle);
        if (status != .SUCCESS) return count;
        previous = thread;
        var start: ?*anyopaque = null;
        _ = nt.ntdll.NtQueryInformationThread(thread, .QuerySetWin32StartAddress, @ptrCast(&start), @sizeOf(usize), null);
        var module: ?*anyopaque = null;
        count += @intFromBool(RtlPcToFileHeader(start, &module) == GetModuleHandleA(null) and !hasEnded(thread));
    }
}

extern "ntdll" fn NtGetNextThread(Handle, ?Handle, access: u32, u32, u32, *Handle) callconv(.winapi) nt.NTSTATUS;
extern "ntdll" fn RtlPcToFileHeader(?*anyopaque, *?*anyopaque) callconv(.winapi) ?*anyopaque;

/// The allocations and views in this process's address space, and their size.
pub fn measureMappings() struct { usize, usize } {
    var count: usize = 0;
    var bytes: usize = 0;
    var address: usize = 0;
    var region: Region = undefined;
    while (VirtualQuery(address, &region, @sizeOf(Region)) != 0) : (address = region.start + region.size) {
        if (region.state == Region.free) continue;
        count += @intFromBool(region.start == region.allocation);
        bytes += region.size;
    }
    return .{ count, bytes };
}

const Region = extern struct {
    start: usize,
    allocation: usize,
    first_protection: u32,
    size: usize,
    state: u32,
    protection: u32,
    kind: u32,

    const free = 0x10000;
};
extern "kernel32" fn VirtualQuery(address: usize, *Region, size: usize) callconv(.winapi) usize;

/// The running children. An older process can name a parent that had the same id.
pub fn countChildren() usize {
    const snapshot = CreateToolhelp32Snapshot(2, 0);
    if (snapshot == invalid) return 0;
    defer _ = CloseHandle(snapshot);
    var count: usize = 0;
    var entry: ProcessEntry = .{};
    var is_found = Process32FirstW(snapshot, &entry) != 0;
    while (is_found) : (is_found = Process32NextW(snapshot, &entry) != 0) {
        if (entry.parent != nt.GetCurrentProcessId()) continue;
        const child = OpenProcess(synchronize | 0x1000, 0, entry.id) orelse continue;
        defer _ = CloseHandle(child);
        count += @intFromBool(!hasEnded(child) and birth(child) >= birth(nt.GetCurrentProcess()));
    }
    return count;
}

fn birth(process: Handle) u64 {
    var times: [4]u64 = @splat(0);
    _ = GetProcessTimes(process, &times[0], &times[1], &times[2], &times[3]);
    return times[0];
}

const ProcessEntry = extern struct {
    size: u32 = @sizeOf(ProcessEntry),
    usage: u32 = 0,
    id: u32 = 0,
    heap: usize = 0,
    module_and_threads: [2]u32 = @splat(0),
    parent: u32 = 0,
    priority_and_flags: [2]u32 = @splat(0),
    file: [260]u16 = @splat(0),
};

extern "kernel32" fn CreateToolhelp32Snapshot(kinds: u32, process: u32) callconv(.winapi) Handle;
extern "kernel32" fn Process32FirstW(Handle, *ProcessEntry) callconv(.winapi) Bool;
extern "kernel32" fn Process32NextW(Handle, *ProcessEntry) callconv(.winapi) Bool;
extern "kernel32" fn GetProcessTimes(Handle, *u64, *u64, *u64, *u64) callconv(.winapi) Bool;

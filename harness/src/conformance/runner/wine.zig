//! Closes the gaps in Wine that would keep std from deleting, renaming or locking a file, changing the
//! working directory, canceling a wait and killing a child. It replaces entries in this program's table
//! of imports. On Windows itself it does nothing.

const std = @import("std");
const nt = std.os.windows;
const windows = @import("iobench").conformance.windows;

/// Call it before any other thread has started.
pub fn closeGaps() void {
    if (windows.wineVersion() == null) return;
    inline for (comptime std.meta.fieldNames(@TypeOf(wines))) |name| {
        const entry = @extern(**const anyopaque, .{ .name = "__imp_" ++ name });
        var protection: u32 = undefined;
        const read_write = 4;
        if (VirtualProtect(@ptrCast(entry), @sizeOf(usize), read_write, &protection) == 0) return;
        @field(wines, name) = @ptrCast(@alignCast(entry.*));
        entry.* = &@field(ours, name);
        _ = VirtualProtect(@ptrCast(entry), @sizeOf(usize), protection, &protection);
    }
}

/// The functions that were there before.
var wines: struct {
    NtSetInformationFile: *const @TypeOf(ours.NtSetInformationFile),
    NtLockFile: *const @TypeOf(ours.NtLockFile),
    NtUnlockFile: *const @TypeOf(ours.NtUnlockFile),
    RtlSetCurrentDirectory_U: *const @TypeOf(ours.RtlSetCurrentDirectory_U),
    NtAlertThread: *const anyopaque,
    RtlReportSilentProcessExit: *const anyopaque,
} = undefined;

/// A pointer or a handle that is only passed on.
const Word = usize;

const ours = struct {
    /// Wine 8 lacks the newer ways to delete and to rename. An older Windows says so with the status on
    /// which std falls back.
    fn NtSetInformationFile(file: Word, status: Word, data: Word, len: u32, class: u32) callconv(.winapi) nt.NTSTATUS {
        const result = wines.NtSetInformationFile(file, status, data, len, class);
        return if (result == .NOT_IMPLEMENTED) .INVALID_INFO_CLASS else result;
    }

    /// Wine refuses a status block in this call and the next, and Windows demands one.
    fn NtLockFile(
        file: Word,
        event: Word,
        routine: Word,
        context: Word,
        _: Word,
        offset: Word,
        len: Word,
        key: Word,
        is_immediate: u8,
        is_exclusive: u8,
    ) callconv(.winapi) nt.NTSTATUS {
        const result = wines.NtLockFile(file, event, routine, context, 0, offset, len, key, is_immediate, is_exclusive);
        return if (result == .FILE_LOCK_CONFLICT) .LOCK_NOT_GRANTED else result;
    }

    fn NtUnlockFile(file: Word, _: Word, offset: Word, len: Word, _: Word) callconv(.winapi) nt.NTSTATUS {
        return wines.NtUnlockFile(file, 0, offset, len, 0);
    }

    /// Wine looks for a zero at the end, and not at the length.
    fn RtlSetCurrentDirectory_U(path: *const nt.UNICODE_STRING) callconv(.winapi) nt.NTSTATUS {
        var ended: [nt.PATH_MAX_WIDE + 1]u16 = undefined;
        const given = path.slice();
        @memcpy(ended[0..given.len], given);
        ended[given.len] = 0;
        return wines.RtlSetCurrentDirectory_U(&.init(ended[0..given.len]));
    }

    /// Wine has no alerts. A queued call ends an alertable wait too.
    fn NtAlertThread(thread: windows.Handle) callconv(.winapi) nt.NTSTATUS {
        // std's handle lacks the right to queue one.
        var entitled: windows.Handle = undefined;
        const process, const set_context = .{ nt.GetCurrentProcess(), 0x10 };
        if (DuplicateHandle(process, thread, process, &entitled, set_context, 0, 0) == 0) return .ACCESS_DENIED;
        defer _ = windows.CloseHandle(entitled);
        return if (QueueUserAPC(nothing, entitled, 0) != 0) .SUCCESS else .UNSUCCESSFUL;
    }

    fn nothing(_: Word) callconv(.winapi) void {}

    /// It only tells a debugging service. Wine ends a program that calls it.
    fn RtlReportSilentProcessExit(_: Word, _: u32) callconv(.winapi) nt.NTSTATUS {
        return .SUCCESS;
    }
};

extern "kernel32" fn VirtualProtect(*anyopaque, len: usize, new: u32, old: *u32) callconv(.winapi) c_int;
extern "kernel32" fn QueueUserAPC(*const @TypeOf(ours.nothing), windows.Handle, Word) callconv(.winapi) u32;
extern "kernel32" fn DuplicateHandle(
    from: windows.Handle,
    windows.Handle,
    to: windows.Handle,
    *windows.Handle,
    access: u32,
    inherit: c_int,
    options: u32,
) callconv(.winapi) c_int;

//! Closes two gaps in Wine, without which std could not delete, rename or lock a file there. It replaces
//! entries in this program's table of imports. On Windows itself it does nothing.

const std = @import("std");
const nt = std.os.windows;
const windows = @import("iobench").conformance.windows;

/// Call it before any other thread has started.
pub fn closeGaps() void {
    if (windows.wineVersion() == null) return;
    inline for (.{ "NtSetInformationFile", "NtLockFile", "NtUnlockFile" }) |name| {
        const entry = @extern(**const anyopaque, .{ .name = "__imp_" ++ name });
        var protection: u32 = undefined;
        const read_write = 4;
        if (VirtualProtect(@ptrCast(entry), @sizeOf(usize), read_write, &protection) == 0) return;
        @field(wines, name) = @ptrCast(@alignCast(entry.*));
        entry.* = &@field(ours, name);
        _ = VirtualProtect(@ptrCast(entry), @sizeOf(usize), protection, &protection);
    }
}

extern "kernel32" fn VirtualProtect(*anyopaque, len: usize, new: u32, old: *u32) callconv(.winapi) c_int;

const wines = struct {
    var NtSetInformationFile: *const @TypeOf(ours.NtSetInformationFile) = undefined;
    var NtLockFile: *const @TypeOf(ours.NtLockFile) = undefined;
    var NtUnlockFile: *const @TypeOf(ours.NtUnlockFile) = undefined;
};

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

    fn NtUnlockFile(file: Word, _: Word, offset: Word, len: Word, key: Word) callconv(.winapi) nt.NTSTATUS {
        return wines.NtUnlockFile(file, 0, offset, len, key);
    }
};

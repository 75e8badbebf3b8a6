const std = @import("std");

pub fn build(b: *std.Build) void {
    const module =
        b.createModule(.{ .root_source_file = b.path("searched.zig"), .target = b.graph.host, .link_libc = true });
    module.addCSourceFile(.{ .file = b.path("counter.c") });
    b.step("test", "").dependOn(&b.addRunArtifact(b.addTest(.{ .root_module = module })).step);
}

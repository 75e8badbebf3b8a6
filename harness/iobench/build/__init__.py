"""From a `--runtime` value to an executable: manifests, Zig toolchains and cached builds."""

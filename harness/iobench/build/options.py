"""The command-line options that choose runtimes and compilers, alike in every command."""

import click

from iobench.build.toolchain import DEFAULT_VERSION, SUPPORTED_VERSIONS

runtime_option = click.option(
    "--runtime",
    "runtimes",
    multiple=True,
    metavar="R",
    help="A built-in name, a .zig adapter or a .toml manifest (FILE.toml:VARIANT for one variant),"
    " with an optional @VERSION of Zig. May be repeated.",
)

zig_option = click.option(
    "--zig",
    metavar="VERSION|PATH",
    help=f"The Zig to build with: {', '.join(SUPPORTED_VERSIONS)}, or a compiler's path."
    f"  [default: a manifest's, or {DEFAULT_VERSION}]",
)

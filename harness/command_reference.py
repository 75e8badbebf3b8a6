"""Prints docs/commands.md from the commands' own help. `make docs` runs it."""

import inspect

import click

from iobench.cli import main

_HEAD = """\
# Commands

<!-- `make docs` writes this page from the commands' help. -->

`iobench COMMAND --help` prints the same text, and `iobench --version` the version.

| Exit status | Meaning |
|---|---|
| 0 | Success |
| 1 | A regression, or an unexpected outcome |
| 2 | Bad input, or a problem with this machine, such as a full disk |
| 3 | The gate could not decide |
| 130 | Interrupted |

`R` is a built-in name, a `.zig` adapter or a `.toml` manifest: see
[Adding a runtime](adding-a-runtime.md#naming-a-runtime). The environment variables are in
[Installing](install.md#the-cache).
"""


def reference() -> str:
    context = click.Context(main)
    sections = [_HEAD]
    for name in main.list_commands(context):
        command = main.get_command(context, name)
        assert command
        sections.append(_section(name, command))
    return "\n".join(sections)


def _section(name: str, command: click.Command) -> str:
    options = [param for param in command.params if isinstance(param, click.Option)]
    arguments = [_argument(param) for param in command.params if param not in options]
    usage = " ".join(["iobench", name, *(["[OPTIONS]"] if options else []), *arguments])
    paragraphs = map(_paragraph, inspect.cleandoc(command.help or "").split("\n\n"))
    blocks = [f"## {name}", f"```text\n{usage}\n```", *paragraphs]
    if options:
        blocks.append("\n".join(["| Option | Meaning |", "|---|---|", *map(_row, options)]))
    return "\n\n".join(blocks) + "\n"


def _paragraph(text: str) -> str:
    # Click keeps the lines of a paragraph that starts with a backspace.
    return f"```text{text[1:]}\n```" if text.startswith("\b") else text


def _argument(param: click.Parameter) -> str:
    word = param.metavar or f"{param.name}".upper() + ("..." if param.nargs == -1 else "")
    return word if param.required else f"[{word}]"


def _row(option: click.Option) -> str:
    if isinstance(option.type, click.Choice):
        value = "|".join(option.type.choices)
    else:
        value = option.metavar or option.type.name.split()[0].upper()
    flag = " ".join([*option.opts, *option.secondary_opts, *([] if option.is_flag else [value])])
    meaning = " ".join((option.help or "").split())
    meaning += " Required." if option.required else ""
    meaning += f" [default: {option.default}]" if option.show_default else ""
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in (f"`{flag}`", meaning)) + " |"


if __name__ == "__main__":
    print(reference(), end="")

"""No value stays in a register across a switch, whatever registers the CPU has."""

import platform
import re
import subprocess
from pathlib import Path

import pytest

from iobench.build.toolchain import DEFAULT_VERSION, SUPPORTED_VERSIONS, Toolchain

RUNTIMES = Path(__file__).parents[1]
# The last instruction of the switch, and a register that it does not restore.
SWITCH_END = {"x86_64": r"jmp\tqword ptr \[rsi \+ 16\]", "aarch64": r"ldr\tx30, \[sp\], #16"}
REGISTER = {
    "x86_64": r"\b(k\d|[xyz]mm\d+|r\d+|[re][abcd]x)[dwb]?\b",
    "aarch64": r"\b(?![xw]29|[xw]30)([xwvqdszp]\d+)\b",
}
ALIASES = [(r"^[xyz]mm|^[vqdsz](?=\d)", "vector"), (r"^w", "x"), (r"^e", "r")]


def full(*values):
    return pytest.param(*values, marks=pytest.mark.full)


@pytest.fixture(params=[v if v == DEFAULT_VERSION else full(v) for v in SUPPORTED_VERSIONS])
def compile_for(request, tmp_path):
    def run(arch, cpu, mode="ReleaseFast"):
        toolchain = Toolchain(request.param)
        subprocess.run(
            [
                *(toolchain.executable(), "build-exe", f"-O{mode}", "-fstrip", "-femit-asm"),
                *("-target", f"{arch}-linux", f"-mcpu={cpu}", "--dep", "fiber"),
                f"-Mregisters={RUNTIMES}/tests/registers.zig",
                f"-Mfiber={RUNTIMES}/fiber/fiber.zig",
            ],
            cwd=tmp_path,
            env=toolchain.environment(),
            check=True,
        )
        return tmp_path / "registers"

    return run


def registers_in(operands, arch):
    names = re.findall(REGISTER[arch], operands)
    for alias, name in ALIASES:
        names = [re.sub(alias, name, found) for found in names]
    return set(names)


def read_before_written(code, arch):
    """For straight code, where an instruction writes its first operand unless it is a store."""
    written, stale = set(), set()
    for mnemonic, operands in re.findall(r"^\t([a-z][\w.]*)\t(.*)", code, re.MULTILINE):
        if re.fullmatch(r"j\w+|b|b\.\w+|[ct]bn?z|ret", mnemonic):
            break
        count = 0 if re.match(r"st|[^\t]*\t[^,]*\[", f"{mnemonic}\t{operands}") else 1
        count += mnemonic == "ldp"
        # A mask in braces is read, though it stands with the first operand.
        parts = re.split(r",| (?=\{k)", operands)
        sources = registers_in(",".join(parts[count:]), arch)
        targets = registers_in(",".join(parts[:count]), arch)
        if not ("xor" in mnemonic and sources == targets):
            stale |= sources - written
        written |= targets
    assert written
    return stale


@pytest.mark.parametrize(
    ("arch", "cpu"),
    [
        ("x86_64", "x86_64_v4"),
        ("x86_64", "diamondrapids"),  # APX, AVX10 and AMX
        ("aarch64", "neoverse_v1"),  # SVE
        full("x86_64", "baseline"),
        full("x86_64", "x86_64_v3"),
        full("x86_64", "znver5"),
        full("x86_64", "sapphirerapids"),
        full("aarch64", "baseline"),
        full("aarch64", "a64fx"),
        full("aarch64", "apple_m4"),  # SME
    ],
)
def test_the_code_after_a_switch_expects_nothing_in_a_register(compile_for, arch, cpu):
    assembly = compile_for(arch, cpu).with_suffix(".s").read_text()
    body = re.search(r"^\S*carry:.*?\.Lfunc_end", assembly, re.DOTALL | re.MULTILINE)[0]
    stretches = re.split(SWITCH_END[arch], body)[1:]
    # An ordinary call needs no check: the compiler knows what one destroys.
    assert stretches or (cpu == "diamondrapids" and "\tcall\t" in body)
    for stretch in stretches:
        assert read_before_written(stretch, arch) == set()


@pytest.mark.parametrize("mode", ["ReleaseFast", full("ReleaseSafe"), full("ReleaseSmall")])
def test_values_survive_on_this_cpu(compile_for, mode):
    assert subprocess.run([compile_for(platform.machine(), "native", mode)]).returncode == 0


@pytest.mark.full
@pytest.mark.parametrize("cpu", ["baseline", "neoverse_v1", "a64fx"])
def test_values_survive_on_aarch64(compile_for, program, cpu):
    command = [program("qemu-aarch64"), "-cpu", "max", compile_for("aarch64", cpu)]
    assert subprocess.run(command).returncode == 0

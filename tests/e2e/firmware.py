"""Runs an integer header on the host and on a Cortex-M0 under QEMU. The benchmark uses it too."""

import itertools
import subprocess
from pathlib import Path

import numpy as np

WARNINGS = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Wconversion", "-Wshadow", "-Werror"]
M0 = ["arm-none-eabi-gcc", "-Os", "-mcpu=cortex-m0", "-mthumb", "-ffreestanding", "-nostdlib", *WARNINGS]
UNTOUCHED = 0x55555555  # What a row's outputs are before the call.

CALL = "int call(const int32_t *x, int32_t *y) { return net_eval(x, y); }\n"

HOST = f"""
#include <stdio.h>
int main(void) {{
  int32_t x[net_inputs], row[1 + net_outputs];
  while (fread(x, sizeof x, 1, stdin)) {{
    for (int k = 1; k <= net_outputs; ++k) row[k] = {UNTOUCHED};
    row[0] = net_eval(x, row + 1);
    fwrite(row, sizeof row, 1, stdout);
  }}
  return 0;
}}
"""

# Files go through Arm's semihosting: 1 opens, 5 writes, 6 reads and 0x18 exits.
BOARD = f"""
__attribute__((noipa)) int call(const int32_t *x, int32_t *y);
__attribute__((always_inline)) static inline int host(int operation, const void *block) {{
  register int r0 __asm__("r0") = operation;
  register const void *r1 __asm__("r1") = block;
  __asm__ volatile("bkpt 0xab" : "+r"(r0) : "r"(r1) : "memory");
  return r0;
}}
#define HOST(operation, a, b, c) (block[0] = (int)(a), block[1] = (int)(b), block[2] = (int)(c), \\
                                  host(operation, block))
void start(void) {{
  int block[3];
  int32_t x[net_inputs], row[1 + net_outputs];
  const int in = HOST(1, "points", 1, 6), out = HOST(1, "rows", 5, 4);
  while (HOST(6, in, x, sizeof x) == 0) {{
    for (int k = 1; k <= net_outputs; ++k) ((volatile int32_t *)row)[k] = {UNTOUCHED};
    row[0] = call(x, row + 1);
    HOST(5, out, row, sizeof row);
  }}
  host(0x18, (void *)0x20026);
}}
__attribute__((section(".vectors"))) void (*const vectors[])(void) = {{(void (*)(void))0x20004000, start}};
"""


def run(header: Path, *command: object, stdin: bytes = b"") -> bytes:
    result = subprocess.run(
        list(map(str, command)), cwd=header.parent, input=stdin, capture_output=True, timeout=120
    )
    assert result.returncode == 0 and not result.stderr, result.stderr.decode()
    return result.stdout


def compile_with(header: Path, source: str, *command: object) -> None:
    """The header's prefix is `net`."""
    (header.parent / "main.c").write_text(f'#include "{header.name}"\n{source}')
    run(header, *command)


def on_host(header: Path, points: np.ndarray) -> np.ndarray:
    """For each point, what the call returns and then its outputs. Undefined behaviour fails."""
    sanitize = ["-fsanitize=undefined,bounds-strict,address", "-fno-sanitize-recover=all"]
    compile_with(header, HOST, "gcc", "-O1", *WARNINGS, *sanitize, "main.c", "-o", "host")
    rows = run(header, "./host", stdin=points.astype("<i4").tobytes())
    return np.frombuffer(rows, "<i4").reshape(len(points), -1)


def on_m0(header: Path, points: np.ndarray, *flags: str) -> np.ndarray:
    """The same on a micro:bit."""
    (header.parent / "board.ld").write_text("SECTIONS { .text 0 : { *(.vectors) *(.text*) *(.rodata*) } }")
    compile_with(header, BOARD + CALL, *M0, "-T", "board.ld", "main.c", "-lgcc", "-o", "board")
    (header.parent / "points").write_bytes(points.astype("<i4").tobytes())
    machine = ["-M", "microbit", "-display", "none", "-serial", "none", "-monitor", "none", "-semihosting"]
    run(header, "qemu-system-arm", *machine, "-kernel", "board", *flags)
    return np.fromfile(header.parent / "rows", "<i4").reshape(len(points), -1)


def m0_instructions(header: Path, points: np.ndarray) -> int:
    """The most that a call at any of the points takes, its return included."""
    on_m0(header, points, "-singlestep", "-d", "exec,nochain", "-D", "trace")
    lines = (header.parent / "trace").read_text().splitlines()
    runs = itertools.groupby(lines, lambda line: line.endswith(" start"))
    return max(len(list(steps)) for in_harness, steps in runs if not in_harness)


def m0_bytes(header: Path) -> int:
    """Code and tables, with any library routine that the code calls."""
    link = ["-Wl,--gc-sections,--entry=call", "-lgcc", "-o", "linked"]
    compile_with(header, CALL, *M0, "main.c", *link)
    return int(run(header, "arm-none-eabi-size", "linked").split()[9])


def compile_with_16_bit_int(header: Path) -> None:
    compile_with(
        header, CALL, "avr-gcc", "-mmcu=atmega2560", "-ffreestanding", "-Os", *WARNINGS, "-c", "main.c"
    )

"""Programs that a C compiler would give a large stack."""

import numpy as np

from tests.lusc.codegen.rig import node


def constant(name, number, type):
    return f"%{name} = arith.constant {f'dense<{number}>' if 'tensor' in type else number} : {type}"


def resonators(count, type="f32"):
    """A bank in parallel, each written out, and their sum."""
    lines = [constant("s0", "0.0", type)]
    for n in range(count):
        lines += [
            constant(f"a{n}", f"{1.8 * np.cos(0.1 + n / count):.5f}", type),
            constant(f"b{n}", f"{-0.85 - n * 1e-4:.5f}", type),
            f"%p{n} = lus.fby %s0 %r{n} : {type}",
            f"%q{n} = lus.fby %s0 %p{n} : {type}",
            f"%u{n} = arith.mulf %a{n}, %p{n} : {type}",
            f"%v{n} = arith.mulf %b{n}, %q{n} : {type}",
            f"%w{n} = arith.addf %u{n}, %v{n} : {type}",
            f"%r{n} = arith.addf %w{n}, %x : {type}",
        ]
    lines += [f"%s{n + 1} = arith.addf %s{n}, %r{n} : {type}" for n in range(count)]
    return node({"x": type}, {f"s{count}": type}, lines)


def wide(count, type="i64"):
    """Scalars that are all alive at once, since each is read in two passes."""
    lines = [f"%s0 = arith.muli %x, %x : {type}"]
    for n in range(count):
        lines += [constant(f"k{n}", 7919 * (n + 1), type), f"%a{n} = arith.muli %x, %k{n} : {type}"]
    for n in range(2 * count):
        op = "addi" if n % 2 else "xori"
        lines.append(f"%s{n + 1} = arith.{op} %s{n}, %a{n % count} : {type}")
    return node({"x": type}, {f"s{2 * count}": type}, lines)


def large_angles(type):
    """The C library reduces these in long arrays of digits."""
    lines = [
        constant("huge", "1.0e30", type),
        f"%angle = arith.mulf %x, %huge : {type}",
        f"%y = math.sin %angle : {type}",
    ]
    return node({"x": type}, {"y": type}, lines)

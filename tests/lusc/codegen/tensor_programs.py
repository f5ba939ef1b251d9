"""Random nodes over tensors of awkward sizes. All their numbers are whole, so sums are exact."""

from dataclasses import dataclass
from math import prod

import numpy as np

from tests.lusc.codegen.rig import node

SIZES = (1, 2, 3, 5, 8, 16, 17, 33, 70)
EXACT = 2**22


@dataclass(frozen=True)
class Tensor:
    name: str
    shape: tuple
    bound: int
    """On the size of its elements."""


def affine(loops, results):
    return f"affine_map<({', '.join(f'd{n}' for n in range(loops))}) -> ({', '.join(map(str, results))})>"


def dims(axes):
    return [f"d{n}" for n in axes]


class Writer:
    def __init__(self, seed, element):
        self.random, self.element = np.random.default_rng(seed), element
        self.is_float = element[0] == "f"
        self.lines, self.count, self.inputs = [], 0, {"c": "i1", "i": "index"}
        self.pool = [self.input() for _ in range(2)]

    def pick(self, options):
        return options[self.random.integers(len(options))]

    def type(self, shape):
        return f"tensor<{''.join(f'{n}x' for n in shape)}{self.element}>"

    def op(self, kind):
        floats = {"max": "maximumf", "min": "minnumf"}.get(kind, f"{kind}f")
        return (
            f"arith.{floats if self.is_float else kind + ('si' if kind in ('max', 'min') else 'i')}"
        )

    def name(self):
        self.count += 1
        return f"%t{self.count}"

    def emit(self, text, shape, bound):
        name = self.name()
        self.lines.append(f"{name} = {text}")
        return Tensor(name, tuple(map(int, shape)), bound)

    def input(self, shape=None):
        while shape is None or prod(shape) > 1500:
            shape = tuple(self.pick(SIZES) for _ in range(self.pick((1, 1, 2, 2, 3))))
        self.inputs[f"x{len(self.inputs)}"] = self.type(shape)
        return Tensor(f"%x{len(self.inputs) - 1}", tuple(shape), 4)

    def constant(self, shape, splat=None):
        numbers = self.random.integers(-3, 4, shape) if splat is None else np.array(splat)
        text = (numbers.astype(float) if self.is_float else numbers).tolist()
        return self.emit(
            f"arith.constant dense<{text}> : {self.type(shape)}", shape, int(abs(numbers).max())
        )

    def any(self):
        return self.pick(self.pool[-2:] if self.random.random() < 0.7 else self.pool)

    def like(self, shape):
        same = [x for x in self.pool if x.shape == tuple(shape)]
        chance = self.random.random()
        if same and chance < 0.7:
            return self.pick(same)
        if prod(shape) > 1500:
            return self.constant(shape, splat=2)
        return self.constant(shape) if chance < 0.85 and prod(shape) < 200 else self.input(shape)

    def binary(self, kind, x, y):
        bound = {"mul": x.bound * y.bound, "add": x.bound + y.bound, "sub": x.bound + y.bound}
        text = f"{self.op(kind)} {x.name}, {y.name} : {self.type(x.shape)}"
        return self.emit(text, x.shape, bound.get(kind, max(x.bound, y.bound)))

    def small(self, x):
        if x.bound <= 20:
            return x
        y = self.binary(
            "max", self.binary("min", x, self.constant(x.shape, 9)), self.constant(x.shape, -9)
        )
        return Tensor(y.name, y.shape, 9)

    def generic(self, inputs, output, maps, reduced, lines, bound):
        loops = len(reduced)
        kinds = ", ".join('"reduction"' if r else '"parallel"' for r in reduced)
        names, types = (
            ", ".join(x.name for x in inputs),
            ", ".join(self.type(x.shape) for x in inputs),
        )
        arguments = ", ".join(f"%e{n}: {self.element}" for n in range(len(inputs) + 1))
        text = f"""linalg.generic {{indexing_maps = [{", ".join(affine(loops, m) for m in maps)}], iterator_types = [{kinds}]}}
            ins({names} : {types}) outs({output.name} : {self.type(output.shape)}) {{
            ^body({arguments}): {" ".join(lines)} linalg.yield %r : {self.element} }} -> {self.type(output.shape)}"""
        return self.emit(text, output.shape, bound)

    def box(self, shape):
        """A slice's offsets, sizes and strides. An offset may be the input `%i`, which is 0 or 1."""
        rows = []
        for extent in shape:
            stride = self.pick((1, 1, 1, 2, 3, -1))
            size = self.pick(
                [
                    (extent - 1) // abs(stride) + 1,
                    int(self.random.integers((extent - 1) // abs(stride) + 1)) + 1,
                ]
            )
            spare = extent - 1 - (size - 1) * abs(stride)
            offset = int(self.random.integers(spare + 1)) + (size - 1) * (stride < 0)
            rows.append(
                (
                    "%i" if spare and stride > 0 and self.random.random() < 0.2 else offset,
                    size,
                    stride,
                )
            )
        text = " ".join(f"[{', '.join(str(row[k]) for row in rows)}]" for k in range(3))
        return text, [row[1] for row in rows]

    def elementwise(self, x):
        return self.binary(self.pick(("add", "sub", "mul", "max", "min")), x, self.like(x.shape))

    def selection(self, x):
        y, z, type = self.like(x.shape), self.like(x.shape), self.type(x.shape)
        test = "cmpf olt" if self.is_float else "cmpi slt"
        mask = self.emit(f"arith.{test}, {x.name}, {y.name} : {type}", x.shape, 1)
        text = f"arith.select {mask.name}, {z.name}, {x.name} : {type.replace(self.element, 'i1')}, {type}"
        return self.emit(text, x.shape, max(x.bound, z.bound))

    def slicing(self, x):
        box, shape = self.box(x.shape)
        return self.emit(
            f"tensor.extract_slice {x.name}{box} : {self.type(x.shape)} to {self.type(shape)}",
            shape,
            x.bound,
        )

    def insertion(self, x):
        box, shape = self.box(x.shape)
        part = self.elementwise(self.like(shape))
        text = f"tensor.insert_slice {part.name} into {x.name}{box} : {self.type(shape)} into {self.type(x.shape)}"
        return self.emit(text, x.shape, max(x.bound, part.bound))

    def rotation(self, x):
        """Drops the front of an axis and appends as much: a cache's update."""
        axis = int(self.random.integers(len(x.shape)))
        if x.shape[axis] == 1:
            return x
        cut = int(self.random.integers(1, x.shape[axis]))
        rest, new = ([*x.shape[:axis], n, *x.shape[axis + 1 :]] for n in (x.shape[axis] - cut, cut))
        offsets = [cut * (n == axis) for n in range(len(rest))]
        text = f"tensor.extract_slice {x.name}{offsets} {rest} {[1] * len(rest)} : {self.type(x.shape)} to {self.type(rest)}"
        parts = [self.emit(text, rest, x.bound), self.like(new)][:: self.pick((1, 1, -1))]
        types = ", ".join(self.type(part.shape) for part in parts)
        text = f"tensor.concat dim({axis}) {parts[0].name}, {parts[1].name} : ({types}) -> {self.type(x.shape)}"
        return self.emit(text, x.shape, max(part.bound for part in parts))

    def padded(self, x, low, high, number):
        shape = [sum(row) for row in zip(low, x.shape, high, strict=True)]
        indices = ", ".join(f"%p{n}: index" for n in range(len(shape)))
        value = float(number) if self.is_float else number
        text = f"""tensor.pad {x.name} low{low} high{high} {{ ^pad({indices}):
            %v = arith.constant {value} : {self.element} tensor.yield %v : {self.element}
            }} : {self.type(x.shape)} to {self.type(shape)}"""
        return self.emit(text, shape, max(x.bound, number))

    def padding(self, x):
        return self.padded(
            x, *self.random.integers(0, 3, (2, len(x.shape))).tolist(), self.pick((0, 2))
        )

    def reshaping(self, x):
        size = prod(x.shape)
        first = self.pick([n for n in range(1, size + 1) if size % n == 0])
        shape = self.pick([[size], [first, size // first]])
        sizes = self.emit(f"arith.constant dense<{shape}> : tensor<{len(shape)}xi32>", (), 0)
        text = f"tensor.reshape {x.name}({sizes.name}) : ({self.type(x.shape)}, tensor<{len(shape)}xi32>) -> {self.type(shape)}"
        return self.emit(text, shape, x.bound)

    def transposition(self, x):
        order = self.random.permutation(len(x.shape)).tolist()
        shape = [x.shape[axis] for axis in order]
        empty = self.emit(f"tensor.empty() : {self.type(shape)}", shape, 0)
        text = f"linalg.transpose ins({x.name} : {self.type(x.shape)}) outs({empty.name} : {self.type(shape)}) permutation = {order}"
        return self.emit(text, shape, x.bound)

    def broadcasting(self, x):
        axes = range(len(x.shape))
        kept = [axis for axis in axes if self.random.random() < 0.5] or [0]
        y, kind = self.like([x.shape[axis] for axis in kept]), self.pick(("add", "sub"))
        body = [f"%r = {self.op(kind)} %e0, %e1 : {self.element}"]
        return self.generic(
            [y], x, [dims(kept), dims(axes)], [False] * len(axes), body, x.bound + y.bound
        )

    def reduction(self, x):
        reduced = [self.random.random() < 0.6 for _ in x.shape]
        kept = [axis for axis, is_reduced in enumerate(reduced) if not is_reduced]
        start, kind = (
            self.like([x.shape[axis] for axis in kept] or [1]),
            self.pick(("add", "add", "max", "min", "sub")),
        )
        body = [f"%r = {self.op(kind)} {self.pick(('%e0, %e1', '%e1, %e0'))} : {self.element}"]
        maps = [dims(range(len(x.shape))), dims(kept) or [0]]
        return self.generic([x], start, maps, reduced, body, x.bound * prod(x.shape) + start.bound)

    def multiply_add(self, x, weights, start, maps, reduced):
        body = [
            f"%p = {self.op('mul')} %e0, %e1 : {self.element}",
            f"%r = {self.op('add')} %e2, %p : {self.element}",
        ]
        bound = x.bound * weights.bound * prod(weights.shape) + start.bound
        return self.generic([x, weights], start, maps, reduced, body, bound)

    def contraction(self, x):
        rank, columns = len(x.shape), self.pick((1, 4, 19))
        weights, start = self.like([x.shape[-1], columns]), self.like([*x.shape[:-1], columns])
        maps = [dims(range(rank)), dims([rank - 1, rank]), dims([*range(rank - 1), rank])]
        return self.multiply_add(x, weights, start, maps, [n == rank - 1 for n in range(rank + 1)])

    def convolution(self, x):
        """Along the last axis, padded with zeros, some of which no output may reach."""
        rank, taps, stride = len(x.shape), self.pick((2, 3, 5)), self.pick((1, 2, 4))
        low, high = ([0] * (rank - 1) + [self.pick((0, 1, taps - 1))] for _ in range(2))
        high[-1] = max(high[-1], taps - low[-1] - x.shape[-1])
        x = self.padded(x, low, high, 0)
        shape = [*x.shape[:-1], (x.shape[-1] - taps) // stride + 1]
        maps = [
            [*dims(range(rank - 1)), f"d{rank - 1} * {stride} + d{rank}"],
            dims([rank]),
            dims(range(rank)),
        ]
        return self.multiply_add(
            x, self.constant([taps]), self.like(shape), maps, [False] * rank + [True]
        )

    def gather(self, x):
        rank, size = len(x.shape), x.shape[-1]
        body = [f"%j{n} = linalg.index {n} : index" for n in range(rank)]
        body.append(f"%last = arith.constant {size - 1} : index")
        body += self.pick([
            [f"%k = arith.subi %last, %j{rank - 1} : index"],
            [f"%s = arith.addi %i, %j{rank - 1} : index", "%k = arith.minsi %s, %last : index"],
        ])  # fmt: skip
        place = ", ".join([*(f"%j{n}" for n in range(rank - 1)), "%k"])
        cast = "arith.sitofp %n : i16" if self.is_float else "arith.index_cast %k : index"
        body += ["%n = arith.index_cast %k : index to i16", f"%m = {cast} to {self.element}"]
        body += [
            f"%g = tensor.extract {x.name}[{place}] : {self.type(x.shape)}",
            f"%r = {self.op('add')} %g, %m : {self.element}",
        ]
        return self.generic([x], x, [dims(range(rank))] * 2, [False] * rank, body, x.bound + size)

    def conversion(self, x):
        """There and back, with a sum in the other type."""
        other = self.pick(("f32", "f64", "f16") if self.is_float else ("i8", "i16", "i32", "i64"))
        if other == self.element:
            return x
        kinds = ("extf", "truncf") if self.is_float else ("extsi", "trunci")
        there, back = kinds if int(other[1:]) > int(self.element[1:]) else kinds[::-1]
        own = self.type(x.shape)
        foreign = own.replace(self.element, other)
        y = self.emit(f"arith.{there} {x.name} : {own} to {foreign}", x.shape, x.bound)
        y = self.emit(f"{self.op('add')} {y.name}, {y.name} : {foreign}", x.shape, 2 * x.bound)
        return self.emit(f"arith.{back} {y.name} : {foreign} to {own}", x.shape, y.bound)

    def complex_product(self, x):
        """The real part of `z * reversed(z)`, by way of a complex tensor."""
        if not self.is_float:
            return x
        real, number = self.type(x.shape), f"complex<{self.element}>"
        type, y = real.replace(self.element, number), self.like(x.shape)
        empty = self.emit(f"tensor.empty() : {type}", x.shape, 0)
        body = f"(%p: {self.element}, %q: {self.element}, %o: {number}) {{ %z = complex.create %p, %q : {number} linalg.yield %z : {number} }}"
        z = self.emit(
            f"linalg.map ins({x.name}, {y.name} : {real}, {real}) outs({empty.name} : {type}) {body}",
            x.shape,
            0,
        )
        box = f"{[n - 1 for n in x.shape]} {list(x.shape)} {[-1] * len(x.shape)}"
        other = self.pick(
            (z, self.emit(f"tensor.extract_slice {z.name}{box} : {type} to {type}", x.shape, 0))
        )
        body = f"(%p: {number}, %q: {number}, %o: {self.element}) {{ %z = complex.mul %p, %q : {number} %r = complex.re %z : {number} linalg.yield %r : {self.element} }}"
        return self.emit(
            f"linalg.map ins({z.name}, {other.name} : {type}, {type}) outs({x.name} : {real}) {body}",
            x.shape,
            800,
        )

    def two_results(self, x):
        """Each takes in the other, so the order of the points matters."""
        axes, reduced = range(len(x.shape)), [self.random.random() < 0.4 for _ in x.shape]
        kept = [axis for axis in axes if not reduced[axis]]
        shape = [x.shape[axis] for axis in kept] or [1]
        a, b, name, e, type = (
            self.like(shape),
            self.like(shape),
            self.name(),
            self.element,
            self.type(shape),
        )
        maps = ", ".join(
            affine(len(axes), m) for m in (dims(axes), dims(kept) or [0], dims(kept) or [0])
        )
        kinds = ", ".join('"reduction"' if r else '"parallel"' for r in reduced)
        self.lines.append(f"""{name}:2 = linalg.generic {{indexing_maps = [{maps}], iterator_types = [{kinds}]}}
            ins({x.name} : {self.type(x.shape)}) outs({a.name}, {b.name} : {type}, {type}) {{
            ^body(%v: {e}, %p: {e}, %q: {e}): %s = {self.op("add")} %v, %q : {e}  %m = {self.op("max")} %v, %q : {e}
            linalg.yield {self.pick(("%s, %p", "%q, %s", "%m, %p", "%p, %m"))} : {e}, {e} }} -> ({type}, {type})""")
        first, second = (
            Tensor(f"{name}#{n}", tuple(shape), 20 * prod(x.shape) + 20) for n in (0, 1)
        )
        return self.binary("sub", first, second)

    def sampling(self, x):
        """A delay on a subclock, and its latest value."""
        type = self.type(x.shape)
        sampled = self.emit(f"lus.when %c {x.name} : {type}", x.shape, x.bound)
        delayed = self.emit(
            f"lus.fby {self.constant(x.shape, 1).name} {sampled.name} : {type}", x.shape, 20
        )
        shown = self.pick((delayed, self.binary("add", delayed, sampled)))
        return self.emit(
            f"lus.current %c {self.like(x.shape).name} {shown.name} : {type}", x.shape, 40
        )

    def keeping_shape(self, x):
        outer = list(self.pool)
        for _ in range(self.pick((0, 1, 1, 2))):
            x = self.small(
                self.pick((self.elementwise, self.insertion, self.rotation, self.broadcasting))(x)
            )
        self.pool = outer
        return x

    def branch(self, x):
        name, type, bound = self.name(), self.type(x.shape), 0
        for opening in (f"{name} = scf.if %c -> ({type}) {{", "} else {"):
            self.lines.append(opening)
            y = self.keeping_shape(x)
            self.lines.append(f"scf.yield {y.name} : {type}")
            bound = max(bound, y.bound)
        self.lines.append("}")
        return Tensor(name, x.shape, bound)

    def loop(self, x):
        """Two tensors that change places on each turn."""
        name, first, second, type = self.name(), self.name(), self.name(), self.type(x.shape)
        other, one, three = (
            self.like(x.shape),
            *(self.emit(f"arith.constant {n} : index", (), 0) for n in (1, 3)),
        )
        self.lines.append(
            f"{name}:2 = scf.for {self.name()} = %i to {three.name} step {one.name} iter_args({first} = {x.name}, {second} = {other.name}) -> ({type}, {type}) {{"
        )
        y = self.keeping_shape(Tensor(first, x.shape, 20))
        self.lines.append(f"scf.yield {second}, {y.name} : {type}, {type} }}")
        return Tensor(f"{name}#{self.pick((0, 1))}", x.shape, 20)

    def feedback(self, x):
        old, first = Tensor(self.name(), x.shape, 20), self.like(x.shape)
        self.pool.append(old)
        new = self.keeping_shape(self.small(self.binary("add", self.keeping_shape(old), x)))
        self.lines.append(
            f"{old.name} = lus.fby {first.name} {new.name} {self.pick(('', 'every %c'))} : {self.type(x.shape)}"
        )
        return self.pick((old, new))

    def window(self, x):
        shape = [self.pick((1, 3, 5, 7)) * x.shape[0] + self.pick((0, 0, 1)), *x.shape[1:]]
        if prod(shape) > 1500:
            return x
        text = f"lus.window {self.like(shape).name} {x.name} {self.pick(('', 'every %c'))} : ({self.type(shape)}, {self.type(x.shape)}) -> {self.type(shape)}"
        return self.emit(text, shape, 20)


MOVES = """elementwise elementwise elementwise selection slicing insertion rotation padding reshaping
    transposition broadcasting reduction contraction convolution gather branch loop feedback window
    conversion complex_product two_results sampling"""


def random_node(seed, element, moves):
    w = Writer(seed, element)
    for _ in range(moves):
        y = getattr(w, w.pick(MOVES.split()))(w.any())
        assert y.bound < EXACT
        w.pool.append(w.small(y) if prod(y.shape) <= 3000 else w.input())
    shown = [x for x in w.pool[2:-1] if w.random.random() < 0.3 and "#" not in x.name]
    shown.append(w.binary("max", w.pool[-1], w.pool[-1]))
    return node(w.inputs, {x.name[1:]: w.type(x.shape) for x in shown}, w.lines)


def random_inputs(ports, cycles, seed=0):
    random = np.random.default_rng(seed)
    limits = {"c": (0, 2), "i": (0, 2)}
    return [
        random.integers(*limits.get(port.label, (-4, 5)), (cycles, *port.shape)).astype(port.dtype)
        for port in ports.inputs
    ]

"""Linear filters in their textbook forms, each with the transfer function of its rounded factors."""

import numpy as np
from scipy import signal


class Circuit:
    """Writes one node. A filter is a method from a stream to a stream and its `(b, a)`."""

    def __init__(self, type):
        self.type = type
        self.dtype = {"f32": np.float32, "f64": np.float64}[type]
        self.lines = []
        self.names = 0

    def text(self, outputs):
        ports = ", ".join(f"%y{n}: {self.type}" for n in range(len(outputs)))
        results = ", ".join(f"{value} : {self.type}" for value in outputs)
        head = f"lus.node @main(%x: {self.type}) -> ({ports}) {{"
        return "\n".join([head, *self.lines, f"lus.yield({results})", "}"])

    def name(self):
        self.names += 1
        return f"%v{self.names}"

    def op(self, text, name=None):
        name = name or self.name()
        self.lines.append(f"{name} = {text} : {self.type}")
        return name

    def rounded(self, numbers):
        return np.asarray(numbers, self.dtype).astype(np.longdouble)

    def delay(self, x):
        return self.op(f"lus.fby {self.op('arith.constant 0.0')} {x}")

    def times(self, factor, x):
        if factor == 1:
            return x
        return self.op(f"arith.mulf {self.op(f'arith.constant {float(factor):.17e}')}, {x}")

    def sum(self, *terms, name=None):
        """Of pairs of a factor and a stream, from left to right."""
        total = self.times(*terms[0])
        for factor, x in terms[1:]:
            verb = "subf" if factor < 0 else "addf"
            total = self.op(f"arith.{verb} {total}, {self.times(abs(factor), x)}")
        return self.op(f"lus.on_clock (base) {total}", name) if name else total

    def taps(self, factors, x):
        terms = [(factors[0], x)]
        for factor in factors[1:]:
            terms.append((factor, self.delay(terms[-1][1])))
        return terms

    def fir(self, x, b, a=(1,)):
        b = self.rounded(b)
        return self.sum(*(term for term in self.taps(b, x) if term[0])), (b, self.rounded([1]))

    def df1(self, x, b, a):
        b, a = self.rounded(b), self.rounded(a)
        y = self.name()
        return self.sum(*self.taps(b, x), *self.taps(-a[1:], self.delay(y)), name=y), (b, a)

    def df2(self, x, b, a):
        b, a = self.rounded(b), self.rounded(a)
        w = self.name()
        past = self.taps(-a[1:], self.delay(w))
        self.sum((1, x), *past, name=w)
        return self.sum(*zip(b, [w, *(value for _, value in past)], strict=False)), (b, a)

    def transposed(self, x, b, a):
        b, a = self.rounded(b), self.rounded(a)
        y = self.name()
        rest = []
        for forward, back in zip(b[:0:-1], a[:0:-1], strict=True):
            rest = [(1, self.delay(self.sum((forward, x), (-back, y), *rest)))]
        return self.sum((b[0], x), *rest, name=y), (b, a)

    def lattice(self, x, b, a):
        """Gray and Markel's, of second order, with a ladder for the zeros."""
        k1, k2 = self.rounded([a[1] / (1 + a[2]), a[2]])
        a = np.array([1, k1 * (1 + k2), k2])
        v1 = b[1] - b[2] * a[1]
        v0, v1, v2 = self.rounded([b[0] - v1 * k1 - b[2] * k2, v1, b[2]])
        g0, g1 = self.name(), self.name()
        old0, old1 = self.delay(g0), self.delay(g1)
        self.sum((1, self.sum((1, x), (-k2, old1))), (-k1, old0), name=g0)
        self.sum((k1, g0), (1, old0), name=g1)
        g2 = self.sum((k2, self.sum((1, x), (-k2, old1))), (1, old1))
        b = np.array([v0 + v1 * k1, v1, 0]) + v2 * a[::-1]
        return self.sum((v0, g0), (v1, g1), (v2, g2)), (b, a)

    def state_variable(self, x, f, q, output):
        """Chamberlin's."""
        f, q = self.rounded([f, q])
        low, band = self.name(), self.name()
        old = self.delay(band)
        self.sum((1, self.delay(low)), (f, old), name=low)
        high = self.sum((1, x), (-1, low), (-q, old))
        self.sum((1, old), (f, high), name=band)
        a = np.array([1, f * f + f * q - 2, 1 - f * q])
        if output == "notch":
            return self.sum((1, high), (1, low)), (np.array([1, f * f - 2, 1]), a)
        value, b = {"high": (high, [1, -2, 1]), "band": (band, [f, -f]), "low": (low, [0, f * f])}[output]  # fmt: skip
        return value, (np.array(b, np.longdouble), a)

    def smoother(self, x, share, output="low"):
        """`y += share * (x - y)`. Its `high` output is what that leaves of `x`."""
        share = self.rounded(share)
        y = self.name()
        old = self.delay(y)
        self.sum((1, old), (share, self.sum((1, x), (-1, old))), name=y)
        a = np.array([1, share - 1])
        if output == "low":
            return y, (np.array([share]), a)
        return self.sum((1, x), (-1, y)), (np.array([1 - share, share - 1]), a)

    def window(self, x, b):
        b = self.rounded(b)
        row = f"tensor<{len(b)}x{self.type}>"
        zeros, taps, recent, y = (self.name() for _ in range(4))
        oldest_first = ", ".join(f"{float(tap):.17e}" for tap in b[::-1])
        self.lines += [
            f"{zeros} = arith.constant dense<0.0> : {row}",
            f"{taps} = arith.constant dense<[{oldest_first}]> : {row}",
            f"{recent} = lus.window {zeros} {x} : ({row}, {self.type}) -> {row}",
            f'{y} = lus.composite "dot"({recent}, {taps}) {{spec = "k,k->"}} : ({row}, {row}) -> {self.type}',
        ]
        return y, (b, self.rounded([1]))


def cascade(type, *stages):
    """The text of stages, each a form and its arguments, and a function that filters exactly."""
    circuit = Circuit(type)
    value = "%x"
    responses = []
    for form, *arguments in stages:
        value, response = getattr(circuit, form)(value, *arguments)
        responses.append(response)

    def exact(x):
        y = x.astype(np.longdouble)
        for b, a in responses:
            y = signal.lfilter(b, a, y)
        return y

    return circuit.text([value]), exact

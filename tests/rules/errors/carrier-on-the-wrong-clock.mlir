// error: bad-signature
lus.node @f(%c: i1, %d: i1) -> (%y: i32)
    clock { lus.on_clock ((base, base on %c) -> (base on %d)) }

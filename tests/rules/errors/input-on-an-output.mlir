// error: bad-signature
lus.node @f(%x: i32) -> (%ok: i1)
    clock { lus.on_clock ((base on %ok) -> (base)) }

// error: bad-signature
lus.node @f(%x: i32) -> (%y: i32)
    clock { lus.on_clock ((base) -> (base on %c)) }

// error: bad-signature
lus.node @f(%a: i1, %b: i1) -> ()
    clock { lus.on_clock ((base on %b, base on %a) -> ()) }

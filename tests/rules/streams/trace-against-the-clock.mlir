// stops: input
// in c: T F
// in x: 1 2
lus.node @main(%c: i1, %x: i32) -> (%y: i32)
    clock { lus.on_clock ((base, base on %c) -> (base on %c)) } {
  lus.yield(%x : i32)
}

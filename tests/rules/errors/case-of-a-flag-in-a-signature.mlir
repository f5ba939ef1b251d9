// error: bad-signature
lus.node @main(%c: i1, %x: f32) -> () clock { lus.on_clock ((base, base on %c = 1) -> ()) } {
  lus.yield()
}

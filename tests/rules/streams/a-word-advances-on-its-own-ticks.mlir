// in c: T F F T T F T
// out w: T _ _ F F _ T
lus.node @main(%c: i1) -> (%w: i1)
    clock { lus.on_clock ((base) -> (base on %c)) } {
  %w = lus.kperiodic "(100)"
  lus.yield(%w : i1)
}

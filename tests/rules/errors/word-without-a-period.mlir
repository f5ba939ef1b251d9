// error: syntax
lus.node @main() -> (i1) {
  %c = lus.kperiodic "01()"  // here
  lus.yield(%c : i1)
}

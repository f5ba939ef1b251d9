// error: causality
lus.node @opaque() -> (i1)
lus.node @main() -> (i1) {
  %y = lus.instance @opaque() every %y : () -> (i1)  // here
  lus.yield(%y : i1)
}

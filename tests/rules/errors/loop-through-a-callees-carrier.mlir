// error: causality
lus.node @flip(%c: i1) -> (i1) {
  %t = arith.constant true
  %f = arith.constant false
  %y = lus.merge %c %f %t : i1
  lus.yield(%y : i1)
}
lus.node @main() -> (i1) {
  %z = lus.instance @flip(%z) : (i1) -> (i1)  // here
  lus.yield(%z : i1)
}

// error: causality
lus.node @main(%x: i1) -> (i1) {
  %false = arith.constant false
  %s = lus.when %c %x : i1  // here
  %d = lus.fby %false %s : i1  // here
  %c = lus.merge %c %d %false : i1  // here
  lus.yield(%c : i1)
}

// in 0: 5 6 7
// out y: 5 5 6
lus.node @main(%0: i32) -> (%y: i32) {
  %1 = lus.fby %0 %0 : i32
  %2 = lus.arrow %0 %1 : i32
  %3 = lus.kperiodic "(1)"
  %4 = lus.when %3 %2 : i32
  %5 = lus.current %3 %0 %4 : i32
  lus.yield(%5 : i32)
}

// out a: F F T F T T F T
// out b: F F T F F T F F
// out rare: T F F F F F F F
lus.node @main() -> (%a: i1, %b: i1, %rare: i1) {
  %a = lus.kperiodic "00(101)"
  %b = lus.kperiodic "(0^2 1)"
  %rare = lus.kperiodic "(1 0^999999)"
  lus.yield(%a : i1, %b : i1, %rare : i1)
}

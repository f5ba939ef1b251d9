// in c: T F T
// in ok: T F T
// out y: T F T
lus.node @main(%c: i1, %ok: i1) -> (%y: i1) {
  %sampled = lus.when %c %ok : i1
  lus.check "while c" %sampled
  lus.yield(%c : i1)
}

// warning: uninitialized
lus.node @main(%ok: i1) -> () {
  %before = lus.pre %ok : i1
  lus.check "was ok" %before  // here
  lus.yield()
}

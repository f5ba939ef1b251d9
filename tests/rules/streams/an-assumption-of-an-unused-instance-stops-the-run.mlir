// stops: fault
// in ok: T F
lus.node @watch(%ok: i1) -> () {
  lus.assume "ok" %ok
  lus.yield()
}

lus.node @main(%ok: i1) -> (%y: i1) {
  lus.instance @watch(%ok) : (i1) -> ()
  lus.yield(%ok : i1)
}

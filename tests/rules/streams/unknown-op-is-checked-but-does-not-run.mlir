// stops: unsupported
// in x: 1
lus.node @main(%x: i32) -> (%y: i32) {
  %y = "acme.magic"(%x) : (i32) -> i32
  lus.yield(%y : i32)
}

lus.node @echo(%x: f32) -> (%y: f32) {
  lus.yield(%x : f32)
}

// A live meter on 4 ms of audio a cycle. It holds the latest result of the streamed model, which
// `lusc import` writes and `--with` brings: see ../README.md.

!hop = tensor<1x1x64xf32>
!levels = tensor<1x4x1xf32>

lus.node @bands(%audio: !hop) -> (%decibels: !levels, %is_new: i1)
    clock { lus.on_clock ((base) -> (base on %is_new, base)) }

lus.node @main(%audio: !hop) -> (%decibels: !levels) attributes {rate = 250} {
  %silence = arith.constant dense<-90.0> : !levels
  %newest, %is_new = lus.instance @bands(%audio) : (!hop) -> (!levels, i1)
  %decibels = lus.current %is_new %silence %newest : !levels
  lus.yield(%decibels : !levels)
}

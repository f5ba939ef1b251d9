// Continues a text: it reads the tokens of a prompt, and then those that it has chosen itself.
// samples/README.md has the commands that make the decoder, which `--with` brings.

!token = tensor<1x1xi64>
!logits = tensor<1x1x256xf32>

lus.node @decoder(%input_ids: !token) -> (%logits: !logits)

// A negative %prompt stands for none, and %restart empties the cache.
lus.node @main(%prompt: i64, %restart: i1) -> (%next: i64) {
  %zero = arith.constant 0 : i64
  %chosen = lus.fby %zero %next : i64
  %is_prompted = arith.cmpi sge, %prompt, %zero : i64
  %read = arith.select %is_prompted, %prompt, %chosen : i64
  %token = tensor.splat %read : !token

  %logits = lus.instance @decoder(%token) every %restart : (!token) -> (!logits)

  %best = lus.composite "top_k"(%logits) {k = 1} : (!logits) -> tensor<1x1x1xi64>
  %first = arith.constant 0 : index
  %next = tensor.extract %best[%first, %first, %first] : tensor<1x1x1xi64>
  lus.yield(%next : i64)
}

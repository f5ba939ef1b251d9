/* Weights of four bits, each stored plus 8. A block of bytes holds as many weights in its low
   halves, and the weights that follow them in its high halves. */
#ifndef LUS_NIBBLES_H
#define LUS_NIBBLES_H

#include "base.h"

#if LUS_VECTOR_BYTES
typedef uint32_t lus_nibbles __attribute__((vector_size(LUS_VECTOR_BYTES), aligned(4), may_alias));
#define LUS_MOVE_BLOCK(to, from) (*(lus_nibbles *)(void *)(to) = *(const lus_nibbles *)(const void *)(from))
#else
typedef uint32_t lus_nibbles;
#define LUS_MOVE_BLOCK(to, from) memcpy(to, from, sizeof(lus_nibbles))
#endif

/* Subtracts 8 from the low half of each byte, with no borrow from its neighbour. */
LUS_INLINE void lus_store_low_nibbles(int8_t *to, lus_nibbles block) {
  block = ((block & 0x0f0f0f0fu) + 0x78787878u) ^ 0x80808080u;
  LUS_MOVE_BLOCK(to, &block);
}

/* Widens the blocks that hold `count` weights from the `first` on. Returns where that one lies. */
LUS_INLINE const int8_t *lus_unpack_nibbles(int8_t *panel, const int8_t *blocks, size_t first,
                                            size_t count) {
  const size_t size = sizeof(lus_nibbles);
  const int8_t *start = panel + first % (2 * size);
  blocks += first / (2 * size) * size;
  do {
    lus_nibbles block;
    LUS_MOVE_BLOCK(&block, blocks);
    lus_store_low_nibbles(panel, block);
    lus_store_low_nibbles(panel + size, block >> 4);
    blocks += size;
    panel += 2 * size;
  } while (panel < start + count);
  return start;
}

#endif

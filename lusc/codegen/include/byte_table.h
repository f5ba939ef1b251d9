/* Looks bytes up in a table of 256, a vector at a time where the target shuffles bytes. */
#ifndef LUS_BYTE_TABLE_H
#define LUS_BYTE_TABLE_H

#include "dots.h"

#if LUS_X86 >= 32
/* A shuffle reads 16 entries, and gives 0 for a negative index. So each row of `changes` is taken
   in by all indices from its own on, and holds what it changes in the row before, within its half. */
LUS_INLINE lus_vu32 lus_look_up_half(lus_vu32 indices, const int8_t *changes) {
  typedef uint8_t Bytes __attribute__((vector_size(LUS_VECTOR_BYTES)));
  lus_vu32 found = {0}, change;
#pragma GCC unroll 8
  for (int row = 0; row < 8; row++) {
    LUS_X86_OP("pshufb", change, lus_load_repeated(changes + 16 * row, 16), indices);
    found ^= change;
    indices = (lus_vu32)((Bytes)indices - 16);
  }
  return found;
}
#endif

/* `table` is indexed by a byte's bits. Its changes follow it. */
LUS_INLINE void lus_look_up(int8_t *to, const int8_t *from, const int8_t *table, ptrdiff_t count) {
  ptrdiff_t i = 0;
#if LUS_X86 >= 32 || LUS_NEON
  for (; i < count - count % LUS_VECTOR_BYTES; i += LUS_VECTOR_BYTES) {
    lus_vu32 x = lus_load_bytes(from + i, LUS_VECTOR_BYTES), found = {0};
#if LUS_NEON
    for (int first = 0; first < 256; first += 64) {
      const int8_t *p = table + first;
      int8x16x4_t rows = {{vld1q_s8(p), vld1q_s8(p + 16), vld1q_s8(p + 32), vld1q_s8(p + 48)}};
      found |= (lus_vu32)vqtbl4q_s8(rows, vsubq_u8((uint8x16_t)x, vdupq_n_u8((uint8_t)first)));
    }
#else
    lus_vu32 is_upper = (lus_vu32)((lus_vi8)x < 0);
    x &= 0x7F7F7F7Fu;
    found = lus_look_up_half(x, table + 256) & ~is_upper;
    found |= lus_look_up_half(x, table + 384) & is_upper;
#endif
    lus_store_bytes(to + i, found, LUS_VECTOR_BYTES);
  }
#endif
  for (; i < count; i++) to[i] = table[(uint8_t)from[i]];
}

#endif

/* The conversions of half.h, on vectors. Each 32-bit lane holds a 16-bit float in its low half. */
#ifndef LUS_HALF_LANES_H
#define LUS_HALF_LANES_H

#include "vector.h"

LUS_INLINE lus_vf32 lus_vbf16_to_f32(lus_vi32 half) { return (lus_vf32)((lus_vu32)half << 16); }

LUS_INLINE lus_vi32 lus_vf32_to_bf16(lus_vf32 x) {
  lus_vu32 bits = (lus_vu32)x, rounded = (bits + 0x7fffu + (bits >> 16 & 1u)) >> 16;
  return (lus_vi32)lus_vu32_select((lus_vi32)(x != x), bits >> 16 | 0x40u, rounded);
}

LUS_INLINE lus_vf32 lus_vf16_to_f32(lus_vi32 half) {
  lus_vi32 rest = half & 0x7fff;
  lus_vi32 normal = (rest << 13) + 0x38000000 + ((rest >= 0x7c00) & 0x38000000);
  lus_vi32 small = (lus_vi32)((lus_vf32)(rest + 0x3f000000) - 0.5f);
  lus_vu32 sign = ((lus_vu32)half & 0x8000u) << 16;
  return (lus_vf32)(sign | (lus_vu32)lus_vi32_select(rest < 0x400, small, normal));
}

LUS_INLINE lus_vi32 lus_vf32_to_f16(lus_vf32 x) {
  lus_vi32 rest = (lus_vi32)x & 0x7fffffff;
  lus_vi32 normal = (rest - 0x38000000 + 0xfff + (rest >> 13 & 1)) >> 13;
  lus_vi32 small = (lus_vi32)((lus_vf32)rest + 0.5f) - 0x3f000000;
  lus_vi32 large = ((rest > 0x7f800000) & 0x200) | 0x7c00;
  lus_vi32 bits = lus_vi32_select(rest < 0x38800000, small, normal);
  return ((lus_vi32)x >> 16 & 0x8000) | lus_vi32_select(rest >= 0x47800000, large, bits);
}

#endif

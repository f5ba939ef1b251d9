/* The roundings of `requantize`, in plain C99. docs/composites.md has their formulas. */
#ifndef LUS_RESCALE_H
#define LUS_RESCALE_H

#include "base.h"

LUS_INLINE int32_t lus_raised(int32_t x, int32_t shift) {
  return shift > 0 ? (int32_t)((uint32_t)x << shift) : x;
}

/* Divides by 2**-shift. A tie goes away from zero. x is not the least integer. */
LUS_INLINE int32_t lus_lowered(int32_t x, int32_t shift) {
  int32_t twice;
  if (shift >= 0) return x;
  twice = (x + (x >> 31)) >> (-shift - 1);
  return twice - (twice >> 1);
}

LUS_INLINE int32_t lus_rescale_twice(int32_t x, int32_t multiplier, int32_t shift) {
  int64_t product = (int64_t)lus_raised(x, shift) * multiplier;
  return lus_lowered((int32_t)((product + 0x40000000) >> 31), shift);
}

LUS_INLINE int64_t lus_rescale_wide(int64_t x, int64_t multiplier, int64_t shift) {
  int places = 15 - (int)shift;
  return (int64_t)((uint64_t)x * (uint64_t)multiplier + ((uint64_t)1 << (places - 1))) >> places;
}

LUS_INLINE int32_t lus_rescale_once(int32_t x, int32_t multiplier, int32_t shift) {
  int64_t product = (int64_t)x * multiplier;
  /* The usual factors need only the product's upper word. */
  if (shift <= -2) return (((int32_t)(product >> 32) >> (-2 - shift)) + 1) >> 1;
  return (int32_t)(((product >> (30 - shift)) + 1) >> 1);
}

/* Adding 1.5 * 2**23 leaves a float no bits for a fraction, and so rounds it to even. */
LUS_INLINE int32_t lus_rescale_float(int32_t x, float scale) {
  float scaled = (float)x * scale;
  scaled = scaled < -1048576.0f ? -1048576.0f : scaled;
  scaled = scaled > 1048575.0f ? 1048575.0f : scaled;
  return (int32_t)lus_f32_bits(scaled + 12582912.0f) - 0x4B400000;
}

/* The upper word of a product. */
LUS_INLINE int32_t lus_high_product(int32_t x, int32_t y) {
  return (int32_t)(((int64_t)x * y) >> 32);
}

/* x * (1 + fraction / 2**32), rounded with ties upward. The fraction is negative. */
LUS_INLINE int32_t lus_shrunk(int32_t x, int32_t fraction) {
  return x + (int32_t)(((int64_t)x * fraction + 0x80000000) >> 32);
}

LUS_INLINE int32_t lus_at_least(int32_t x, int32_t low) { return x < low ? low : x; }
LUS_INLINE int32_t lus_at_most(int32_t x, int32_t high) { return x > high ? high : x; }

#endif

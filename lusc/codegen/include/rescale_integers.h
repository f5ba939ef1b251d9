/* The integer roundings of `requantize` on x86 and AArch64, with the bits of rescale.h.
   No multiplier is the least integer. */
#ifndef LUS_RESCALE_INTEGERS_H
#define LUS_RESCALE_INTEGERS_H

#include "integer_lanes.h"

/* The whole products of the even lanes. */
LUS_INLINE lus_vu64 lus_even_products(lus_vi32 x, lus_vi32 y) {
  lus_vu64 r;
#if LUS_X86 >= 32
  LUS_X86_OP("pmuldq", r, x, y);
#elif LUS_X86
  LUS_X86_OP("pmuludq", r, (lus_vu64)x, y);
  r -= (lus_vu64)((lus_vu32)(x >> 31 & y) + (lus_vu32)(y >> 31 & x)) << 32;
#else
  r = (lus_vu64)(((lus_vi64)((lus_vu64)x << 32) >> 32) * ((lus_vi64)((lus_vu64)y << 32) >> 32));
#endif
  return r;
}

LUS_INLINE lus_vu64 lus_odd_products(lus_vi32 x, lus_vi32 y) {
  return lus_even_products((lus_vi32)((lus_vu64)x >> 32), (lus_vi32)((lus_vu64)y >> 32));
}

/* The even lanes from the upper words of `even`, and the odd lanes from those of `odd`. */
LUS_INLINE lus_vi32 lus_upper_words(lus_vu64 even, lus_vu64 odd) {
  lus_vi32 a = (lus_vi32)(LUS_VECTOR_BYTES < 64 ? even >> 32 : even), b = (lus_vi32)odd;
#if LUS_VECTOR_BYTES == 64
  return LUS_SHUFFLE(lus_vi32, a, b, 1, 17, 3, 19, 5, 21, 7, 23, 9, 25, 11, 27, 13, 29, 15, 31);
#elif LUS_VECTOR_BYTES == 32
  return LUS_SHUFFLE(lus_vi32, a, b, 0, 9, 2, 11, 4, 13, 6, 15);
#else
  return a | (b & (lus_vi32){0, -1, 0, -1});
#endif
}

/* x * y >> 32. */
LUS_INLINE lus_vi32 lus_vi32_upper_product(lus_vi32 x, lus_vi32 y) {
#if LUS_NEON
  return vqdmulhq_s32(x, y) >> 1;
#else
  return lus_upper_words(lus_even_products(x, y), lus_odd_products(x, y));
#endif
}

/* x * y + 2**30 >> 31. */
LUS_INLINE lus_vi32 lus_vi32_rounded_product(lus_vi32 x, lus_vi32 y) {
#if LUS_NEON
  return vqrdmulhq_s32(x, y);
#else
  lus_vu64 even = lus_even_products(x, y) + 0x40000000, odd = lus_odd_products(x, y) + 0x40000000;
#if LUS_VECTOR_BYTES == 32
  lus_vi32 a = (lus_vi32)(even >> 31), b = (lus_vi32)(odd + odd);
  return LUS_SHUFFLE(lus_vi32, a, b, 0, 9, 2, 11, 4, 13, 6, 15);
#else
  return lus_upper_words(even + even, odd + odd);
#endif
#endif
}

/* x * y + 2**30 >> 32, which on x86 takes fewer instructions. */
LUS_INLINE lus_vi32 lus_vi32_halved_product(lus_vi32 x, lus_vi32 y) {
#if LUS_NEON
  return vqrdmulhq_s32(x, y) >> 1;
#else
  return lus_upper_words(lus_even_products(x, y) + 0x40000000, lus_odd_products(x, y) + 0x40000000);
#endif
}

/* x >> places. SSE2 shifts all lanes equally far. */
LUS_INLINE lus_vi32 lus_vi32_shifted(lus_vi32 x, lus_vi32 places) {
#if LUS_X86 == 16 && !defined(__AVX2__)
  return (x >> places[0] & (lus_vi32){-1, 0, 0, 0}) | (x >> places[1] & (lus_vi32){0, -1, 0, 0}) |
         (x >> places[2] & (lus_vi32){0, 0, -1, 0}) | (x >> places[3] & (lus_vi32){0, 0, 0, -1});
#else
  return x >> places;
#endif
}

/* Halves, with a tie going upward. */
LUS_INLINE lus_vi32 lus_vi32_halved(lus_vi32 x) { return x - (x >> 1); }

LUS_INLINE lus_vi32 lus_vi32_raised(lus_vi32 x, lus_vi32 shift) {
  return (lus_vi32)((lus_vu32)x << (lus_vu32)shift);
}

/* Divides by 2**-shift, for a shift below 0. A tie goes away from zero. */
LUS_INLINE lus_vi32 lus_vi32_lowered(lus_vi32 x, lus_vi32 shift) {
  return lus_vi32_halved((x + (x >> 31)) >> ~shift);
}

/* Divides by 2**places, with a tie going upward. x + 2**(places - 1) must not overflow. */
LUS_INLINE lus_vi32 lus_vi32_shifted_to_nearest(lus_vi32 x, lus_vi32 places) {
  return (x + lus_vi32_raised(lus_vi32_splat(1), places - 1)) >> places;
}

/* As _lowered, for an x below 2**30. */
LUS_INLINE lus_vi32 lus_vi32_small_lowered(lus_vi32 x, lus_vi32 shift) {
  return lus_vi32_shifted_to_nearest(x + (x >> 31), -shift);
}

LUS_INLINE lus_vi32 lus_vi32_rescale_twice(lus_vi32 x, lus_vi32 multiplier, lus_vi32 shift) {
  lus_vi32 is_lowered = shift >> 31;
  x = lus_vi32_rounded_product(lus_vi32_raised(x, shift & ~is_lowered), multiplier);
  return lus_vi32_select(is_lowered, lus_vi32_lowered(x, shift | ~is_lowered), x);
}

LUS_INLINE lus_vi32 lus_vi32_rescale_once(lus_vi32 x, lus_vi32 multiplier, lus_vi32 shift) {
  lus_vu64 places = (lus_vu64)(30 - shift);
  lus_vi64 even = (lus_vi64)lus_even_products(x, multiplier) >> (lus_vi64)(places & 63);
  lus_vi64 odd = (lus_vi64)lus_odd_products(x, multiplier) >> (lus_vi64)(places >> 32);
  return lus_upper_words((lus_vu64)(even + 1) << 31, (lus_vu64)(odd + 1) << 31);
}

#endif

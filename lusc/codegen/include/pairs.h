/* Sums of i8 products. Each 32-bit lane holds a pair of values as i16, and one instruction
   multiplies both pairs and adds the products. Only for targets with vectors. */
#ifndef LUS_PAIRS_H
#define LUS_PAIRS_H

#include "dots.h"

typedef int8_t lus_half_vi8 __attribute__((vector_size(LUS_VECTOR_BYTES / 2)));
typedef int8_t lus_quarter_vi8 __attribute__((vector_size(LUS_VECTOR_BYTES / 4)));

/* `count` neighbours, two to a lane, then zeros. */
LUS_INLINE lus_vu32 lus_pairs_load(const int8_t *p, int count) {
  lus_half_vi8 bytes = {0};
  memcpy(&bytes, p, (size_t)count);
#if LUS_X86 >= 32
  lus_vu32 pairs;
  __asm__("vpmovsxbw {%1, %0|%0, %1}" : "=v"(pairs) : "vm"(bytes));
  return pairs;
#elif LUS_NEON
  return (lus_vu32)vmovl_s8((int8x8_t)bytes);
#else
  return (lus_vu32)__builtin_convertvector(bytes, lus_vi16);
#endif
}

/* `lanes` neighbours, one to a lane. */
LUS_INLINE lus_vu32 lus_pairs_widen(const int8_t *p, int lanes) {
  lus_quarter_vi8 bytes = {0};
  memcpy(&bytes, p, (size_t)lanes);
#if LUS_X86 == 64
  lus_vu32 words;
  __asm__("vpmovsxbd {%1, %0|%0, %1}" : "=v"(words) : "vm"(bytes));
  return words;
#else
  return (lus_vu32)__builtin_convertvector(bytes, lus_vi32);
#endif
}

/* Lane i pairs p[i] with p[i + stride], or with zero if `count` is 1. */
LUS_INLINE lus_vu32 lus_pairs_zip(const int8_t *p, int lanes, ptrdiff_t stride, int count) {
  lus_vu32 first = lus_pairs_widen(p, lanes) & 0xffffu;
  return count == 1 ? first : first | lus_pairs_widen(p + stride, lanes) << 16;
}

/* Every lane pairs p[0] with p[stride], or with zero if `count` is 1. */
LUS_INLINE lus_vu32 lus_pairs_splat(const int8_t *p, ptrdiff_t stride, int count) {
  return lus_vu32_splat((uint16_t)p[0] | (count == 1 ? 0u : (uint32_t)p[stride] << 16));
}

LUS_INLINE lus_vu32 lus_pairs_fma(lus_vu32 a, lus_vu32 b, lus_vu32 sum) {
#if LUS_X86
  lus_vu32 products;
  LUS_X86_OP("pmaddwd", products, a, b);
  return sum + products;
#elif LUS_NEON
  int16x8_t x = (int16x8_t)a, y = (int16x8_t)b;
  return (lus_vu32)vpadalq_s16((int32x4_t)sum, vmulq_s16(x, y));
#else
  lus_vu32 products = (lus_vu32)((lus_vi16)a * (lus_vi16)b);
  return sum + (lus_vu32)((lus_vi32)(products << 16) >> 16) + (lus_vu32)((lus_vi32)products >> 16);
#endif
}

#endif

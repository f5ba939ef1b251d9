/* f16 and bf16, held as their bits. Narrowing rounds to nearest, ties to even. */
#ifndef LUS_HALF_H
#define LUS_HALF_H

#include "base.h"

/* An f16 subnormal is a multiple of 2^-24, as is the low bit of a float from 0.5 to 1. Going
   by way of such a float keeps both conversions right when f32 subnormals are flushed. */
LUS_INLINE float lus_f16_to_f32(uint16_t half) {
#if defined(__GNUC__) && defined(__ARM_FP) && __ARM_ARCH_PROFILE == 'M'
  float wide; /* Every Cortex-M that has floats has this instruction. */
  __asm__("vcvtb.f32.f16 %0, %1" : "=t"(wide) : "t"(lus_f32_from_bits(half)));
  return wide;
#else
  uint32_t sign = (uint32_t)(half & 0x8000u) << 16, rest = half & 0x7fffu;
  uint32_t bits = (rest << 13) + (rest >= 0x7c00u ? 0x70000000u : 0x38000000u);
  if (rest < 0x400u) bits = lus_f32_bits(lus_f32_from_bits(0x3f000000u + rest) - 0.5f);
  return lus_f32_from_bits(sign | bits);
#endif
}

LUS_INLINE uint16_t lus_f32_to_f16(float x) {
  uint32_t sign = lus_f32_bits(x) >> 16 & 0x8000u, rest = lus_f32_bits(x) & 0x7fffffffu;
  uint32_t bits = (rest - 0x38000000u + 0xfffu + (rest >> 13 & 1u)) >> 13;
  if (rest < 0x38800000u) bits = lus_f32_bits(lus_f32_from_bits(rest) + 0.5f) - 0x3f000000u;
  if (rest >= 0x47800000u) bits = rest > 0x7f800000u ? 0x7e00u : 0x7c00u;
  return (uint16_t)(sign | bits);
}

LUS_INLINE float lus_bf16_to_f32(uint16_t half) { return lus_f32_from_bits((uint32_t)half << 16); }

LUS_INLINE uint16_t lus_f32_to_bf16(float x) {
  uint32_t bits = lus_f32_bits(x);
  if ((bits & 0x7fffffffu) > 0x7f800000u) return (uint16_t)(bits >> 16 | 0x40u);
  return (uint16_t)((bits + 0x7fffu + (bits >> 16 & 1u)) >> 16);
}

/* Rounds an inexact value to the odd neighbour, after which a second rounding does no harm. */
LUS_INLINE float lus_f64_to_odd_f32(double x) {
  float nearest = (float)x;
  double back = (double)nearest;
  if (back == x || x != x) return nearest;
  return lus_f32_from_bits((lus_f32_bits(nearest) - (fabs(back) > fabs(x))) | 1u);
}

LUS_INLINE uint16_t lus_f64_to_f16(double x) { return lus_f32_to_f16(lus_f64_to_odd_f32(x)); }
LUS_INLINE uint16_t lus_f64_to_bf16(double x) { return lus_f32_to_bf16(lus_f64_to_odd_f32(x)); }

#endif

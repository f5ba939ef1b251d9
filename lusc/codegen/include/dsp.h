/* Arm's DSP instructions, which take a word as two halves of 16 bits. Where the compiler is not
   told of them, plain C gives the same results.

   The steps of a sum are volatile. That keeps them in order, and so keeps GCC from loading far
   ahead and running out of registers. */
#ifndef LUS_DSP_H
#define LUS_DSP_H

#include "rescale.h"

#if defined(__BYTE_ORDER__) && __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "this code is for a little-endian processor"
#endif

#define LUS_STEP static inline __attribute__((always_inline, unused))

#if defined(__ARM_FEATURE_SIMD32)
#define LUS_DSP(plain, ...) __asm__ volatile(__VA_ARGS__)
#else
#define LUS_DSP(plain, ...) plain
#endif

/* These need no alignment. */
LUS_STEP uint32_t lus_word(const void *p) {
  uint32_t word;
  __builtin_memcpy(&word, p, 4);
  return word;
}
LUS_STEP void lus_put_word(void *p, uint32_t word) { __builtin_memcpy(p, &word, 4); }

#define LUS_HALVES(low, high) (((uint32_t)(low) & 0xFFFF) | (uint32_t)(high) << 16)
#define LUS_LOW(word) ((int32_t)(int16_t)(word))
#define LUS_HIGH(word) ((int32_t)(int16_t)((word) >> 16))
#define LUS_BYTES(word, place, plus)                             \
  LUS_HALVES((int8_t)((word) >> (place)) + LUS_LOW(plus), \
             (int8_t)((word) >> ((place) + 16)) + LUS_HIGH(plus))

/* Bytes 0 and 2, or 1 and 3, sign-extended to halves. */
LUS_STEP uint32_t lus_even_bytes(uint32_t word) {
  uint32_t r;
  LUS_DSP(r = LUS_BYTES(word, 0, 0), "sxtb16 %0, %1" : "=r"(r) : "r"(word));
  return r;
}
LUS_STEP uint32_t lus_odd_bytes(uint32_t word) {
  uint32_t r;
  LUS_DSP(r = LUS_BYTES(word, 8, 0), "sxtb16 %0, %1, ror #8" : "=r"(r) : "r"(word));
  return r;
}

/* The same, added to the halves of `plus`. */
LUS_STEP uint32_t lus_even_bytes_plus(uint32_t word, uint32_t plus) {
  uint32_t r;
  LUS_DSP(r = LUS_BYTES(word, 0, plus), "sxtab16 %0, %1, %2" : "=r"(r) : "r"(plus), "r"(word));
  return r;
}
LUS_STEP uint32_t lus_odd_bytes_plus(uint32_t word, uint32_t plus) {
  uint32_t r;
  LUS_DSP(r = LUS_BYTES(word, 8, plus),
          "sxtab16 %0, %1, %2, ror #8" : "=r"(r) : "r"(plus), "r"(word));
  return r;
}

/* The low halves of two words, or their high halves. */
LUS_STEP uint32_t lus_low_halves(uint32_t a, uint32_t b) {
  uint32_t r;
  LUS_DSP(r = LUS_HALVES(a, b), "pkhbt %0, %1, %2, lsl #16" : "=r"(r) : "r"(a), "r"(b));
  return r;
}
LUS_STEP uint32_t lus_high_halves(uint32_t a, uint32_t b) {
  uint32_t r;
  LUS_DSP(r = LUS_HALVES(a >> 16, b >> 16),
          "pkhtb %0, %2, %1, asr #16" : "=r"(r) : "r"(a), "r"(b));
  return r;
}

/* Adds the product of two numbers of 16 bits. */
LUS_STEP uint32_t lus_add_product32(uint32_t sum, int32_t a, int32_t b) {
  LUS_DSP(sum += (uint32_t)(a * b), "smlabb %0, %1, %2, %0" : "+r"(sum) : "r"(a), "r"(b));
  return sum;
}
LUS_STEP uint64_t lus_add_product64(uint64_t sum, int32_t a, int32_t b) {
  LUS_DSP(sum += (uint64_t)(a * b), "smlalbb %Q0, %R0, %1, %2" : "+r"(sum) : "r"(a), "r"(b));
  return sum;
}

/* Adds the product of the low halves, and that of the high halves. */
#define LUS_PRODUCTS(T, a, b) ((T)(LUS_LOW(a) * LUS_LOW(b)) + (T)(LUS_HIGH(a) * LUS_HIGH(b)))
LUS_STEP uint32_t lus_add_products32(uint32_t sum, uint32_t a, uint32_t b) {
  LUS_DSP(sum += LUS_PRODUCTS(uint32_t, a, b),
          "smlad %0, %1, %2, %0" : "+r"(sum) : "r"(a), "r"(b));
  return sum;
}
LUS_STEP uint64_t lus_add_products64(uint64_t sum, uint32_t a, uint32_t b) {
  LUS_DSP(sum += LUS_PRODUCTS(uint64_t, a, b),
          "smlald %Q0, %R0, %1, %2" : "+r"(sum) : "r"(a), "r"(b));
  return sum;
}

/* Half of x, rounded down and clamped to 8 or 16 bits. */
LUS_STEP int32_t lus_half_in_8(int32_t x) {
  int32_t r;
  LUS_DSP(r = lus_at_most(lus_at_least(x >> 1, -128), 127),
          "ssat %0, #8, %1, asr #1" : "=r"(r) : "r"(x) : "cc");
  return r;
}
LUS_STEP int32_t lus_half_in_16(int32_t x) {
  int32_t r;
  LUS_DSP(r = lus_at_most(lus_at_least(x >> 1, -32768), 32767),
          "ssat %0, #16, %1, asr #1" : "=r"(r) : "r"(x) : "cc");
  return r;
}

/* As in rescale.h. */
LUS_STEP int32_t lus_dsp_shrunk(int32_t x, int32_t fraction) {
  int32_t r;
  LUS_DSP(r = lus_shrunk(x, fraction), "smmlar %0, %1, %2, %1" : "=r"(r) : "r"(x), "r"(fraction));
  return r;
}
LUS_STEP int32_t lus_dsp_rescale_twice(int32_t x, int32_t multiplier, int32_t shift) {
  if (multiplier < 0x40000000) return lus_rescale_twice(x, multiplier, shift);
  x = lus_dsp_shrunk(lus_raised(x, shift), (int32_t)((uint32_t)multiplier << 1));
  return lus_lowered(x, shift);
}
LUS_STEP int32_t lus_dsp_rescale_float(int32_t x, float scale) {
#if defined(__ARM_FEATURE_SIMD32) && defined(__ARM_FP) && !defined(__aarch64__)
  float scaled = (float)x * scale;
  __asm__("vcvtr.s32.f32 %1, %1\n\tvmov %0, %1\n\tssat %0, #21, %0" : "=r"(x), "+t"(scaled) : : "cc");
  return x;
#else
  return lus_rescale_float(x, scale);
#endif
}

#endif

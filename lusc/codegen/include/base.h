/* What every other header needs. The macros of `Target.defines` describe the target. */
#ifndef LUS_BASE_H
#define LUS_BASE_H

#include "ieee.h"

#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* A build may name a linker section for the code, and one for the constants. */
#ifdef LUSC_CODE_SECTION
#define LUS_CODE __attribute__((section(LUSC_CODE_SECTION)))
#else
#define LUS_CODE
#endif
#ifdef LUSC_CONSTANT_SECTION
#define LUS_CONSTANT __attribute__((section(LUSC_CONSTANT_SECTION)))
#else
#define LUS_CONSTANT
#endif

#if defined(__GNUC__) && LUS_VECTOR_BYTES
#define LUS_INLINE static inline LUS_CODE __attribute__((always_inline, unused))
#elif defined(__GNUC__)
#define LUS_INLINE static inline LUS_CODE __attribute__((unused))
#else
#define LUS_INLINE static inline
#endif

/* GCC can be told here to use the target's instructions. Clang needs its flags. */
#if defined(__GNUC__) && !defined(__clang__) && defined(__x86_64__)
#if LUS_VECTOR_BYTES == 64 && !(defined(__AVX512BW__) && defined(__FMA__))
#pragma GCC target("avx2,fma,avx512f,avx512vl,avx512bw,avx512dq")
#elif LUS_VECTOR_BYTES == 32 && !(defined(__AVX2__) && defined(__FMA__))
#pragma GCC target("avx2,fma")
#endif
#elif __GNUC__ >= 8 && defined(__aarch64__) && LUS_BYTE_DOT && !defined(__ARM_FEATURE_DOTPROD)
#pragma GCC target("arch=armv8.2-a+dotprod")
#endif

/* A multiply-add is fused where that is one instruction. */
LUS_INLINE float lus_f32_fma(float a, float b, float c) {
#if LUS_FMA_BITS >= 32
  return __builtin_fmaf(a, b, c);
#else
  return a * b + c;
#endif
}

LUS_INLINE double lus_f64_fma(double a, double b, double c) {
#if LUS_FMA_BITS >= 64
  return __builtin_fma(a, b, c);
#else
  return a * b + c;
#endif
}

#define LUS_BITCAST(name, From, To)   \
  LUS_INLINE To name(From from) {     \
    union { From from; To to; } both; \
    both.from = from;                 \
    return both.to;                   \
  }
LUS_BITCAST(lus_f32_bits, float, uint32_t)
LUS_BITCAST(lus_f32_from_bits, uint32_t, float)
LUS_BITCAST(lus_f64_bits, double, uint64_t)
LUS_BITCAST(lus_f64_from_bits, uint64_t, double)

#endif

/* The math routines need IEEE 754 arithmetic, done as it is written. Where flags such as
   -ffast-math or -Ofast ask for less, this file takes that back, or else stops the build. */
#ifndef LUS_IEEE_H
#define LUS_IEEE_H

#if defined(__clang__)
/* No pragma undoes these flags: they also mark each function's arguments as finite. */
#if __FINITE_MATH_ONLY__
#error "Clang's -ffast-math and -Ofast drop NaN and infinity: add -fno-fast-math for this file"
#elif __has_warning("-Wnan-infinity-disabled")
#pragma clang diagnostic push
#pragma clang diagnostic error "-Wnan-infinity-disabled"
static inline __attribute__((unused)) int lus_honors_nans_and_infinities(float x) {
  return __builtin_isnan(x) || /* Remove -fno-honor-nans. */
         __builtin_isinf(x);   /* Remove -fno-honor-infinities. */
}
#pragma clang diagnostic pop
#endif
#if defined(__i386__) && !defined(__SSE2_MATH__)
#error "x87 arithmetic does not round to float: add -msse2 -mfpmath=sse"
#endif
/* -ffast-math brings -ffp-contract=fast, which no macro reveals and which outranks FP_CONTRACT.
   That matters where the processor has a multiply-add and the target has none. On x86, arithmetic
   that may trap is left unfused. On AArch64 nothing is. */
#if defined(__x86_64__) || defined(__i386__)
#pragma float_control(precise, on)
#if !LUS_FMA_BITS && (defined(__FMA__) || defined(__FMA4__))
#pragma clang fp exceptions(maytrap)
#endif
#elif defined(__aarch64__) && __clang_major__ >= 17 && LUS_FMA_BITS
#pragma float_control(precise, on)
#elif __clang_major__ >= 15 && __FLT_EVAL_METHOD__ <= 0
/* Here Clang cannot take its flags back. This changes nothing, but is an error if any is on.
   It also hides __FLT_EVAL_METHOD__, which newlib's header reads. */
#include <math.h>
#pragma clang fp eval_method(source) /* Compile this file with -fno-unsafe-math-optimizations. */
#elif __clang_major__ >= 11
#pragma clang fp reassociate(off)
#endif
#pragma STDC FP_CONTRACT OFF
/* Helium flushes subnormals, yet both compilers would turn scalar arithmetic into it. */
#if defined(__ARM_FEATURE_MVE) && __ARM_FEATURE_MVE & 2
#if __clang_major__ < 13
#error "this Clang cannot keep float arithmetic out of Helium: use Clang 13 or later"
#endif
#pragma clang fp exceptions(maytrap)
#endif

#elif defined(__GNUC__)
#if !__GCC_IEC_559 || !__GCC_IEC_559_COMPLEX
#pragma GCC optimize("no-unsafe-math-optimizations", "no-associative-math", "no-reciprocal-math")
#pragma GCC optimize("no-finite-math-only", "signed-zeros", "fp-contract=off")
#pragma GCC optimize("no-cx-limited-range", "no-cx-fortran-rules")
#endif
#if defined(__ARM_FEATURE_MVE) && __ARM_FEATURE_MVE & 2
#pragma GCC optimize("no-tree-loop-vectorize", "no-tree-slp-vectorize", "fp-contract=off")
#endif
/* The x87 keeps extra bits, unless standard C makes each assignment round them away. */
#if (defined(__i386__) || defined(__x86_64__)) && __FLT_EVAL_METHOD__ % 16
#if defined(__SSE2__)
#pragma GCC target("fpmath=sse")
#elif !defined(__STRICT_ANSI__) || !__GCC_IEC_559
#error "x87 arithmetic does not round to float: add -msse2, or use -std=c99 without -ffast-math"
#endif
#endif

#elif defined(__FAST_MATH__) || defined(_M_FP_FAST)
#error "this file needs IEEE 754 arithmetic: compile it without fast math"
#endif

#endif

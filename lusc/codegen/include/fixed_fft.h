/* The passes of a Fourier transform in 16 bits, which round as the composite fixed_rfft does.
   A word is a complex number, with the real part in its low half. */
#ifndef LUS_FIXED_FFT_H
#define LUS_FIXED_FFT_H

#include "dsp.h"

#define LUS_ON_HALVES(name, instruction, low, high)                                           \
  LUS_STEP uint32_t lus_##name(uint32_t a, uint32_t b) {                                      \
    uint32_t r;                                                                               \
    LUS_DSP(r = LUS_HALVES(low, high), instruction " %0, %1, %2" : "=r"(r) : "r"(a), "r"(b)); \
    return r;                                                                                 \
  }
LUS_ON_HALVES(plus, "sadd16", LUS_LOW(a) + LUS_LOW(b), LUS_HIGH(a) + LUS_HIGH(b))
LUS_ON_HALVES(minus, "ssub16", LUS_LOW(a) - LUS_LOW(b), LUS_HIGH(a) - LUS_HIGH(b))
LUS_ON_HALVES(plus_i, "sasx", LUS_LOW(a) - LUS_HIGH(b), LUS_HIGH(a) + LUS_LOW(b))
LUS_ON_HALVES(minus_i, "ssax", LUS_LOW(a) + LUS_HIGH(b), LUS_HIGH(a) - LUS_LOW(b))
LUS_ON_HALVES(half_sum, "shadd16", (LUS_LOW(a) + LUS_LOW(b)) >> 1, (LUS_HIGH(a) + LUS_HIGH(b)) >> 1)
LUS_ON_HALVES(half_gap, "shsub16", (LUS_LOW(a) - LUS_LOW(b)) >> 1, (LUS_HIGH(a) - LUS_HIGH(b)) >> 1)

/* The low half of one word, and the high half of another. */
LUS_STEP uint32_t lus_spliced(uint32_t low, uint32_t high) {
  uint32_t r;
  LUS_DSP(r = LUS_HALVES(low, high >> 16), "pkhbt %0, %1, %2" : "=r"(r) : "r"(low), "r"(high));
  return r;
}

/* Multiplies by 1 / divisor in Q15. Twice that leaves each rounded part in a high half. */
LUS_STEP uint32_t lus_divided(uint32_t z, int32_t divisor) {
  int32_t factor = 32767 / divisor * 2;
  uint32_t re, im;
  LUS_DSP(re = (uint32_t)(LUS_LOW(z) * factor + 32768),
          "smlabb %0, %1, %2, %3" : "=r"(re) : "r"(z), "r"(factor), "r"(32768));
  LUS_DSP(im = (uint32_t)(LUS_HIGH(z) * factor + 32768),
          "smlatb %0, %1, %2, %3" : "=r"(im) : "r"(z), "r"(factor), "r"(32768));
  return lus_high_halves(re, im);
}

/* Multiplies by a root of unity in Q15. */
LUS_STEP uint32_t lus_turned(uint32_t z, uint32_t root) {
  uint32_t re, im;
  LUS_DSP(re = (uint32_t)(LUS_LOW(z) * LUS_LOW(root) - LUS_HIGH(z) * LUS_HIGH(root) + 16384),
          "smlsd %0, %1, %2, %3" : "=r"(re) : "r"(z), "r"(root), "r"(16384));
  LUS_DSP(im = (uint32_t)(LUS_LOW(z) * LUS_HIGH(root) + LUS_HIGH(z) * LUS_LOW(root) + 16384),
          "smladx %0, %1, %2, %3" : "=r"(im) : "r"(z), "r"(root), "r"(16384));
  LUS_DSP(re = LUS_HALVES(re >> 15, im >> 15),
          "pkhtb %0, %1, %0, asr #15" : "+r"(re) : "r"(im << 1));
  return re;
}

/* The first pass, where the number of points is an odd power of two. */
LUS_STEP void lus_fixed_twos(const int16_t *from, int16_t *to, int points) {
  for (const int16_t *end = from + points; from != end; from += 2, to += 2) {
    uint32_t a = lus_divided(lus_word(from), 2);
    uint32_t b = lus_divided(lus_word(from + points), 2);
    lus_put_word(to, lus_plus(a, b));
    lus_put_word(to + points, lus_minus(a, b));
  }
}

/* Joins four transforms of `done` points, for each of the sequences that are interleaved.
   `roots` has three for each point. Those of a first pass are all 1, and are not read. */
LUS_STEP void lus_fixed_fours(const int16_t *from, int16_t *to, const int16_t *roots, int points,
                              int done) {
  const int apart = points / done / 2, quarter = points / 2;
  for (const int16_t *end = to + quarter; to != end; from += 3 * apart, roots += 6) {
    const int16_t *next = from + apart;
    do {
      uint32_t a = lus_divided(lus_word(from), 4);
      uint32_t c = lus_divided(lus_word(from + 2 * apart), 4);
      if (done > 1) c = lus_turned(c, lus_word(roots + 2));
      uint32_t evens = lus_plus(a, c), even_gap = lus_minus(a, c);
      uint32_t b = lus_divided(lus_word(from + apart), 4);
      if (done > 1) b = lus_turned(b, lus_word(roots));
      uint32_t d = lus_divided(lus_word(from + 3 * apart), 4);
      if (done > 1) d = lus_turned(d, lus_word(roots + 4));
      uint32_t odds = lus_plus(b, d), odd_gap = lus_minus(b, d);
      lus_put_word(to, lus_plus(evens, odds));
      lus_put_word(to + quarter, lus_minus_i(even_gap, odd_gap));
      lus_put_word(to + 2 * quarter, lus_minus(evens, odds));
      lus_put_word(to + 3 * quarter, lus_plus_i(even_gap, odd_gap));
      from += 2;
      to += 2;
    } while (from != next);
  }
}

/* In place, makes the bins of real samples from the transform of their pairs. */
LUS_STEP void lus_fixed_untangle(int16_t *bins, const int16_t *roots, int points) {
  uint32_t z = lus_divided(lus_word(bins), 2);
  int16_t *low = bins, *high = bins + 2 * points;
  lus_put_word(low, LUS_HALVES(LUS_LOW(z) + LUS_HIGH(z), 0));
  lus_put_word(high, LUS_HALVES(LUS_LOW(z) - LUS_HIGH(z), 0));
  do {
    low += 2;
    high -= 2;
    uint32_t a = lus_divided(lus_word(low), 2), mirror = lus_word(high);
    uint32_t b = lus_divided(lus_spliced(mirror, lus_minus(0, mirror)), 2);
    uint32_t evens = lus_plus(a, b), odds = lus_turned(lus_minus(a, b), lus_word(roots));
    lus_put_word(low, lus_half_sum(evens, odds));
    lus_put_word(high, lus_spliced(lus_half_gap(evens, odds), lus_half_gap(odds, evens)));
    roots += 2;
  } while (low != high);
}

#endif

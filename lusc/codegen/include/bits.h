/* Counts the zeros above the highest one: in an instruction, where the compiler has a way. */
#ifndef LUS_BITS_H
#define LUS_BITS_H

#include "base.h"

LUS_INLINE int32_t lus_leading_zeros(int32_t x) {
#if defined(__GNUC__) && __SIZEOF_INT__ == 4
  return x ? __builtin_clz((uint32_t)x) : 32;
#else
  uint32_t rest = (uint32_t)x;
  int32_t count = 32, step;
  for (step = 16; step > 0; step /= 2) {
    if (rest >> step) {
      rest >>= step;
      count -= step;
    }
  }
  return count - (int32_t)rest;
#endif
}

#endif

/* The FPU of a Cortex-M4. Where the compiler is not told of it, plain C gives the same results. */
#ifndef LUS_FPU_H
#define LUS_FPU_H

#include "base.h"

/* LUS_MOVE_FLOATS moves those from 0 to `last`, which is from 1 to 15, and both pointers on. */
#if defined(__arm__) && defined(__ARM_FP) && defined(__ARM_FEATURE_FMA)
#define LUS_HAS_FPU 1
#define LUS_MOVE_FLOATS(to, from, last)                                             \
  __asm__ __volatile__("vldmia %1!, {s0-s" #last "}\n\tvstmia %0!, {s0-s" #last "}" \
                       : "+r"(to), "+r"(from)                                       \
                       :                                                            \
                       : "d0", "d1", "d2", "d3", "d4", "d5", "d6", "d7", "memory")
#else
#define LUS_HAS_FPU 0
#define LUS_MOVE_FLOATS(to, from, last) \
  (memmove(to, from, sizeof(float[last + 1])), to += last + 1, from += last + 1)
#endif

#endif

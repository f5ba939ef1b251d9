/* A filter that decays into subnormals runs a hundred times slower on some processors. So between
   lus_float_mode_enter and _leave they are flushed, rounding is to nearest and nothing traps.
   A processor not named here, such as a Cortex-M, is left in the mode that it has. */
#ifndef LUS_FLOAT_MODE_H
#define LUS_FLOAT_MODE_H

#include "base.h"

#if defined(__GNUC__) && defined(__x86_64__)
typedef uint32_t lus_float_mode;
#define LUS_MODE_WANTED 0x9fc0u
#define LUS_MODE_FLAGS 0x3fu
#define LUS_MODE_READ(mode) __asm__ __volatile__("stmxcsr %0" : "=m"(mode) : : "memory")
#define LUS_MODE_WRITE(mode) __asm__ __volatile__("ldmxcsr %0" : : "m"(mode) : "memory")
#elif defined(__GNUC__) && defined(__aarch64__)
typedef uint64_t lus_float_mode;
#define LUS_MODE_WANTED 0x1000000u
#define LUS_MODE_FLAGS 0u
#define LUS_MODE_READ(mode) __asm__ __volatile__("mrs %0, fpcr" : "=r"(mode) : : "memory")
#define LUS_MODE_WRITE(mode) __asm__ __volatile__("msr fpcr, %0" : : "r"(mode) : "memory")
#else
typedef uint32_t lus_float_mode;
#define LUS_MODE_WANTED 0u
#define LUS_MODE_FLAGS 0u
#define LUS_MODE_READ(mode) (mode) = 0
#define LUS_MODE_WRITE(mode) (void)(mode)
#endif

/* Returns the caller's mode. */
LUS_INLINE lus_float_mode lus_float_mode_enter(void) {
  lus_float_mode found, wanted;
  LUS_MODE_READ(found);
  wanted = (found & LUS_MODE_FLAGS) | LUS_MODE_WANTED;
  if (wanted != found) LUS_MODE_WRITE(wanted);
  return found;
}

LUS_INLINE void lus_float_mode_leave(lus_float_mode found) { LUS_MODE_WRITE(found); }

#endif

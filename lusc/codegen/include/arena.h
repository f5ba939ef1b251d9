/* The scratch arena is a union, whose bytes hold elements of one type and later of another.
   A compiler that sees only pointers to the two may take them to be apart, and swap the last read
   of the old elements with the first write of the new. No access moves past lus_reuse. */
#ifndef LUS_ARENA_H
#define LUS_ARENA_H

#include "base.h"

#if defined(__GNUC__)
LUS_INLINE void lus_reuse(void *state) { __asm__ __volatile__("" : : "r"(state) : "memory"); }
#else
static void lus_keep(void *state) { (void)state; }

/* Nothing can be known of what a volatile pointer calls, so it may read or write all the state. */
static void lus_reuse(void *state) {
  void (*volatile unknown)(void *) = lus_keep;
  unknown(state);
}
#endif

#endif

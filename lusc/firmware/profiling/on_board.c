/* Steps a node on an emulated board, with a record of standard input for each cycle. */
#include "board.h"
#include "node-ports.h"

extern uint32_t stack_top[];
static uintptr_t lus_callers_stack;

/* The node runs below all the stack that reading takes, so the deepest word in use is its own. */
static __attribute__((noinline)) int lus_call(int is_reset) {
  char gap[512];
  int fault = 0;
  __asm__ volatile("mov %0, sp" : "=r"(lus_callers_stack) : "r"(gap) : "memory");
  if (is_reset) LUS_RESET();
  else fault = LUS_STEP();
  __asm__ volatile("" : : "r"(gap) : "memory");
  return fault;
}

int main(void) {
  lus_call(1);
  for (uint32_t cycle = 0; board_read(&lus_in, sizeof lus_in); cycle++) {
    int fault = lus_call(0);
    if (fault) {
      report("fault", fault);
      report("cycle", cycle);
      return 1;
    }
  }
  for (int site = 0; site < LUS_SITES; site++) report("visits", lus_visits[site]);
  report("caller", (uintptr_t)stack_top - lus_callers_stack);
  return 0;
}

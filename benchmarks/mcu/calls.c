/* Counts the instructions of some calls. calls.h defines CALLS, the arrays `in` and `out`,
   `set_up` and `call`. */
#include "board.h"
#include "calls.h"

int main(void) {
  set_up();
  for (int number = 0; number < CALLS; number++) {
    board_read(in, sizeof in);
    count_start();
    call();
    report("instructions", count_stop());
    board_write(out, sizeof out);
  }
  return 0;
}

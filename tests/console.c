/* Gives a test's C on an emulated board its standard input and output, and a heap.
   Link with --specs=nosys.specs -Wl,--wrap=main. */
#include <stdio.h>

#include "board.h"

extern char bss_end[];
int __real_main(void);

int __wrap_main(void) {
  int status = __real_main();
  fflush(stdout);
  return status;
}

int _read(int file, void *bytes, size_t count) { return file ? -1 : (int)board_read(bytes, count); }

int _write(int file, const void *bytes, size_t count) {
  return file == 1 ? (int)board_write(bytes, count) : -1;
}

void _exit(int status) {
  for (;;) board_exit(status);
}

void *_sbrk(ptrdiff_t count) {
  static char *end = bss_end;
  end += count;
  return end - count;
}

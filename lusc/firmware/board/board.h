/* What a program on an emulated board can call. */
#include <stddef.h>
#include <stdint.h>

void count_start(void);
/* The instructions since count_start, to within about 10, and up to about 60 million. */
uint32_t count_stop(void);
/* Prints label=value on the emulator's standard error. */
void report(const char *label, uint32_t value);
/* The emulator's standard input and output. Each gives the number of bytes that it moved. */
size_t board_read(void *bytes, size_t count);
size_t board_write(const void *bytes, size_t count);
void board_exit(int status);

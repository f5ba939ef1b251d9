/* What the application needs of its board. */
#ifndef BOARD_H
#define BOARD_H

#include <stddef.h>

/* Waits for up to `count` samples, and returns how many came: none once the recording is over. */
size_t board_listen(float *samples, size_t count);

void board_send(const void *bytes, size_t size);

#endif

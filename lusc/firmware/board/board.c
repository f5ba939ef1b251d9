/* Start-up, semihosting and an instruction counter, for QEMU's mps2-an386 and mps3-an547.
   Under -icount the clock advances by a fixed time for each instruction, so SysTick counts
   instructions, not cycles. A known loop gives the ratio. */
#include "board.h"

#include <string.h>

#define REGISTER(address) (*(volatile uint32_t *)(address))
#define TICK_CONTROL REGISTER(0xE000E010)
#define TICK_RELOAD REGISTER(0xE000E014)
#define TICK_NOW REGISTER(0xE000E018)
#define COPROCESSOR_ACCESS REGISTER(0xE000ED88)

enum { OPEN = 1, WRITE_TEXT = 4, WRITE = 5, READ = 6, EXIT = 0x18, EXIT_OK = 0x20026 };
enum { FOR_READING = 1, FOR_APPENDING = 9, PAINT = 0x5AFE57AC };

extern char data_start[], data_end[], data_image[], bss_start[], bss_end[];
extern uint32_t stack_low[], stack_top[];
int main(void);
void start(void);

static uint32_t began, ticks_per_million;
static uintptr_t input, output;

static uintptr_t host(uintptr_t call, const void *argument) {
  register uintptr_t r0 __asm__("r0") = call;
  register const void *r1 __asm__("r1") = argument;
  __asm__ volatile("bkpt 0xAB" : "+r"(r0) : "r"(r1) : "memory");
  return r0;
}

void board_exit(int status) { host(EXIT, status ? NULL : (void *)EXIT_OK); }

static void fault(void) {
  host(WRITE_TEXT, "fault, or too many instructions to count\n");
  board_exit(1);
}

static uintptr_t open_file(const char *path, uintptr_t mode) {
  const uintptr_t request[] = {(uintptr_t)path, mode, strlen(path)};
  return host(OPEN, request);
}

/* A pipe may move only a part at a time. */
static size_t transfer(uintptr_t call, uintptr_t file, uintptr_t address, size_t count) {
  size_t left = count;
  while (left) {
    const uintptr_t request[] = {file, address + count - left, left};
    size_t unmoved = host(call, request);
    if (unmoved >= left) break;
    left = unmoved;
  }
  return count - left;
}

size_t board_read(void *bytes, size_t count) {
  return transfer(READ, input, (uintptr_t)bytes, count);
}

size_t board_write(const void *bytes, size_t count) {
  return transfer(WRITE, output, (uintptr_t)bytes, count);
}

void report(const char *label, uint32_t value) {
  char text[16];
  char *first = text + sizeof text;
  *--first = 0;
  *--first = '\n';
  do *--first = '0' + value % 10;
  while (value /= 10);
  *--first = '=';
  host(WRITE_TEXT, label);
  host(WRITE_TEXT, first);
}

static void restart(void) {
  TICK_NOW = 0;
  while (!TICK_NOW) {}
  (void)TICK_CONTROL; /* Reading it clears the flag that tells of a wrap. */
  began = TICK_NOW;
}

static uint32_t ticks(void) {
  uint32_t elapsed = began - TICK_NOW;
  if (TICK_CONTROL >> 16 & 1) fault();
  return elapsed;
}

static void calibrate(void) {
  uint32_t turns = 500000;
  TICK_RELOAD = 0xFFFFFF;
  TICK_CONTROL = 5;
  restart();
  __asm__ volatile("1: subs %0, #1; bne 1b" : "+r"(turns) : : "cc");
  ticks_per_million = ticks();
}

void count_start(void) {
  if (!ticks_per_million) calibrate();
  restart();
}

uint32_t count_stop(void) { return ticks() * 1000000ull / ticks_per_million; }

void start(void) {
  volatile uint32_t *word;
  COPROCESSOR_ACCESS |= 0xF << 20; /* the FPU and Helium */
  __asm__ volatile("dsb; isb");
  memcpy(data_start, data_image, data_end - data_start);
  memset(bss_start, 0, bss_end - bss_start);
  for (word = stack_low; (uintptr_t)word < (uintptr_t)stack_top - 128; word++) *word = PAINT;
  input = open_file("/dev/stdin", FOR_READING);
  output = open_file("/dev/stdout", FOR_APPENDING);
  int status = main();
  for (word = stack_low; *word == PAINT;) word++;
  report("stack", (stack_top - word) * sizeof *word);
  board_exit(status);
}

__attribute__((section(".vectors"), used)) static const struct {
  uint32_t *stack;
  void (*handlers[3])(void);
} vectors = {stack_top, {start, fault, fault}};

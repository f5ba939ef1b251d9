/* QEMU's mps2-an386 board. By semihosting, files on the host stand for a microphone and a link. */
#include "board.h"

#include <stdint.h>
#include <string.h>

enum { OPEN = 0x01, WRITE = 0x05, READ = 0x06, EXIT = 0x20 };
enum { FOR_READING = 1, FOR_WRITING = 5, APPLICATION_EXIT = 0x20026, CRASHED = 255 };

extern char data_image[], data_start[], data_end[], zeros_start[], zeros_end[], stack_top[];
int main(void);

static uintptr_t microphone, link;

static uintptr_t ask_host(uintptr_t request, uintptr_t a, uintptr_t b, uintptr_t c) {
  uintptr_t arguments[] = {a, b, c};
  register uintptr_t r0 __asm__("r0") = request;
  register uintptr_t *r1 __asm__("r1") = arguments;
  __asm__ volatile("bkpt 0xab" : "+r"(r0) : "r"(r1) : "memory");
  return r0;
}

static uintptr_t open_file(const char *name, uintptr_t mode) {
  return ask_host(OPEN, (uintptr_t)name, mode, strlen(name));
}

size_t board_listen(float *samples, size_t count) {
  size_t size = count * sizeof *samples;
  return (size - ask_host(READ, microphone, (uintptr_t)samples, size)) / sizeof *samples;
}

void board_send(const void *bytes, size_t size) { ask_host(WRITE, link, (uintptr_t)bytes, size); }

static void on_fault(void) { ask_host(EXIT, APPLICATION_EXIT, CRASHED, 0); }

void on_reset(void) {
  volatile uint32_t *coprocessor_access = (volatile uint32_t *)0xe000ed88;
  *coprocessor_access |= 0xfu << 20; /* the floating-point unit starts switched off */
  __asm__ volatile("dsb\n isb" : : : "memory");
  memcpy(data_start, data_image, (uintptr_t)data_end - (uintptr_t)data_start);
  memset(zeros_start, 0, (uintptr_t)zeros_end - (uintptr_t)zeros_start);
  microphone = open_file("microphone.f32", FOR_READING);
  link = open_file("trace.bin", FOR_WRITING);
  ask_host(EXIT, APPLICATION_EXIT, (uintptr_t)main(), 0);
}

__attribute__((section(".vectors"), used)) static const struct {
  char *stack;
  void (*handlers[3])(void);
} vectors = {stack_top, {on_reset, on_fault, on_fault}};

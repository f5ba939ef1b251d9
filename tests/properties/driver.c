/* Calls one of many generated nodes, as told on standard input, and writes back its outputs.
   Every buffer is a heap block of its exact size, so that the sanitizers see any overrun. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { RESET, STEP, RUN, MOST_BUFFERS = 64, GARBAGE = 0xA5 };

struct node {
    size_t state_bytes, ram_bytes;
    int (*call)(int kind, void *state, size_t cycles, void **buffers);
};

#include "nodes.h"

struct call { uint64_t kind, cycles, inputs, outputs; };

static void take(void *place, size_t size) {
    if (size && fread(place, size, 1, stdin) != 1) abort();
}

static void serve(const struct node *node, char *ram, struct call call) {
    void *buffers[MOST_BUFFERS];
    uint64_t sizes[MOST_BUFFERS], count = call.inputs + call.outputs;
    take(sizes, count * sizeof *sizes);
    for (size_t n = 0; n < count; n++) {
        buffers[n] = memset(malloc(sizes[n]), GARBAGE, sizes[n]);
        if (n < call.inputs) take(buffers[n], sizes[n]);
    }
    /* Nothing may carry over in scratch memory, nor survive a reset. */
    size_t kept = call.kind == RESET ? 0 : node->state_bytes;
    memset(ram + kept, GARBAGE, node->ram_bytes - kept);
    int fault = node->call(call.kind, ram, call.cycles, buffers);
    if (fault) {
        fprintf(stderr, "fault %d\n", fault);
        exit(1);
    }
    for (size_t n = 0; n < count; n++) {
        if (n >= call.inputs) fwrite(buffers[n], 1, sizes[n], stdout);
        free(buffers[n]);
    }
}

int main(int argc, char **argv) {
    const struct node *node = &nodes[atoi(argv[argc - 1])];
    char *ram = malloc(node->ram_bytes);
    for (struct call call; fread(&call, sizeof call, 1, stdin) == 1;) serve(node, ram, call);
    free(ram);
    return 0;
}

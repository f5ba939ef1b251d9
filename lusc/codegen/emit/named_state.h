/* State by name, as `lusc run --save-state` holds it. Use only the first two members. */
typedef struct NODE_named_state {
  const char *name;
  size_t bytes;
  int32_t start, imaginary_part, unset_flag, position, row_bytes; /* -1 where there is none */
  int32_t derived_flag, equal_to; /* While the flag is set, the entry of that number has the value. */
  bool is_newest_first;
} NODE_named_state;

/* The entries, counted from 0. It gives NULL past the last. */
static inline const NODE_named_state *NODE_named_state_at(size_t lus_number) {
  static const NODE_named_state lus_entries[] = {
    ENTRIES
  };
  return lus_number < sizeof lus_entries / sizeof *lus_entries ? lus_entries + lus_number : NULL;
}

/* The entry of this name, or NULL. */
static inline const NODE_named_state *NODE_named_state_find(const char *lus_name) {
  const NODE_named_state *lus_entry;
  size_t lus_number = 0;
  while ((lus_entry = NODE_named_state_at(lus_number++)) != NULL) {
    size_t lus_n = 0;
    while (lus_name[lus_n] && lus_name[lus_n] == lus_entry->name[lus_n]) lus_n++;
    if (lus_name[lus_n] == lus_entry->name[lus_n]) break;
  }
  return lus_entry;
}

/* Where byte n of an entry lies in the state, if its ring has turned so many rows. */
static inline size_t NODE_named_state_place(const NODE_named_state *lus_entry, size_t lus_turned,
    size_t lus_n) {
  const size_t lus_bytes = lus_entry->bytes, lus_row = (size_t)lus_entry->row_bytes;
  if (lus_entry->imaginary_part >= 0 && lus_n >= lus_row)
    return (size_t)lus_entry->imaginary_part + lus_n - lus_row;
  if (lus_entry->is_newest_first) lus_n = lus_bytes - lus_row - lus_n + 2 * (lus_n % lus_row);
  return (size_t)lus_entry->start + (lus_n + lus_turned * lus_row) % lus_bytes;
}

/* Copies an entry out, row-major. It gives 0; or 1 for an unknown name, 2 for a wrong size, and 3
   while the entry waits for a first value that its first tick computes. */
static inline int NODE_named_state_read(const NODE_state *lus_state, const char *lus_name,
    void *lus_to, size_t lus_bytes) {
  const NODE_named_state *lus_entry = NODE_named_state_find(lus_name);
  const unsigned char *lus_memory = (const unsigned char *)lus_state;
  uint32_t lus_turned = 0;
  size_t lus_n;
  if (!lus_entry) return 1;
  if (lus_entry->bytes != lus_bytes) return 2;
  if (lus_entry->equal_to >= 0 && lus_memory[lus_entry->derived_flag])
    lus_entry = NODE_named_state_at((size_t)lus_entry->equal_to);
  if (lus_entry->unset_flag >= 0 && lus_memory[lus_entry->unset_flag]) return 3;
  if (lus_entry->position >= 0)
    lus_turned = *(const uint32_t *)(const void *)(lus_memory + lus_entry->position);
  for (lus_n = 0; lus_n < lus_bytes; lus_n++)
    ((unsigned char *)lus_to)[lus_n] = lus_memory[NODE_named_state_place(lus_entry, lus_turned, lus_n)];
  return 0;
}

/* Gives an entry its own copy of the one that it equals, which is about to be replaced. */
static inline void NODE_named_state_detach(NODE_state *lus_state, const NODE_named_state *lus_entry,
    const NODE_named_state *lus_source) {
  unsigned char *lus_memory = (unsigned char *)lus_state;
  uint32_t lus_turned = 0;
  size_t lus_n;
  if (lus_entry->equal_to < 0 || !lus_memory[lus_entry->derived_flag]) return;
  if (NODE_named_state_at((size_t)lus_entry->equal_to) != lus_source) return;
  if (lus_source->position >= 0)
    lus_turned = *(const uint32_t *)(const void *)(lus_memory + lus_source->position);
  for (lus_n = 0; lus_n < lus_entry->bytes; lus_n++)
    lus_memory[NODE_named_state_place(lus_entry, 0, lus_n)] =
        lus_memory[NODE_named_state_place(lus_source, lus_turned, lus_n)];
  lus_memory[lus_entry->derived_flag] = 0;
}

/* Replaces an entry, after the reset or between cycles. It gives 0; or 1 or 2, and changes nothing. */
static inline int NODE_named_state_write(NODE_state *lus_state, const char *lus_name,
    const void *lus_from, size_t lus_bytes) {
  const NODE_named_state *lus_entry = NODE_named_state_find(lus_name);
  unsigned char *lus_memory = (unsigned char *)lus_state;
  size_t lus_n;
  if (!lus_entry) return 1;
  if (lus_entry->bytes != lus_bytes) return 2;
  for (lus_n = 0; NODE_named_state_at(lus_n); lus_n++)
    NODE_named_state_detach(lus_state, NODE_named_state_at(lus_n), lus_entry);
  if (lus_entry->unset_flag >= 0) lus_memory[lus_entry->unset_flag] = 0;
  if (lus_entry->derived_flag >= 0) lus_memory[lus_entry->derived_flag] = 0;
  if (lus_entry->position >= 0) *(uint32_t *)(void *)(lus_memory + lus_entry->position) = 0;
  for (lus_n = 0; lus_n < lus_bytes; lus_n++)
    lus_memory[NODE_named_state_place(lus_entry, 0, lus_n)] = ((const unsigned char *)lus_from)[lus_n];
  return 0;
}

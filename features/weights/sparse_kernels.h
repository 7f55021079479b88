/* Finds and sums the rows of Sparse weights (see sparse.pyx). It is compiled through lanes.h. */
#ifndef SHARDTAG_SPARSE
#define SHARDTAG_SPARSE
#include <string.h>

enum {
    NARROW = 4,         /* labels whose weights a row's own 64 bits can hold */
    APART = INT16_MIN,  /* in place of the last of those: the row is in the arena */
    WORD_BITS = 32,     /* of the bitmap */
    COPIED = 8,         /* pairs that are copied at once, whatever a row's size */
    LEAD = 32,          /* keys by which a fetch is ahead of its use */
    MOST_LISTED = 1024, /* pairs that wait to be added */
    MOST_DENSE = 64,    /* rows that do */
};

typedef struct { uint16_t label; int16_t value; } Pair;
typedef union __attribute__((may_alias)) {
    uint64_t bits;
    int16_t narrow[NARROW];
    struct { uint32_t first; uint16_t pairs; int16_t mark; } apart; /* without pairs, it is dense */
} SparseRow;
typedef struct { uint64_t key; SparseRow row; } Entry;
typedef struct { uint32_t bits, before; } BitmapWord; /* `before` counts the keys of the earlier words */

typedef struct {
    BitmapWord *bitmap;
    size_t bits, count; /* of the bitmap, and of the keys */
    Entry *entries; /* they ascend, and one more has the highest key and no weights */
    Pair *arena;
    int width, shift;
} SparseRows;

static inline size_t bit_of(const SparseRows *rows, uint64_t key) { return ((key >> 32) * rows->bits) >> 32; }
static inline const Pair *pairs_of(const SparseRows *rows, SparseRow row) {
    return rows->arena + (row.apart.first & -(uint32_t)(row.apart.mark == APART));
}

static inline void fetch_bits(const SparseRows *rows, const uint64_t *keys, size_t count) {
    for (size_t i = 0; i < count; i++) __builtin_prefetch(rows->bitmap + bit_of(rows, keys[i]) / WORD_BITS);
}
#endif

/* Return the first entry that may be a key's, and start to fetch it. For a key without a bit, that is the last one. */
TARGET const Entry *KERNEL(first_entry)(const SparseRows *rows, uint64_t key) {
    const size_t bit = bit_of(rows, key);
    const BitmapWord word = rows->bitmap[bit / WORD_BITS];
    const uint32_t is_set = -(word.bits >> bit % WORD_BITS & 1);
    const uint32_t place = word.before + __builtin_popcount(word.bits & ((1u << bit % WORD_BITS) - 1));
    const Entry *entry = rows->entries + ((place & is_set) | (rows->count & ~is_set));
    __builtin_prefetch(entry);
    __builtin_prefetch(entry + 1);
    return entry;
}

/* Whether a key has a row cannot be predicted, so nothing branches on that. The fetches keep a steady distance
 * ahead, since the processor drops those of a long burst. */
TARGET void KERNEL(find_sparse)(const SparseRows *shared, const uint64_t *keys, size_t count, SparseRow *found) {
    const SparseRows rows = *shared;
    const Entry *entries[LEAD];
    fetch_bits(&rows, keys, count < 2 * LEAD ? count : 2 * LEAD);
    for (size_t i = 0; i < count && i < LEAD; i++) entries[i] = KERNEL(first_entry)(&rows, keys[i]);
    for (size_t i = 0; i < count; i++) {
        const Entry *entry = entries[i % LEAD];
        if (i + 2 * LEAD < count) fetch_bits(&rows, keys + i + 2 * LEAD, 1);
        if (i + LEAD < count) entries[i % LEAD] = KERNEL(first_entry)(&rows, keys[i + LEAD]);
        /* Keys that share a bit push the later ones of their word along, seldom by more than one. */
        entry += entry->key < keys[i];
        while (__builtin_expect(entry->key < keys[i], 0)) entry++;
        const SparseRow row = {entry->row.bits & -(uint64_t)(entry->key == keys[i])};
        __builtin_prefetch(pairs_of(&rows, row));
        __builtin_prefetch(pairs_of(&rows, row) + COPIED - 1);
        found[i] = row;
    }
}

/* Add the sum of narrow rows to `out`. */
TARGET void KERNEL(sum_narrow_rows)(const SparseRow *row, size_t count, int shift, int32_t *out) {
    typedef int16_t Shorts __attribute__((vector_size(8), may_alias));
    vector_portable sum = {0};
    for (size_t i = 0; i < count; i++) sum += __builtin_convertvector(*(const Shorts *)(row + i), vector_portable);
    *(vector_portable *)out += sum << shift;
}

TARGET void KERNEL(add_dense_shorts)(
    const int16_t **rows, int count, int width, int shift, const int32_t *start, int32_t *out) {
    int j = 0;
#define TILE(vectors)                                                                                    \
    for (; j + (vectors) * LANES <= width; j += (vectors) * LANES) {                                     \
        lanes sums[vectors] = {0};                                                                       \
        for (int i = 0; i < count; i++)                                                                  \
            for (int k = 0; k < (vectors); k++) sums[k] += LANES_OF_SHORTS(rows[i] + j + k * LANES);     \
        for (int k = 0; k < (vectors); k++) AT(out + j + k * LANES) = AT(start + j + k * LANES) + (sums[k] << shift); \
    }
    TILE(11) TILE(4) TILE(2) TILE(1)
#undef TILE
}

/* out = start + the sum of the rows. Each row is put on every list, and the list of its kind grows. */
TARGET void KERNEL(sum_sparse)(
    const SparseRows *rows, const SparseRow *row, size_t count, const int32_t *start, int32_t *out) {
    const SparseRow *end = row + count;
    const int shift = rows->shift;
    do {
        const int16_t *dense[MOST_DENSE];
        SparseRow narrow[MOST_DENSE];
        Pair listed[2 * MOST_LISTED + COPIED];
        int dense_count = 0, narrow_count = 0, listed_count = 0;
        for (; row < end && dense_count + narrow_count < MOST_DENSE && listed_count < MOST_LISTED; row++) {
            const int is_apart = row->apart.mark == APART, size = row->apart.pairs & -is_apart;
            const Pair *pairs = pairs_of(rows, *row);
            narrow[narrow_count] = *row;
            narrow_count += !is_apart & (row->bits != 0);
            dense[dense_count] = (const int16_t *)pairs;
            dense_count += is_apart & !size;
            int i = 0;
            do memcpy(listed + listed_count + i, pairs + i, COPIED * sizeof(Pair));
            while ((i += COPIED) < size);
            listed_count += size;
        }
        KERNEL(add_dense_shorts)(dense, dense_count, rows->width, shift, start, out);
        if (narrow_count) KERNEL(sum_narrow_rows)(narrow, narrow_count, shift, out);
        for (int i = 0; i < listed_count; i++) out[listed[i].label] += listed[i].value * (1 << shift);
        start = out;
    } while (row < end);
}

/* Finds and sums the weight rows of a Store. It is compiled through lanes.h.
 *
 * Whether a key is present, and how long its row is, cannot be predicted: so nothing here branches on either.
 */
#ifndef SHARDTAG_ROWS
#define SHARDTAG_ROWS
#include <string.h>

enum { DENSE = 0xFFFF, GROUP = 4 /* slots in a cache line */, BATCH = 256, FEW = 4, SPARSE_SIZE = 512 };

typedef struct { uint32_t label; int32_t value; } Weight;
typedef struct { uint32_t offset; uint16_t size, capacity; } Row;
typedef struct { uint64_t key; Row row; } Slot;

/* A hash table of rows. Keys have their homes in the first `homes` of its `size` slots. */
typedef struct { Slot *slots; size_t homes, size; Weight *arena; } Layer;

/* A Store has two layers: the base, and the overlay, whose rows have this bit in their offsets. A layer
 * of size 0 is not searched. */
#define IN_OVERLAY 0x80000000u

static inline Weight *weights_of(const Layer *layers, Row row) {
    return layers[row.offset >> 31].arena + (row.offset & ~IN_OVERLAY);
}

/* The start of a key's group. It rises with the key, so that sorted keys fill the table front to back. */
static inline size_t home(uint64_t key, size_t homes) { return ((key >> 32) * homes) >> 32 & -(size_t)GROUP; }

typedef uint64_t Words __attribute__((vector_size(32), aligned(8), may_alias)); /* two slots */

static inline uint64_t row_bits(const Slot *slot) {
    uint64_t bits;
    memcpy(&bits, &slot->row, sizeof bits);
    return bits;
}

static inline void fetch_rows(const Layer *layers, const Row *rows, size_t count, int width) {
    for (const Row *row = rows; row < rows + count; row++) {
        const int32_t *values = (const int32_t *)weights_of(layers, *row);
        __builtin_prefetch(values);
        __builtin_prefetch(values + 2 * FEW - 1);
        __builtin_prefetch(values + 2 * row->size);
        if (row->capacity == DENSE)
            for (int j = 16; j < width; j += 16) __builtin_prefetch(values + j);
    }
}

static inline void add_sparse(int32_t *out, const Weight *weights, size_t count) {
    for (size_t i = 0; i < count; i++) out[weights[i].label] += weights[i].value;
}
#endif

/* Look for a key in one group. Returns whether it may yet be in a later one. */
TARGET int KERNEL(search_group)(const Slot *group, uint64_t key, const Layer *layers, Row *row) {
    /* Each load of rows is one word ahead of its load of keys, so that a row and its key are in one lane. */
    const uint64_t *words = (const uint64_t *)group;
    const Words first = (Words)(*(const Words *)words == key) & *(const Words *)(words + 1);
    const Words second = (Words)(*(const Words *)(words + 3) == key) & *(const Words *)(words + 4);
    const Words rows = (first & (Words){-1, 0, -1, 0}) | (second & (Words){0, -1, 0, -1});
    const uint64_t found = (rows[0] | rows[2]) | (rows[1] | rows[3]);
    memcpy(row, &found, sizeof found);
    __builtin_prefetch(weights_of(layers, *row));
    return !found & (row_bits(group + GROUP - 1) != 0);
}

/* Look up the keys at `count` places, which this uses up. */
TARGET void KERNEL(find_in)(
    const Layer *layers, const Layer layer, const uint64_t *keys, uint16_t *places, size_t count, Row *rows) {
    const Slot *groups[BATCH];
    size_t waiting = 0;
    for (size_t j = 0; j < count; j++) __builtin_prefetch(groups[j] = layer.slots + home(keys[places[j]], layer.homes));
    for (; count; count = waiting, waiting = 0)
        for (size_t j = 0; j < count; j++) {
            const size_t i = places[waiting] = places[j];
            const Slot *group = groups[j];
            groups[waiting] = group + GROUP < layer.slots + layer.size ? group + GROUP : layer.slots;
            waiting += KERNEL(search_group)(group, keys[i], layers, rows + i);
        }
}

/* Each key's row in the overlay, or failing that in the base. */
TARGET void KERNEL(find_rows)(const Layer *layers, const uint64_t *keys, size_t count, Row *rows) {
    for (size_t first = 0; first < count; first += BATCH) {
        uint16_t places[BATCH];
        size_t size = count - first < BATCH ? count - first : BATCH, missing = size;
        for (size_t i = 0; i < size; i++) places[i] = i;
        if (layers[1].size) {
            KERNEL(find_in)(layers, layers[1], keys + first, places, size, rows + first);
            if (!layers[0].size) continue;
            missing = 0;
            for (size_t i = 0; i < size; i++) {
                places[missing] = i;
                missing += !rows[first + i].capacity;
            }
        }
        KERNEL(find_in)(layers, layers[0], keys + first, places, missing, rows + first);
    }
}

TARGET void KERNEL(add_dense)(int32_t *out, const int32_t *start, const int32_t **rows, int count, int width) {
    int j = 0;
#define TILE(vectors)                                                                     \
    for (; j + (vectors) * LANES <= width; j += (vectors) * LANES) {                      \
        lanes sums[vectors];                                                              \
        for (int k = 0; k < (vectors); k++) sums[k] = AT(start + j + k * LANES);          \
        for (int i = 0; i < count; i++)                                                   \
            for (int k = 0; k < (vectors); k++) sums[k] += AT(rows[i] + j + k * LANES);   \
        for (int k = 0; k < (vectors); k++) AT(out + j + k * LANES) = sums[k];            \
    }
    TILE(8) TILE(4) TILE(3) TILE(2) TILE(1)
#undef TILE
}

/* out = start + the sum of `count` rows. Both are `width` long, a multiple of 8, and may be the same. */
TARGET void KERNEL(sum_rows)(
    const Layer *layers, const Row *rows, size_t count, const int32_t *start, int32_t *out, int width) {
    const Row *row = rows, *end = rows + count;
    do {
        const int32_t *dense[SPARSE_SIZE / FEW];
        Weight sparse[SPARSE_SIZE];
        Row longer[SPARSE_SIZE / FEW];
        int dense_count = 0, sparse_count = 0, longer_count = 0;
        for (const Row *stop = end - row > SPARSE_SIZE / FEW ? row + SPARSE_SIZE / FEW : end; row < stop; row++) {
            const Weight *weights = weights_of(layers, *row);
            dense[dense_count] = (const int32_t *)weights;
            dense_count += row->capacity == DENSE;
            memcpy(sparse + sparse_count, weights, FEW * sizeof(Weight));
            sparse_count += row->size < FEW ? row->size : FEW;
            longer[longer_count] = *row;
            longer_count += row->size > FEW;
        }
        KERNEL(add_dense)(out, start, dense, dense_count, width);
        add_sparse(out, sparse, sparse_count);
        for (int i = 0; i < longer_count; i++)
            add_sparse(out, weights_of(layers, longer[i]) + FEW, longer[i].size - FEW);
        start = out;
    } while (row < end);
}

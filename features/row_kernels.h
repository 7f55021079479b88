/* Finds and sums the weight rows of a Store. It is compiled through lanes.h.
 *
 * Whether a key is present, and how long its row is, cannot be predicted: so nothing here branches on either.
 */
#ifndef SHARDTAG_ROWS
#define SHARDTAG_ROWS
#include <string.h>

enum { DENSE = 0xFFFF, GROUP = 4 /* slots in a cache line */, BATCH = 256, LOOK_AHEAD = 24, FEW = 4, SPARSE_ROOM = 512 };

typedef struct { uint32_t label; int32_t value; } Weight;
typedef struct { uint32_t offset; uint16_t size, capacity; } Row;
typedef struct { uint64_t key; Row row; } Slot;

/* A hash table of rows. Keys have their homes in the first `homes` of its `size` slots. */
typedef struct { Slot *slots; size_t homes, size; Weight *arena; } Layer;

/* A Store has two layers: the base, and the overlay, whose rows have this bit in their offsets. */
#define IN_OVERLAY 0x80000000u

static inline Weight *weights_of(const Layer *layers, Row row) {
    return layers[row.offset >> 31].arena + (row.offset & ~IN_OVERLAY);
}

/* The start of a key's group. It rises with the key, so that sorted keys fill the table front to back. */
static inline size_t home(uint64_t key, size_t homes) { return ((key >> 32) * homes) >> 32 & -(size_t)GROUP; }

static inline uint64_t row_bits(const Slot *slot) {
    uint64_t bits;
    memcpy(&bits, &slot->row, sizeof bits);
    return bits;
}

/* Look for a key in one group. Returns whether it may yet be in a later one. */
static inline int search_group(const Slot *group, uint64_t key, const Weight *arena, Row *row) {
    uint64_t found = 0;
    for (int k = 0; k < GROUP; k++) found |= row_bits(group + k) & -(uint64_t)(group[k].key == key);
    memcpy(row, &found, sizeof found);
    const Weight *weights = arena + ((uint32_t)found & ~IN_OVERLAY);
    __builtin_prefetch(weights);
    __builtin_prefetch(weights + (found >> 63 << 3)); /* a dense row's next line */
    return !found & (row_bits(group + GROUP - 1) != 0);
}

/* Look up the keys at `count` places, which this uses up. */
static inline void find_in(const Layer layer, const uint64_t *keys, uint16_t *places, size_t count, Row *rows) {
    size_t waiting = 0;
    for (size_t j = 0; j < count && j < LOOK_AHEAD; j++) __builtin_prefetch(layer.slots + home(keys[places[j]], layer.homes));
    for (size_t j = 0; j < count; j++) {
        if (j + LOOK_AHEAD < count) __builtin_prefetch(layer.slots + home(keys[places[j + LOOK_AHEAD]], layer.homes));
        size_t i = places[waiting] = places[j];
        waiting += search_group(layer.slots + home(keys[i], layer.homes), keys[i], layer.arena, rows + i);
    }
    for (size_t step = GROUP; waiting; step += GROUP) {
        size_t before = waiting;
        waiting = 0;
        for (size_t j = 0; j < before; j++) {
            size_t i = places[waiting] = places[j], group = home(keys[i], layer.homes) + step;
            group -= group < layer.size ? 0 : layer.size;
            waiting += search_group(layer.slots + group, keys[i], layer.arena, rows + i);
        }
    }
}

/* Each key's row in the overlay, or failing that in the base. */
static inline void find_rows(const Layer *layers, const uint64_t *keys, size_t count, Row *rows) {
    for (size_t first = 0; first < count; first += BATCH) {
        uint16_t places[BATCH];
        size_t size = count - first < BATCH ? count - first : BATCH, missing = size;
        for (size_t i = 0; i < size; i++) places[i] = i;
        if (layers[1].size) {
            find_in(layers[1], keys + first, places, size, rows + first);
            missing = 0;
            for (size_t i = 0; i < size; i++) {
                places[missing] = i;
                missing += !rows[first + i].capacity;
            }
        }
        find_in(layers[0], keys + first, places, missing, rows + first);
    }
}

static inline void fetch_rows(const Layer *layers, const Row *rows, size_t count, int width) {
    for (const Row *row = rows; row < rows + count; row++) {
        const int32_t *values = (const int32_t *)weights_of(layers, *row);
        __builtin_prefetch(values);
        __builtin_prefetch(values + 2 * FEW - 1);
        if (row->capacity == DENSE)
            for (int j = 16; j < width; j += 16) __builtin_prefetch(values + j);
    }
}

static inline void add_sparse(int32_t *out, const Weight *weights, size_t count) {
    for (size_t i = 0; i < count; i++) out[weights[i].label] += weights[i].value;
}
#endif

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
        const int32_t *dense[SPARSE_ROOM / FEW];
        Weight sparse[SPARSE_ROOM];
        Row longer[SPARSE_ROOM / FEW];
        int dense_count = 0, sparse_count = 0, longer_count = 0;
        for (const Row *stop = end - row > SPARSE_ROOM / FEW ? row + SPARSE_ROOM / FEW : end; row < stop; row++) {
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

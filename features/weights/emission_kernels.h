/* Sums each token's rows of Frozen weights in 16 bits, for a search that takes the tokens in order. It is compiled
 * through lanes.h, after frozen_kernels.h.
 *
 * A token passes three stages, each some tokens ahead of the next, so that the waits for memory pass during the search:
 * its buckets are fetched; its rows are found and fetched; they are summed.
 * Some groups of rules give the same keys again and again. A cache keeps their sums, under a hash of those keys.
 * Every stage takes the tokens in order, so a sum is still in the cache for each token that found its hash there.
 */
#include "shardtag/features/weights/shorts_kernels.h"

#ifndef SHARDTAG_EMISSIONS
#define SHARDTAG_EMISSIONS
enum {
    MOST_RULES = 64,
    GROUPS = 2,
    CACHED = 7000,        /* sums: about 2 MB, for the usual number of labels */
    STAGE = 3,            /* tokens from one stage to the next */
    LEAD = 2 * STAGE + 1, /* tokens by which the first stage is ahead of the search */
    TURNS = 8,            /* a power of two above LEAD */
    WIDEST_SUM = IN_ARENA + 1,
};

/* Some rules, by their places among a token's keys. The keys of the first `deciding` decide those of the others. */
typedef struct { int count, deciding, rules[MOST_RULES]; } Group;

/* A token on its way through the stages. */
typedef struct {
    int16_t sums[WIDEST_SUM + 64]; /* a search may read a few vectors past the last label */
    int16_t *cached[GROUPS];
    int missed[GROUPS];
    uint64_t dense, held; /* a bit for each loose rule that has such a row */
    const Bucket *buckets[MOST_RULES];
    Packed found[MOST_RULES];
    Packed members[GROUPS][MOST_RULES];
} __attribute__((aligned(64))) Turn;

typedef struct {
    Turn turns[TURNS];
    uint64_t hashes[CACHED];
    int16_t *cache; /* a sum for each of those */
    Rows rows;
    int rules;
    Group loose, groups[GROUPS]; /* the loose rules are in no group */
} Emissions;
#endif

TARGET INLINE void KERNEL(fetch_token)(Emissions *e, const uint64_t *keys, Turn *turn, const int stride) {
    const Buckets index = e->rows.index;
    for (int i = 0, count = e->loose.count; i < count; i++)
        __builtin_prefetch(turn->buckets[i] = home_bucket(index, keys[e->loose.rules[i]]));
    for (int g = 0; g < GROUPS; g++) {
        const Group *group = e->groups + g;
        uint64_t hash = g + 1;
        for (int i = 0; i < group->deciding; i++) hash = (hash + keys[group->rules[i]]) * 0x9E3779B97F4A7C15;
        const size_t slot = (hash >> 32) * CACHED >> 32;
        turn->cached[g] = e->cache + slot * stride;
        turn->missed[g] = e->hashes[slot] != hash;
        e->hashes[slot] = hash;
        if (turn->missed[g])
            for (int i = 0; i < group->count; i++) fetch_bucket(index, keys[group->rules[i]]);
    }
}

TARGET INLINE void KERNEL(find_token)(Emissions *e, const uint64_t *keys, Turn *turn, const int stride) {
    uint64_t dense = 0, present = 0;
    for (int i = e->loose.count - 1; i >= 0; i--) {
        const uint64_t key = keys[e->loose.rules[i]];
        const Slots values = MATCHING(bucket_from(turn->buckets[i], key), key);
        const Packed row = turn->found[i] = (Packed){(values[0] | values[2]) | (values[1] | values[3])};
        dense = 2 * dense + (row.dense.mark == IN_ARENA);
        present = 2 * present + (row.bits != 0);
    }
    turn->dense = dense, turn->held = present & ~dense;
    for (; dense; dense &= dense - 1) {
        const int8_t *layer = e->rows.arena + (size_t)turn->found[__builtin_ctzll(dense)].dense.first * stride;
        for (int j = 0; j < stride; j += 64) __builtin_prefetch(layer + j);
    }
    for (int g = 0; g < GROUPS; g++) {
        const Group *group = e->groups + g;
        for (int j = 0; j < stride; j += 32) __builtin_prefetch(turn->cached[g] + j);
        if (!turn->missed[g]) continue;
        for (int i = 0; i < group->count; i++) turn->members[g][i].bits = value_in(e->rows.index, keys[group->rules[i]]);
        fetch_layers(&e->rows, turn->members[g], group->count);
    }
}

TARGET INLINE void KERNEL(add_layered)(const int8_t *arena, Packed row, shorts *sums, const int stride) {
    const int8_t *layer = arena + (size_t)row.dense.first * stride;
    int layers = row.dense.layers;
    do {
        EACH_VECTOR(k, stride) sums[k] += KERNEL(of_bytes)(layer + k * SHORTS);
        layer += stride;
    } while (__builtin_expect(--layers, 0));
}

TARGET INLINE void KERNEL(add_held)(const Packed *row, int16_t *sums) {
    for (int k = 0; k < HELD; k++) sums[row->held[k].label] += row->held[k].value;
}

TARGET INLINE void KERNEL(sum_group)(const int8_t *arena, const Packed *found, int count, int16_t *out, const int stride) {
    shorts sums[WIDEST_SUM / SHORTS];
    EACH_VECTOR(k, stride) sums[k] = (shorts){0};
    for (int i = 0; i < count; i++)
        if (layers_of(found[i])) KERNEL(add_layered)(arena, found[i], sums, stride);
    EACH_VECTOR(k, stride) SHORTS_AT(out + k * SHORTS) = sums[k];
    for (int i = 0; i < count; i++)
        if (!layers_of(found[i])) KERNEL(add_held)(found + i, out);
}

TARGET INLINE void KERNEL(sum_token)(Emissions *e, Turn *turn, const int stride) {
    const int8_t *arena = e->rows.arena;
    shorts sums[WIDEST_SUM / SHORTS];
    EACH_VECTOR(k, stride) sums[k] = (shorts){0};
    for (int g = 0; g < GROUPS; g++) {
        if (turn->missed[g]) KERNEL(sum_group)(arena, turn->members[g], e->groups[g].count, turn->cached[g], stride);
        EACH_VECTOR(k, stride) sums[k] += SHORTS_AT(turn->cached[g] + k * SHORTS);
    }
    for (uint64_t left = turn->dense; left; left &= left - 1)
        KERNEL(add_layered)(arena, turn->found[__builtin_ctzll(left)], sums, stride);
    EACH_VECTOR(k, stride) SHORTS_AT(turn->sums + k * SHORTS) = sums[k];
    for (uint64_t left = turn->held; left; left &= left - 1) KERNEL(add_held)(turn->found + __builtin_ctzll(left), turn->sums);
}

TARGET INLINE void KERNEL(run_stages)(Emissions *e, const uint64_t *keys, size_t length, ptrdiff_t token, const int stride) {
    const size_t summed = token + 1, found = summed + STAGE, fetched = found + STAGE;
    if (summed < length) KERNEL(sum_token)(e, e->turns + summed % TURNS, stride);
    if (fetched < length) KERNEL(fetch_token)(e, keys + fetched * e->rules, e->turns + fetched % TURNS, stride);
    if (found < length) KERNEL(find_token)(e, keys + found * e->rules, e->turns + found % TURNS, stride);
}

/* Make ready the sums of the token after this one. Call it for every token of a sentence, from -LEAD on. */
TARGET void KERNEL(sum_next)(Emissions *e, const uint64_t *keys, size_t length, ptrdiff_t token) {
#define CASE(vectors) case vectors: KERNEL(run_stages)(e, keys, length, token, 16 * (vectors)); break;
    switch (e->rows.stride / 16) {
        CASE(1) CASE(2) CASE(3) CASE(4) CASE(5) CASE(6) CASE(7) CASE(8)
        CASE(9) CASE(10) CASE(11) CASE(12) CASE(13) CASE(14) CASE(15) CASE(16)
    }
#undef CASE
}

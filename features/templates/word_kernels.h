/* Adds the sums of words (see word_table.pyx). It is compiled through lanes.h. */
#ifndef SHARDTAG_WORDS
#define SHARDTAG_WORDS
#include <stddef.h>
#include <string.h>

typedef int16_t Sums __attribute__((vector_size(32), aligned(2), may_alias));

static inline uint64_t folded_product(uint64_t a, uint64_t b) {
    const __uint128_t product = (__uint128_t)a * b;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

/* Hashes eight characters at a time, so that most words take no branch. It reads up to eight past the end. */
static inline uint64_t word_key(const uint32_t *text, size_t length) {
    static const uint32_t masks[16] = {~0u, ~0u, ~0u, ~0u, ~0u, ~0u, ~0u, ~0u};
    uint64_t key = length, pairs[4], kept[4];
    for (;; text += 8, length -= 8) {
        memcpy(pairs, text, sizeof pairs);
        memcpy(kept, masks + 8 - (length < 8 ? length : 8), sizeof kept);
        key = folded_product((pairs[0] & kept[0]) ^ 0x9E3779B97F4A7C15, (pairs[1] & kept[1]) ^ 0xD6E8FEB86659FD93) +
              folded_product((pairs[2] & kept[2]) ^ 0xA0761D6478BD642F, (pairs[3] & kept[3]) ^ 0xE7037ED1A0B428DB) +
              folded_product(key ^ 0x8EBC6AF09C88C6E3, 0x589965CC75374CC3);
        if (length <= 8) return key;
    }
}
#endif

/* Add each entry's first `size` numbers to `sums`, one `stride` further on for each. */
TARGET void KERNEL(add_entries)(int16_t *const *entries, size_t count, int size, int stride, int16_t *sums) {
    for (size_t i = 0; i < count; i++, sums += stride) {
        const int16_t *entry = entries[i];
        for (int j = 0; j < size; j += 16) *(Sums *)(sums + j) += *(const Sums *)(entry + j);
    }
}

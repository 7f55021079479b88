/* Works on `shorts`: a vector of SHORTS 16-bit integers. It is compiled through lanes.h. */
#ifndef SHARDTAG_SHORTS
#define SHARDTAG_SHORTS
#include <string.h>

/* An array of vectors stays in registers only if each loop over it has a constant bound, and is unrolled before GCC
 * can make it a call of memset or memcpy. */
#define INLINE __attribute__((always_inline))
#define EACH_VECTOR(k, numbers) _Pragma("GCC unroll 32") for (int k = 0; k < (numbers) / SHORTS; k++)
#define shorts KERNEL(shorts)
#define SHORTS ((int)(sizeof(shorts) / sizeof(int16_t)))
#define SHORTS_AT(pointer) (*(shorts *)(pointer))

typedef int16_t shorts_portable __attribute__((vector_size(16), aligned(2), may_alias));
typedef int8_t HalfBytes __attribute__((vector_size(8), aligned(1), may_alias));
#define of_bytes_portable(bytes) __builtin_convertvector(*(const HalfBytes *)(bytes), shorts_portable)

static inline shorts_portable higher_portable(shorts_portable a, shorts_portable b) { return (a & (a > b)) | (b & ~(a > b)); }
static inline shorts_portable lower_portable(shorts_portable a, shorts_portable b) { return (a & (a < b)) | (b & ~(a < b)); }

static inline int16_t highest_portable(shorts_portable values) {
    int16_t best = values[0];
    for (int k = 1; k < 8; k++) best = values[k] > best ? values[k] : best;
    return best;
}

/* A bit for each lane of two comparisons. */
static inline uint64_t truths_portable(shorts_portable a, shorts_portable b) {
    const shorts_portable bit = {1, 2, 4, 8, 16, 32, 64, 128}, both = (a & bit) | (b & (bit << 8));
    uint64_t halves[2];
    memcpy(halves, &both, sizeof both);
    return (halves[0] | halves[1]) * 0x0001000100010001 >> 48;
}

#if defined(__x86_64__)
typedef int16_t shorts_avx2 __attribute__((vector_size(32), aligned(2), may_alias));
#define of_bytes_avx2(bytes) ((shorts_avx2)_mm256_cvtepi8_epi16(_mm_loadu_si128((const __m128i *)(bytes))))
#define higher_avx2(a, b) ((shorts_avx2)_mm256_max_epi16((__m256i)(a), (__m256i)(b)))
#define lower_avx2(a, b) ((shorts_avx2)_mm256_min_epi16((__m256i)(a), (__m256i)(b)))

/* The one instruction for this finds the least unsigned number, so the order is turned round before and after. */
QUALIFIERS_avx2 int16_t highest_avx2(shorts_avx2 values) {
    const __m128i low = _mm256_castsi256_si128((__m256i)values), high = _mm256_extracti128_si256((__m256i)values, 1);
    return _mm_cvtsi128_si32(_mm_minpos_epu16(_mm_max_epi16(low, high) ^ _mm_set1_epi16(INT16_MAX))) ^ INT16_MAX;
}

QUALIFIERS_avx2 uint64_t truths_avx2(shorts_avx2 a, shorts_avx2 b) {
    return (uint32_t)_mm256_movemask_epi8(_mm256_permute4x64_epi64(_mm256_packs_epi16((__m256i)a, (__m256i)b), 0xD8));
}
#endif
#endif

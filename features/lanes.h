/* Compiles the file named by KERNELS twice, for AVX2 and portably, and picks one at run time.
 *
 * A kernel file names its functions KERNEL(name) and works on `lanes`: LANES 32-bit integers.
 * Callers write DISPATCH(name, arguments). Integer sums and maxima are exact, so both paths agree.
 */
#ifndef SHARDTAG_LANES_H
#define SHARDTAG_LANES_H
#include <stdint.h>
#include <stdlib.h>

/* Each of these names stands for that of the current PATH: KERNEL(max) is max_portable or max_avx2. */
#define PASTE(name, path) name##_##path
#define ON_PATH(name, path) PASTE(name, path)
#define KERNEL(name) ON_PATH(name, PATH)
#define TARGET KERNEL(QUALIFIERS)
#define lanes KERNEL(vector)
#define LANE_MAX(a, b) KERNEL(max)(a, b)
#define LANE_MIN(a, b) KERNEL(min)(a, b)
#define LANE_BITS(truth) KERNEL(bits)(truth)
#define LANES_OF_SHORTS(pointer) KERNEL(of_shorts)(pointer)
#define LANES ((int)(sizeof(lanes) / sizeof(int32_t)))
#define AT(pointer) (*(lanes *)(pointer))
#define SPREAD(value) ((lanes){0} + (value))

#define QUALIFIERS_portable static inline
typedef int32_t vector_portable __attribute__((vector_size(16), aligned(4), may_alias));
#define PATH portable
TARGET lanes max_portable(lanes a, lanes b) { return (a & (a > b)) | (b & ~(a > b)); }
TARGET lanes min_portable(lanes a, lanes b) { return (a & (a < b)) | (b & ~(a < b)); }
TARGET lanes of_shorts_portable(const int16_t *shorts) { return (lanes){shorts[0], shorts[1], shorts[2], shorts[3]}; }
TARGET unsigned bits_portable(lanes truth) { return (truth[0] & 1) | (truth[1] & 2) | (truth[2] & 4) | (truth[3] & 8); }
#undef PATH

#if defined(__x86_64__)
#include <immintrin.h>
#define QUALIFIERS_avx2 static inline __attribute__((target("avx2")))
typedef int32_t vector_avx2 __attribute__((vector_size(32), aligned(4), may_alias));
#define max_avx2(a, b) ((lanes)_mm256_max_epi32((__m256i)(a), (__m256i)(b)))
#define min_avx2(a, b) ((lanes)_mm256_min_epi32((__m256i)(a), (__m256i)(b)))
#define bits_avx2(truth) ((unsigned)_mm256_movemask_ps((__m256)(truth)))
#define of_shorts_avx2(shorts) ((lanes)_mm256_cvtepi16_epi32(_mm_loadu_si128((const __m128i *)(shorts))))
static int use_avx2;
__attribute__((constructor)) static void choose_path(void) {
    const char *portable = getenv("SHARDTAG_PORTABLE");
    __builtin_cpu_init();
    use_avx2 = __builtin_cpu_supports("avx2") && !(portable && *portable == '1');
}
#define DISPATCH(name, ...) (use_avx2 ? name##_avx2(__VA_ARGS__) : name##_portable(__VA_ARGS__))
#else
static const int use_avx2 = 0;
#define DISPATCH(name, ...) name##_portable(__VA_ARGS__)
#endif
#endif

#define PATH portable
#include KERNELS
#undef PATH
#if defined(__x86_64__)
#define PATH avx2
#include KERNELS
#undef PATH
#endif
#undef KERNELS

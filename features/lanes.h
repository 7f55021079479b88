/* Compiles the file named by KERNELS twice, for AVX2 and portably, and picks one at run time.
 *
 * A kernel file names its functions KERNEL(name) and works on `lanes`: LANES 32-bit integers.
 * Callers write DISPATCH(name, arguments). Integer sums and maxima are exact, so both paths agree.
 */
#ifndef SHARDTAG_LANES_H
#define SHARDTAG_LANES_H
#include <stdint.h>
#include <stdlib.h>

typedef int32_t lanes4 __attribute__((vector_size(16), aligned(4), may_alias));
typedef int32_t lanes8 __attribute__((vector_size(32), aligned(4), may_alias));
#define AT(pointer) (*(lanes *)(pointer))
#define SPREAD(value) ((lanes){0} + (value))

static inline lanes4 max4(lanes4 a, lanes4 b) { return (a & (a > b)) | (b & ~(a > b)); }
static inline lanes4 min4(lanes4 a, lanes4 b) { return (a & (a < b)) | (b & ~(a < b)); }
static inline unsigned bits4(lanes4 truth) {
    return (truth[0] & 1) | (truth[1] & 2) | (truth[2] & 4) | (truth[3] & 8);
}

#if defined(__x86_64__)
#include <immintrin.h>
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

#define LANES 4
#define lanes lanes4
#define KERNEL(name) name##_portable
#define TARGET static inline
#define LANE_MAX max4
#define LANE_MIN min4
#define LANE_BITS bits4
#include KERNELS
#undef LANES
#undef lanes
#undef KERNEL
#undef TARGET
#undef LANE_MAX
#undef LANE_MIN
#undef LANE_BITS

#if defined(__x86_64__)
#define LANES 8
#define lanes lanes8
#define KERNEL(name) name##_avx2
#define TARGET static inline __attribute__((target("avx2")))
#define LANE_MAX(a, b) ((lanes)_mm256_max_epi32((__m256i)(a), (__m256i)(b)))
#define LANE_MIN(a, b) ((lanes)_mm256_min_epi32((__m256i)(a), (__m256i)(b)))
#define LANE_BITS(truth) ((unsigned)_mm256_movemask_ps((__m256)(truth)))
#include KERNELS
#undef LANES
#undef lanes
#undef KERNEL
#undef TARGET
#undef LANE_MAX
#undef LANE_MIN
#undef LANE_BITS
#endif
#undef KERNELS

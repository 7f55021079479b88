/* Makes Viterbi's forward pass over labels in the order M, E, S, B (see chain.pyx). It is compiled through lanes.h.
 *
 * `inner` is the number of kinds with M, E and B labels. The `outer` labels from `inner` on close a
 * segment, and as many from 2 * inner on open one. Any opener may follow any closer.
 */
#ifndef SHARDTAG_TRANSITIONS
#define SHARDTAG_TRANSITIONS
/* With weights within 2^26, these bounds keep every sum below within 32 bits. */
#define SCORE_FLOOR (-(1 << 30))
#define LEAST_EMISSION (-(1 << 29))
#define MOST_EMISSION (1 << 27)
#define FEW_CLOSERS 24

typedef struct {
    int inner, outer, labels, width, stride;
    int32_t *across;   /* [closer][opener], rows `stride` apart */
    int32_t *backward; /* [opener][closer] */
    int32_t *within;   /* four rows, `stride` apart: M to M, B to M, M to E, B to E */
    int32_t *gains;    /* [a][b]: at least what closer b can gain on closer a in one transition */
    char *gains_known; /* for each row of `gains` */
    int32_t *highest;  /* for each closer, bounds of its transitions: they stand in for `gains` if that is NULL */
    int32_t *lowest;
    int32_t *arrivals; /* scratch: a score for each label */
    int32_t *rivals;   /* scratch: closers that may win */
} Transitions;

static inline void forward_start(const Transitions *t) {
    for (int j = 0; j < t->width; j++) t->arrivals[j] = j < 2 * t->inner ? SCORE_FLOOR : 0;
}
#endif

#include "shardtag/decoding/chains/argmax_kernels.h"

TARGET const int32_t *KERNEL(gains_on)(const Transitions *t, int leader) {
    int32_t *gains = t->gains + (size_t)leader * t->stride;
    if (!t->gains_known[leader]) {
        for (int i = 0; i < t->outer; i += LANES) {
            lanes most = SPREAD(INT32_MIN);
            for (const int32_t *row = t->backward; row < t->backward + (size_t)t->outer * t->stride; row += t->stride)
                most = LANE_MAX(most, AT(row + i) - row[leader]);
            AT(gains + i) = most;
        }
        t->gains_known[leader] = 1;
    }
    return gains;
}

/* Each opener's best score over all closers, skipping those that cannot catch up with the leader. */
TARGET void KERNEL(cross_boundary)(const Transitions *t, const int32_t *closers, int32_t *openers) {
    const int outer = t->outer, stride = t->stride, leader = KERNEL(best_of)(closers, NULL, outer);
    const int32_t *gains = t->gains ? KERNEL(gains_on)(t, leader) : t->highest, *across = t->across;
    int32_t *rivals = t->rivals;
    const lanes lead = SPREAD(closers[leader]), least = lead + (t->gains ? 0 : t->lowest[leader]);
    int count = 0, j = 0;
    for (int i = 0; i < outer; i += 64) {
        uint64_t alive = 0;
        for (int k = 0; k < 64 && i + k < outer; k += LANES)
            alive |= (uint64_t)LANE_BITS(AT(closers + i + k) + AT(gains + i + k) > least) << k;
        if (outer - i < 64) alive &= ((uint64_t)1 << (outer - i)) - 1;
        for (; alive; alive &= alive - 1) rivals[count++] = i + __builtin_ctzll(alive);
    }
#define TILE(vectors)                                                                          \
    for (; j + (vectors) * LANES <= stride; j += (vectors) * LANES) {                          \
        lanes best[vectors];                                                                   \
        const int32_t *row = across + (size_t)leader * stride + j;                             \
        for (int k = 0; k < (vectors); k++) best[k] = lead + AT(row + k * LANES);              \
        for (int r = 0; r < count; r++) {                                                      \
            const lanes score = SPREAD(closers[rivals[r]]);                                    \
            row = across + (size_t)rivals[r] * stride + j;                                     \
            for (int k = 0; k < (vectors); k++)                                                \
                best[k] = LANE_MAX(best[k], score + AT(row + k * LANES));                      \
        }                                                                                      \
        for (int k = 0; k < (vectors); k++) AT(openers + j + k * LANES) = best[k];             \
    }
    TILE(10) TILE(6) TILE(3) TILE(1)
#undef TILE
}

/* The same for at most FEW_CLOSERS, among which it costs more to find the rivals than to try them all. */
TARGET void KERNEL(cross_few)(const Transitions *t, const int32_t *closers, int32_t *openers) {
    const int outer = t->outer, stride = t->stride;
#define ALL(size)                                                                                        \
    if (stride == (size)) {                                                                              \
        lanes best[(size) / LANES];                                                                      \
        const int32_t *row = t->across;                                                                  \
        for (int k = 0; k < (size) / LANES; k++) best[k] = SPREAD(INT32_MIN);                            \
        for (int i = 0; i < outer; i++, row += (size))                                                   \
            for (int k = 0; k < (size) / LANES; k++)                                                     \
                best[k] = LANE_MAX(best[k], SPREAD(closers[i]) + AT(row + k * LANES));                   \
        for (int k = 0; k < (size) / LANES; k++) AT(openers + k * LANES) = best[k];                      \
    }
    ALL(8) ALL(16) ALL(FEW_CLOSERS)
#undef ALL
}

/* Turn a token's emission scores into the scores of the best paths to each label, in place, and return their
 * maximum. That is the next token's `shift`, which is taken off so that lines of any length fit. */
TARGET int32_t KERNEL(forward_step)(const Transitions *t, int32_t *row, int32_t shift) {
    const int inner = t->inner, width = t->width, labels = t->labels, stride = t->stride;
    int32_t *arrivals = t->arrivals;
    lanes highest = SPREAD(SCORE_FLOOR);
    for (int j = 0; j < width; j += LANES) {
        lanes emission = LANE_MIN(LANE_MAX(AT(row + j), SPREAD(LEAST_EMISSION)), SPREAD(MOST_EMISSION));
        lanes score = LANE_MAX(AT(arrivals + j) - shift + emission, SPREAD(SCORE_FLOOR));
        AT(row + j) = score;
        highest = LANE_MAX(highest, j + LANES <= labels ? score : KERNEL(first_lanes)(score, labels - j));
    }
    /* Each run spills into the next, which is written after it. */
    for (int run = 0; run < 2; run++) {
        const int32_t *from_middle = t->within + 2 * run * stride, *from_beginning = from_middle + stride;
        for (int j = 0; j < inner; j += LANES)
            AT(arrivals + run * inner + j) = LANE_MAX(AT(row + j) + AT(from_middle + j),
                                                      AT(row + labels - inner + j) + AT(from_beginning + j));
    }
    if (stride <= FEW_CLOSERS) KERNEL(cross_few)(t, row + inner, arrivals + 2 * inner);
    else KERNEL(cross_boundary)(t, row + inner, arrivals + 2 * inner);
    return KERNEL(highest_lane)(highest);
}

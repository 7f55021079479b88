/* Makes the search of segments.pyx. It is compiled through lanes.h.
 *
 * A token's row of scores has the runs M, E, S and B, each padded to `run` places. So the closers (E and S) and the
 * openers (S and B) have 2 * run places each.
 */
#include "shardtag/features/weights/emission_kernels.h"

#ifndef SHARDTAG_SEGMENTS
#define SHARDTAG_SEGMENTS
enum {
    SCORE_LIMIT = 1 << 13, /* scores stay within it, and a token adds less than twice as much, so nothing overflows */
    FLOOR = -SCORE_LIMIT,
    LONGEST_RUN = 64,
};

typedef struct {
    Emissions *emissions;
    int run, firsts[4];      /* the first label of each run */
    int16_t largest;         /* no transition is higher */
    const int16_t *within;   /* four runs: M to M, B to M, M to E, B to E */
    const int16_t *across;   /* [closer][opener] */
    const int16_t *backward; /* [opener][closer] */
    const int16_t *gains;    /* [a][b]: the most that closer b can gain on closer a in one transition; 1 if b is a */
    const int16_t *ceilings; /* a row for each mask: the FLOOR for padding and for a masked label */
} Segments;

typedef struct {
    ptrdiff_t length;
    const uint64_t *keys;
    const int32_t *masks; /* the number of each token's, or NULL for mask 0 */
    int16_t *scores;      /* a row for each token */
} Sentence;

/* A set of closers, as bits. */
typedef struct { uint64_t low, high; } Closers;

static inline int first_closer(Closers set) {
    const uint64_t is_high = -(uint64_t)!set.low;
    return (is_high & 64) + __builtin_ctzll(set.low | (set.high & is_high));
}

static inline Closers without_first(Closers set) {
    return (Closers){set.low & (set.low - 1), set.high & (set.high - !set.low)};
}
#endif

/* The closers whose score is above a bound. */
TARGET INLINE Closers KERNEL(above)(const shorts *scores, int16_t bound, const int run) {
    uint64_t words[2] = {0, 0};
    for (int k = 0; k < 2 * run / SHORTS; k += 2)
        words[k * SHORTS / 64] |= KERNEL(truths)(scores[k] > bound, scores[k + 1] > bound) << (k * SHORTS % 64);
    return (Closers){words[0], words[1]};
}

/* The first closer with the highest score. */
TARGET INLINE int KERNEL(best_closer)(const shorts *scores, const int run) {
    shorts best = scores[0];
    for (int k = 1; k < 2 * run / SHORTS; k++) best = KERNEL(higher)(best, scores[k]);
    return first_closer(KERNEL(above)(scores, KERNEL(highest)(best) - 1, run));
}

/* Write the scores of the best paths to a token's labels, less `shift`, and return the highest: the next `shift`. */
TARGET INLINE int16_t KERNEL(arrive)(
    const Segments *s, const int16_t *arrivals, int16_t shift, size_t token, int mask, int16_t *row, const int run) {
    const int16_t *sums = s->emissions->turns[token % TURNS].sums, *ceilings = s->ceilings + (size_t)mask * 4 * run;
    const shorts floor = (shorts){0} + (int16_t)FLOOR;
    shorts best = floor;
    for (int part = 0; part < 4; part++)
        for (int j = 0, first = s->firsts[part]; j < run; j += SHORTS) {
            const int place = part * run + j;
            const shorts score = SHORTS_AT(sums + first + j) - shift + SHORTS_AT(arrivals + place);
            SHORTS_AT(row + place) = KERNEL(lower)(KERNEL(higher)(score, floor), SHORTS_AT(ceilings + place));
            best = KERNEL(higher)(best, SHORTS_AT(row + place));
        }
    return KERNEL(highest)(best);
}

/* The leading closer and those that can catch up with it. There are none if all are on the floor, as within a number. */
TARGET INLINE Closers KERNEL(rivals)(const Segments *s, const int16_t *closers, const int run) {
    const int leader = KERNEL(best_closer)((const shorts *)closers, run);
    const int16_t *gains = s->gains + leader * 2 * run;
    shorts hopes[2 * LONGEST_RUN / SHORTS];
    for (int j = 0; j < 2 * run; j += SHORTS) hopes[j / SHORTS] = SHORTS_AT(closers + j) + SHORTS_AT(gains + j);
    return KERNEL(above)(hopes, closers[leader] > FLOOR ? closers[leader] : INT16_MAX, run);
}

/* Write the best scores of arriving at the next token's labels. */
TARGET INLINE void KERNEL(leave)(const Segments *s, const int16_t *row, Closers rivals, int16_t *arrivals, const int run) {
    for (int part = 0; part < 2; part++) {
        const int16_t *from_middle = s->within + 2 * part * run, *from_beginning = from_middle + run;
        for (int j = 0; j < run; j += SHORTS)
            SHORTS_AT(arrivals + part * run + j) = KERNEL(higher)(
                SHORTS_AT(row + j) + SHORTS_AT(from_middle + j), SHORTS_AT(row + 3 * run + j) + SHORTS_AT(from_beginning + j));
    }
    shorts best[2 * LONGEST_RUN / SHORTS];
    const int16_t least = rivals.low | rivals.high ? INT16_MIN : FLOOR + s->largest;
    EACH_VECTOR(k, 2 * run) best[k] = (shorts){0} + least;
    for (; rivals.low | rivals.high; rivals = without_first(rivals)) {
        const int closer = first_closer(rivals);
        const int16_t *onward = s->across + closer * 2 * run;
        EACH_VECTOR(k, 2 * run)
            best[k] = KERNEL(higher)(best[k], SHORTS_AT(onward + k * SHORTS) + row[run + closer]);
    }
    EACH_VECTOR(k, 2 * run) SHORTS_AT(arrivals + 2 * run + k * SHORTS) = best[k];
}

/* Write the sentence's scores, and return whether they stayed below the limit. It never stops early, since the cache
 * has promised sums that the last stage has yet to make. */
TARGET INLINE int KERNEL(forward)(const Segments *s, const Sentence *sentence, const int run) {
    const ptrdiff_t length = sentence->length;
    int16_t arrivals[4 * LONGEST_RUN] __attribute__((aligned(64))), shift = 0;
    int fits = 1;
    for (int j = 0; j < 4 * run; j++) arrivals[j] = j < 2 * run ? 2 * FLOOR : 0;
    for (ptrdiff_t token = -LEAD; token < 0; token++) KERNEL(sum_next)(s->emissions, sentence->keys, length, token);
    for (ptrdiff_t token = 0; token < length; token++) {
        int16_t *row = sentence->scores + token * 4 * run;
        shift = KERNEL(arrive)(s, arrivals, shift, token, sentence->masks ? sentence->masks[token] : 0, row, run);
        fits &= shift < SCORE_LIMIT;
        const Closers rivals = KERNEL(rivals)(s, row + run, run);
        KERNEL(sum_next)(s->emissions, sentence->keys, length, token); /* here it overlaps the wait for the rivals */
        KERNEL(leave)(s, row, rivals, arrivals, run);
    }
    return fits;
}

/* Write the best path, and return whether it keeps above the floor. Ties go to the lower label. */
TARGET INLINE int KERNEL(trace)(const Segments *s, const Sentence *sentence, uint16_t *path, const int run) {
    ptrdiff_t token = sentence->length - 1;
    const int16_t *row = sentence->scores + token * 4 * run;
    for (unsigned place = run + KERNEL(best_closer)((const shorts *)(row + run), run); row[place] > FLOOR; token--) {
        const int part = place / run, kind = place % run, opens = part >= 2;
        path[token] = s->firsts[part] + kind;
        if (!token) return opens;
        row -= 4 * run;
        if (opens) {
            const int16_t *onward = s->backward + (place - 2 * run) * 2 * run;
            shorts scores[2 * LONGEST_RUN / SHORTS];
            for (int j = 0; j < 2 * run; j += SHORTS) scores[j / SHORTS] = SHORTS_AT(row + run + j) + SHORTS_AT(onward + j);
            place = run + KERNEL(best_closer)(scores, run);
        } else {
            const int16_t *from_middle = s->within + 2 * part * run, *from_beginning = from_middle + run;
            place = kind + 3 * run * (row[kind] + from_middle[kind] < row[3 * run + kind] + from_beginning[kind]);
        }
    }
    return 0;
}

/* Write the best path of a sentence that is not empty. Return 0 if 16 bits cannot tell which that is. */
TARGET int KERNEL(search_segments)(const Segments *s, const Sentence *sentence, uint16_t *path) {
#define CASE(run) case run: return KERNEL(forward)(s, sentence, run) && KERNEL(trace)(s, sentence, path, run);
    switch (s->run) { CASE(16) CASE(32) CASE(48) CASE(64) }
#undef CASE
    return 0;
}

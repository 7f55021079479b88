/* Works on the rows of scores of a parser's moves. It is compiled through lanes.h. */

/* out = the sum of `count` rows, which start at these offsets into `sums`. `width` is a multiple of 8. */
TARGET void KERNEL(sum_at)(const int32_t *sums, const uint32_t *offsets, int count, int width, int32_t *out) {
    int j = 0;
#define TILE(vectors)                                                                             \
    for (; j + (vectors) * LANES <= width; j += (vectors) * LANES) {                              \
        lanes totals[vectors] = {0};                                                              \
        for (int i = 0; i < count; i++)                                                           \
            for (int k = 0; k < (vectors); k++) totals[k] += AT(sums + offsets[i] + j + k * LANES); \
        for (int k = 0; k < (vectors); k++) AT(out + j + k * LANES) = totals[k];                  \
    }
    TILE(11) TILE(4) TILE(2) TILE(1)
#undef TILE
}

TARGET void KERNEL(add_to_each)(int32_t *scores, int count, int32_t added) {
    for (int i = 0; i < count; i++) scores[i] += added;
}

/* Set all but the highest scores to the least integer. */
TARGET void KERNEL(keep_best)(int32_t *scores, int count) {
    int32_t best = INT32_MIN;
    for (int i = 0; i < count; i++) best = scores[i] > best ? scores[i] : best;
    for (int i = 0; i < count; i++) scores[i] = scores[i] == best ? best : INT32_MIN;
}

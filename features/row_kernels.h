/* Summing dense weight rows. Compiled through lanes.h. */

/* out = start + the sum of `count` rows, all `width` long, a multiple of 8. */
TARGET void KERNEL(sum_rows)(int32_t *out, const int32_t *start, const int32_t **rows, int count, int width) {
    int j = 0;
    for (; j + 4 * LANES <= width; j += 4 * LANES) {
        lanes sums[4];
        for (int k = 0; k < 4; k++) sums[k] = AT(start + j + k * LANES);
        for (int i = 0; i < count; i++)
            for (int k = 0; k < 4; k++) sums[k] += AT(rows[i] + j + k * LANES);
        for (int k = 0; k < 4; k++) AT(out + j + k * LANES) = sums[k];
    }
    for (; j < width; j += LANES) {
        lanes sum = AT(start + j);
        for (int i = 0; i < count; i++) sum += AT(rows[i] + j);
        AT(out + j) = sum;
    }
}

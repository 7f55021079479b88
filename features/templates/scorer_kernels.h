/* Adds rows of Frozen weights to the 16-bit sums of tokens (see word_scorer.pyx). It is compiled through lanes.h. */

/* Add each key's row to the sums of its token. The keys' buckets are being fetched. */
TARGET void KERNEL(add_found)(
    const Rows *weights, int narrow, const uint64_t *keys, const uint32_t *tokens, size_t count, int16_t *sums) {
    const Rows rows = *weights;
    const size_t stride = rows.stride;
    for (size_t first = 0; first < count; first += 64) {
        /* Where a row is cannot be predicted, so each kind has a set of bits. */
        Packed found[64];
        uint64_t present = 0, dense = 0;
        for (size_t i = 0; i < 64 && first + i < count; i++) {
            const uint64_t key = keys[first + i];
            const Bucket *bucket = bucket_from(home_bucket(rows.index, key), key);
            const Slots values = MATCHING(bucket, key);
            const Packed row = {(values[0] | values[2]) | (values[1] | values[3])};
            found[i] = row;
            present |= (uint64_t)(row.bits != 0) << i;
            dense |= (uint64_t)(row.dense.mark == IN_ARENA) << i;
        }
        if (narrow) dense = 0;
        for (uint64_t left = dense; left; left &= left - 1) {
            const int8_t *layer = rows.arena + found[__builtin_ctzll(left)].dense.first * stride;
            __builtin_prefetch(layer);
            __builtin_prefetch(layer + stride - 1);
        }
        for (uint64_t left = present & ~dense; left; left &= left - 1) {
            const Packed row = found[__builtin_ctzll(left)];
            int16_t *out = sums + tokens[first + __builtin_ctzll(left)] * stride;
            for (int k = 0; k < HELD; k++)
                if (narrow) out[k] += row.narrow[k];
                else out[row.held[k].label] += row.held[k].value;
        }
        for (uint64_t left = dense; left; left &= left - 1) {
            const Packed row = found[__builtin_ctzll(left)];
            int16_t *out = sums + tokens[first + __builtin_ctzll(left)] * stride;
            const int8_t *layer = rows.arena + row.dense.first * stride;
            for (int i = 0; i < row.dense.layers; i++, layer += stride)
                for (size_t k = 0; k < stride; k += 16) *(Shorts *)(out + k) += KERNEL(widened)(layer + k);
        }
    }
}

/* Add the sums of some tokens to their scores, and clear them. */
TARGET void KERNEL(move_sums)(const Rows *rows, int16_t *sums, size_t count, int32_t *scores) {
    const int width = rows->width, stride = rows->stride, shift = rows->shift;
    for (size_t i = 0; i < count; i++)
        for (int j = 0; j < width; j += LANES) AT(scores + i * width + j) += LANES_OF_SHORTS(sums + i * stride + j) << shift;
    memset(sums, 0, count * stride * sizeof *sums);
}

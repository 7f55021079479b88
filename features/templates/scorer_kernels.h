/* Adds rows of Frozen weights to the 16-bit sums of tokens (see word_scorer.pyx). It is compiled through lanes.h. */
#ifndef SHARDTAG_SCORER
#define SHARDTAG_SCORER
enum { SORTED = 512 }; /* keys whose rows are sorted by their kind together */
#endif

/* Add each key's row to the sums of its token. */
TARGET void KERNEL(add_found)(
    const Rows *weights, int narrow, const uint64_t *keys, const uint32_t *tokens, size_t count, int16_t *sums) {
    const Rows rows = *weights;
    const size_t stride = rows.stride;
    for (size_t i = 0; i < count && i < AHEAD; i++) fetch_bucket(rows.index, keys[i]);
    for (size_t i = 0; i < count;) {
        struct { Packed row; int16_t *sums; } held[SORTED], dense[SORTED];
        size_t helds = 0, denses = 0;
        /* Where a row is cannot be predicted, so each is put on both lists, and at most one list grows. */
        for (const size_t end = i + SORTED < count ? i + SORTED : count; i < end; i++) {
            fetch_bucket(rows.index, keys[i + AHEAD < count ? i + AHEAD : i]);
            const Bucket *bucket = bucket_from(home_bucket(rows.index, keys[i]), keys[i]);
            const Slots values = MATCHING(bucket, keys[i]);
            const Packed row = {(values[0] | values[2]) | (values[1] | values[3])};
            const int is_dense = !narrow & (row.dense.mark == IN_ARENA);
            held[helds].row = dense[denses].row = row;
            held[helds].sums = dense[denses].sums = sums + tokens[i] * stride;
            helds += !is_dense & (row.bits != 0);
            denses += is_dense;
        }
        for (size_t j = 0; j < denses; j++) {
            const int8_t *layer = rows.arena + dense[j].row.dense.first * stride;
            __builtin_prefetch(layer);
            __builtin_prefetch(layer + stride - 1);
        }
        for (size_t j = 0; j < helds; j++)
            for (int k = 0; k < HELD; k++)
                if (narrow) held[j].sums[k] += held[j].row.narrow[k];
                else held[j].sums[held[j].row.held[k].label] += held[j].row.held[k].value;
        for (size_t j = 0; j < denses; j++) {
            const int8_t *layer = rows.arena + dense[j].row.dense.first * stride;
            int16_t *out = dense[j].sums;
            for (int left = dense[j].row.dense.layers; left; left--, layer += stride)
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

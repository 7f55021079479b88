/* A read-only hash table from 64-bit keys to 64-bit values. A missing key has the value 0.
 *
 * Keys ascend through the table, and an empty slot has the highest key. So a bucket's last key tells whether a search
 * must go on, which it seldom must, and within a bucket nothing branches.
 */
#ifndef SHARDTAG_INDEX
#define SHARDTAG_INDEX
#include <stddef.h>
#include <stdint.h>

enum { BUCKET = 4 };
typedef struct { uint64_t keys[BUCKET], values[BUCKET]; } Bucket; /* one cache line */
typedef struct { Bucket *buckets; size_t homes; } Buckets;

static inline size_t home_number(Buckets table, uint64_t key) { return ((key >> 32) * table.homes) >> 32; }
static inline const Bucket *home_bucket(Buckets table, uint64_t key) { return table.buckets + home_number(table, key); }
static inline void fetch_bucket(Buckets table, uint64_t key) { __builtin_prefetch(home_bucket(table, key)); }

static inline const Bucket *bucket_from(const Bucket *bucket, uint64_t key) {
    while (__builtin_expect(bucket->keys[BUCKET - 1] < key, 0)) bucket++;
    return bucket;
}

static inline uint64_t value_in(Buckets table, uint64_t key) {
    const Bucket *bucket = bucket_from(home_bucket(table, key), key);
    return bucket->values[(bucket->keys[0] < key) + (bucket->keys[1] < key) + (bucket->keys[2] < key)] &
           -(uint64_t)((bucket->keys[0] == key) | (bucket->keys[1] == key) | (bucket->keys[2] == key) |
                       (bucket->keys[3] == key));
}
#endif

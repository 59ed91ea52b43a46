/* The buckets, and percentiles against sorted samples. */
#include <math.h>
#include <stdlib.h>

#include "random_stream.h"
#include "stream.h"

static int compare(const void *a, const void *b)
{
    return ORDER(*(const uint64_t *)a, *(const uint64_t *)b);
}

static void buckets_tile_the_scale(void **state)
{
    (void)state;
    for (uint32_t bucket = 0; bucket < BUCKET_COUNT; bucket++) {
        assert_int_equal(bucket_of(bucket_low(bucket)), bucket);
        assert_int_equal(bucket_of(bucket_low(bucket + 1) - 1), bucket);
    }
    assert_int_equal(bucket_low(BUCKET_COUNT), UINT64_C(1) << 63);
    /* Files of different runs add up only while the edges stay where they are. */
    assert_int_equal(bucket_low(bucket_of(1000)), 992);
    assert_int_equal(bucket_low(bucket_of(50 * MILLISECOND) + 1), 50331648);
}

static double uniform(uint64_t *seed)
{
    return (double)(random_stream_next(seed) >> 11) / 0x1p53;
}

static void percentiles_are_within_four_percent_from_100_ns_to_an_hour(void **state)
{
    (void)state;
    const double range = log(3600e9 / 100);
    uint64_t seed = 2;
    for (unsigned round = 0; round < 400; round++) {
        const size_t count = 1 + random_stream_next(&seed) % (round % 4 ? 2000 : 6);
        const double width = round % 3 ? range * uniform(&seed) * uniform(&seed) : range;
        const double low = (range - width) * uniform(&seed);
        uint64_t *samples = mem_alloc(count, sizeof(*samples));
        struct histogram halves[2] = {{0}};
        uint64_t total = 0;
        for (size_t i = 0; i < count; i++) {
            total += samples[i] = (uint64_t)(100 * exp(low + width * uniform(&seed)));
            histogram_add(&halves[random_stream_next(&seed) % 2], samples[i]);
        }
        histogram_merge(&halves[0], &halves[1]);
        mem_sort(samples, count, sizeof(*samples), compare);
        assert_int_equal(halves[0].count, count);
        assert_int_equal(halves[0].total_ns, total);
        assert_int_equal(histogram_percentile(&halves[0], 0), samples[0]);
        assert_int_equal(histogram_percentile(&halves[0], 1000), samples[count - 1]);
        for (uint32_t per_mille = 1; per_mille < 1000; per_mille++) {
            const size_t rank = (count * per_mille + 999) / 1000;
            const double truth = (double)samples[rank - 1];
            assert_true(fabs((double)histogram_percentile(&halves[0], per_mille) - truth) <= 0.04 * truth);
        }
        histogram_free(&halves[0]);
        histogram_free(&halves[1]);
        free(samples);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(buckets_tile_the_scale),
        cmocka_unit_test(percentiles_are_within_four_percent_from_100_ns_to_an_hour),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Properties of the shard plan, and weights on their way through shards and back. */
#include <math.h>

#include "base/mention.h"
#include "base/rng.h"
#include "formats/tfjs/model_json.h"
#include "unit/support/harness.h"
#include "writers/model_files.h"
#include "writers/shard_plan.h"

enum { MOST_WEIGHTS = 60, SEEDS = 300 };

/* From nothing to several shards, evenly on a logarithmic scale. */
static uint64_t random_size(struct rng *rng)
{
    return rng_below(rng, UINT64_C(1) << rng_below(rng, 15));
}

START_TEST(every_plan_is_one_that_tfjs_loads)
{
    static const char *const names[] = {"a/kernel", "a/bias", "b/kernel", "lone"};

    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        struct rng rng = {seed};
        struct write_options options = {.shard_size = 1 + rng_below(&rng, 5000),
                                        .shards = seed % 2,
                                        .split_by_layer = seed % 3 == 0};
        struct planned_weight weights[MOST_WEIGHTS];
        int count = (int)rng_below(&rng, seed % 5 ? 5 : MOST_WEIGHTS);
        int64_t unplaced[MOST_WEIGHTS] = {0}; /* by group */
        planned_shard_vec shards = {0};
        struct diagnostic err;

        for (int i = 0; i < count; i++)
            weights[i] =
                (struct planned_weight){names[rng_below(&rng, 4)], random_size(&rng), i, 0};
        assert_ok(plan_shards(weights, count, &options, &shards, &err), &err);

        uint64_t *sizes = xcalloc((size_t)shards.count, sizeof *sizes), largest = 0, seen = 0;

        for (int i = 0; i < count; i++) {
            unplaced[weights[i].group] += (int64_t)weights[i].size;
            seen |= UINT64_C(1) << weights[i].index;
        }
        for (int i = 0; i < shards.count; i++) {
            sizes[i] = shards.items[i].size;
            unplaced[shards.items[i].group] -= (int64_t)sizes[i];
            largest = MAX(largest, sizes[i]);
        }
        for (int i = 0; i < count; i++)
            ck_assert_int_eq(unplaced[i], 0);
        ck_assert_uint_eq(seen, (UINT64_C(1) << count) - 1);
        ck_assert_uint_le(largest, options.shard_size);
        ck_assert(!shard_sizes_mislead_tfjs(sizes, shards.count));
        free(sizes);
        vec_free(&shards);
    }
}
END_TEST

START_TEST(too_many_shards_are_refused)
{
    struct planned_weight weight = {.name = "w", .size = 1 << 30};
    planned_shard_vec shards = {0};
    struct diagnostic err;

    ck_assert(!plan_shards(&weight, 1, &(struct write_options){.shard_size = 8}, &shards, &err));
    assert_contains(err.remedy, OPTION("shard-size"));
}
END_TEST

/* Writes one weight into shards that end within its elements, and reads it back. */
static struct tensor *round_trip(struct tensor *tensor, struct quant_params quant,
                                 uint64_t stored_bytes)
{
    struct constant *constant = constant_from_tensor(tensor_retain(tensor));
    struct write_options options = {.shard_size = 101, .pool = pool_new(3)};
    struct model_files files = {.format = "graph-model", .members = "\"modelTopology\":{}"};
    struct write_summary summary;
    struct stored_weights weights;
    struct diagnostic err;
    struct staging *staging = staging_open(scratch_path("model"), &options, &err);

    assert_ok(staging, &err);
    vec_push(&options.quantized, (struct quantized_constant){constant, quant});
    vec_push(&files.weights, (struct named_weight){"w", constant});
    assert_ok(write_model_files(staging, &files, &summary, &err), &err);
    ck_assert_uint_eq(summary.weight_bytes, stored_bytes);

    struct model_json *json = model_json_read(staging_path(staging), NULL, &err);

    assert_ok(json && stored_weights_open(&weights, json, &default_limits, &err), &err);

    struct tensor *back = constant_load(weights.constants.items[0], &err);

    assert_ok(back, &err);
    stored_weights_free(&weights);
    model_json_free(json);
    staging_close(staging);
    pool_free(options.pool);
    vec_free(&options.quantized);
    vec_free(&files.weights);
    constant_release(constant);
    return back;
}

static const struct {
    struct quant_params quant;
    uint64_t bytes_each;
    double largest_error;
} storages[] = {
    {{PRECISION_FULL, 0, 0}, 4, 0},
    {{PRECISION_FLOAT16, 0, 0}, 2, 0x1p-12},
    {{PRECISION_UINT16, -1, 2.0 / 65535}, 2, 1.01 / 65535},
    {{PRECISION_UINT8, -1, 2.0 / 255}, 1, 1.01 / 255},
};

START_TEST(quantized_weights_come_back_within_half_a_step)
{
    struct tensor *tensor = tensor_new(DT_FLOAT, &SHAPE(7, 99));
    struct rng rng = {1};
    double error = 0;

    for (int64_t i = 0; i < tensor->count; i++)
        tensor->f32[i] = 2 * rng_unit(&rng) - 1;

    struct tensor *back =
        round_trip(tensor, storages[_i].quant, (uint64_t)tensor->count * storages[_i].bytes_each);

    for (int64_t i = 0; i < tensor->count; i++)
        error = fmax(error, fabsf(back->f32[i] - tensor->f32[i]));
    ck_assert_double_le(error, storages[_i].largest_error);
    tensor_release(back);
    tensor_release(tensor);
}
END_TEST

START_TEST(strings_come_back_with_any_bytes)
{
    struct tensor *tensor = tensor_new(DT_STRING, &SHAPE(40));
    const char bytes[40] = "a\0\xff\n";

    for (int64_t i = 0; i < tensor->count; i++)
        tensor_set_string(tensor, i, bytes, (size_t)i);

    struct tensor *back = round_trip(tensor, (struct quant_params){0}, 40 * 4 + 40 * 39 / 2);

    ck_assert(tensor_equal(back, tensor));
    tensor_release(back);
    tensor_release(tensor);
}
END_TEST

SUITE(shards)
{
    tcase_add_test(tests, every_plan_is_one_that_tfjs_loads);
    tcase_add_test(tests, too_many_shards_are_refused);
    tcase_add_loop_test(tests, quantized_weights_come_back_within_half_a_step, 0,
                        COUNT_OF(storages));
    tcase_add_test(tests, strings_come_back_with_any_bytes);
}

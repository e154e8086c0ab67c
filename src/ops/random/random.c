/*
 * Random numbers from Philox 4x32-10, as in TensorFlow. The stateless ops give exactly its numbers.
 * The others take a new key from the session on each run.
 */
#include <math.h>

#include "ops/core/operands.h"
#include "ops/core/ops.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/signal/fourier.h"

enum { ROUNDS = 10, WORDS = 4, ALGORITHM_PHILOX = 1, ALGORITHM_ANY = 3 };

struct philox {
    uint64_t key, counter[2];
    uint32_t words[WORDS];
    int left;
};

static void philox_refill(struct philox *p)
{
    uint32_t *w = p->words, key[] = {(uint32_t)p->key, (uint32_t)(p->key >> 32)};

    memcpy(w, p->counter, sizeof p->words);
    for (int round = 0; round < ROUNDS; round++, key[0] += 0x9e3779b9U, key[1] += 0xbb67ae85U) {
        uint64_t low = UINT64_C(0xd2511f53) * w[0], high = UINT64_C(0xcd9e8d57) * w[2];

        w[0] = (uint32_t)(high >> 32) ^ w[1] ^ key[0];
        w[1] = (uint32_t)high;
        w[2] = (uint32_t)(low >> 32) ^ w[3] ^ key[1];
        w[3] = (uint32_t)low;
    }
    p->counter[1] += ++p->counter[0] == 0;
    p->left = WORDS;
}

static uint32_t philox_word(struct philox *p)
{
    if (p->left == 0)
        philox_refill(p);
    return p->words[WORDS - p->left--];
}

/* Scrambles the two integers of a stateless op's seed into a key and a counter. */
static struct philox philox_from_seed(const struct tensor *seed)
{
    struct philox mixer = {
        .key = UINT64_C(0x02461e293ec8f720),
        .counter = {(uint64_t)tensor_get_int(seed, 0), (uint64_t)tensor_get_int(seed, 1)}};
    uint64_t mixed[2];

    philox_refill(&mixer);
    memcpy(mixed, mixer.words, sizeof mixed);
    return (struct philox){.key = mixed[0], .counter = {0, mixed[1]}};
}

static struct philox philox_of_call(struct kernel_call *call)
{
    if (op_has(call->node->op, STATEFUL))
        return (struct philox){.key = rng_next(&call->runtime->rng)};
    if (call->in_count == 2)
        return philox_from_seed(call->in[1]);
    return (struct philox){.key = (uint64_t)tensor_get_int(call->in[1], 0),
                           .counter = {(uint64_t)tensor_get_int(call->in[2], 0),
                                       (uint64_t)tensor_get_int(call->in[2], 1)}};
}

/* In [0, 1), with as many bits as the dtype's fraction has. */
static double draw_unit(struct philox *p, enum dtype dtype)
{
    int bits = fraction_bits(dtype);
    uint64_t drawn = philox_word(p);

    if (dtype == DT_DOUBLE)
        drawn = drawn << 32 | philox_word(p);
    return (double)(drawn & ((UINT64_C(1) << bits) - 1)) / (double)(UINT64_C(1) << bits);
}

/* Box and Muller's method. */
static void draw_normals(struct philox *p, enum dtype dtype, double pair[2])
{
    enum dtype precision = dtype == DT_DOUBLE ? DT_DOUBLE : DT_FLOAT;
    double radius = sqrt(-2 * log(fmax(draw_unit(p, precision), 1e-7)));
    double angle = FULL_TURN * draw_unit(p, precision);

    pair[0] = radius * sin(angle);
    pair[1] = radius * cos(angle);
}

static bool check_generator(struct shape_call *call)
{
    int64_t algorithm;

    if (call->in_count == 2)
        return require_count(call, 1, 2);
    if (type_int(&call->in[3], &algorithm) && algorithm != ALGORITHM_PHILOX &&
        algorithm != ALGORITHM_ANY)
        return unsupported(call->err, "Philox is the only random generator that tf2js has");
    return require_count(call, 1, 1) && require_count(call, 2, 2) && require_count(call, 3, 1);
}

bool shape_random(struct shape_call *call)
{
    call->out[0].dtype = attr_dtype(call->node, "dtype");
    if (!dtype_is_float(call->out[0].dtype))
        return bad_input(call->err, "%s cannot give %s", call->node->op_name,
                         dtype_name(call->out[0].dtype));
    return (op_has(call->node->op, STATEFUL) || check_generator(call)) &&
           require_rank(call, 0, 1) && shape_from_input(call, 0, &call->out[0].shape);
}

bool cpu_random_uniform(struct kernel_call *call)
{
    struct philox p = philox_of_call(call);

    for (int64_t i = 0; i < call->out[0]->count; i++)
        tensor_set(call->out[0], i, draw_unit(&p, call->out[0]->dtype));
    return true;
}

bool cpu_random_normal(struct kernel_call *call)
{
    struct philox p = philox_of_call(call);
    struct tensor *out = call->out[0];
    double limit = call->node->op == OP_TruncatedNormal ? 2 : INFINITY, pair[2];

    for (int64_t filled = 0; filled < out->count;) {
        draw_normals(&p, out->dtype, pair);
        for (int i = 0; i < 2 && filled < out->count; i++)
            if (fabs(pair[i]) < limit)
                tensor_set(out, filled++, pair[i]);
    }
    return true;
}

bool shape_random_int(struct shape_call *call)
{
    return require_rank(call, 0, 1) && require_rank(call, 1, 0) && require_rank(call, 2, 0) &&
           shape_from_input(call, 0, &call->out[0].shape);
}

bool cpu_random_int(struct kernel_call *call)
{
    int64_t low = tensor_get_int(call->in[1], 0), high = tensor_get_int(call->in[2], 0);

    if (low >= high && call->out[0]->count > 0)
        return bad_input(call->err, "minval must be below maxval");
    for (int64_t i = 0; i < call->out[0]->count; i++)
        tensor_set_int(call->out[0], i,
                       (int64_t)((uint64_t)low +
                                 rng_below(&call->runtime->rng, (uint64_t)high - (uint64_t)low)));
    return true;
}

bool shape_multinomial(struct shape_call *call)
{
    int64_t samples;

    call->out[0].dtype = attr_dtype(call->node, "output_dtype");
    if (!require_index_dtype(call, call->out[0].dtype) || !require_rank(call, 0, 2) ||
        !require_rank(call, 1, 0) || !size_from_input(call, 1, &samples))
        return false;
    call->out[0].shape = SHAPE(shape_dim(&call->in[0].shape, 0), samples);
    return shape_dim(&call->in[0].shape, 1) != 0 ||
           bad_input(call->err, "there are no classes to draw");
}

/* Running sums of one row's odds. A logit that is not finite has none. */
static void accumulate_odds(const struct tensor *logits, int64_t row, double *sums)
{
    int64_t classes = logits->shape.dims[1];
    double highest = -INFINITY, total = 0;

    for (int64_t i = 0; i < classes; i++) {
        sums[i] = tensor_get(logits, row * classes + i);
        highest = isfinite(sums[i]) ? MAX(highest, sums[i]) : highest;
    }
    for (int64_t i = 0; i < classes; i++) {
        total += isfinite(sums[i]) ? exp(sums[i] - highest) : 0;
        sums[i] = total;
    }
}

bool cpu_multinomial(struct kernel_call *call)
{
    struct tensor *out = call->out[0];
    int64_t classes = call->in[0]->shape.dims[1], samples = out->shape.dims[1];
    double *sums = xcalloc(out->count > 0 ? (size_t)classes : 0, sizeof *sums);

    for (int64_t i = 0; i < out->count; i++) {
        int64_t drawn = 0;

        if (i % samples == 0)
            accumulate_odds(call->in[0], i / samples, sums);
        for (double point = rng_unit(&call->runtime->rng) * sums[classes - 1];
             drawn < classes - 1 && sums[drawn] <= point;)
            drawn++;
        tensor_set_int(out, i, drawn);
    }
    free(sums);
    return true;
}

/* The three ops give a key and a counter, the algorithm, or all three. */
bool shape_random_key(struct shape_call *call)
{
    call->out[call->out_count - 1] = (struct type){.dtype = DT_INT32, .shape = SCALAR_SHAPE};
    for (int i = 0; i < 2 * call->in_count; i++)
        call->out[i] = (struct type){.dtype = DT_UINT64, .shape = SHAPE(i + 1)};
    return call->in_count == 0 || require_count(call, 0, 2);
}

bool cpu_random_key(struct kernel_call *call)
{
    if (call->out_count != 2)
        call->out[call->out_count - 1]->i32[0] = ALGORITHM_PHILOX;
    if (call->in_count == 1) {
        struct philox p = philox_from_seed(call->in[0]);

        memcpy(call->out[0]->data, &p.key, sizeof p.key);
        memcpy(call->out[1]->data, p.counter, sizeof p.counter);
    }
    return true;
}

#include "verify/inputs/synthetic.h"

#include <math.h>

#include "base/rng.h"
#include "ops/core/infer.h"
#include "verify/inputs/input_hints.h"

enum { MOST_GUESSED_ELEMENTS = 1 << 22, RANK_GUESSES = 5, SIGNAL_LENGTH = 16000 };
/* Only the first ranges of values heed masks and padding, in case the hint is wrong. */
enum { PADDED_STYLES = 3 };

static const int64_t open_sizes[SHAPE_GUESSES / RANK_GUESSES] = {
    32, 96, 224, 4, 320, 1024, 16000, 1, 128, 256, 299, 300, 416, 512};

static int guessed_rank(const struct input_hints *hints, int variant)
{
    int likeliest = hints->rank != UNKNOWN ? hints->rank : 2;
    int others[] = {3, 4, 1, 0};

    if (variant == 0)
        return likeliest;
    return others[variant - 1] == likeliest ? 2 : others[variant - 1];
}

/* Sound comes as [time], [time, 1], [batch, time] or [batch, time, 1]. */
static void lengthen_signal(struct shape *shape)
{
    int time = shape->rank - 1 - (shape_dim(shape, -1) == 1);

    if ((time == 0 || time == 1) && shape->dims[time] == UNKNOWN)
        shape->dims[time] = SIGNAL_LENGTH;
}

/* Where the rank is known, the variants try a batch of one, and other numbers of channels. */
static struct shape guessed_shape(const struct value *arg, const struct input_hints *hints,
                                  int guess, int64_t batch)
{
    int variant = guess % RANK_GUESSES;
    int64_t size = open_sizes[guess / RANK_GUESSES];
    bool has_rank = rank_of(arg) != UNKNOWN;
    struct shape shape = has_rank ? *shape_of(arg) : shape_of_rank(guessed_rank(hints, variant));
    int64_t channels = hints->channels != UNKNOWN && !(has_rank && variant >= 2) ? hints->channels
                       : has_rank && variant == 3                                ? 3
                       : has_rank && variant == 4                                ? 1
                                                                                 : size;

    /* [?,?,3] is more likely one image than a batch of sequences, but both get their turn. */
    bool lacks_batch = hints->lacks_batch || (shape.rank == 3 && shape.dims[1] == UNKNOWN &&
                                              shape.dims[2] == 3 && variant != 1);

    if (!has_rank && variant == 0 && hints->reshaped.rank != UNKNOWN)
        shape = hints->reshaped;
    if (guess == 0 && hints->is_signal && has_rank)
        lengthen_signal(&shape);
    for (int i = 0; i < shape.rank; i++) {
        if (shape.dims[i] != UNKNOWN)
            continue;
        if (i == 0 && !lacks_batch && (shape.rank > 1 || guess == 0))
            shape.dims[i] = has_rank && variant == 1 ? 1 : batch;
        else
            shape.dims[i] = i == shape.rank - 1 - hints->axes_after_channels ? channels : size;
    }
    return shape;
}

static double synthetic_number(enum dtype dtype, const struct input_hints *hints,
                               struct guess guess, struct rng *rng)
{
    static const struct {
        double low, high;
        int least, bound;
        bool is_whole; /* floats too, so that a test for 0 or 1 can succeed */
    } styles[VALUE_GUESSES] = {{-1, 1, 0, 4, false},       {0.05, 1, 1, 3, false},
                               {0, 255, 0, 2, false},      {1, 30, 1, 2, false},
                               {-0.01, 0.01, 0, 1, false}, {-5, 5, -8, 9, false},
                               {0, 0, 0, 2, true}};
    int style = guess.values;
    double unit = guess.is_opposite ? 1 - 0x1p-23 - rng_unit(rng) : rng_unit(rng);

    if (dtype == DT_BOOL)
        return unit < 0.5;
    if (hints->id_bound != UNKNOWN && style < 2)
        return floor(unit * (double)MIN(hints->id_bound, dtype_size(dtype) == 1 ? 128 : INT16_MAX));
    if (dtype_size(dtype) == 1 && dtype_is_unsigned(dtype) && style == 0)
        return floor(unit * 256);
    if ((dtype_is_float(dtype) || dtype_is_complex(dtype)) && !styles[style].is_whole)
        return styles[style].low + unit * (styles[style].high - styles[style].low);

    int least = dtype_is_unsigned(dtype) ? MAX(styles[style].least, 0) : styles[style].least;

    return least + floor(unit * (styles[style].bound - least));
}

/* Draws mostly from the model's vocabulary: one word, or a sentence if it splits its input. */
static void synthesize_string(struct tensor *tensor, int64_t index, const struct input_hints *hints,
                              struct rng *rng)
{
    static const char *const words[] = {"the", "quick", "Brown", "fox,", "né", "42", "if", "x=1;"};
    struct text text = {0};

    for (int i = 0; i < (hints->is_split ? 12 : 1); i++) {
        text_add(&text, i > 0 ? " " : "");
        if (hints->vocabulary && rng_below(rng, 8) > 0) {
            struct string word =
                hints->vocabulary->strings[rng_below(rng, (uint64_t)hints->vocabulary->count)];

            text_add_bytes(&text, word.bytes, word.size);
        } else {
            text_add(&text, words[rng_below(rng, COUNT_OF(words))]);
        }
    }
    tensor_set_string(tensor, index, text.data, text.size);
    text_free(&text);
}

/* The last sequence of a batch gets its last quarter padded. */
static bool is_padding(const struct tensor *tensor, int64_t index)
{
    int64_t length = shape_dim(&tensor->shape, -1);

    return length > 1 && index >= tensor->count - length / 4 - (length < 4);
}

static void fill(struct tensor *tensor, const struct input_hints *hints, struct guess guess,
                 struct rng *rng)
{
    for (int64_t i = 0; i < tensor->count; i++) {
        if (tensor->dtype == DT_STRING)
            synthesize_string(tensor, i, hints, rng);
        else if (hints->is_padded && guess.values < PADDED_STYLES && is_padding(tensor, i))
            tensor_set(tensor, i, 0);
        else if (hints->is_mask && guess.values < PADDED_STYLES)
            tensor_set(tensor, i,
                       i % MAX(shape_dim(&tensor->shape, -1), 1) == 0 || rng_unit(rng) < 0.75);
        else
            tensor_set(tensor, i, synthetic_number(tensor->dtype, hints, guess, rng));
        if (tensor->dtype == DT_COMPLEX64)
            tensor->f32[2 * i + 1] = (float)synthetic_number(DT_FLOAT, hints, guess, rng);
    }
}

struct module *infer_for_inputs(const struct module *module, const named_tensors *inputs,
                                struct diagnostic *err)
{
    struct module *sized = module_clone(module);
    struct graph *graph = sized->main;
    struct diagnostic problem;

    for (int i = 0; i < graph->args.count; i++) {
        const struct tensor *tensor = named_find(inputs, graph->arg_names.items[i]);

        if (tensor)
            output(graph->args.items[i], 0)->type.shape = tensor->shape;
    }

    bool ok = infer_graph(graph, &problem);

    for (const struct node *node = graph->first; ok && node; node = node->next)
        if (node->flaw)
            ok = bad_input(&problem, "%s: %s", node->name, node->flaw);
    if (ok)
        return sized;
    if (err)
        *err = problem;
    module_free(sized);
    return NULL;
}

/* Inference is far quicker than a run at finding that a shape is wrong, or too small to give any
 * output. */
static bool shapes_can_work(const struct module *module, const named_tensors *inputs,
                            struct diagnostic *err)
{
    struct module *sized = infer_for_inputs(module, inputs, err);
    bool gives_output = false;

    for (int i = 0; sized && i < graph_result_count(sized->main); i++)
        gives_output = gives_output || !is_empty(graph_result(sized->main, i));

    bool ok = sized && (gives_output || bad_input(err, "these shapes leave every output empty"));

    module_free(sized);
    return ok;
}

static bool is_new_guess(const struct value *arg, const struct input_hints *hints,
                         struct guess guess)
{
    struct shape shape = guessed_shape(arg, hints, guess.shape, guess.batch);

    for (int earlier = 0; earlier < guess.shape; earlier++) {
        struct shape tried = guessed_shape(arg, hints, earlier, guess.batch);

        if (shape_equal(&shape, &tried))
            return false;
    }
    return true;
}

static struct tensor *synthesize(const struct value *arg, struct guess guess, struct rng *rng,
                                 bool *is_new, struct diagnostic *err)
{
    const struct limits *limits = arg->def->graph->module->limits;
    struct input_hints hints = find_input_hints(arg);
    struct shape shape = guessed_shape(arg, &hints, guess.shape, guess.batch);
    struct tensor *tensor = NULL;

    *is_new = *is_new || is_new_guess(arg, &hints, guess);
    if (guess.shape > 0 && !shape_is_known(shape_of(arg)) &&
        shape_elements(&shape) > MOST_GUESSED_ELEMENTS)
        error_set(err, CAUSE_INPUT, "%s: no shape that was tried suits it", arg->def->name);
    else if (rng)
        tensor = tensor_new_checked(dtype_of(arg), &shape, limits, err);
    else if (tensor_check_size(dtype_of(arg), &shape, limits, err))
        tensor = tensor_new_empty(dtype_of(arg), &shape);
    if (tensor && rng)
        fill(tensor, &hints, guess, rng);
    tensor_release(hints.vocabulary);
    return tensor;
}

/* Without `rng` the tensors get no elements. */
static bool synthesize_all(const struct module *module, struct guess guess, struct rng *rng,
                           named_tensors *inputs, struct diagnostic *err)
{
    const struct graph *graph = module->main;
    int given = inputs->count;
    bool ok = true, is_new = guess.shape == 0;

    for (int i = 0; ok && i < graph->args.count; i++) {
        if (named_find(inputs, graph->arg_names.items[i]))
            continue;

        struct tensor *tensor =
            synthesize(output(graph->args.items[i], 0), guess, rng, &is_new, err);

        named_add(inputs, graph->arg_names.items[i], tensor);
        ok = tensor != NULL;
    }
    if (ok && !is_new)
        ok = bad_input(err, "these shapes have been tried");
    ok = ok && (guess.shape == 0 || guess.values > 0 || shapes_can_work(module, inputs, err));
    while (!ok && inputs->count > given)
        tensor_release(vec_pop(inputs).tensor);
    return ok;
}

bool synthesize_inputs(const struct module *module, struct guess guess, named_tensors *inputs,
                       struct diagnostic *err)
{
    return synthesize_all(module, guess, &(struct rng){guess.seed}, inputs, err);
}

bool synthesize_shapes(const struct module *module, struct guess guess, named_tensors *inputs,
                       struct diagnostic *err)
{
    return synthesize_all(module, guess, NULL, inputs, err);
}

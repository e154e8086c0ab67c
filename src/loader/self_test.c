#include "loader/self_test.h"

#include <math.h>

#include "base/json.h"
#include "verify/runner.h"

/* An input repeats this many values. It is prime, so that no two rows or channels are alike. */
enum { INPUT_PERIOD = 61, OUTPUT_SAMPLES = 32, MOST_PROBES = 4, MOST_FAILED_RUNS = 3 };

/* Of an output's largest value. float32 back ends stay a hundred times closer. */
static const double TOLERANCE = 1e-3;
/* Of a small probability itself, so that a softmax that is sure of its answer still tests
 * something. */
static const double TAIL_TOLERANCE = 0.05;
/* A value that moves when the inputs change by this share is random, or hangs on a tie. */
static const double NUDGE = 1e-5;

/* A layers model has its own names, in the same order. */
static int twin_of(const name_vec *names, int index, const name_vec *twins)
{
    int twin = find_tensor_name(twins, names->items[index]);

    return twin == UNKNOWN ? index : twin;
}

/* TF.js splits and cuts other text wrongly on every back end, which the conversion warns of. */
static void set_ascii(struct tensor *tensor, int64_t index, struct string source)
{
    char *bytes = xstrndup(source.bytes, source.size);
    size_t size = strlen(bytes);

    for (size_t i = 0; i < size; i++)
        if (bytes[i] & 0x80)
            bytes[i] = 'e';
    tensor_set_string(tensor, index, bytes, size);
    free(bytes);
}

static struct tensor *periodic(const struct tensor *source, const struct image_input *image,
                               double factor)
{
    struct tensor *tensor = tensor_new(source->dtype, &source->shape);

    for (int64_t i = 0; i < tensor->count; i++) {
        int64_t phase = i % INPUT_PERIOD;

        if (source->dtype == DT_STRING) {
            set_ascii(tensor, i, source->strings[phase]);
            continue;
        }

        double value = image && image->is_evident
                           ? image_value(&image->settings, (double)(phase * phase * 37 % 256), 0)
                           : tensor_get(source, phase);

        tensor_set(tensor, i,
                   dtype_is_float(source->dtype) ? round(value * 64) / 64 * factor : value);
    }
    return tensor;
}

struct test_run {
    named_tensors inputs, outputs;
};

static bool run_periodic(const struct loader_request *request, const struct module *converted,
                         const struct exec_options *options, const named_tensors *synthetic,
                         double factor, struct test_run *run)
{
    const name_vec *names = &request->pass->module->main->arg_names,
                   *twins = &converted->main->arg_names;

    for (int i = 0; i < names->count; i++) {
        const char *twin = twins->items[twin_of(names, i, twins)];
        const struct tensor *source = named_find(synthetic, twin);

        if (!source || dtype_is_complex(source->dtype))
            return false;
        named_add(&run->inputs, twin,
                  periodic(source, image_input_named(request->images, names->items[i]), factor));
    }
    return run_by_name(converted, options, &run->inputs, &run->outputs, NULL);
}

static void add_element(struct text *out, const struct tensor *tensor, int64_t index)
{
    if (tensor->dtype == DT_STRING)
        json_add_string(out, tensor->strings[index].bytes);
    else if (dtype_is_float(tensor->dtype))
        json_add_float(out, (float)tensor_get(tensor, index));
    else
        json_add_int(out, tensor_get_int(tensor, index));
}

static void add_shape(struct text *out, const struct shape *shape)
{
    json_add_raw(out, "\"shape\":[");
    for (int i = 0; i < shape->rank; i++)
        json_add_int(out, shape->dims[i]);
    text_add(out, "]");
}

static void add_input(struct text *out, const struct tensor *input)
{
    json_add_raw(out, "{");
    add_shape(out, &input->shape);
    json_add_raw(out, "\"values\":[");
    for (int64_t i = 0; i < MIN(input->count, INPUT_PERIOD); i++)
        add_element(out, input, i);
    text_add(out, "]}");
}

static int64_t position_of_largest(const struct tensor *tensor, int64_t first, int64_t end)
{
    int64_t best = first;

    for (int64_t i = first; i < end; i++)
        best = isfinite(tensor_get(tensor, i)) &&
                       !(fabs(tensor_get(tensor, i)) <= fabs(tensor_get(tensor, best)))
                   ? i
                   : best;
    return best;
}

static bool is_softmax(const struct value *value)
{
    while (op_has(value->def->op, FORWARDS | RESHAPES))
        value = input(value->def, 0);
    return value->def->op == OP_Softmax;
}

/*
 * Adds the members that describe a result, and returns how many values they hold. It takes the
 * largest of each stretch, since zeros are what a broken back end gives.
 */
static int add_result(struct text *out, const struct value *value, const struct tensor *result,
                      const struct tensor *nudged)
{
    int64_t stretches = MIN(result->count, OUTPUT_SAMPLES);
    int added = 0;

    if (!shape_equal(&result->shape, &nudged->shape) || !dtype_is_plain(result->dtype) ||
        dtype_is_complex(result->dtype) || result->count == 0)
        return 0;

    double largest = fabs(tensor_get(result, position_of_largest(result, 0, result->count)));
    double tolerance =
        dtype_is_float(result->dtype) && isfinite(largest) ? TOLERANCE * largest + 1e-6 : 0;

    add_shape(out, &result->shape);
    json_add_raw(out, "\"values\":[");
    for (int64_t i = 0; i < stretches; i++) {
        int64_t at = position_of_largest(result, i * result->count / stretches,
                                         (i + 1) * result->count / stretches);
        double wanted = tensor_get(result, at);
        double allowed =
            is_softmax(value) ? MIN(tolerance, TAIL_TOLERANCE * wanted + 1e-20) : tolerance;

        if (fabs(wanted - tensor_get(nudged, at)) <= allowed / 4) {
            json_add_raw(out, "[");
            json_add_int(out, at);
            add_element(out, result, at);
            text_addf(out, ",%.1e]", allowed);
            added++;
        }
    }
    text_add(out, "]");
    return added;
}

/* The outputs come first, in the loader's order, and then the probes, by the names of their nodes.
 */
static char *describe_runs(const struct graph *graph, const struct graph *probed,
                           const struct test_run runs[2])
{
    struct text out = {0};
    int values = 0;

    text_add(&out, "{\"inputs\":[");
    for (int i = 0; i < runs->inputs.count; i++)
        add_input(&out, runs->inputs.items[i].tensor);
    text_add(&out, "],\"results\":[");
    for (int i = 0; i < graph_result_count(probed); i++) {
        bool is_output = i < graph_result_count(graph);
        int twin = is_output ? twin_of(&graph->result_names, i, &probed->result_names) : i;

        json_add_raw(&out, "{");
        json_add_member(&out, "name", (is_output ? graph : probed)->result_names.items[i]);
        values += add_result(&out, graph_result(probed, twin), runs[0].outputs.items[twin].tensor,
                             runs[1].outputs.items[twin].tensor);
        text_add(&out, "}");
    }
    text_add(&out, "]}");
    if (values > 0)
        return text_take(&out);
    text_free(&out);
    return NULL;
}

static char *try_inputs(const struct loader_request *request, const struct module *probed,
                        const struct exec_options *options, const named_tensors *synthetic)
{
    struct test_run runs[2] = {0};
    bool has_run = run_periodic(request, probed, options, synthetic, 1, &runs[0]) &&
                   run_periodic(request, probed, options, synthetic, 1 + NUDGE, &runs[1]);
    char *json = has_run ? describe_runs(request->pass->module->main, probed->main, runs) : NULL;

    for (size_t i = 0; i < COUNT_OF(runs); i++) {
        named_free(&runs[i].inputs);
        named_free(&runs[i].outputs);
    }
    return json;
}

static bool is_layer(const struct node *node)
{
    return op_has(node->op, DEPTHWISE_CONV | TRANSPOSED_CONV) ||
           op_among(node->op, OP_Conv2D, OP__FusedConv2D, OP_Conv3D, OP_MatMul, OP__FusedMatMul,
                    OP_BatchMatMul, OP_BatchMatMulV2);
}

static bool is_result(const struct value *value)
{
    for_each_use (use, value)
        if (use->user->op == OP_Results)
            return true;
    return false;
}

/* Makes results of the last layers. In noise a detector finds nothing, and so would a broken one.
 */
static void add_probes(struct graph *graph)
{
    bool *is_seen = xcalloc((size_t)graph->id_limit, sizeof *is_seen);
    int most = graph_result_count(graph) + MOST_PROBES;
    node_vec pending = {0};

    vec_push(&pending, graph->sink);
    for (int next = 0; next < pending.count && graph_result_count(graph) < most; next++) {
        struct node *node = pending.items[next];

        if (is_layer(node) && !is_result(output(node, 0)) &&
            find_tensor_name(&graph->result_names, node->name) == UNKNOWN)
            graph_add_result(graph, node->name, output(node, 0));
        for (int i = 0; !is_layer(node) && i < node->input_count; i++) {
            struct node *source = input(node, i)->def;

            if (!is_seen[source->id])
                vec_push(&pending, source);
            is_seen[source->id] = true;
        }
    }
    vec_free(&pending);
    free(is_seen);
}

char *record_self_test(const struct loader_request *request, const struct module *converted,
                       const struct exec_options *options, struct guess guess)
{
    const struct graph *graph = request->pass->module->main;
    char *json = NULL;

    if (graph->args.count != converted->main->args.count ||
        graph_result_count(graph) != graph_result_count(converted->main))
        return NULL;

    struct module *probed = module_clone(converted);

    if (!request->is_layers)
        add_probes(probed->main);
    guess.batch = 1;
    for (int tries = 0; !json && guess.shape < SHAPE_GUESSES && tries < MOST_FAILED_RUNS;
         guess.shape++) {
        named_tensors synthetic = {0};

        if (synthesize_inputs(converted, guess, &synthetic, NULL)) {
            json = try_inputs(request, probed, options, &synthetic);
            tries++;
        }
        named_free(&synthetic);
    }
    module_free(probed);
    return json;
}

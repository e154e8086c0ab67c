/* The model: its signatures, and the inputs and outputs of the chosen one. */
#include "readers/tflite/tflite.h"

#include "base/mention.h"
#include "readers/tflite/reader.h"

enum { SCHEMA_VERSION = 3 };
enum { SIGNATURE_INPUTS, SIGNATURE_OUTPUTS, SIGNATURE_KEY, SIGNATURE_SUBGRAPH = 4 };
enum { ALIAS_NAME, ALIAS_TENSOR };

static bool refuse_signature(struct tflite_reader *reader, const name_vec *keys)
{
    const char *wanted = reader->options->signature;
    struct text list = {0};

    for (int i = 0; i < keys->count; i++)
        text_add_item(&list, keys->items[i]);
    if (wanted)
        error_set(reader->err, CAUSE_USAGE, "there is no signature %s", wanted);
    else
        error_set(reader->err, CAUSE_USAGE,
                  "it has several signatures, and none is serving_default");
    if (keys->count > 0)
        set_remedy(reader->err, "Choose one with " OPTION("signature") ": %s.", text_string(&list));
    text_free(&list);
    return false;
}

/* Gives an absent table if the model has no signatures. */
static bool choose_signature(struct tflite_reader *reader, struct model_info *info,
                             struct flat_table *chosen)
{
    struct flat_vector all = flat_list(reader->model, MODEL_SIGNATURES, FLAT_OFFSET);
    const char *wanted = reader->options->signature;
    int found =
        !wanted && (all.count == 1 || (all.count > 0 && reader->options->takes_any_signature))
            ? 0
            : UNKNOWN;

    for (int i = 0; i < all.count && !reader->file.is_damaged; i++) {
        vec_push(&info->signatures,
                 flat_string(flat_table_at(all, i), SIGNATURE_KEY, &reader->module->arena));
        found = streq(vec_last(&info->signatures), wanted ? wanted : "serving_default") ? i : found;
    }
    *chosen = (struct flat_table){.file = &reader->file};
    if (found == UNKNOWN || reader->file.is_damaged)
        return (all.count == 0 && !wanted) || refuse_signature(reader, &info->signatures);
    *chosen = flat_table_at(all, found);
    info->signature = info->signatures.items[found];
    return true;
}

/* Returns the signature's name for a tensor, else its own. `used` has the names that are taken. */
static const char *public_name(struct tflite_reader *reader, struct flat_vector aliases,
                               int64_t index, const struct tflite_tensor *tensor,
                               struct strmap *used)
{
    const char *name = flat_string(tensor->table, TENSOR_NAME, &reader->arena);

    for (int i = 0; i < aliases.count && !reader->file.is_damaged; i++) {
        struct flat_table alias = flat_table_at(aliases, i);
        const char *key = flat_int(alias, ALIAS_TENSOR, 4, 0) == index
                              ? flat_string(alias, ALIAS_NAME, &reader->arena)
                              : "";

        if (*key && !strmap_get(used, key)) {
            name = key;
            break;
        }
    }
    while (!*name || strmap_put(used, name, used))
        name = arena_format(&reader->arena, "%s_%zu", *name ? name : "tensor", used->count);
    return name;
}

/* An input or an output keeps the file's dtype, so a quantized one is the integers that the
 * interpreter has. */
static struct value *emit_input(struct tflite_reader *reader, struct builder *b, const char *name,
                                struct tflite_tensor *tensor)
{
    if (tensor->dtype == DT_UNKNOWN || tensor->dtype == DT_RESOURCE)
        return emit_refused(b, name, "an input must be a tensor of a type that TensorFlow has");
    given_shape(reader->options, name, &tensor->shape);

    struct value *arg = graph_add_arg(b->graph, name, tensor->dtype, &tensor->shape);

    if (!tensor->is_quantized)
        return emit_cast(b, arg, dtype_in_graph(tensor));
    return emit_dequantized(b, arg, emit_float(b, tensor->scale), emit_float(b, tensor->zero));
}

static struct value *emit_output(struct builder *b, struct value *value,
                                 const struct tflite_tensor *tensor)
{
    if (is_stand_in_value(value))
        return value;
    if (tensor->dtype == DT_RESOURCE)
        return emit_refused(b, b->scope, "an output cannot be a table's or a variable's handle");
    if (tensor->is_quantized)
        value =
            emit_shifted(b, emit_steps(b, emit_saturated(b, value, tensor), tensor), tensor->zero);
    return emit_cast(b, value, tensor->dtype);
}

/* Appends the inputs to `values`, or makes results of the outputs that it holds. */
static bool add_interface(struct tflite_reader *reader, struct flat_table subgraph,
                          struct flat_table signature, bool is_input, value_vec *values)
{
    struct flat_vector indices =
        flat_list(subgraph, is_input ? SUBGRAPH_INPUTS : SUBGRAPH_OUTPUTS, 4);
    struct flat_vector aliases =
        flat_list(signature, is_input ? SIGNATURE_INPUTS : SIGNATURE_OUTPUTS, FLAT_OFFSET);
    struct strmap used = {0};
    struct tflite_tensor tensor;
    bool ok = true;

    for (int i = 0; ok && i < indices.count; i++) {
        ok = describe_tensor(reader, subgraph, flat_int_at(indices, i), &tensor);

        struct builder b = {
            reader->module->main,
            ok ? public_name(reader, aliases, flat_int_at(indices, i), &tensor, &used) : ""};

        if (ok && is_input)
            vec_push(values, emit_input(reader, &b, b.scope, &tensor));
        else if (ok)
            graph_add_result(b.graph, b.scope, emit_output(&b, values->items[i], &tensor));
    }
    strmap_free(&used);
    return ok;
}

static bool read_model(struct tflite_reader *reader, struct model_info *info)
{
    int64_t version = flat_int(reader->model, MODEL_VERSION, 4, 0);
    struct builder b = {reader->module->main, ""};
    struct flat_table signature;
    value_vec inputs = {0}, outputs = {0};

    if (version != SCHEMA_VERSION)
        return unsupported(reader->err, "it has schema version %lld, and tf2js reads version %d",
                           (long long)version, SCHEMA_VERSION);
    if (!choose_signature(reader, info, &signature))
        return false;

    struct flat_table subgraph = subgraph_at(reader, flat_int(signature, SIGNATURE_SUBGRAPH, 4, 0));
    bool ok = add_interface(reader, subgraph, signature, true, &inputs) &&
              read_subgraph(reader, &b, subgraph, VALUES_OF(inputs), &outputs) &&
              add_interface(reader, subgraph, signature, false, &outputs) &&
              (outputs.count > 0 || bad_input(reader->err, "the graph has no outputs"));

    vec_free(&inputs);
    vec_free(&outputs);
    return ok;
}

static void add_notes(const struct tflite_reader *reader)
{
    struct diagnostics *notes = reader->options->diagnostics;

    if (reader->has_integer_layers)
        add_note(notes, NULL,
                 "its quantized layers are computed in float, so results differ from the "
                 "interpreter's by that one's rounding");
    if (reader->has_variables)
        add_note(notes, NULL,
                 "its recurrent state starts from zeros on every call, as after the interpreter's "
                 "reset_all_variables()");
}

struct module *read_tflite(const char *path, struct buffer *file,
                           const struct read_options *options, struct model_info *info,
                           struct diagnostic *err)
{
    struct tflite_reader reader = {.buffer = file,
                                   .file = {span_of_buffer(file), false},
                                   .options = options,
                                   .module = module_new(options->limits),
                                   .err = err};

    reader.model = flat_root(&reader.file);
    info->format = FORMAT_TFLITE;

    bool ok = read_model(&reader, info);

    strmap_free(&reader.contents);
    arena_free(&reader.arena);
    if (reader.file.is_damaged) {
        error_set(
            err, CAUSE_INPUT,
            "the TFLite file is truncated or damaged: an offset or an index leads outside it");
        ok = with_remedy(err, "Download or copy it again, in binary mode.");
    }
    if (!ok) {
        error_add_context(err, "%s", path);
        model_info_free(info);
        module_free(reader.module);
        return NULL;
    }
    add_notes(&reader);
    reader.module->has_signature = true;
    module_drop_unused_graphs(reader.module);
    return reader.module;
}

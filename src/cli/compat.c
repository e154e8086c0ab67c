/* Translates the command line of tensorflowjs_converter into ours. */
#include <strings.h>

#include "base/path.h"
#include "base/spelling.h"
#include "cli/cli.h"

enum their_flag {
    INPUT_FORMAT,
    OUTPUT_FORMAT,
    OUTPUT_NODE_NAMES,
    SIGNATURE_NAME,
    SAVED_MODEL_TAGS,
    QUANTIZE_FLOAT16,
    QUANTIZE_UINT16,
    QUANTIZE_UINT8,
    QUANTIZATION_BYTES,
    WEIGHT_SHARD_SIZE_BYTES,
    SPLIT_WEIGHTS_BY_LAYER,
    SKIP_OP_CHECK,
    STRIP_DEBUG_OPS,
    CONTROL_FLOW_V2,
    EXPERIMENTS,
    USE_STRUCTURED_OUTPUTS_NAMES,
    METADATA,
    FLAG_COUNT,
};

enum arity { NO_VALUE, ONE_VALUE, OPTIONAL_VALUE };

static const struct {
    const char *name;
    enum arity arity;
} flags[FLAG_COUNT] = {
    [INPUT_FORMAT] = {"--input_format", ONE_VALUE},
    [OUTPUT_FORMAT] = {"--output_format", ONE_VALUE},
    [OUTPUT_NODE_NAMES] = {"--output_node_names", ONE_VALUE},
    [SIGNATURE_NAME] = {"--signature_name", ONE_VALUE},
    [SAVED_MODEL_TAGS] = {"--saved_model_tags", ONE_VALUE},
    [QUANTIZE_FLOAT16] = {"--quantize_float16", OPTIONAL_VALUE},
    [QUANTIZE_UINT16] = {"--quantize_uint16", OPTIONAL_VALUE},
    [QUANTIZE_UINT8] = {"--quantize_uint8", OPTIONAL_VALUE},
    [QUANTIZATION_BYTES] = {"--quantization_bytes", ONE_VALUE},
    [WEIGHT_SHARD_SIZE_BYTES] = {"--weight_shard_size_bytes", ONE_VALUE},
    [SPLIT_WEIGHTS_BY_LAYER] = {"--split_weights_by_layer", NO_VALUE},
    [SKIP_OP_CHECK] = {"--skip_op_check", NO_VALUE},
    [STRIP_DEBUG_OPS] = {"--strip_debug_ops", OPTIONAL_VALUE},
    [CONTROL_FLOW_V2] = {"--control_flow_v2", OPTIONAL_VALUE},
    [EXPERIMENTS] = {"--experiments", OPTIONAL_VALUE},
    [USE_STRUCTURED_OUTPUTS_NAMES] = {"--use_structured_outputs_names", OPTIONAL_VALUE},
    [METADATA] = {"--metadata", ONE_VALUE},
};

#define GRAPH "tfjs_graph_model"
#define LAYERS "tfjs_layers_model"

/* The first is the default. */
static const struct input_format {
    const char *name, *default_output;
    const char *outputs; /* those that tf2js offers */
    bool has_signatures;
} input_formats[] = {
    {"tf_saved_model", GRAPH, GRAPH, true},           {"tf_hub", GRAPH, GRAPH, true},
    {"tf_frozen_model", GRAPH, GRAPH, false},         {"keras", LAYERS, GRAPH " " LAYERS, false},
    {"keras_keras", LAYERS, GRAPH " " LAYERS, false}, {"keras_saved_model", LAYERS, GRAPH, false},
    {LAYERS, "keras", GRAPH " " LAYERS, false},
};

/* Stands for the value of a flag that was given without one. */
static const char BARE[] = "true";

struct operand {
    const char *word;
    enum their_flag after; /* a flag whose optional value it might be instead, or FLAG_COUNT */
};

struct compat {
    struct cli *cli;
    const char *values[FLAG_COUNT]; /* NULL if the flag is absent */
    VEC(struct operand) operands;
    name_vec own; /* tf2js's options, which may be mixed in */
    name_vec *out;
};

/* These say nothing about whose command line it is. */
static bool is_neutral_flag(const char *word)
{
    return is_one_of(word, "--help -h --version --json --quiet");
}

/* Our command lines start with a command. Theirs have flags with underscores, or only paths. */
bool speaks_compat(const char *program, const name_vec *words)
{
    int others = 0;

    if (starts_with(path_base(program), "tensorflowjs_converter"))
        return true;
    for (int i = 0; i < words->count; i++) {
        const char *word = words->items[i];

        if (starts_with(word, "--") && word[strcspn(word, "=_")] == '_')
            return true;
        if (command_named(word))
            return false;
        if (!is_neutral_flag(word) && others++ == 0 && word[0] != '-' && !strpbrk(word, "./") &&
            !path_is_file(word) && !path_is_folder(word))
            return false;
    }
    return others > 0;
}

/* As in Python's argparse, any beginning of a flag will do if no other flag has it. */
static bool find_flag(const char *name, enum their_flag *found, struct diagnostic *err)
{
    struct suggestions best = {.typed = name};
    int matches = 0;

    for (enum their_flag flag = 0; flag < FLAG_COUNT; flag++) {
        suggestions_offer(&best, flags[flag].name);
        if (starts_with(flags[flag].name, name) && matches++ == 0)
            *found = flag;
    }
    if (matches == 1)
        return true;
    error_set(err, CAUSE_USAGE, "there is no option %s", name);
    return with_suggestions(err, &best, "See tf2js convert --help.");
}

static bool is_option(const char *word)
{
    return word[0] == '-' && word[1];
}

static bool read_option(struct compat *c, const name_vec *words, int *at)
{
    const char *word = words->items[*at], *equals = strchr(word, '=');
    const char *name = arena_strndup(&c->cli->arena, word, strcspn(word, "="));
    const char *next = !equals && *at + 1 < words->count && !is_option(words->items[*at + 1])
                           ? words->items[*at + 1]
                           : NULL;
    const tf2js_option *own =
        streq(name, "--metadata") ? NULL : flag_named(streq(name, "-v") ? "--version" : name);
    enum their_flag flag = FLAG_COUNT;

    if (own) {
        vec_push(&c->own, streq(name, "-v") ? "--version" : word);
        if (own->value && next)
            vec_push(&c->own, words->items[++*at]);
        return true;
    }
    if (!find_flag(name, &flag, &c->cli->err))
        return false;
    if (equals && flags[flag].arity == NO_VALUE)
        return bad_usage(&c->cli->err, "%s takes no value", flags[flag].name);
    if (!equals && !next && flags[flag].arity == ONE_VALUE)
        return bad_usage(&c->cli->err, "%s needs a value", flags[flag].name);
    c->values[flag] = equals                           ? equals + 1
                      : flags[flag].arity == ONE_VALUE ? words->items[++*at]
                                                       : BARE;
    if (next && flags[flag].arity == OPTIONAL_VALUE)
        vec_push(&c->operands, (struct operand){words->items[++*at], flag});
    return true;
}

static bool read_words(struct compat *c, const name_vec *words)
{
    bool options_ended = false;

    for (int at = 0; at < words->count; at++) {
        if (options_ended || !is_option(words->items[at]))
            vec_push(&c->operands, (struct operand){words->items[at], FLAG_COUNT});
        else if (streq(words->items[at], "--"))
            options_ended = true;
        else if (!read_option(c, words, &at))
            return false;
    }
    return true;
}

/* In "--quantize_uint8 WORD", the word is the flag's value only if two paths remain without it. */
static void add_operands(struct compat *c)
{
    int spare = c->operands.count - 2;

    for (int i = 0; i < c->operands.count; i++) {
        struct operand operand = c->operands.items[i];

        if (operand.after != FLAG_COUNT && spare-- > 0)
            c->values[operand.after] = operand.word;
        else
            vec_push(c->out, arena_format(&c->cli->arena, "%s%s",
                                          is_option(operand.word) ? "./" : "", operand.word));
    }
}

static void add_option(struct compat *c, const char *name, const char *value)
{
    vec_push(c->out,
             arena_format(&c->cli->arena, "--%s%s%s", name, value ? "=" : "", value ? value : ""));
}

/* The next comma-separated item, or NULL after the last. */
static char *next_item(struct compat *c, const char **list)
{
    *list += strspn(*list, ",");

    size_t length = strcspn(*list, ",");

    *list += length;
    return length > 0 ? arena_strndup(&c->cli->arena, *list - length, length) : NULL;
}

static void warn(struct compat *c, enum their_flag flag, const char *why)
{
    add_warning(&c->cli->warnings, flags[flag].name, "%s", why);
}

static bool find_input_format(struct compat *c, const struct input_format **format)
{
    const char *name = c->values[INPUT_FORMAT] ? c->values[INPUT_FORMAT] : input_formats->name;

    for (*format = input_formats; *format < input_formats + COUNT_OF(input_formats); ++*format)
        if (streq((*format)->name, name))
            return true;
    error_set(&c->cli->err, CAUSE_USAGE, "there is no --input_format=%s", name);
    return with_remedy(&c->cli->err, "The formats are tf_saved_model, tf_hub, tf_frozen_model, "
                                     "keras, keras_keras, keras_saved_model and " LAYERS ".");
}

static bool translate_output_format(struct compat *c, const struct input_format *format)
{
    const char *output =
        c->values[OUTPUT_FORMAT] ? c->values[OUTPUT_FORMAT] : format->default_output;

    if (!is_one_of(output, format->outputs)) {
        error_set(&c->cli->err, CAUSE_USAGE,
                  "tf2js does not convert --input_format=%s to --output_format=%s", format->name,
                  output);
        return with_remedy(&c->cli->err, "From that format it writes --output_format=" GRAPH "%s.",
                           is_one_of(LAYERS, format->outputs) ? " or " LAYERS : "");
    }
    if (streq(output, LAYERS))
        add_option(c, "to", "layers");
    return true;
}

static void translate_output_names(struct compat *c)
{
    const char *list = c->values[OUTPUT_NODE_NAMES];

    for (char *name; (name = next_item(c, &list));) {
        if (ends_with(name, ":0"))
            name[strlen(name) - 2] = '\0';
        add_option(c, "outputs", name);
    }
}

static bool translate_selection(struct compat *c, const struct input_format *format)
{
    const char *signature = c->values[SIGNATURE_NAME], *tags = c->values[SAVED_MODEL_TAGS];

    if (signature && *signature && !format->has_signatures)
        return bad_usage(&c->cli->err, "--signature_name does not apply to --input_format=%s",
                         format->name);
    if (signature && *signature)
        add_option(c, "signature", signature);
    /* Scripts pass "serve" for models of every kind, and it is tf2js's first choice too. */
    if (tags && !streq(tags, "serve") && format->has_signatures)
        add_option(c, "tags", tags);
    else if (tags && !streq(tags, "serve"))
        warn(c, SAVED_MODEL_TAGS, "has no effect, since only a SavedModel has tags");
    if (c->values[OUTPUT_NODE_NAMES] && streq(format->name, "tf_frozen_model"))
        translate_output_names(c);
    else if (c->values[OUTPUT_NODE_NAMES])
        warn(c, OUTPUT_NODE_NAMES,
             "applies only to tf_frozen_model; to pick other outputs than the model's own, use "
             "--outputs");
    return true;
}

static bool translate_quantization(struct compat *c)
{
    const char *bytes = c->values[QUANTIZATION_BYTES];

    for (enum their_flag flag = QUANTIZE_FLOAT16; flag <= QUANTIZE_UINT8; flag++) {
        const char *globs = c->values[flag], *type = flags[flag].name + strlen("--quantize_");

        if (globs && bytes)
            return bad_usage(&c->cli->err, "--quantization_bytes cannot be used with %s",
                             flags[flag].name);
        if (globs && *globs)
            add_option(c, "quantize",
                       globs == BARE ? type : arena_format(&c->cli->arena, "%s:%s", type, globs));
        else if (globs)
            warn(c, flag, "has no effect, since its list of names is empty");
    }
    if (bytes && !is_one_of(bytes, "1 2"))
        return bad_usage(&c->cli->err, "--quantization_bytes takes 1 or 2, not \"%s\"", bytes);
    if (bytes)
        add_option(c, "quantize", streq(bytes, "1") ? "uint8" : "uint16");
    return true;
}

static bool translate_shards(struct compat *c)
{
    const char *size = c->values[WEIGHT_SHARD_SIZE_BYTES];

    if (size && (size[strspn(size, "0123456789")] || !size[strspn(size, "0")]))
        return bad_usage(&c->cli->err,
                         "--weight_shard_size_bytes takes a positive whole number, not \"%s\"",
                         size);
    add_option(c, "shards", "fixed");
    if (size)
        add_option(c, "shard-size", size);
    if (c->values[SPLIT_WEIGHTS_BY_LAYER])
        add_option(c, "split-by-layer", NULL);
    return true;
}

static bool translate_metadata(struct compat *c)
{
    const char *list = c->values[METADATA] ? c->values[METADATA] : "";

    for (char *item; (item = next_item(c, &list));) {
        char *colon = item + strcspn(item, ":=");

        if (!*colon)
            return bad_usage(&c->cli->err, "--metadata takes KEY:FILE, not \"%s\"", item);
        *colon = '=';
        add_option(c, "metadata", item);
    }
    return true;
}

static bool says_no(const char *value)
{
    return value && (!*value || streq(value, "0") || strcasecmp(value, "false") == 0);
}

/* --control_flow_v2 and --experiments ask for what tf2js always does. */
static void translate_switches(struct compat *c)
{
    const char *named = c->values[USE_STRUCTURED_OUTPUTS_NAMES];

    if (c->values[SKIP_OP_CHECK])
        add_option(c, "allow-unknown-ops", NULL);
    if (says_no(c->values[STRIP_DEBUG_OPS]))
        warn(c, STRIP_DEBUG_OPS,
             "tf2js always strips debugging ops, as tensorflowjs_converter does even when given "
             "False");
    if (named && !says_no(named))
        add_option(c, "named-results", NULL);
    else if (named && *named)
        warn(c, USE_STRUCTURED_OUTPUTS_NAMES,
             "is off as asked, although tensorflowjs_converter takes even False to mean on");
}

static bool translate(struct compat *c)
{
    const struct input_format *format;

    vec_push(c->out, "convert");
    add_operands(c);
    translate_switches(c);
    if (!find_input_format(c, &format) || !translate_output_format(c, format) ||
        !translate_selection(c, format) || !translate_quantization(c) || !translate_shards(c) ||
        !translate_metadata(c))
        return false;
    for (int i = 0; i < c->own.count; i++)
        vec_push(c->out, c->own.items[i]);
    return true;
}

bool translate_compat(struct cli *cli, const name_vec *words, name_vec *translated)
{
    struct compat compat = {.cli = cli, .out = translated};
    bool ok = read_words(&compat, words) && translate(&compat);

    vec_free(&compat.operands);
    vec_free(&compat.own);
    return ok;
}

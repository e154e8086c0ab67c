#include "readers/import/import.h"

#include <ctype.h>
#include <stdio.h>

#include "base/mention.h"

enum { MOST_REFUSALS_SHOWN = 12, EXAMPLE_SIZE = 224 };

struct value *refuse_op(struct imported_op *c, const char *format, ...)
{
    char reason[512];
    va_list args;

    va_start(args, format);
    vsnprintf(reason, sizeof reason, format, args);
    va_end(args);
    if (!c->refusal)
        c->refusal = module_intern(c->module, reason);
    return NULL;
}

struct value *operand_at(const struct imported_op *c, int index)
{
    return index < c->in_count ? c->in[index] : NULL;
}

int valid_axis(struct imported_op *c, int64_t axis, int rank)
{
    if (axis >= -rank && axis < rank)
        return (int)(axis < 0 ? axis + rank : axis);
    refuse_op(c, "there is no axis %lld among %d", (long long)axis, rank);
    return 0;
}

struct ints constant_ints(struct imported_op *c, const struct value *value, const char *what)
{
    struct ints ints = {0};

    if (!value || is_empty(value) || known_ints(value, &ints))
        return ints;
    refuse_op(c, "its %s must be a few constant integers", what);
    return (struct ints){0};
}

double constant_number(struct imported_op *c, const struct value *value, const char *what)
{
    const struct tensor *known = value->type.value;

    if (known && known->count == 1 && dtype_is_plain(known->dtype))
        return tensor_get(known, 0);
    refuse_op(c, "its %s must be one constant number", what);
    return 1;
}

int64_t fixed_size(struct imported_op *c, const struct value *value, int axis)
{
    int64_t size = dim_of(value, axis);

    if (size > 0 && size <= INT32_MAX)
        return size;
    refuse_op(c, "it needs a fixed size on axis %d of %s", axis, shape_label(shape_of(value)).text);
    return 1;
}

struct tensor *checked_tensor(struct imported_op *c, enum dtype dtype, const struct shape *shape)
{
    struct diagnostic err;
    struct tensor *tensor =
        c->refusal ? NULL : tensor_new_checked(dtype, shape, c->module->limits, &err);

    if (!tensor && !c->refusal)
        refuse_op(c, "%s", err.message);
    return tensor;
}

static bool suits(const struct value *value, char letter)
{
    enum dtype dtype = dtype_of(value);

    switch (tolower(letter)) {
    case 'f':
        return dtype_is_float(dtype);
    case 'i':
        return dtype_is_integer(dtype);
    case 'n':
        return dtype_is_float(dtype) || dtype_is_integer(dtype);
    case 'b':
        return dtype == DT_BOOL;
    case 't':
        return !dtype_is_handle(dtype);
    case 'q':
        return dtype == DT_VARIANT && value->def->op == OP_Unknown;
    case 'a':
        return true;
    default:
        return dtype_is_float(dtype) && rank_of(value) == letter - '0';
    }
}

static void check_operand(struct imported_op *c, int index, char letter)
{
    const struct value *value = c->in[index];

    if (rank_of(value) == UNKNOWN && (isupper(letter) || isdigit(letter)))
        refuse_op(c, "the rank of operand %d is not known", index);
    else if (!suits(value, letter))
        refuse_op(c, "operand %d cannot be %s%s", index, dtype_name(dtype_of(value)),
                  shape_label(shape_of(value)).text);
}

static void check_operands(struct imported_op *c, const char *letters)
{
    bool is_optional = false;

    for (int i = 0; i < c->in_count || (*letters && !strchr("|*", *letters) && !is_optional); i++) {
        is_optional = is_optional || *letters == '|';
        letters += *letters == '|';

        const char *letter = *letters == '*' ? letters - 1 : letters;

        if (!*letter && !c->in[i])
            continue;
        if (!*letter ||
            (!operand_at(c, i) && (!is_optional || *letters == '*' || letters[1] == '*'))) {
            refuse_op(c, *letter ? "operand %d is missing" : "it takes no operand %d", i);
            return;
        }
        if (operand_at(c, i))
            check_operand(c, i, *letter);
        letters += *letters != '*';
    }
}

bool is_stand_in_value(const struct value *value)
{
    return dtype_of(value) == DT_UNKNOWN;
}

/* One that only follows a refused op has no reason of its own. */
static struct node *emit_stand_in(struct builder *b, const struct imported_op *c)
{
    value_vec inputs = {0};

    for (int i = 0; i < c->in_count; i++)
        if (c->in[i])
            vec_push(&inputs, c->in[i]);

    struct node *node = node_new(b->graph, OP_Unknown, c->name, VALUES_OF(inputs), NO_ATTRS);

    node_grow_outputs(node, MAX(c->out_count, 1));
    node->op_name = module_intern(c->module, c->kind);
    node->flaw = c->refusal;
    vec_free(&inputs);
    return node;
}

struct value *emit_refused(struct builder *b, const char *name, const char *reason)
{
    struct imported_op c = {.name = name, .kind = "tensor", .module = b->graph->module};

    refuse_op(&c, "%s", reason);
    return output(emit_stand_in(b, &c), 0);
}

/* A builder that leaves an output unset has not understood it. */
static void run_builder(struct builder *b, struct imported_op *c, op_builder *build)
{
    struct node *before = b->graph->last;
    struct value *first = build(b, c);

    if (c->out_count > 0)
        c->out[0] = first;
    for (struct node *node = before ? before->next : b->graph->first; node; node = node->next)
        if (node->flaw && node->op != OP_Unknown)
            refuse_op(c, "%s", node->flaw);
    for (int i = 0; i < c->out_count; i++)
        if (!c->out[i])
            refuse_op(c, "its output %d is not supported", i);
}

void import_op(struct builder *b, struct imported_op *c, const char *letters, op_builder *build)
{
    bool is_blocked = false;

    for (int i = 0; i < c->in_count; i++)
        is_blocked = is_blocked || (c->in[i] && is_stand_in_value(c->in[i]));
    if (is_blocked && c->out_count == 0)
        refuse_op(c, "it changes state, and an op before it is refused");
    if (!is_blocked && !c->refusal)
        check_operands(c, letters);
    if (!is_blocked && !c->refusal)
        run_builder(b, c, build);
    if (!is_blocked && !c->refusal)
        return;

    struct node *stand_in = emit_stand_in(b, c);

    for (int i = 0; i < c->out_count; i++)
        c->out[i] = output(stand_in, i);
}

struct value *name_value(struct builder *b, struct value *value, const char *name, int first_new_id)
{
    struct node *node = value->def;
    bool is_own =
        node->id >= first_new_id && node->output_count == 1 && strstr(node->name, GENERATED_MARK);

    if (node->op == OP_Unknown && dtype_of(value) == DT_VARIANT)
        return value;
    if (!is_own || node->op == OP_Placeholder)
        value = emit1(b, OP_Identity, value);
    node_set_name(value->def, name);
    return value;
}

bool given_shape(const struct read_options *options, const char *name, struct shape *shape)
{
    for (int i = 0; i < options->inputs.count; i++) {
        const char *text = options->inputs.items[i];
        struct shape given;

        if (!starts_with(text, name))
            continue;
        text += strlen(name);
        text += starts_with(text, ":0") ? 2 : 0;
        if (*text == '[' && shape_parse(&text, &given)) {
            *shape = given;
            return true;
        }
    }
    return false;
}

/* Ops that are refused for one reason are named once. */
static int list_refusals(const struct module *module, struct text *list,
                         const struct node **blocked)
{
    struct strmap seen = {0};
    struct arena keys = {0};
    int count = 0;

    for_each_graph (graph, module) {
        for_each_node (node, graph) {
            if (node->op != OP_Unknown)
                continue;
            *blocked = *blocked ? *blocked : node;
            if (node->flaw &&
                !strmap_put(&seen, arena_format(&keys, "%s %s", node->op_name, node->flaw), node) &&
                count++ < MOST_REFUSALS_SHOWN)
                text_addf(list, "%s%.80s (%.60s): %s", count > 1 ? "; " : "", node->name,
                          node->op_name, node->flaw);
        }
    }
    if (count > MOST_REFUSALS_SHOWN)
        text_addf(list, "; and %d more", count - MOST_REFUSALS_SHOWN);
    strmap_free(&seen);
    arena_free(&keys);
    return count;
}

/* Gives a batch of one, and a common picture's side for any other open size. */
static struct shape example_shape(const struct shape *open)
{
    struct shape shape = open->rank == UNKNOWN ? SHAPE(UNKNOWN, 3, UNKNOWN, UNKNOWN) : *open;

    for (int i = 0; i < shape.rank; i++)
        if (shape.dims[i] == UNKNOWN)
            shape.dims[i] = i == 0 ? 1 : EXAMPLE_SIZE;
    return shape;
}

static void suggest_sizes(const struct graph *graph, struct diagnostic *err)
{
    for (int i = 0; i < graph->args.count; i++) {
        const struct shape *shape = shape_of(output(graph->args.items[i], 0));
        struct shape example = example_shape(shape);

        if (shape_is_known(shape))
            continue;
        add_remedy(
            err,
            "Where it needs a rank, a size or a constant, give every size of the inputs, as in %s.",
            option_is("inputs", "%s%s", graph->arg_names.items[i], shape_label(&example).text)
                .text);
        return;
    }
}

bool check_no_refused_ops(const struct module *module, struct diagnostic *err)
{
    const struct node *blocked = NULL;
    struct text list = {0};

    if (list_refusals(module, &list, &blocked) > 0)
        error_set(err, CAUSE_UNSUPPORTED, "%s", text_string(&list));
    else if (blocked)
        error_set(err, CAUSE_UNSUPPORTED, "%s: the file does not give the type of its input",
                  blocked->name);
    text_free(&list);
    if (!blocked)
        return true;
    set_remedy(
        err, "Cut the model before that with " OPTION("outputs") ", or export it without that op.");
    suggest_sizes(module->main, err);
    return false;
}

/* Reads the nodes of a graph or a function. Functions are inlined. */
#include "readers/onnx/reader.h"

struct onnx_row {
    const char *name, *letters, *attributes;
    op_builder *build;
    enum op twin;
};

static const struct onnx_row onnx_rows[] = {
#define ONNX_OP(name, letters, attributes, builder, twin)                                          \
    {#name, letters, attributes, builder, OP_##twin},
#include "readers/onnx/ops.def"
#undef ONNX_OP
};

static bool is_default_domain(const char *domain)
{
    return !*domain || streq(domain, "ai.onnx");
}

int64_t default_opset(Onnx__Opset *const *imports, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (is_default_domain(imports[i]->domain))
            return imports[i]->version;
    return 0;
}

const char *function_key(struct onnx_reader *reader, const char *domain, const char *name,
                         const char *overload)
{
    return arena_format(&reader->messages.arena, "%s\n%s\n%s", domain, name, overload);
}

static struct value *find_value(struct onnx_scope *scope, const char *name)
{
    struct value *value = strmap_get(&scope->values, name);

    if (value || !scope->outer)
        return value;
    value = find_value(scope->outer, name);
    if (value && scope->capture) {
        value = scope->capture(scope, value);
        strmap_put(&scope->values, name, value);
    }
    return value;
}

/* An empty name leaves the value out. */
static bool find_values(struct onnx_scope *scope, char *const *names, size_t count,
                        struct value **values)
{
    for (size_t i = 0; i < count; i++)
        if (*names[i] && !(values[i] = find_value(scope, names[i])))
            return bad_input(scope->reader->err, "it reads %s, which no earlier node computes",
                             names[i]);
    return true;
}

static const struct onnx_row *find_row(struct onnx_call *call)
{
    struct strmap *rows = &call->scope->reader->rows;
    const Onnx__Node *node = call->node;
    int64_t opset = call->scope->opset;

    for (size_t i = rows->count; i < COUNT_OF(onnx_rows); i++)
        strmap_put(rows, onnx_rows[i].name, (void *)&onnx_rows[i]);

    const struct onnx_row *row =
        is_default_domain(node->domain) ? strmap_get(rows, node->op_type) : NULL;

    if (!row)
        refuse_op(&call->op, "tf2js has no such op%s%.80s", *node->domain ? " of " : "",
                  node->domain);
    else if (opset < OLDEST_OPSET || opset > NEWEST_OPSET)
        refuse_op(&call->op, "tf2js does not read opset %lld", (long long)opset);
    for (size_t i = 0; row && i < node->n_attribute; i++)
        if (!is_one_of(node->attribute[i]->name, row->attributes))
            refuse_op(&call->op, "its attribute %.80s is not understood", node->attribute[i]->name);
    return row;
}

static bool read_nodes(struct onnx_scope *scope, Onnx__Node *const *nodes, size_t count);

static bool inline_function(struct onnx_call *call, const Onnx__Function *function)
{
    struct imported_op *c = &call->op;
    struct onnx_reader *reader = call->scope->reader;
    int64_t opset = default_opset(function->opset_import, function->n_opset_import);
    struct onnx_scope inner = {.reader = reader,
                               .b = call->scope->b,
                               .opset = opset ? opset : call->scope->opset,
                               .prefix = arena_format(&reader->messages.arena, "%.200s/", c->name),
                               .caller = call,
                               .function = function};

    if ((size_t)c->in_count > function->n_input || (size_t)c->out_count > function->n_output)
        return bad_input(reader->err, "it has more inputs or outputs than its function");
    for (int i = 0; i < c->in_count; i++)
        if (c->in[i])
            strmap_put(&inner.values, function->input[i], c->in[i]);

    bool ok = read_nodes(&inner, function->node, function->n_node) &&
              find_values(&inner, function->output, (size_t)c->out_count, c->out);

    strmap_free(&inner.values);
    return ok;
}

/* The optional inputs that a function's caller left out are left out within it. */
static bool is_absent_argument(const struct onnx_scope *scope, const char *name)
{
    for (size_t i = 0; scope->function && i < scope->function->n_input; i++)
        if (streq(scope->function->input[i], name))
            return i >= scope->caller->node->n_input || !operand_at(&scope->caller->op, (int)i);
    return false;
}

static bool find_operands(struct onnx_call *call)
{
    struct imported_op *c = &call->op;

    for (int i = 0; i < c->in_count; i++)
        if (!is_absent_argument(call->scope, call->node->input[i]) &&
            !find_values(call->scope, &call->node->input[i], 1, &c->in[i]))
            return false;
    while (c->in_count > 0 && !c->in[c->in_count - 1])
        c->in_count--;
    return true;
}

/* What follows a refused op is built on the type that the file declares, so that it can be cut
 * there. */
static void define_output(struct onnx_scope *scope, const char *name, struct value *value,
                          int first_new_id)
{
    struct onnx_reader *reader = scope->reader;
    const Onnx__ValueInfo *declared = strmap_get(&reader->declared, name);
    bool is_in_main = reader->depth == 1;
    struct type type = {0};

    if (is_in_main && declared && value->def->op == OP_Unknown && is_stand_in_value(value) &&
        declared_type(declared, &type))
        value_set_type(value, &type);
    type = (struct type){.dtype = dtype_of(value)};

    bool is_cut = is_in_main && !dtype_is_handle(type.dtype) &&
                  given_shape(reader->options, name, &type.shape);

    value = name_value(&scope->b, value,
                       arena_format(&reader->messages.arena, "%s%s", scope->prefix, name),
                       is_cut ? INT32_MAX : first_new_id);
    if (is_cut)
        value_set_type(value, &type);
    strmap_put(&scope->values, name, value);
}

static bool build_node(struct onnx_call *call)
{
    struct onnx_reader *reader = call->scope->reader;
    const Onnx__Node *node = call->node;
    const Onnx__Function *function =
        reader->functions.count == 0
            ? NULL
            : strmap_get(&reader->functions,
                         function_key(reader, node->domain, node->op_type, node->overload));

    if (function)
        return inline_function(call, function);

    const struct onnx_row *row = find_row(call);

    call->op.twin = row ? row->twin : OP_Unknown;
    import_op(&call->scope->b, &call->op, row ? row->letters : "", row ? row->build : NULL);
    return !reader->has_failed;
}

static bool read_node(struct onnx_scope *scope, const Onnx__Node *node)
{
    struct onnx_reader *reader = scope->reader;
    struct arena *arena = &reader->messages.arena;
    const char *label = *node->name || node->n_output == 0 ? node->name : node->output[0];
    struct onnx_call call = {.scope = scope, .node = node};
    struct imported_op *c = &call.op;
    int first_new_id = scope->b.graph->id_limit;

    if (node->n_input > MAX_OUTPUTS || node->n_output > MAX_OUTPUTS)
        return bad_input(reader->err, "%s: it has too many inputs or outputs", label);
    *c = (struct imported_op){.name = arena_format(arena, "%s%s", scope->prefix, label),
                              .kind = node->op_type,
                              .in = arena_alloc(arena, node->n_input, sizeof(struct value *)),
                              .in_count = (int)node->n_input,
                              .out = arena_alloc(arena, node->n_output, sizeof(struct value *)),
                              .out_count = (int)node->n_output,
                              .module = reader->module};
    while (c->out_count > 0 && !*node->output[c->out_count - 1])
        c->out_count--;
    scope->b.scope = c->name;
    if (!find_operands(&call) || !build_node(&call))
        return with_context(reader->err, "%.200s", label);
    for (int i = 0; i < c->out_count; i++)
        if (*node->output[i] && c->out[i])
            define_output(scope, node->output[i], c->out[i], first_new_id);
    return true;
}

static bool read_nodes(struct onnx_scope *scope, Onnx__Node *const *nodes, size_t count)
{
    struct onnx_reader *reader = scope->reader;
    bool ok =
        ++reader->depth <= MAX_NESTING ||
        bad_input(reader->err, "its graphs and functions nest more than %d deep", MAX_NESTING);

    onnx_node_vec sorted = {0};

    reader->nodes_read += (int64_t)count;
    sort_nodes(reader, nodes, count, &sorted);
    for (int i = 0; ok && i < sorted.count; i++)
        ok = limit_check(reader->module->limits, LIMIT_NODES,
                         (uint64_t)MAX(reader->module->node_count, reader->nodes_read),
                         reader->err) &&
             read_node(scope, sorted.items[i]);
    vec_free(&sorted);
    reader->depth--;
    return ok;
}

static bool define_weight(struct onnx_scope *scope, const char *name, struct value *value)
{
    if (!value)
        return with_context(scope->reader->err, "%.200s", name);
    node_set_name(value->def, name);
    strmap_put(&scope->values, name, value);
    return limit_check(scope->reader->module->limits, LIMIT_NODES,
                       (uint64_t)scope->reader->module->node_count, scope->reader->err);
}

bool read_graph_body(struct onnx_scope *scope, const Onnx__Graph *graph, value_vec *results)
{
    struct onnx_reader *reader = scope->reader;
    bool ok = true;

    for (size_t i = 0; ok && i < graph->n_initializer; i++)
        ok = define_weight(scope, graph->initializer[i]->name,
                           emit_onnx_tensor(reader, &scope->b, graph->initializer[i]));
    for (size_t i = 0; ok && i < graph->n_sparse_initializer; i++) {
        const Onnx__SparseTensor *sparse = graph->sparse_initializer[i];

        ok = define_weight(scope, sparse->values ? sparse->values->name : "",
                           emit_onnx_sparse(reader, &scope->b, sparse));
    }
    ok = ok && read_nodes(scope, graph->node, graph->n_node);
    for (size_t i = 0; ok && i < graph->n_output; i++) {
        vec_push(results, find_value(scope, graph->output[i]->name));
        ok = vec_last(results) ||
             bad_input(reader->err, "no node computes the output %s", graph->output[i]->name);
    }
    return ok;
}

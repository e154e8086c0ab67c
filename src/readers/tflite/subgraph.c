/* Reads the operators of a subgraph, in their order. */
#include "readers/tflite/reader.h"

enum { CODE_OLD_BUILTIN, CODE_CUSTOM_NAME, CODE_VERSION, CODE_BUILTIN };
enum { BUILTIN_CUSTOM = 32 };

static const struct tflite_row tflite_rows[] = {
#define TFLITE_OP(name, code, version, type, letters, options, builder, twin)                      \
    {#name, code, version, type, letters, options, builder, OP_##twin},
#include "readers/tflite/ops.def"
#undef TFLITE_OP
};

/* Built-in ops that tf2js lacks, so that a refusal can name them. */
static const char *const lacking_ops[] = {[10] = "HASHTABLE_LOOKUP",
                                          [12] = "L2_POOL_2D",
                                          [15] = "LSH_PROJECTION",
                                          [16] = "LSTM",
                                          [24] = "RNN",
                                          [27] = "SVDF",
                                          [30] = "SKIP_GRAM",
                                          [33] = "EMBEDDING_LOOKUP_SPARSE",
                                          [35] = "UNIDIRECTIONAL_SEQUENCE_RNN",
                                          [46] = "BIDIRECTIONAL_SEQUENCE_RNN",
                                          [52] = "BIDIRECTIONAL_SEQUENCE_LSTM",
                                          [159] = "BITCAST",
                                          [203] = "DILATE",
                                          [205] = "REDUCE_WINDOW",
                                          [206] = "STABLEHLO_COMPOSITE"};

struct tflite_scope {
    struct tflite_reader *reader;
    struct builder b;
    struct flat_table subgraph;
    struct value **values; /* by tensor; NULL until it is computed or first read */
};

struct flat_table subgraph_at(struct tflite_reader *reader, int64_t index)
{
    return flat_table_at(flat_list(reader->model, MODEL_SUBGRAPHS, FLAT_OFFSET), index);
}

static void find_row(struct tflite_call *call, struct flat_table record)
{
    struct tflite_reader *reader = call->reader;
    struct flat_table code = flat_table_at(flat_list(reader->model, MODEL_CODES, FLAT_OFFSET),
                                           flat_int(record, OPERATOR_CODE, 4, 0));
    int64_t builtin =
                MAX(flat_int(code, CODE_OLD_BUILTIN, 1, 0), flat_int(code, CODE_BUILTIN, 4, 0)),
            version = flat_int(code, CODE_VERSION, 4, 1);
    const char *name =
        builtin == BUILTIN_CUSTOM ? flat_string(code, CODE_CUSTOM_NAME, &reader->arena) : NULL;

    for (size_t i = 0; i < COUNT_OF(tflite_rows); i++)
        if (tflite_rows[i].code == builtin && (!name || streq(name, tflite_rows[i].name)))
            call->row = &tflite_rows[i];
    if (!name && builtin >= 0 && builtin < (int64_t)COUNT_OF(lacking_ops))
        name = lacking_ops[builtin];
    call->op.kind = call->row ? call->row->name
                    : name    ? name
                           : arena_format(&reader->arena, "built-in op %lld", (long long)builtin);
    if (!call->row)
        refuse_op(&call->op,
                  starts_with(call->op.kind, "Flex")
                      ? "it is a TensorFlow op, so convert the model that this file was made from"
                      : "tf2js has no such op");
    else if (version > call->row->newest_version)
        refuse_op(&call->op, "tf2js does not read its version %lld", (long long)version);
}

static bool find_value(struct tflite_scope *scope, int64_t index, struct value **value,
                       bool *is_quantized)
{
    struct tflite_tensor tensor;

    if (!describe_tensor(scope->reader, scope->subgraph, index, &tensor))
        return false;
    if (!scope->values[index])
        scope->values[index] = emit_stored_tensor(scope->reader, &scope->b, &tensor);
    *value = scope->values[index];
    *is_quantized = tensor.is_quantized;
    return *value || with_context(scope->reader->err, "%s", tensor.name);
}

/* An index of -1 leaves the operand out. */
static bool find_operands(struct tflite_scope *scope, struct flat_vector indices,
                          struct tflite_call *call)
{
    struct imported_op *c = &call->op;
    bool is_quantized = false;

    for (int i = 0; i < indices.count; i++) {
        if (flat_int_at(indices, i) == -1)
            continue;
        if (!find_value(scope, flat_int_at(indices, i), &c->in[i], &is_quantized))
            return false;
        c->in_count = i + 1;
        call->has_quantized_operand |= is_quantized;
        scope->reader->has_integer_layers |= is_quantized;
    }
    return true;
}

/* An op that only moves values cannot take them out of their range. */
static bool may_leave_range(const struct imported_op *c)
{
    return !op_has(c->twin, RESHAPES | SLICES | PADS) &&
           !op_among(c->twin, OP_Transpose, OP_MaxPool, OP_AvgPool) &&
           !is_one_of(c->kind, "RESHAPE GATHER DENSIFY");
}

static bool define_outputs(struct tflite_scope *scope, struct flat_vector indices,
                           struct imported_op *c, int first_new_id)
{
    struct builder *b = &scope->b;
    struct tflite_tensor tensor;

    for (int i = 0; i < c->out_count; i++) {
        struct value *value = c->out[i];

        if (!describe_tensor(scope->reader, scope->subgraph, flat_int_at(indices, i), &tensor))
            return false;
        if (!is_stand_in_value(value) && tensor.dtype != DT_RESOURCE &&
            dtype_of(value) != dtype_in_graph(&tensor))
            value = dtype_is_integer(dtype_of(value)) && dtype_is_integer(dtype_in_graph(&tensor))
                        ? emit_cast(b, value, tensor.dtype)
                        : emit_refused(b, tensor.name,
                                       arena_format(&scope->reader->arena,
                                                    "its %s does not give this type", c->kind));
        if (tensor.is_quantized && !is_stand_in_value(value) && may_leave_range(c))
            value = emit_saturated(b, value, &tensor);
        /* A weight stays as it is, where its layer can see it. */
        if (c->in_count != 1 || value != c->in[0])
            value = name_value(b, value, tensor.name, first_new_id);
        scope->values[flat_int_at(indices, i)] = value;
    }
    return true;
}

static bool read_operator(struct tflite_scope *scope, struct flat_table record)
{
    struct tflite_reader *reader = scope->reader;
    struct flat_vector inputs = flat_list(record, OPERATOR_INPUTS, 4),
                       outputs = flat_list(record, OPERATOR_OUTPUTS, 4);
    struct tflite_tensor first = {.name = "operator"};

    if (inputs.count > MAX_OUTPUTS || outputs.count > MAX_OUTPUTS)
        return bad_input(reader->err, "an operator has too many inputs or outputs");
    if (outputs.count > 0 &&
        !describe_tensor(reader, scope->subgraph, flat_int_at(outputs, 0), &first))
        return false;

    struct tflite_call call = {.reader = reader,
                               .options = flat_child(record, OPERATOR_OPTIONS),
                               .result = &first,
                               .custom_options =
                                   flat_bytes(flat_list(record, OPERATOR_CUSTOM_OPTIONS, 1))};
    struct imported_op *c = &call.op;

    *c = (struct imported_op){
        .name = first.name,
        .module = reader->module,
        .out_count = outputs.count,
        .in = arena_alloc(&reader->arena, (size_t)inputs.count, sizeof(struct value *)),
        .out = arena_alloc(&reader->arena, (size_t)outputs.count, sizeof(struct value *))};
    scope->b.scope = first.name;
    find_row(&call, record);
    if (!find_operands(scope, inputs, &call))
        return false;
    if (call.row) {
        c->twin = call.row->twin;
        check_options(&call, (int)(flat_int(record, OPERATOR_OPTIONS_TYPE, 1, 0) & UINT8_MAX));
    }

    int first_new_id = scope->b.graph->id_limit;

    import_op(&scope->b, c, call.row ? call.row->letters : "", call.row ? call.row->build : NULL);
    /* An op without outputs works by its effects, so pruning must not make its refusal vanish. */
    if (outputs.count == 0 && c->refusal)
        add_error(reader->options->diagnostics, CAUSE_UNSUPPORTED, c->kind, "%s", c->refusal);
    return !reader->has_failed && define_outputs(scope, outputs, c, first_new_id);
}

static bool bind_inputs(struct tflite_scope *scope, struct values inputs)
{
    struct flat_vector indices = flat_list(scope->subgraph, SUBGRAPH_INPUTS, 4);
    struct tflite_tensor tensor;

    if (indices.count != inputs.count)
        return bad_input(scope->reader->err, "a subgraph takes %d inputs, but gets %d",
                         indices.count, inputs.count);
    for (int i = 0; i < inputs.count; i++) {
        if (!describe_tensor(scope->reader, scope->subgraph, flat_int_at(indices, i), &tensor))
            return false;
        scope->values[flat_int_at(indices, i)] = inputs.items[i];
    }
    return true;
}

bool read_subgraph(struct tflite_reader *reader, struct builder *b, struct flat_table subgraph,
                   struct values inputs, value_vec *outputs)
{
    struct flat_vector operators = flat_list(subgraph, SUBGRAPH_OPERATORS, FLAT_OFFSET),
                       results = flat_list(subgraph, SUBGRAPH_OUTPUTS, 4);
    int count = flat_list(subgraph, SUBGRAPH_TENSORS, FLAT_OFFSET).count;
    struct tflite_scope scope = {reader, *b, subgraph,
                                 xcalloc((size_t)count, sizeof(struct value *))};
    bool is_quantized,
        ok = ++reader->depth <= MAX_NESTING ||
             bad_input(reader->err, "its subgraphs nest more than %d deep", MAX_NESTING);

    reader->work += count;
    ok = ok && bind_inputs(&scope, inputs);
    for (int i = 0; ok && i < operators.count; i++)
        ok = read_operator(&scope, flat_table_at(operators, i));
    for (int i = 0; ok && i < results.count; i++) {
        vec_push(outputs, NULL);
        ok = find_value(&scope, flat_int_at(results, i), &vec_last(outputs), &is_quantized);
    }
    reader->depth--;
    free(scope.values);
    return ok;
}

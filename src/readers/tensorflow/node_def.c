/* One NodeDef: its op and its attributes. */
#include "formats/protobuf/tensor_proto.h"
#include "readers/tensorflow/graph_def.h"

/* Until this version of the format, a placeholder's empty shape meant "unknown". */
enum { LAST_WITHOUT_SCALAR_PLACEHOLDERS = 21 };

/* Ops that the table has under another name. */
static const struct {
    const char *old, *current;
} renamed_ops[] = {
    {"PlaceholderV2", "Placeholder"},
    {"HostConst", "Const"},
    {"RefExit", "Exit"},
    {"RefNextIteration", "NextIteration"},
    {"DebugGradientIdentity", "Identity"},
    {"DebugGradientRefIdentity", "Identity"},
    {"Inv", "Reciprocal"},
    {"InvGrad", "ReciprocalGrad"},
    {"BatchCholesky", "Cholesky"},
    {"BatchMatrixTriangularSolve", "MatrixTriangularSolve"},
    {"BatchFFT", "FFT"},
    {"BatchIFFT", "IFFT"},
    {"BatchMatrixBandPart", "MatrixBandPart"},
    {"BatchMatrixDiag", "MatrixDiag"},
    {"BatchMatrixDiagPart", "MatrixDiagPart"},
};

/* Attributes that the op table omits, because they do not change what an op computes. */
static const char harmless_attrs[] =
    "N container validate_indices grad_a grad_b grad_x grad_y parallel_iterations output_shapes "
    "use_cudnn_on_gpu use_locking debug_name allowed_devices";

struct node_reader {
    struct graph_def *def;
    const Tf__Node *message;
    enum op op;
    struct attr *attrs;
    int attr_count;
    bool has_flaw;
    struct diagnostic flaw;
};

static void *allocate_items(struct node_reader *reader, struct attr *attr, enum attr_kind kind,
                            size_t count)
{
    void *items = arena_alloc(&reader->def->node.arena, count, attr_item_size(kind));

    attr->kind = kind;
    attr->count = (int)count;
    attr->items = items;
    return items;
}

static void read_strings(struct node_reader *reader, const Tf__AttrValue__List *list,
                         struct attr *attr)
{
    struct string *strings = allocate_items(reader, attr, ATTR_STRING, list->n_s);

    for (size_t i = 0; i < list->n_s; i++)
        strings[i] = (struct string){
            arena_strndup(&reader->def->node.arena, (const char *)list->s[i].data, list->s[i].len),
            list->s[i].len};
}

static void read_numbers(struct node_reader *reader, const Tf__AttrValue__List *list,
                         struct attr *attr)
{
    if (list->n_f > 0) {
        memcpy(allocate_items(reader, attr, ATTR_FLOAT, list->n_f), list->f,
               list->n_f * sizeof *list->f);
    } else if (list->n_b > 0) {
        int64_t *bools = allocate_items(reader, attr, ATTR_BOOL, list->n_b);

        for (size_t i = 0; i < list->n_b; i++)
            bools[i] = list->b[i] != 0;
    } else if (list->n_type > 0) {
        int64_t *dtypes = allocate_items(reader, attr, ATTR_TYPE, list->n_type);

        for (size_t i = 0; i < list->n_type; i++)
            dtypes[i] = dtype_from_number(list->type[i]);
    } else {
        int64_t *ints = allocate_items(reader, attr, ATTR_INT, list->n_i);

        for (size_t i = 0; i < list->n_i; i++)
            ints[i] = list->i[i];
    }
}

static bool read_shapes(struct node_reader *reader, const Tf__AttrValue__List *list,
                        struct attr *attr, struct diagnostic *err)
{
    struct shape *shapes = allocate_items(reader, attr, ATTR_SHAPE, list->n_shape);

    for (size_t i = 0; i < list->n_shape; i++)
        if (!shape_from_message(list->shape[i], &shapes[i], err))
            return false;
    return true;
}

static bool read_tensors(struct node_reader *reader, const Tf__AttrValue__List *list,
                         struct attr *attr, struct diagnostic *err)
{
    struct graph_def *def = reader->def;
    struct constant **constants = allocate_items(reader, attr, ATTR_TENSOR, list->n_tensor);

    for (size_t i = 0; i < list->n_tensor; i++) {
        constants[i] = constant_from_message(list->tensor[i], def->file, def->module->limits, err);
        if (!constants[i])
            return false;
        vec_push(&def->held, constants[i]);
    }
    return true;
}

static bool read_functions(struct node_reader *reader, const Tf__AttrValue__List *list,
                           struct attr *attr, struct diagnostic *err)
{
    struct graph **graphs = allocate_items(reader, attr, ATTR_FUNC, list->n_func);

    for (size_t i = 0; i < list->n_func; i++) {
        graphs[i] = graph_def_declare_function(reader->def, list->func[i]->name);
        if (!graphs[i])
            return bad_input(err, "the file has no function named %s", list->func[i]->name);
    }
    return true;
}

/* Lets a single value be read as a list of one. */
static Tf__AttrValue__List list_of_one(Tf__AttrValue *value)
{
    return (Tf__AttrValue__List){.n_s = value->has_s != 0,
                                 .s = &value->s,
                                 .n_i = value->has_i != 0,
                                 .i = &value->i,
                                 .n_f = value->has_f != 0,
                                 .f = &value->f,
                                 .n_b = value->has_b != 0,
                                 .b = &value->b,
                                 .n_type = value->has_type != 0,
                                 .type = &value->type,
                                 .n_shape = value->shape != NULL,
                                 .shape = &value->shape,
                                 .n_tensor = value->tensor != NULL,
                                 .tensor = &value->tensor,
                                 .n_func = value->func != NULL,
                                 .func = &value->func};
}

static bool read_value(struct node_reader *reader, Tf__AttrValue *value, struct attr *attr,
                       struct diagnostic *err)
{
    Tf__AttrValue__List list = value->list ? *value->list : list_of_one(value);

    attr->is_list = value->list != NULL;
    if (list.n_shape > 0)
        return read_shapes(reader, &list, attr, err);
    if (list.n_tensor > 0)
        return read_tensors(reader, &list, attr, err);
    if (list.n_func > 0)
        return read_functions(reader, &list, attr, err);
    if (list.n_s > 0)
        read_strings(reader, &list, attr);
    else
        read_numbers(reader, &list, attr);
    return true;
}

static void note_flaw(struct node_reader *reader, const struct diagnostic *err)
{
    if (!reader->has_flaw)
        reader->flaw = *err;
    reader->has_flaw = true;
}

static void read_attr(struct node_reader *reader, const Tf__AttrEntry *entry)
{
    struct attr attr = {.name = entry->key};
    bool is_hint = entry->key[0] == '_';
    struct diagnostic err;

    if (!entry->value || (is_hint && !streq(entry->key, "_output_shapes")))
        return;
    if (!read_value(reader, entry->value, &attr, &err)) {
        if (!is_hint)
            note_flaw(reader, &err);
    } else if (attr.is_list || attr.count > 0) {
        reader->attrs[reader->attr_count++] = attr;
    }
}

static struct attrs attrs_read(const struct node_reader *reader)
{
    return (struct attrs){reader->attrs, reader->attr_count};
}

/* Puts an attribute in front of any that has its name. */
static void override_attr(struct node_reader *reader, struct attr attr)
{
    attr.items = arena_copy(&reader->def->node.arena, attr.items, 1, attr_item_size(attr.kind));
    memmove(reader->attrs + 1, reader->attrs, (size_t)reader->attr_count++ * sizeof attr);
    reader->attrs[0] = attr;
}

static void settle_placeholder_shape(struct node_reader *reader)
{
    const struct attr *given = attrs_find(attrs_read(reader), "shape");
    const struct attr *hint = attrs_find(attrs_read(reader), "_output_shapes");
    bool is_legacy = reader->def->producer <= LAST_WITHOUT_SCALAR_PLACEHOLDERS &&
                     streq(reader->message->op, "Placeholder");

    if (given && (given->kind != ATTR_SHAPE || given->is_list))
        return;
    if (given && given->shapes->rank != UNKNOWN && !(is_legacy && given->shapes->rank == 0))
        return;

    bool has_hint = hint && hint->kind == ATTR_SHAPE && hint->count == 1;

    override_attr(reader, SHAPE_ATTR("shape", has_hint ? hint->shapes[0] : UNKNOWN_SHAPE));
}

static void choose_op(struct node_reader *reader)
{
    struct module *module = reader->def->module;
    const char *name = reader->message->op;

    reader->op = module_find_op(module, name);
    for (size_t i = 0; reader->op == OP_Unknown && i < COUNT_OF(renamed_ops); i++)
        if (streq(name, renamed_ops[i].old))
            reader->op = module_find_op(module, renamed_ops[i].current);
    if (reader->op == OP_Placeholder)
        settle_placeholder_shape(reader);

    /* A function's name may stand in place of an op's. */
    struct graph *function =
        reader->op == OP_Unknown ? graph_def_declare_function(reader->def, name) : NULL;

    if (function) {
        reader->op = OP_StatefulPartitionedCall;
        override_attr(reader, FUNC_ATTR("f", function));
    }
}

static bool check_attr(const struct node_reader *reader, const struct attr *attr,
                       struct diagnostic *err)
{
    if (attrs_find(op_schema(reader->def->module, reader->op), attr->name)) {
        for (int i = 0; attr->kind == ATTR_TYPE && i < attr->count; i++)
            if (attr->ints[i] == DT_UNKNOWN)
                return unsupported(err, "the attribute %s is a type that tf2js does not know",
                                   attr->name);
        return true;
    }
    if (attr->kind == ATTR_TYPE || attr->count == 0 || attr->name[0] == '_' ||
        is_one_of(attr->name, harmless_attrs))
        return true;
    return unsupported(err, "%s has the attribute %s, whose meaning tf2js does not know",
                       reader->message->op, attr->name);
}

static bool check_const_dtype(struct attrs attrs, struct diagnostic *err)
{
    const struct attr *declared = attrs_find(attrs, "dtype");
    enum dtype actual = attrs_find(attrs, "value")->constants[0]->dtype;

    if (!declared || declared->kind != ATTR_TYPE || declared->ints[0] == actual)
        return true;
    return bad_input(err, "the constant is declared as %s, but holds %s",
                     dtype_name(dtype_from_number(declared->ints[0])), dtype_name(actual));
}

static bool check_node(const struct node_reader *reader, int input_count, struct diagnostic *err)
{
    for (int i = 0; i < reader->attr_count; i++)
        if (!check_attr(reader, &reader->attrs[i], err))
            return false;
    return node_check_form(reader->def->module, reader->op, input_count, attrs_read(reader), err) &&
           (reader->op != OP_Const || check_const_dtype(attrs_read(reader), err));
}

static struct node *add_unknown_node(struct node_reader *reader, struct graph *graph,
                                     int input_count)
{
    struct module *module = graph->module;
    int kept = 0;

    /* An unknown op cannot run, so the functions that it names need not be read. */
    for (int i = 0; i < reader->attr_count; i++)
        if (reader->attrs[i].kind != ATTR_FUNC)
            reader->attrs[kept++] = reader->attrs[i];

    struct node *node =
        node_new(graph, OP_Unknown, reader->message->name, (struct values){NULL, input_count},
                 (struct attrs){reader->attrs, kept});

    node->op_name = module_intern(module, reader->message->op);
    if (reader->has_flaw)
        node->flaw = arena_format(&module->arena, "%s%s%s", error_line(&reader->flaw).text,
                                  reader->flaw.remedy[0] ? ". " : "", reader->flaw.remedy);
    node_grow_outputs(node, 1);
    guess_output_type(output(node, 0));
    return node;
}

struct node *node_from_message(struct graph_def *def, struct graph *graph, const Tf__Node *message,
                               int input_count)
{
    struct node_reader reader; /* not zeroed, since its diagnostic is large */
    struct diagnostic err;
    struct node *node;

    reader.def = def;
    reader.message = message;
    reader.attrs = arena_alloc(&def->node.arena, message->n_attr + 1, sizeof *reader.attrs);
    reader.attr_count = 0;
    reader.has_flaw = false;
    /* Backwards: the last of two entries with one key counts, and lookups find the first. */
    for (size_t i = message->n_attr; i > 0; i--)
        read_attr(&reader, message->attr[i - 1]);
    choose_op(&reader);
    if (reader.op != OP_Unknown && !check_node(&reader, input_count, &err))
        note_flaw(&reader, &err);
    if (reader.op == OP_Unknown || reader.has_flaw)
        node = add_unknown_node(&reader, graph, input_count);
    else
        node = node_new(graph, reader.op, message->name, (struct values){NULL, input_count},
                        attrs_read(&reader));
    while (def->held.count > 0)
        constant_release(vec_pop(&def->held));
    return node;
}

/*
 * TFLite's lookup tables and variables. CALL_ONCE names an initializer, a subgraph that fills them
 * from constants, and nothing may change them later. So outside the initializer a table's node
 * holds its entries, and a variable's handle is its value.
 */
#include "readers/tflite/reader.h"

static bool is_initializing(const struct builder *b, struct imported_op *c)
{
    return b->graph == call_of(c)->reader->initializer;
}

/* The initializer is read for what it notes in `contents`. Its graph is dropped afterwards. */
struct value *tflite_call_once(struct builder *b, struct imported_op *c)
{
    struct tflite_reader *reader = call_of(c)->reader;
    value_vec results = {0};

    if (reader->initializer || b->graph != c->module->main)
        return refuse_op(c, "a model may have one initializer, which its main subgraph calls");
    reader->initializer = graph_new(c->module, "initializer");
    reader->has_failed =
        !read_subgraph(reader, &(struct builder){reader->initializer, ""},
                       subgraph_at(reader, int_option(c, "initializer")), NO_VALUES, &results);
    vec_free(&results);
    return NULL;
}

/* Gives the name of the resource that an op of the initializer fills, or refuses the op. */
static const char *name_to_fill(const struct builder *b, struct imported_op *c, enum op handle_op)
{
    const struct node *handle = made_by(c->in[0], handle_op);

    if (!is_initializing(b, c))
        refuse_op(c, "it keeps state between calls, which a converted model cannot");
    else if (!handle)
        refuse_op(c, "operand 0 is no handle of the right kind");
    for (int i = 1; i < c->in_count; i++)
        if (!constant_of(c->in[i]))
            refuse_op(c, "operand %d must be a constant", i);
    return c->refusal ? NULL : attr_string(handle, "shared_name");
}

/* Gives the operands that filled a resource, after its handle, or refuses the op. */
static struct value **contents_of(struct imported_op *c, const char *name)
{
    struct value **contents = strmap_get(&call_of(c)->reader->contents, name);

    if (!contents)
        refuse_op(c,
                  "the file does not hold the contents of %.100s, so convert the model that it "
                  "was made from",
                  name);
    return contents;
}

struct value *tflite_table(struct builder *b, struct imported_op *c)
{
    enum dtype key = dtype_from_tflite(int_option(c, "key_type")),
               value = dtype_from_tflite(int_option(c, "value_type"));
    const char *name =
        arena_format(&call_of(c)->reader->arena, "table %lld", (long long)int_option(c, "id"));

    if (!(key == DT_STRING && value == DT_INT64) && !(key == DT_INT64 && value == DT_STRING))
        return refuse_op(c, "it must map strings to int64, or int64 to strings");
    if (is_initializing(b, c))
        return emit(b, OP_HashTableV2, NO_VALUES,
                    ATTRS(TYPE_ATTR("key_dtype", key), TYPE_ATTR("value_dtype", value),
                          STRING_ATTR("shared_name", name)));

    struct value **entries = contents_of(c, name);

    return entries ? emit_bound_table(b, constant_of(entries[0]), constant_of(entries[1])) : NULL;
}

/* Of equal keys the interpreter takes the first, and the IR the last. */
static struct value *emit_reversed_entries(struct builder *b, struct imported_op *c, int index,
                                           enum dtype dtype)
{
    struct tensor *given = dtype_of(c->in[index]) == dtype ? load_constant(c->in[index]) : NULL;
    struct tensor *reversed = given ? checked_tensor(c, dtype, &SHAPE(given->count)) : NULL;

    for (int64_t i = 0; reversed && i < given->count; i++)
        tensor_copy(reversed, i, given, given->count - 1 - i, 1);
    tensor_release(given);
    return reversed ? emit_tensor(b, reversed)
                    : refuse_op(c, "operand %d must be %s", index, dtype_name(dtype));
}

/* The interpreter ignores every import into a table but the first. */
struct value *tflite_table_import(struct builder *b, struct imported_op *c)
{
    struct strmap *contents = &call_of(c)->reader->contents;
    const char *name = name_to_fill(b, c, OP_HashTableV2);

    if (!name || strmap_get(contents, name))
        return NULL;

    const struct node *table = c->in[0]->def;
    struct value *keys = emit_reversed_entries(b, c, 1, attr_dtype(table, "key_dtype")),
                 *values = emit_reversed_entries(b, c, 2, attr_dtype(table, "value_dtype"));

    if (keys && values) {
        c->in[1] = keys;
        c->in[2] = values;
        strmap_put(contents, name, c->in + 1);
    }
    return NULL;
}

struct value *tflite_table_find(struct builder *b, struct imported_op *c)
{
    const struct node *table = bound_table(c->in[0]);

    if (!table || dtype_of(c->in[1]) != attr_dtype(table, "key_dtype") ||
        dtype_of(c->in[2]) != attr_dtype(table, "value_dtype"))
        return refuse_op(c, "it needs a filled table, with keys and a default of that one's types");
    return emit3(b, OP_LookupTableFindV2, c->in[0], c->in[1], c->in[2]);
}

/* The interpreter gives a vector of one element. */
struct value *tflite_table_size(struct builder *b, struct imported_op *c)
{
    if (!bound_table(c->in[0]))
        return refuse_op(c, "it needs a filled table");
    return emit_reshape(b, emit1(b, OP_LookupTableSizeV2, c->in[0]), &SHAPE(1));
}

struct value *tflite_variable(struct builder *b, struct imported_op *c)
{
    const char *container = string_option(c, "container");
    const char *name = arena_format(&call_of(c)->reader->arena, "variable \"%s\"%s%s",
                                    string_option(c, "name"), *container ? " in " : "", container);

    if (is_initializing(b, c))
        return emit(b, OP_VarHandleOp, NO_VALUES,
                    ATTRS(SHAPE_ATTR("shape", UNKNOWN_SHAPE), TYPE_ATTR("dtype", DT_FLOAT),
                          STRING_ATTR("shared_name", name)));

    struct value **value = contents_of(c, name);

    return value ? emit_constant(b, constant_retain(constant_of(*value))) : NULL;
}

struct value *tflite_assign(struct builder *b, struct imported_op *c)
{
    const char *name = name_to_fill(b, c, OP_VarHandleOp);

    if (name)
        strmap_put(&call_of(c)->reader->contents, name, c->in + 1);
    return NULL;
}

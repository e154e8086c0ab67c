/* Lookup tables at run time. */
#include "ops/core/operands.h"
#include "ops/core/ops.h"
#include "ops/graph/table.h"

struct table {
    const struct node *node;
    struct entries entries; /* NULL until something fills it */
    struct strmap index;    /* from a key's bytes to its element of `values` */
};

static void destroy_table(void *object)
{
    struct table *table = object;

    entries_release(&table->entries);
    strmap_free(&table->index);
    free(table);
}

static struct string bytes_at(const struct tensor *tensor, int64_t index)
{
    size_t size = dtype_size(tensor->dtype);

    if (tensor->dtype == DT_STRING)
        return tensor->strings[index];
    return (struct string){(const char *)tensor->u8 + (size_t)index * size, size};
}

static bool fill(struct table *table, const struct node *filler, struct tensor *const *operands,
                 struct diagnostic *err)
{
    struct entries *entries = &table->entries;

    entries_release(entries);
    strmap_free(&table->index);
    table->index = (struct strmap){0};
    if (!table_entries(table->node, filler, operands, entries, err)) {
        entries_release(entries);
        return false;
    }
    for (int64_t i = 0; i < entries->keys->count; i++) {
        struct string key = bytes_at(entries->keys, i);

        strmap_put_bytes(&table->index, key.bytes, key.size,
                         entries->values->u8 + (size_t)i * dtype_size(entries->values->dtype));
    }
    return true;
}

static bool fill_from_node(struct table *table, struct diagnostic *err)
{
    struct tensor *keys = constant_load(attr_constant(table->node, "keys"), err);
    struct tensor *operands[] = {
        keys, keys ? constant_load(attr_constant(table->node, "values"), err) : NULL};
    bool ok = operands[1] && fill(table, table->node, operands, err);

    tensors_release(operands, 2);
    return ok;
}

/* Entries may be stored narrower than the table declares, so numeric dtypes are not compared. */
static bool require_entries_fit(struct shape_call *call)
{
    const struct constant *keys = attr_constant(call->node, "keys"),
                          *values = attr_constant(call->node, "values");
    enum dtype key = attr_dtype(call->node, "key_dtype"), value = call->out[0].element_dtype;

    if ((keys->dtype == DT_STRING) == (key == DT_STRING) &&
        (values->dtype == DT_STRING) == (value == DT_STRING) && keys->count == values->count)
        return true;
    return bad_input(
        call->err, "a table from %s to %s cannot hold the keys %s%s with the values %s%s",
        dtype_name(key), dtype_name(value), dtype_name(keys->dtype), shape_label(&keys->shape).text,
        dtype_name(values->dtype), shape_label(&values->shape).text);
}

bool shape_table(struct shape_call *call)
{
    const char *problem = attr_string(call->node, "problem");

    call->out[0] =
        (struct type){.dtype = DT_RESOURCE, .element_dtype = attr_dtype(call->node, "value_dtype")};
    if (*problem)
        return bad_input(call->err, "%s", problem);
    return !table_is_bound(call->node) || require_entries_fit(call);
}

bool cpu_table(struct kernel_call *call)
{
    struct tensor **handle = runtime_resource(call->runtime, call->node);

    if (!*handle) {
        struct table *table = xcalloc(1, sizeof *table);

        table->node = call->node;
        if (table_is_bound(call->node) && !fill_from_node(table, call->err)) {
            destroy_table(table);
            return false;
        }
        *handle = tensor_new_handle(DT_RESOURCE, table, destroy_table);
    }
    call->out[0] = tensor_retain(*handle);
    return true;
}

static struct table *table_input(struct kernel_call *call)
{
    struct table *table = handle_object(call->in[0], destroy_table);

    if (!table)
        error_set(call->err, CAUSE_INPUT, "input 0 of %s is no table", call->node->op_name);
    return table;
}

static const struct table *filled_table_input(struct kernel_call *call)
{
    const struct table *table = table_input(call);

    if (!table || table->entries.keys)
        return table;
    error_set(call->err, CAUSE_INPUT, "nothing has filled the table %s", table->node->name);
    set_remedy(call->err, "Export a SavedModel, which says how its tables are filled.");
    return NULL;
}

bool cpu_table_import(struct kernel_call *call)
{
    struct table *table = table_input(call);

    return table && fill(table, call->node, call->in + 1, call->err);
}

bool shape_table_find(struct shape_call *call)
{
    call->out[0] = (struct type){.dtype = call->in[2].dtype, .shape = call->in[1].shape};
    return require_count(call, 2, 1);
}

bool cpu_table_find(struct kernel_call *call)
{
    const struct table *table = filled_table_input(call);
    const struct tensor *keys = call->in[1], *fallback = call->in[2];

    if (!table)
        return false;

    const struct tensor *values = table->entries.values;

    if (keys->dtype != table->entries.keys->dtype || fallback->dtype != values->dtype)
        return bad_input(call->err, "the table maps %s to %s, not %s to %s",
                         dtype_name(table->entries.keys->dtype), dtype_name(values->dtype),
                         dtype_name(keys->dtype), dtype_name(fallback->dtype));
    for (int64_t i = 0; i < keys->count; i++) {
        struct string key = bytes_at(keys, i);
        const uint8_t *found = strmap_get_bytes(&table->index, key.bytes, key.size);

        tensor_copy(call->out[0], i, found ? values : fallback,
                    found ? (found - values->u8) / (int64_t)dtype_size(values->dtype) : 0, 1);
    }
    return true;
}

bool shape_table_size(struct shape_call *call)
{
    call->out[0] = (struct type){.dtype = attr_dtype(call->node, "out_type")};
    return require_index_dtype(call, call->out[0].dtype);
}

bool cpu_table_size(struct kernel_call *call)
{
    const struct table *table = filled_table_input(call);

    if (table)
        tensor_set_int(call->out[0], 0, (int64_t)table->index.count);
    return table != NULL;
}

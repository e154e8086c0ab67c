#include "exec/profile.h"

#include "base/os.h"

/* A counter, keyed by an address. */
struct tally {
    const void *address;
    int count;
};

static int *tally_of(struct profile *profile, struct strmap *map, const void *address)
{
    struct tally *tally = strmap_get_bytes(map, (const void *)&address, sizeof address);

    if (!tally) {
        tally = arena_alloc(&profile->arena, 1, sizeof *tally);
        tally->address = address;
        strmap_put_bytes(map, (const void *)&tally->address, sizeof address, tally);
    }
    return &tally->count;
}

static int *holders_of(struct profile *profile, const struct tensor *tensor)
{
    if (!tensor || !tensor->storage)
        return NULL;
    return tally_of(profile, &profile->holders_by_storage, tensor->storage);
}

void profile_hold(struct profile *profile, const struct tensor *tensor)
{
    int *holders = holders_of(profile, tensor);

    if (holders && (*holders)++ == 0)
        profile->live_bytes += tensor->storage->size;
}

void profile_let_go(struct profile *profile, const struct tensor *tensor)
{
    int *holders = holders_of(profile, tensor);

    if (holders && *holders > 0 && --*holders == 0)
        profile->live_bytes -= MIN(tensor->storage->size, profile->live_bytes);
}

static size_t bytes_during(struct profile *profile, const struct node *node,
                           struct tensor *const *in, struct tensor *const *out)
{
    int count = node->input_count + node->output_count;

    for (int i = 0; i < count; i++)
        profile_hold(profile, i < node->input_count ? in[i] : out[i - node->input_count]);

    size_t bytes = profile->live_bytes;

    for (int i = 0; i < count; i++)
        profile_let_go(profile, i < node->input_count ? in[i] : out[i - node->input_count]);
    return bytes;
}

static int row_of(struct profile *profile, const struct node *node)
{
    int *number = tally_of(profile, &profile->row_by_node, node);

    if (*number == 0) {
        vec_push(&profile->nodes,
                 (struct profile_row){.name = node->name, .op_name = node->op_name});
        *number = profile->nodes.count;
    }
    return *number - 1;
}

void profile_call(struct profile *profile, const struct node *node, double start,
                  struct tensor *const *in, struct tensor *const *out, size_t device_bytes)
{
    double seconds = os_seconds() - start;
    size_t live = bytes_during(profile, node, in, out), output_bytes = 0;
    int index = row_of(profile, node);
    struct profile_row *row = &profile->nodes.items[index];

    for (int i = 0; i < node->output_count; i++)
        output_bytes += tensor_bytes(out[i]);
    row->calls++;
    row->seconds += seconds;
    row->output_bytes = MAX(row->output_bytes, output_bytes);
    if (profile->calls++ == 0)
        profile->origin = start;
    if (profile->spans.count < MOST_SPANS)
        vec_push(&profile->spans,
                 (struct profile_span){index, start - profile->origin, seconds, live});
    if (live > profile->peak_bytes) {
        profile->peak_bytes = live;
        profile->peak_node = node->name;
    }
    profile->peak_device_bytes = MAX(profile->peak_device_bytes, device_bytes);
}

static int slower_first(const void *a, const void *b)
{
    double x = ((const struct profile_row *)a)->seconds,
           y = ((const struct profile_row *)b)->seconds;

    return (x < y) - (x > y);
}

static profile_row_vec sorted(profile_row_vec rows)
{
    if (rows.count > 0)
        qsort(rows.items, (size_t)rows.count, sizeof *rows.items, slower_first);
    return rows;
}

profile_row_vec profile_by_node(const struct profile *profile)
{
    profile_row_vec rows = {0};

    for (int i = 0; i < profile->nodes.count; i++)
        vec_push(&rows, profile->nodes.items[i]);
    return sorted(rows);
}

profile_row_vec profile_by_op(const struct profile *profile)
{
    profile_row_vec rows = {0};

    for (int i = 0; i < profile->nodes.count; i++) {
        const struct profile_row *node = &profile->nodes.items[i];
        int k = 0;

        while (k < rows.count && !streq(rows.items[k].op_name, node->op_name))
            k++;
        if (k == rows.count)
            vec_push(&rows, (struct profile_row){.op_name = node->op_name});
        rows.items[k].calls += node->calls;
        rows.items[k].seconds += node->seconds;
        rows.items[k].output_bytes = MAX(rows.items[k].output_bytes, node->output_bytes);
    }
    return sorted(rows);
}

void profile_free(struct profile *profile)
{
    vec_free(&profile->nodes);
    vec_free(&profile->spans);
    strmap_free(&profile->row_by_node);
    strmap_free(&profile->holders_by_storage);
    arena_free(&profile->arena);
    *profile = (struct profile){0};
}

#include "verify/nodes/segment.h"

#include <math.h>

#include "base/os.h"
#include "verify/nodes/noise.h"

/* This also bounds the recursion, and the cost of searching the members. */
enum { MOST_MEMBERS = 400 };

struct segment_search {
    struct segment *segment;
    enum side side;
    bool has_all_inlets; /* so the search passes through every other twin */
    int visits;
};

static struct inlet *find_inlet(const struct segment *segment, const struct twin *twin)
{
    for (int i = 0; twin && i < segment->inlets.count; i++)
        if (segment->inlets.items[i].twin == twin)
            return &segment->inlets.items[i];
    return NULL;
}

static int find_member(const struct segment *segment, enum side side, const struct node *node)
{
    for (int i = segment->members[side].count - 1; i >= 0; i--)
        if (segment->members[side].items[i].node == node)
            return i;
    return UNKNOWN;
}

static bool add_value(struct segment_search *search, const struct value *value, bool is_read);

static bool add_node(struct segment_search *search, const struct node *node, bool is_read)
{
    struct segment *segment = search->segment;
    int known = find_member(segment, search->side, node);

    if (known != UNKNOWN && (segment->members[search->side].items[known].is_read || !is_read))
        return true;
    if (++search->visits > MOST_MEMBERS || !op_has_kernel(node->op) ||
        (op_has(node->op, STATEFUL) && !op_has(node->op, TABLE_OP)))
        return false;
    for (int i = 0; i < node->input_count; i++)
        if (!add_value(search, input(node, i), is_read && !op_has(node->op, MEASURES)))
            return false;
    if (known == UNKNOWN)
        vec_push(&segment->members[search->side], (struct member){node, is_read});
    else
        segment->members[search->side].items[known].is_read = true;
    return true;
}

/*
 * The converted side decides what the inlets are. The source passes through any other twin that
 * holds floats, since a rewrite may have gone round it.
 */
static bool add_value(struct segment_search *search, const struct value *value, bool is_read)
{
    struct segment *segment = search->segment;
    const struct value *origin = origin_of(segment->twins, value);
    const struct twin *twin = twin_of(segment->twins, origin);
    struct inlet *inlet = find_inlet(segment, twin);

    if (!twin || (!inlet && search->has_all_inlets) ||
        (!inlet && search->side == SIDE_SOURCE && is_read && !dtype_is_integer(dtype_of(origin))))
        return add_node(search, origin->def, is_read);
    if (!inlet) {
        vec_push(&segment->inlets, (struct inlet){.twin = twin});
        inlet = &vec_last(&segment->inlets);
    }
    inlet->is_read[search->side] |= is_read;
    return segment->inlets.count <= MOST_MEMBERS;
}

static bool add_both_sides(struct segment *segment, bool has_all_inlets)
{
    return add_node(&(struct segment_search){segment, SIDE_CONVERTED, has_all_inlets, 0},
                    segment->twin->values[SIDE_CONVERTED]->def, true) &&
           add_node(&(struct segment_search){segment, SIDE_SOURCE, has_all_inlets, 0},
                    segment->twin->values[SIDE_SOURCE]->def, true);
}

bool segment_find(struct segment *segment, const struct twins *twins, const struct twin *twin)
{
    *segment = (struct segment){.twins = twins, .twin = twin};
    return add_both_sides(segment, false);
}

bool segment_absorb_dependent_inlets(struct segment *segment)
{
    int count = segment->inlets.count;

    for (int absorbed = count - 1; absorbed >= 0; absorbed--) {
        struct segment wider = {.twins = segment->twins, .twin = segment->twin};

        for (int i = 0; i < segment->inlets.count; i++)
            if (i != absorbed)
                vec_push(&wider.inlets, (struct inlet){.twin = segment->inlets.items[i].twin});
        if (add_both_sides(&wider, true)) {
            segment_free(segment);
            *segment = wider;
        } else {
            segment_free(&wider);
        }
    }
    return segment->inlets.count < count;
}

void segment_free(struct segment *segment)
{
    for (int i = 0; i < segment->inlets.count; i++)
        tensor_release(segment->inlets.items[i].tensor);
    vec_free(&segment->inlets);
    for (int side = 0; side < SIDE_COUNT; side++)
        vec_free(&segment->members[side]);
}

struct segment_run {
    const struct segment *segment;
    enum side side;
    struct runtime runtime;
    struct tensor ***outputs; /* by member */
};

/* Returns a new reference, or NULL for an inlet that does not fit a narrowed dtype. */
static struct tensor *value_in_run(const struct segment_run *run, const struct value *value)
{
    const struct segment *segment = run->segment;
    const struct value *origin = origin_of(segment->twins, value);
    const struct inlet *inlet = find_inlet(segment, twin_of(segment->twins, origin));

    if (inlet)
        return tensor_coerce(inlet->tensor, dtype_of(origin), NULL);
    return tensor_retain(run->outputs[find_member(segment, run->side, origin->def)][origin->index]);
}

static bool run_member(struct segment_run *run, const struct node *node, struct tensor **outputs)
{
    struct tensor **inputs = xcalloc((size_t)node->input_count, sizeof(struct tensor *));
    struct diagnostic ignored;
    bool ok = true;

    for (int i = 0; ok && i < node->input_count; i++) {
        inputs[i] = value_in_run(run, input(node, i));
        ok = inputs[i] != NULL;
    }
    ok = ok && kernel_run(&(struct kernel_call){.node = node,
                                                .in_count = node->input_count,
                                                .out_count = node->output_count,
                                                .in = inputs,
                                                .out = outputs,
                                                .runtime = &run->runtime,
                                                .err = &ignored});

    tensors_release(inputs, node->input_count);
    free((void *)inputs);
    return ok;
}

struct tensor *segment_run(const struct segment *segment, enum side side,
                           const struct exec_options *options)
{
    const struct member *members = segment->members[side].items;
    int count = segment->members[side].count, done = 0;
    struct arena arena = {0};
    struct segment_run run = {segment,
                              side,
                              {.pool = options->pool,
                               .limits = segment->twins->modules[side]->limits,
                               .fast_simd = os_has_fast_simd()},
                              arena_alloc(&arena, (size_t)count, sizeof(struct tensor **))};

    for (; done < count; done++) {
        const struct node *node = members[done].node;

        run.outputs[done] =
            arena_alloc(&arena, (size_t)node->output_count, sizeof(struct tensor *));
        if (!run_member(&run, node, run.outputs[done]))
            break;
        if (options->observer)
            options->observer->see(options->observer, node, run.outputs[done]);
    }

    struct tensor *result = done == count ? value_in_run(&run, segment->twin->values[side]) : NULL;

    for (int i = 0; i < done; i++)
        tensors_release(run.outputs[i], members[i].node->output_count);
    runtime_free(&run.runtime);
    arena_free(&arena);
    return result;
}

/*
 * The converted side's own noise counts only up to `most`, or else an unstable formula would excuse
 * itself. It covers an element that is exactly 0 in the source, and a residue after conversion.
 */
static void add_round_of_noise(struct segment *segment, const struct tensor *const *results,
                               double most, int round, struct pool *pool, double *noise)
{
    struct inlet *exact = segment->inlets.items;
    int count = segment->inlets.count;

    segment->inlets.items = xcalloc((size_t)count, sizeof *exact);
    for (int i = 0; i < count; i++)
        segment->inlets.items[i] =
            (struct inlet){.twin = exact[i].twin, .tensor = disturb(exact[i].tensor, round)};
    for (int side = 0; side < SIDE_COUNT; side++) {
        struct tensor *moved = segment_run(segment, side, &(struct exec_options){.pool = pool});

        if (moved)
            note_noise(noise, results[side], moved, side == SIDE_SOURCE ? INFINITY : most);
        tensor_release(moved);
    }
    for (int i = 0; i < count; i++)
        tensor_release(segment->inlets.items[i].tensor);
    free(segment->inlets.items);
    segment->inlets.items = exact;
}

struct comparison segment_compare(struct segment *segment, const struct tensor *got,
                                  const struct tensor *reference, double tolerance,
                                  struct pool *pool)
{
    struct leeway leeway = {.tolerance = tolerance, .is_inner = true};
    struct comparison comparison = compare_strictly(got, reference, leeway);
    const struct tensor *results[] = {reference, got};

    if (comparison_agrees(&comparison) || !comparison.same_form || !dtype_is_plain(got->dtype))
        return comparison;

    double *noise = xcalloc((size_t)number_count(reference), sizeof *noise);

    leeway.noise = noise;
    for (int round = 0; round < NOISE_ROUNDS && !comparison_agrees(&comparison); round++) {
        add_round_of_noise(segment, results, tolerance * comparison.rms, round, pool, noise);
        comparison = compare_strictly(got, reference, leeway);
    }
    free(noise);
    return comparison;
}

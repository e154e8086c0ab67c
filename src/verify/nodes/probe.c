#include "verify/nodes/probe.h"

#include <math.h>

#include "passes/value_facts.h"
#include "verify/nodes/segment.h"
#include "verify/nodes/structure.h"

enum {
    /* Sizes for an inlet that was empty or never computed. */
    INVENTED_BATCH = 2,
    INVENTED_SIZE = 8,
    /* Element-wise ops show all that they do on a tensor with this many rows along each axis. */
    ENOUGH_ROWS = 4,
    MOST_ELEMENTS = 1 << 26,
    /* Work, as node_work counts it. Segments that have been tested once get a part of the whole
     * run's, the cheapest first. The others get a multiple of it. */
    WORK_PER_ELEMENT = 6,
    SPARE_WORK = 300000,
    TESTED_DIVISOR = 10,
    UNTESTED_WORK = 1000000000,
    UNTESTED_MULTIPLE = 4,
};

/* The first tests a clamp. The others are tried until the segment's output comes alive. */
static const double AMPLITUDES[] = {32, 1, 1024, 1.0 / 32};

/* A smaller constant shows only beside zeros, as in log(x * x + epsilon) on silence. */
static const double LARGEST_EPSILON = 1e-4;

struct candidate {
    const struct twin *twin;
    bool is_tested;
    bool is_for_epsilon; /* then it runs on zeros */
    int64_t work;
};

typedef VEC(struct candidate) candidate_vec;

static bool is_per_channel(const struct node *node)
{
    const struct shape *shape = shape_of(output(node, 0));

    return shape->rank != UNKNOWN && shape_product(shape, 0, MAX(shape->rank - 1, 0)) == 1;
}

/* Whether both sides would do the same with fewer rows. */
static bool is_elementwise(const struct segment *segment)
{
    for (int side = 0; side < SIDE_COUNT; side++) {
        for (int i = 0; i < segment->members[side].count; i++) {
            const struct node *node = segment->members[side].items[i].node;

            if (!op_has(node->op, ELEMENTWISE) && !(node->op == OP_Const && is_per_channel(node)) &&
                !(node->op == OP_BiasAdd && attr_is(node, "data_format", "NHWC")))
                return false;
        }
    }
    return true;
}

static const struct snapshot *snapshot_of(const struct probing *p, const struct inlet *inlet)
{
    return &p->trace->snapshots[inlet->twin->index];
}

static bool had_elements(const struct snapshot *snapshot)
{
    return snapshot->sample && snapshot->sample->count > 0;
}

/* Returns the shape that the inlet had in the whole run, or else one that its types allow. */
static struct shape probe_shape(const struct probing *p, const struct inlet *inlet, bool shrinks)
{
    const struct snapshot *snapshot = snapshot_of(p, inlet);
    struct shape declared = *shape_of(inlet->twin->values[SIDE_SOURCE]);

    shape_merge(&declared, shape_of(inlet->twin->values[SIDE_CONVERTED]));

    struct shape shape = snapshot->sample ? snapshot->shape : declared;

    for (int i = 0; i < shape.rank; i++) {
        if (shape.dims[i] <= 0 && shape_dim(&declared, i) != 0)
            shape.dims[i] = i == 0 || snapshot->sample ? INVENTED_BATCH : INVENTED_SIZE;
        if (shrinks && i < shape.rank - 1)
            shape.dims[i] = MIN(shape.dims[i], ENOUGH_ROWS);
    }
    return shape;
}

static bool is_one_sided(const struct inlet *inlet)
{
    return inlet->is_read[SIDE_SOURCE] != inlet->is_read[SIDE_CONVERTED];
}

/*
 * An inlet that only one side reads is a shortcut to something that the other computes, so it keeps
 * its values, and so do the integers that it may come from. A lone number beside a matrix is most
 * likely a parameter with a range of its own, and integers are mostly sizes and indices.
 */
static bool may_be_fresh(const struct segment *segment, const struct inlet *inlet)
{
    const struct value *value = inlet->twin->values[SIDE_SOURCE];

    if (!inlet->is_read[SIDE_SOURCE] || !inlet->is_read[SIDE_CONVERTED] ||
        !dtype_is_plain(dtype_of(value)) || dtype_is_quantized(dtype_of(value)))
        return false;
    if (dtype_is_float(dtype_of(value)))
        return shape_elements(shape_of(value)) != 1 || segment->inlets.count == 1 ||
               is_elementwise(segment);
    for (int i = 0; i < segment->inlets.count; i++)
        if (is_one_sided(&segment->inlets.items[i]))
            return false;
    return dtype_of(value) == DT_BOOL || is_elementwise(segment);
}

static bool can_probe(const struct probing *p, const struct segment *segment)
{
    for (int i = 0; i < segment->members[SIDE_SOURCE].count; i++)
        if (computes_in_halves(segment->members[SIDE_SOURCE].items[i].node))
            return false;
    for (int i = 0; i < segment->inlets.count; i++) {
        const struct inlet *inlet = &segment->inlets.items[i];
        const struct value *value = inlet->twin->values[SIDE_SOURCE];
        struct shape shape = probe_shape(p, inlet, false);
        bool holds_sizes = dtype_is_integer(dtype_of(value)) && shape.rank <= 1 &&
                           had_elements(snapshot_of(p, inlet));

        if (shape.rank == UNKNOWN || shape_elements(&shape) > MOST_ELEMENTS ||
            (is_one_sided(inlet) && !holds_sizes))
            return false;
    }
    return true;
}

/* Rewrites rely on the sign where they can prove it, and models where they cannot. */
static bool may_be_negative(const struct probing *p, const struct inlet *inlet)
{
    const struct snapshot *snapshot = snapshot_of(p, inlet);

    for (int64_t i = 0; had_elements(snapshot) && i < snapshot->sample->count; i++)
        if (tensor_get(snapshot->sample, i) < 0)
            return true;
    return !had_elements(snapshot) && !is_never_negative(inlet->twin->values[SIDE_SOURCE]) &&
           !is_never_negative(inlet->twin->values[SIDE_CONVERTED]);
}

/* The cube of a uniform number has both small and large values. */
static void fill_fresh(struct tensor *tensor, bool is_signed, double amplitude, struct rng *rng)
{
    for (int64_t i = 0; i < tensor->count; i++) {
        float unit = is_signed ? 2 * rng_unit(rng) - 1 : rng_unit(rng);

        if (tensor->dtype == DT_FLOAT)
            tensor->f32[i] = (float)amplitude * unit * unit * unit;
        else if (dtype_is_float(tensor->dtype))
            tensor_set(tensor, i, amplitude * unit * unit * unit);
        else
            tensor_set(tensor, i,
                       tensor->dtype == DT_BOOL ? unit * unit < 0.25 : 1 + 8 * unit * unit);
    }
}

static void fill_as_before(struct tensor *tensor, const struct snapshot *snapshot)
{
    tensor_clear(tensor);
    for (int64_t done = 0; had_elements(snapshot) && done < tensor->count;
         done += snapshot->sample->count)
        tensor_copy(tensor, done, snapshot->sample, 0,
                    MIN(snapshot->sample->count, tensor->count - done));
}

static void fill_inlets(const struct probing *p, struct segment *segment, double amplitude)
{
    struct rng rng = {p->seed + (uint64_t)segment->twin->index};
    bool shrinks = is_elementwise(segment);

    for (int i = 0; i < segment->inlets.count; i++) {
        struct inlet *inlet = &segment->inlets.items[i];
        struct shape shape = probe_shape(p, inlet, shrinks);

        tensor_release(inlet->tensor);
        inlet->tensor = tensor_new(dtype_of(inlet->twin->values[SIDE_SOURCE]), &shape);
        if (may_be_fresh(segment, inlet))
            fill_fresh(inlet->tensor, may_be_negative(p, inlet), amplitude, &rng);
        else
            fill_as_before(inlet->tensor, snapshot_of(p, inlet));
    }
}

static bool segment_is_tested(const struct evidence *evidence, const struct segment *segment)
{
    for (int i = 0; i < segment->members[SIDE_CONVERTED].count; i++) {
        const struct member *member = &segment->members[SIDE_CONVERTED].items[i];

        if (member->is_read && !node_is_tested(evidence, member->node))
            return false;
    }
    return true;
}

/* Values that an op rejects or that overflow show nothing. Nor do results of different shapes. */
static bool probe_once(const struct probing *p, struct segment *segment, double amplitude)
{
    const struct value *value = segment->twin->values[SIDE_CONVERTED];
    struct exec_options plain = {.pool = p->pool},
                        watched = {.pool = p->pool, .observer = &p->evidence->observer};
    bool ok = true;

    fill_inlets(p, segment, amplitude);
    evidence_begin_run(p->evidence);

    struct tensor *reference = segment_run(segment, SIDE_SOURCE, &plain),
                  *got = reference ? segment_run(segment, SIDE_CONVERTED, &watched) : NULL;

    if (got && shape_equal(&got->shape, &reference->shape)) {
        struct comparison comparison =
            segment_compare(segment, got, reference, FLOAT_TOLERANCE, p->pool);

        if (comparison_agrees(&comparison))
            evidence_credit(p->evidence, value);
        else if (isfinite(comparison.largest) || amplitude == 0)
            ok = failed_check(p->err,
                              "%s: given the same values, this node (%s) does not match the "
                              "source: %s",
                              twin_name(segment->twin), value->def->op_name,
                              describe_difference(&comparison, got, reference).text);
    }
    tensor_release(reference);
    tensor_release(got);
    return ok;
}

static bool probe(const struct probing *p, const struct candidate *candidate, int64_t *work_left)
{
    const struct twins *twins = p->evidence->twins;
    struct segment segment;
    bool ok = check_not_cancelled(twins->modules[SIDE_SOURCE]->limits, p->err);

    segment_find(&segment, twins, candidate->twin);
    for (size_t i = 0; ok && i < COUNT_OF(AMPLITUDES) && candidate->work <= *work_left; i++) {
        double amplitude = candidate->is_for_epsilon ? 0 : AMPLITUDES[i];

        ok = probe_once(p, &segment, amplitude);
        if (!ok && segment_absorb_dependent_inlets(&segment)) {
            if (!can_probe(p, &segment)) {
                ok = true;
                break;
            }
            ok = probe_once(p, &segment, amplitude);
        }
        *work_left -= candidate->work;
        if (candidate->is_for_epsilon || segment_is_tested(p->evidence, &segment))
            break;
    }
    segment_free(&segment);
    return ok;
}

/* Each of the source's nodes is taken to pass over as many elements as the largest inlet has. */
static int64_t probe_work(const struct probing *p, const struct segment *segment)
{
    bool shrinks = is_elementwise(segment);
    int64_t work = 0, largest = 0;

    for (int i = 0; i < segment->inlets.count; i++) {
        struct shape shape = probe_shape(p, &segment->inlets.items[i], shrinks);

        largest = MAX(largest, shape_elements(&shape));
    }
    for (int i = 0; !shrinks && i < segment->members[SIDE_CONVERTED].count; i++)
        work =
            dim_add(work, node_work(p->evidence, segment->members[SIDE_CONVERTED].items[i].node));
    return 2 * work + (largest + WORK_PER_NODE) * (segment->members[SIDE_SOURCE].count +
                                                   WORK_PER_ELEMENT * (segment->inlets.count + 1));
}

static bool has_epsilon(const struct segment *segment)
{
    for (int i = 0; i < segment->members[SIDE_CONVERTED].count; i++) {
        const struct node *node = segment->members[SIDE_CONVERTED].items[i].node;
        const struct tensor *value = node->op == OP_Const ? output(node, 0)->type.value : NULL;

        if (value && value->dtype == DT_FLOAT && value->count == 1 && value->f32[0] != 0 &&
            fabsf(value->f32[0]) < LARGEST_EPSILON)
            return true;
    }
    return false;
}

static void consider(const struct probing *p, const struct twin *twin, candidate_vec *candidates)
{
    struct segment segment;

    if (segment_find(&segment, p->evidence->twins, twin) && can_probe(p, &segment)) {
        struct candidate candidate = {twin, segment_is_tested(p->evidence, &segment),
                                      .work = probe_work(p, &segment)};

        vec_push(candidates, candidate);
        if (has_epsilon(&segment))
            vec_push(candidates,
                     (struct candidate){twin, .is_for_epsilon = true, .work = candidate.work});
    }
    segment_free(&segment);
}

/* Lists the segments that conversion has changed, and checks the weights of the others. */
static bool list_candidates(const struct probing *p, candidate_vec *candidates)
{
    const struct twins *twins = p->evidence->twins;
    struct structure_check check = {.evidence = p->evidence};
    enum likeness likeness = IDENTICAL;

    for (int i = 0; likeness != WRONG_WEIGHT && i < twins->all.count; i++) {
        const struct twin *twin = twins->all.items[i];

        if (twin->is_dropped)
            continue;
        likeness = compare_structure(&check, twin, FLOAT_TOLERANCE, p->err);
        if (likeness == UNLIKE)
            consider(p, twin, candidates);
    }
    structure_check_free(&check);
    return likeness != WRONG_WEIGHT;
}

static int cheapest_first(const void *a, const void *b)
{
    const struct candidate *x = a, *y = b;

    if (x->work != y->work)
        return x->work < y->work ? -1 : 1;
    return x->twin != y->twin ? x->twin->index - y->twin->index
                              : x->is_for_epsilon - y->is_for_epsilon;
}

bool probe_segments(const struct probing *probing)
{
    int64_t whole = probing->evidence->work;
    int64_t for_tested = SPARE_WORK + whole / TESTED_DIVISOR,
            for_untested = UNTESTED_WORK + whole * UNTESTED_MULTIPLE;
    candidate_vec candidates = {0};
    bool ok = check_twin_scalars(probing->evidence->twins, probing->err) &&
              list_candidates(probing, &candidates);

    if (candidates.count > 0)
        qsort(candidates.items, (size_t)candidates.count, sizeof *candidates.items, cheapest_first);
    for (int i = 0; ok && i < candidates.count; i++)
        ok = probe(probing, &candidates.items[i],
                   candidates.items[i].is_tested ? &for_tested : &for_untested);
    vec_free(&candidates);
    return ok;
}

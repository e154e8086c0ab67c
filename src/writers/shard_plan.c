/*
 * Stable shards are filled in runs of weights, so that an edit shifts bytes only within its run.
 * A range that is too long for one run is split before its largest weight, again and again. Small
 * weights have no say in where the cuts are, names and values none at all.
 */
#include "writers/shard_plan.h"

#include "base/mention.h"
#include "formats/tfjs/manifest.h"

enum {
    MOST_GROUP_WEIGHTS = 50000, /* TF.js passes a group's entries as arguments, on the stack */
    MOST_SHARDS = 100000,
    SMALL_WEIGHTS_PER_SHARD = 256, /* a weight of which this many fit in a shard is small */
};

struct interval {
    int begin, end;
};

struct shard_planner {
    struct planned_weight *weights;
    uint64_t *offsets; /* of each weight, and of the end */
    uint64_t shard_size;
    uint64_t longest_run; /* the most bytes that one edit may shift */
    planned_shard_vec *shards;
};

static uint64_t range_bytes(const struct shard_planner *planner, struct interval range)
{
    return planner->offsets[range.end] - planner->offsets[range.begin];
}

static void measure(struct shard_planner *planner, struct interval range)
{
    for (int i = range.begin; i < range.end; i++)
        planner->offsets[i + 1] = planner->offsets[i] + planner->weights[i].size;
}

static void fill_run(struct shard_planner *planner, struct interval run)
{
    for (uint64_t left = range_bytes(planner, run), size; left > 0; left -= size) {
        size = MIN(left, planner->shard_size);
        vec_push(planner->shards, (struct planned_shard){size, planner->weights[run.begin].group});
    }
}

/* Whether a range may be one run. Shards that its first weight fills alone cannot shift. */
static bool is_short_enough(const struct shard_planner *planner, struct interval range)
{
    uint64_t first = planner->weights[range.begin].size;

    return range_bytes(planner, range) - (first - first % planner->shard_size) <=
           planner->longest_run;
}

static int size_class(uint64_t size)
{
    return size == 0 ? 0 : 64 - __builtin_clzll(size);
}

/* Returns where to cut: at the middle one of the largest weights, not counting the first. */
static int choose_cut(const struct shard_planner *planner, struct interval range)
{
    int top = 0, ties = 0, cut = range.begin;

    for (int i = range.begin + 1; i < range.end; i++) {
        int class = size_class(planner->weights[i].size);

        ties = class > top ? 1 : ties + (class == top);
        top = MAX(top, class);
    }
    for (int left = ties / 2 + 1; left > 0;)
        left -= size_class(planner->weights[++cut].size) == top;
    return cut;
}

static void fill_in_runs(struct shard_planner *planner, struct interval whole)
{
    VEC(struct interval) pending = {0};

    if (whole.begin < whole.end)
        vec_push(&pending, whole);
    while (pending.count > 0) {
        struct interval range = vec_pop(&pending);

        if (is_short_enough(planner, range)) {
            fill_run(planner, range);
            continue;
        }

        int cut = choose_cut(planner, range);

        vec_push(&pending, (struct interval){cut, range.end});
        vec_push(&pending, (struct interval){range.begin, cut});
    }
    vec_free(&pending);
}

/*
 * Layers share small constants, so an edit in one place can move one from another. They all go
 * last, where that costs little. Returns where they begin.
 */
static int move_small_weights_last(struct shard_planner *planner, struct interval range)
{
    VEC(struct planned_weight) small = {0};
    int large_end = range.begin;

    for (int i = range.begin; i < range.end; i++) {
        if (planner->weights[i].size <= planner->shard_size / SMALL_WEIGHTS_PER_SHARD)
            vec_push(&small, planner->weights[i]);
        else
            planner->weights[large_end++] = planner->weights[i];
    }
    for (int i = 0; i < small.count; i++)
        planner->weights[large_end + i] = small.items[i];
    vec_free(&small);
    measure(planner, range);
    return large_end;
}

static void plan_group(struct shard_planner *planner, struct interval group, enum shard_mode mode)
{
    if (mode == SHARDS_FIXED || range_bytes(planner, group) <= planner->longest_run) {
        fill_run(planner, group);
        return;
    }

    int small = move_small_weights_last(planner, group);

    fill_in_runs(planner, (struct interval){group.begin, small});
    fill_in_runs(planner, (struct interval){small, group.end});
}

/* A weight's layer is its name up to the last slash. */
static bool in_same_layer(const char *a, const char *b)
{
    const char *slash = strrchr(a, '/');
    size_t length = slash ? (size_t)(slash - a) + 1 : 0;

    return slash && strncmp(a, b, length) == 0 && !strchr(b + length, '/');
}

static struct interval next_group(struct planned_weight *weights, int count, int begin,
                                  bool by_layer)
{
    int end = begin + 1, group = begin == 0 ? 0 : weights[begin - 1].group + 1;

    while (end < count && end - begin < MOST_GROUP_WEIGHTS &&
           (!by_layer || in_same_layer(weights[begin].name, weights[end].name)))
        end++;
    for (int i = begin; i < end; i++)
        weights[i].group = group;
    return (struct interval){begin, end};
}

/* Splits the last shard if TF.js would misread it. See shard_sizes_mislead_tfjs. */
static void avoid_misleading_sizes(planned_shard_vec *shards)
{
    uint64_t *sizes = xcalloc((size_t)shards->count, sizeof *sizes);

    for (int i = 0; i < shards->count; i++)
        sizes[i] = shards->items[i].size;
    if (shard_sizes_mislead_tfjs(sizes, shards->count)) {
        struct planned_shard tail = {sizes[0], vec_last(shards).group};

        vec_last(shards).size -= tail.size;
        vec_push(shards, tail);
    }
    free(sizes);
}

bool plan_shards(struct planned_weight *weights, int count, const struct write_options *options,
                 planned_shard_vec *shards, struct diagnostic *err)
{
    uint64_t shard_size = options->shard_size ? options->shard_size : DEFAULT_SHARD_SIZE;
    struct shard_planner planner = {.weights = weights,
                                    .offsets = xcalloc((size_t)count + 1, sizeof(uint64_t)),
                                    .shard_size = shard_size,
                                    .longest_run = MIN(shard_size, UINT64_MAX / 5) * 5 / 2,
                                    .shards = shards};

    measure(&planner, (struct interval){0, count});

    uint64_t total = planner.offsets[count];
    bool ok = total / shard_size <= MOST_SHARDS;

    for (struct interval group = {0}; ok && group.end < count;) {
        group = next_group(weights, count, group.end, options->split_by_layer);
        plan_group(&planner, group, options->shards);
    }
    free(planner.offsets);
    avoid_misleading_sizes(shards);
    if (ok)
        return true;
    error_set(err, CAUSE_USAGE, "%s of weights would make more than %d shards of %s",
              size_label(total).text, MOST_SHARDS, size_label(shard_size).text);
    return with_remedy(err, "Give a larger " OPTION("shard-size") ".");
}

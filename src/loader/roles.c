#include "loader/roles.h"

#include <ctype.h>

enum { SMALLEST_MASK_SIDE = 8 };

const char *const output_role_names[] = {"boxes", "scores", "classes", "count",
                                         "yolo",  "mask",   "none"};

struct output_roles undecided_roles(const struct graph *graph, struct arena *arena)
{
    size_t count = (size_t)graph_result_count(graph);
    struct output_roles roles = {arena_alloc(arena, count, sizeof *roles.of), NULL, UNKNOWN};

    for (size_t i = 0; i < count; i++)
        roles.of[i] = OUTPUT_UNDECIDED;
    return roles;
}

int output_with_role(const struct output_roles *roles, const struct graph *graph,
                     enum output_role role)
{
    for (int i = 0; i < graph_result_count(graph); i++)
        if (roles->of[i] == role)
            return i;
    return UNKNOWN;
}

static bool has_rank(const struct value *output, int least, int most)
{
    return rank_of(output) == UNKNOWN || (rank_of(output) >= least && rank_of(output) <= most);
}

static bool may_be(int64_t size, int64_t wanted)
{
    return size == UNKNOWN || size == wanted;
}

bool can_have_role(const struct value *output, enum output_role role)
{
    bool is_float = dtype_is_float(dtype_of(output));
    bool is_number = is_float || dtype_is_integer(dtype_of(output));

    switch (role) {
    case OUTPUT_BOXES:
        return is_number && has_rank(output, 2, 3) && may_be(dim_of(output, -1), 4);
    case OUTPUT_SCORES:
        return is_float && has_rank(output, 1, 3);
    case OUTPUT_CLASSES:
        return is_number && has_rank(output, 1, 3);
    case OUTPUT_COUNT:
        return is_number && has_rank(output, 0, 2);
    case OUTPUT_YOLO:
        return is_float && has_rank(output, 3, 3);
    case OUTPUT_MASK:
        return (is_number || dtype_of(output) == DT_BOOL) && has_rank(output, 3, 4);
    default:
        return true;
    }
}

const char *shape_for_role(enum output_role role)
{
    static const char *const shapes[] = {
        [OUTPUT_BOXES] = "numbers of shape [batch,boxes,4]",
        [OUTPUT_SCORES] = "floats of shape [batch,boxes] or [batch,boxes,classes]",
        [OUTPUT_CLASSES] = "numbers of shape [batch,boxes]",
        [OUTPUT_COUNT] = "numbers of shape [batch]",
        [OUTPUT_YOLO] = "floats of shape [batch,boxes,5+classes] or [batch,4+classes,boxes]",
        [OUTPUT_MASK] = "numbers of shape [batch,height,width] or [batch,height,width,classes]",
    };

    return shapes[role];
}

static const struct image_input *evident_image(const image_input_vec *images)
{
    for (int i = 0; i < images->count; i++)
        if (images->items[i].is_evident)
            return &images->items[i];
    return NULL;
}

/* `words` ends with NULL. */
static bool mentions(const char *name, const char *const *words)
{
    char *lower = xstrdup(name);

    for (char *letter = lower; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    while (*words && !strstr(lower, *words))
        words++;
    free(lower);
    return *words != NULL;
}

#define MENTIONS(name, ...) mentions(name, (const char *const[]){__VA_ARGS__, NULL})

static enum output_role role_by_name(const char *name, const struct value *output)
{
    /* What a detector had before it decoded and suppressed. */
    if (MENTIONS(name, "raw_", "anchor", "multiclass", "encoding", "delta", "offset", "regress"))
        return OUTPUT_PLAIN;
    if (MENTIONS(name, "num_det", "num_box", "valid_det", "count"))
        return OUTPUT_COUNT;
    if (MENTIONS(name, "score", "conf"))
        return OUTPUT_SCORES;
    if (MENTIONS(name, "class", "label"))
        return rank_of(output) == 3 && dim_of(output, -1) > 1 ? OUTPUT_SCORES : OUTPUT_CLASSES;
    return MENTIONS(name, "box") ? OUTPUT_BOXES : OUTPUT_PLAIN;
}

/* Returns the only undecided output whose name and shape suit the role, or UNKNOWN. */
static int only_candidate(const struct output_roles *roles, const struct graph *graph,
                          enum output_role role)
{
    int found = UNKNOWN;

    for (int i = 0; i < graph_result_count(graph); i++) {
        const struct value *output = graph_result(graph, i);

        if (roles->of[i] != OUTPUT_UNDECIDED || !can_have_role(output, role) ||
            role_by_name(graph->result_names.items[i], output) != role)
            continue;
        if (found != UNKNOWN)
            return UNKNOWN;
        found = i;
    }
    return found;
}

void recognize_detector(struct output_roles *roles, const struct graph *graph,
                        const image_input_vec *images)
{
    bool is_told = output_with_role(roles, graph, OUTPUT_BOXES) != UNKNOWN;

    if (!is_told && (!evident_image(images) || only_candidate(roles, graph, OUTPUT_BOXES) < 0 ||
                     (only_candidate(roles, graph, OUTPUT_SCORES) < 0 &&
                      output_with_role(roles, graph, OUTPUT_SCORES) < 0)))
        return;
    for (enum output_role role = OUTPUT_BOXES; role <= OUTPUT_COUNT; role++) {
        int found = only_candidate(roles, graph, role);

        if (found != UNKNOWN && output_with_role(roles, graph, role) == UNKNOWN)
            roles->of[found] = role;
    }
}

int class_axis(const struct value *output, enum output_role role, const image_input_vec *images)
{
    const struct image_input *image = evident_image(images);
    int64_t second = dim_of(output, 1), last = dim_of(output, -1);
    bool is_second_smaller = second != UNKNOWN && (last == UNKNOWN || second < last);

    if (role == OUTPUT_YOLO)
        return is_second_smaller ? 1 : 2;
    if (role != OUTPUT_MASK || rank_of(output) == 3)
        return UNKNOWN;
    return image && image->layout.channels_first && is_second_smaller ? 1 : 3;
}

bool role_takes_labels(const struct value *output, enum output_role role,
                       const image_input_vec *images, int count)
{
    int axis = class_axis(output, role, images);
    int64_t size = axis == UNKNOWN ? UNKNOWN : dim_of(output, axis);

    switch (role) {
    case OUTPUT_SCORES:
        return rank_of(output) == 3 && may_be(dim_of(output, 2), count);
    case OUTPUT_CLASSES:
        return true;
    case OUTPUT_YOLO:
        return may_be(size, count + 4) || size == count + 5;
    case OUTPUT_MASK:
        return may_be(size, count) ||
               (size == 1 && (count <= 2 || !dtype_is_float(dtype_of(output))));
    default:
        return false;
    }
}

static bool is_picture_sized(const struct value *output, int classes)
{
    for (int axis = 1; axis < rank_of(output); axis++)
        if (axis != classes && dim_of(output, axis) != UNKNOWN &&
            dim_of(output, axis) < SMALLEST_MASK_SIDE)
            return false;
    return rank_of(output) >= 3;
}

/* Whether the last step that computes anything decides among classes. */
static bool ends_in_classes(const struct value *output, const struct image_input *image)
{
    const struct node *node = output->def;

    while (op_has(node->op, FORWARDS | RESHAPES) || op_among(node->op, OP_Cast, OP_Transpose))
        node = input(node, 0)->def;
    /* A grey picture out for a grey one in is more likely an autoencoder's. */
    if (node->op == OP_Sigmoid)
        return dim_of(output, -1) == 1 && image->layout.channels > 1;
    return op_among(node->op, OP_Softmax, OP_ArgMax);
}

static bool is_mask(const struct graph *graph, int index, const image_input_vec *images, int labels)
{
    const struct value *output = graph_result(graph, index);
    const struct image_input *image = evident_image(images);
    /* Floats of rank 3 are as likely a sequence of scores, read from a picture of text. */
    bool has_class_axis = rank_of(output) == 4 || !dtype_is_float(dtype_of(output));

    if (!can_have_role(output, OUTPUT_MASK) || !has_class_axis ||
        !is_picture_sized(output, class_axis(output, OUTPUT_MASK, images)))
        return false;
    return (labels > 0 && role_takes_labels(output, OUTPUT_MASK, images, labels)) ||
           MENTIONS(graph->result_names.items[index], "mask", "segment", "semantic") ||
           ends_in_classes(output, image);
}

static bool is_yolo(const struct value *output, const image_input_vec *images, int labels)
{
    int axis = class_axis(output, OUTPUT_YOLO, images);

    return labels > 0 && rank_of(output) == 3 && can_have_role(output, OUTPUT_YOLO) &&
           dim_of(output, axis) != UNKNOWN && dim_of(output, -1) != labels &&
           role_takes_labels(output, OUTPUT_YOLO, images, labels);
}

void recognize_other_outputs(struct output_roles *roles, const struct graph *graph,
                             const image_input_vec *images, int label_count)
{
    bool may_look =
        evident_image(images) && output_with_role(roles, graph, OUTPUT_BOXES) == UNKNOWN;

    for (int i = 0; i < graph_result_count(graph); i++) {
        if (roles->of[i] != OUTPUT_UNDECIDED)
            continue;
        roles->of[i] = OUTPUT_PLAIN;
        if (may_look && is_mask(graph, i, images, label_count))
            roles->of[i] = OUTPUT_MASK;
        else if (may_look && is_yolo(graph_result(graph, i), images, label_count))
            roles->of[i] = OUTPUT_YOLO;
    }
}

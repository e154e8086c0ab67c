/* Matching arrays and features to a model's inputs. */
#include "base/mention.h"
#include "data/sample_source.h"

static const char USUAL_LABEL_KEYS[] = "label labels y class target image/class/label";

struct field field_of(const struct data_input *input)
{
    struct field field = {input, input->shape.rank == 0, input->shape};

    if (field.shape.rank > 0)
        shape_remove(&field.shape, 0);
    return field;
}

void field_make_whole(struct field *field)
{
    field->is_whole = true;
    field->shape = field->input->shape;
}

static bool is_taken(const int *positions, int count, int position)
{
    for (int i = 0; i < count; i++)
        if (positions[i] == position)
            return true;
    return false;
}

static int find_label(const struct data_options *options, const name_vec *keys,
                      const int *positions)
{
    if (options->label_key)
        return find_tensor_name(keys, options->label_key);
    for (int i = 0; i < keys->count; i++)
        if (is_one_of(keys->items[i], USUAL_LABEL_KEYS) &&
            !is_taken(positions, options->inputs.count, i))
            return i;
    return UNKNOWN;
}

static bool refuse_key(const char *name, const char *key, const name_vec *keys,
                       struct diagnostic *err)
{
    struct text list = {0};

    for (int i = 0; i < keys->count; i++)
        text_add_item(&list, keys->items[i]);
    error_set(err, CAUSE_USAGE, "%s: the data has nothing named %s", name, key ? key : name);
    set_remedy(err, "Say where it is with %s. The keys are: %s.",
               option_is("feature", "%s=KEY", name).text, text_string(&list));
    text_free(&list);
    return false;
}

bool match_keys(const struct data_options *options, const name_vec *keys, int lone, int *positions,
                struct diagnostic *err)
{
    int count = options->inputs.count;

    for (int i = 0; i < count; i++) {
        const struct data_input *input = &options->inputs.items[i];

        positions[i] = find_tensor_name(keys, input->key ? input->key : input->name);
    }
    positions[count] = find_label(options, keys, positions);
    if (options->label_key && positions[count] == UNKNOWN)
        return refuse_key("label", options->label_key, keys, err);
    if (lone == UNKNOWN && keys->count == 1 + (positions[count] != UNKNOWN))
        lone = positions[count] == 0;
    if (count == 1 && positions[0] == UNKNOWN && !options->inputs.items[0].key)
        positions[0] = lone;
    for (int i = 0; i < count; i++)
        if (positions[i] == UNKNOWN)
            return refuse_key(options->inputs.items[i].name, options->inputs.items[i].key, keys,
                              err);
    return true;
}

static bool fit_shape(struct shape *shape, const struct tensor *values)
{
    int open = UNKNOWN;

    if (shape_compatible(shape, &values->shape)) {
        *shape = values->shape;
        return true;
    }
    for (int axis = 0; axis < shape->rank; axis++)
        if (shape->dims[axis] == UNKNOWN)
            open = axis;
    if (open != UNKNOWN) {
        shape->dims[open] = 1;
        shape->dims[open] = values->count / MAX(shape_elements(shape), 1);
    }
    return shape_elements(shape) == values->count;
}

/* Whether a reshape keeps the meaning: only axes of size 1 differ, or one shape is flat. */
static bool is_same_layout(const struct shape *a, const struct shape *b)
{
    struct shape bare[] = {*a, *b};

    for (int i = 0; i < 2; i++)
        for (int axis = bare[i].rank - 1; axis >= 0; axis--)
            if (bare[i].dims[axis] == 1)
                shape_remove(&bare[i], axis);
    return bare[0].rank <= 1 || bare[1].rank <= 1 || shape_equal(&bare[0], &bare[1]);
}

struct tensor *field_from_values(const struct field *field, const struct tensor *values,
                                 struct diagnostic *err)
{
    struct shape shape = field->shape;

    if (!fit_shape(&shape, values) || !is_same_layout(&shape, &values->shape)) {
        error_set(err, CAUSE_INPUT, "a sample of shape %s does not fit the input %s, which is %s",
                  shape_label(&values->shape).text, field->input->name,
                  shape_label(&field->input->shape).text);
        return NULL;
    }

    struct tensor *shaped = tensor_view(values, 0, &shape);
    struct tensor *tensor = tensor_coerce(shaped, field->input->dtype, err);

    if (!tensor)
        error_add_context(err, "%s", field->input->name);
    tensor_release(shaped);
    return tensor;
}

int64_t label_from_values(const struct tensor *values)
{
    int64_t best = 0;

    if (values->count == 0 || !dtype_is_plain(values->dtype))
        return UNKNOWN;
    for (int64_t i = 1; i < values->count; i++)
        if (tensor_get(values, i) > tensor_get(values, best))
            best = i;
    return values->count == 1 ? tensor_get_int(values, 0) : best;
}

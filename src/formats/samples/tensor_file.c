#include "formats/samples/tensor_file.h"

#include <math.h>

#include "base/json.h"
#include "base/path.h"
#include "formats/samples/npy.h"

static bool shape_from_json(const cJSON *list, struct shape *shape, struct diagnostic *err)
{
    *shape = SCALAR_SHAPE;
    json_for_each_item (size, list)
        if (!cJSON_IsNumber(size) ||
            !(size->valuedouble >= 0 && size->valuedouble <= (double)MAX_ELEMENTS) ||
            size->valuedouble != floor(size->valuedouble) ||
            !shape_append(shape, (int64_t)size->valuedouble))
            return bad_input(err, "\"shape\" must list at most %d whole numbers", MAX_RANK);
    return true;
}

static enum dtype dtype_from_json(const cJSON *object, const cJSON *first)
{
    const char *name = json_string(object, "dtype");

    if (name)
        return dtype_from_name(name);
    return cJSON_IsNumber(first) ? DT_DOUBLE : cJSON_IsBool(first) ? DT_BOOL : DT_STRING;
}

/* JSON has no NaN or infinity, so they are spelled as strings. */
static bool set_element(struct tensor *tensor, int64_t index, const cJSON *item)
{
    const char *text = cJSON_GetStringValue(item);

    if (tensor->dtype == DT_STRING && text)
        tensor_set_string(tensor, index, text, strlen(text));
    else if (tensor->dtype != DT_STRING && text && is_one_of(text, "NaN Infinity -Infinity"))
        tensor_set(tensor, index, strtod(text, NULL));
    else if (tensor->dtype != DT_STRING && (cJSON_IsNumber(item) || cJSON_IsBool(item)))
        tensor_set(tensor, index, cJSON_IsNumber(item) ? item->valuedouble : cJSON_IsTrue(item));
    else
        return false;
    return true;
}

static bool fill_from_json(struct tensor *tensor, const cJSON *values, struct diagnostic *err)
{
    struct tensor parts = {.dtype = tensor->dtype == DT_COMPLEX64 ? DT_FLOAT : DT_DOUBLE,
                           .data = tensor->data};
    int index = 0;

    json_for_each_item (item, values)
        if (!set_element(dtype_is_complex(tensor->dtype) ? &parts : tensor, index++, item))
            return bad_input(err, "value %d is not of type %s like the others", index - 1,
                             dtype_name(tensor->dtype));
    return true;
}

struct tensor *tensor_from_json(const cJSON *object, const struct limits *limits,
                                struct diagnostic *err)
{
    const cJSON *values = json_member(object, "values");
    const cJSON *sizes = json_member(object, "shape");
    struct shape shape;

    if (!cJSON_IsArray(values) || !cJSON_IsArray(sizes)) {
        error_set(err, CAUSE_INPUT,
                  "it needs the form {\"shape\": [2], \"values\": [\"a\", \"b\"]}");
        return NULL;
    }
    if (!shape_from_json(sizes, &shape, err))
        return NULL;

    enum dtype dtype = dtype_from_json(object, values->child);

    if (shape_elements(&shape) * (dtype_is_complex(dtype) ? 2 : 1) != cJSON_GetArraySize(values)) {
        error_set(err, CAUSE_INPUT, "%d values do not fill the shape %s",
                  cJSON_GetArraySize(values), shape_label(&shape).text);
        return NULL;
    }

    struct tensor *tensor = tensor_new_checked(dtype, &shape, limits, err);

    if (tensor && !fill_from_json(tensor, values, err))
        tensors_release(&tensor, 1);
    return tensor;
}

static struct tensor *decode(struct buffer *file, const struct limits *limits,
                             struct diagnostic *err)
{
    struct tensor *tensor = NULL;

    if (is_npy(file) || ends_with(file->path, ".npy")) {
        struct constant *array = npy_open(file, 0, file->size, limits, err);

        if (array && tensor_check_size(array->dtype, &array->shape, limits, err))
            tensor = constant_load(array, err);
        constant_release(array);
        return tensor;
    }

    cJSON *object = json_parse((const char *)file->data, file->size, err);

    if (object)
        tensor = tensor_from_json(object, limits, err);
    else
        set_remedy(err, "Give a .npy file, or JSON with \"shape\" and \"values\".");
    cJSON_Delete(object);
    return tensor;
}

struct tensor *tensor_file_parse(struct buffer *file, const struct limits *limits,
                                 struct diagnostic *err)
{
    struct tensor *tensor = decode(file, limits, err);

    if (!tensor)
        error_add_context(err, "%s", file->path);
    return tensor;
}

static cJSON *element_json(const struct tensor *tensor, int64_t index)
{
    if (tensor->dtype == DT_STRING)
        return cJSON_CreateString(tensor->strings[index].bytes);

    double number = tensor_get(tensor, index);

    if (isfinite(number))
        return cJSON_CreateNumber(number);
    return cJSON_CreateString(isnan(number) ? "NaN" : number > 0 ? "Infinity" : "-Infinity");
}

static bool write_json(const char *path, const struct tensor *tensor, struct diagnostic *err)
{
    cJSON *object = cJSON_CreateObject();

    if (tensor->dtype != DT_STRING)
        cJSON_AddStringToObject(object, "dtype", dtype_name(tensor->dtype));

    cJSON *sizes = cJSON_AddArrayToObject(object, "shape"),
          *values = cJSON_AddArrayToObject(object, "values");

    for (int i = 0; i < tensor->shape.rank; i++)
        cJSON_AddItemToArray(sizes, cJSON_CreateNumber((double)tensor->shape.dims[i]));
    for (int64_t i = 0; i < tensor->count; i++)
        cJSON_AddItemToArray(values, element_json(tensor, i));

    char *text = json_print(object, false);
    bool ok = path_write(path, text, strlen(text), err);

    free(text);
    cJSON_Delete(object);
    return ok;
}

bool tensor_file_write(const char *path, const struct tensor *tensor, struct diagnostic *err)
{
    if (dtype_is_handle(tensor->dtype))
        return bad_usage(err, "%s: a handle has no values to save", path);
    if (tensor->dtype == DT_STRING ||
        (ends_with(path, ".json") && !dtype_is_complex(tensor->dtype)))
        return write_json(path, tensor, err);
    return npy_write(path, tensor, err);
}

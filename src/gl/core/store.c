#include "gl/core/store.h"

/* Idle textures beyond these are deleted, oldest first. */
enum { MOST_IDLE = 256, MOST_IDLE_BYTES = 256 << 20 };

struct store {
    struct device *device; /* NULL once closed */
    struct gl_report *report;
    enum texel_kind float_kind;
    size_t limit, bytes, idle_bytes; /* `bytes` includes the idle ones */
    struct resident *oldest, *newest;
    VEC(struct texture) idle;
    int64_t users; /* the residents, and the owner until it closes the store */
};

struct store *store_new(struct device *device, const struct gl_options *options,
                        struct gl_report *report)
{
    struct store *store = xmalloc(sizeof *store);

    *store = (struct store){.device = device,
                            .report = report,
                            .float_kind = options->half_floats ? TEXEL_HALF : TEXEL_FLOAT,
                            .limit = options->memory_limit ? options->memory_limit : SIZE_MAX,
                            .users = 1};
    return store;
}

static void leave(struct store *store)
{
    if (--store->users > 0)
        return;
    vec_free(&store->idle);
    free(store);
}

void store_close(struct store *store)
{
    store->device->close(store->device);
    store->device = NULL;
    leave(store);
}

size_t store_bytes(const struct store *store)
{
    return store->bytes;
}

static size_t texture_bytes(const struct texture *texture)
{
    return (size_t)texture->width * (size_t)texture->height * (size_t)texture->lanes *
           (texture->kind == TEXEL_HALF ? 2 : 4);
}

static void unlink_resident(struct resident *resident)
{
    struct store *store = resident->store;

    *(resident->older ? &resident->older->newer : &store->oldest) = resident->newer;
    *(resident->newer ? &resident->newer->older : &store->newest) = resident->older;
}

static void link_as_newest(struct resident *resident)
{
    struct store *store = resident->store;

    resident->older = store->newest;
    resident->newer = NULL;
    *(store->newest ? &store->newest->newer : &store->oldest) = resident;
    store->newest = resident;
}

static void give_up_texture(struct resident *resident)
{
    unlink_resident(resident);
    vec_push(&resident->store->idle, resident->texture);
    resident->store->idle_bytes += texture_bytes(&resident->texture);
    resident->texture.name = 0;
}

static void destroy_resident(void *object)
{
    struct resident *resident = object;

    if (resident->texture.name)
        give_up_texture(resident);
    tensor_release(resident->host);
    leave(resident->store);
    free(resident);
}

static struct resident *attach_resident(struct store *store, struct tensor *tensor,
                                        enum texel_kind kind)
{
    struct resident *resident = xmalloc(sizeof *resident);

    *resident = (struct resident){.store = store, .texture.kind = kind};
    store->users++;
    buffer_release(tensor->device);
    tensor->device = buffer_wrap(resident, 0, destroy_resident);
    return resident;
}

bool store_takes_dtype(enum dtype dtype)
{
    return dtype == DT_FLOAT || dtype == DT_BOOL ||
           (dtype_is_integer(dtype) && dtype != DT_UINT32 && dtype != DT_UINT64);
}

bool store_takes(const struct store *store, const struct tensor *tensor)
{
    const struct resident *resident = store_find(store, tensor);

    if (!store_takes_dtype(tensor->dtype) ||
        tensor->count > layout_capacity(store->device->texture_side))
        return false;
    if (tensor->dtype == DT_INT64 && !(resident && resident->layout.count > 0))
        for (int64_t i = 0; i < tensor->count; i++)
            if (tensor->i64[i] < INT32_MIN || tensor->i64[i] > INT32_MAX)
                return false;
    return true;
}

struct resident *store_find(const struct store *store, const struct tensor *tensor)
{
    struct resident *resident = tensor->device ? (void *)tensor->device->data : NULL;

    return resident && resident->store == store ? resident : NULL;
}

struct resident *store_adopt(struct store *store, struct tensor *tensor)
{
    struct resident *resident = store_find(store, tensor);

    if (!resident) {
        resident = attach_resident(store, tensor,
                                   tensor->dtype == DT_FLOAT ? store->float_kind : TEXEL_INT);
        resident->host = tensor_view(tensor, 0, &tensor->shape);
    }
    return resident;
}

struct tensor *store_new_tensor(struct store *store, enum dtype dtype, const struct shape *shape,
                                const struct layout *layout, enum texel_kind kind)
{
    struct tensor *tensor = tensor_new_empty(dtype, shape);

    attach_resident(store, tensor, kind)->layout = *layout;
    return tensor;
}

struct tensor *store_reshape(const struct tensor *tensor, const struct shape *shape)
{
    struct tensor *view =
        tensor->data ? tensor_view(tensor, 0, shape) : tensor_new_empty(tensor->dtype, shape);

    view->device = tensor->device ? buffer_retain(tensor->device) : NULL;
    return view;
}

static enum dtype lane_dtype(const struct resident *resident)
{
    return resident->texture.kind == TEXEL_INT ? DT_INT32 : DT_FLOAT;
}

static void upload(const struct resident *resident)
{
    struct store *store = resident->store;
    struct tensor *elements = tensor_cast(resident->host, lane_dtype(resident));
    int64_t lane_count = layout_lane_count(&resident->layout);
    float *lanes = xcalloc((size_t)lane_count, sizeof *lanes);

    layout_scatter(&resident->layout, elements->data, lanes);
    /* Drivers differ in how they round. */
    for (int64_t i = 0; resident->texture.kind == TEXEL_HALF && i < lane_count; i++)
        lanes[i] = half_to_float(float_to_half(lanes[i]));
    store->device->write(store->device, &resident->texture, lanes);
    store->report->uploads++;
    free(lanes);
    tensor_release(elements);
}

static bool copy_to_host(struct resident *resident, struct diagnostic *err)
{
    struct store *store = resident->store;

    if (resident->host)
        return true;

    void *lanes = xcalloc((size_t)layout_lane_count(&resident->layout), sizeof(uint32_t));
    bool ok = store->device->read(store->device, &resident->texture, lanes, err);

    if (ok) {
        resident->host = tensor_new(lane_dtype(resident), &SHAPE(resident->layout.count));
        layout_gather(&resident->layout, lanes, resident->host->data);
        store->report->downloads++;
    }
    free(lanes);
    return ok;
}

bool store_download(struct tensor *tensor, struct diagnostic *err)
{
    if (tensor->data || !tensor->device)
        return true;

    struct resident *resident = (void *)tensor->device->data;

    if (!copy_to_host(resident, err))
        return false;

    struct tensor *elements = tensor_cast(resident->host, tensor->dtype);

    tensor->storage = buffer_retain(elements->storage);
    tensor->data = elements->data;
    tensor_release(elements);
    return true;
}

static struct texture take_idle(struct store *store, int index)
{
    struct texture *slot = &store->idle.items[index], texture = *slot;

    memmove(slot, slot + 1, (size_t)(--store->idle.count - index) * sizeof *slot);
    store->idle_bytes -= texture_bytes(&texture);
    return texture;
}

static void delete_oldest_idle(struct store *store)
{
    struct texture texture = take_idle(store, 0);

    store->device->destroy(store->device, &texture);
    store->bytes -= texture_bytes(&texture);
}

static bool recycle(struct store *store, struct texture *wanted)
{
    for (int i = store->idle.count - 1; i >= 0; i--) {
        const struct texture *idle = &store->idle.items[i];

        if (idle->kind == wanted->kind && idle->lanes == wanted->lanes &&
            idle->width == wanted->width && idle->height == wanted->height) {
            *wanted = take_idle(store, i);
            return true;
        }
    }
    return false;
}

/* One draw's own textures stay, even if they alone exceed the limit. */
static bool make_room(struct store *store, size_t size, struct diagnostic *err)
{
    while (store->idle.count > MOST_IDLE || store->idle_bytes > MOST_IDLE_BYTES)
        delete_oldest_idle(store);
    while (store->bytes + size > store->limit) {
        if (store->idle.count == 0) {
            if (!store->oldest || store->oldest->is_pinned)
                break;
            if (!copy_to_host(store->oldest, err))
                return false;
            give_up_texture(store->oldest);
            store->report->page_outs++;
        }
        delete_oldest_idle(store);
    }
    return true;
}

static bool find_texture(struct resident *resident, struct diagnostic *err)
{
    struct store *store = resident->store;
    struct texture *texture = &resident->texture;

    texture->lanes = resident->layout.lanes;
    texture->width = 1 << resident->layout.width_log2;
    texture->height = resident->layout.height;
    if (recycle(store, texture))
        return true;
    if (!make_room(store, texture_bytes(texture), err) ||
        !store->device->create(store->device, texture, err))
        return false;
    store->bytes += texture_bytes(texture);
    store->report->peak_bytes = MAX(store->report->peak_bytes, store->bytes);
    store->report->textures_made++;
    return true;
}

bool store_pin(struct resident *resident, struct diagnostic *err)
{
    bool is_loaded = resident->texture.name != 0;

    if (is_loaded)
        unlink_resident(resident);
    else if (!find_texture(resident, err))
        return false;
    if (!is_loaded && resident->host)
        upload(resident);
    link_as_newest(resident);
    resident->is_pinned = true;
    return true;
}

#include "formats/flatbuffer.h"

enum { SLOT_BYTES = 2, VTABLE_HEADER = 4 };
enum {
    FLEX_INT = 1,
    FLEX_UINT = 2,
    FLEX_FLOAT = 3,
    FLEX_MAP = 9,
    FLEX_BOOL = 26,
    MOST_FLEX_ENTRIES = 256
};

static bool is_inside(struct flat_file *file, uint64_t at, uint64_t size)
{
    bool fits = at <= file->bytes.size && size <= file->bytes.size - at;

    file->is_damaged |= !fits;
    return fits;
}

static uint64_t read_unsigned(struct flat_file *file, uint64_t at, size_t size)
{
    uint64_t value = 0;

    for (size_t i = is_inside(file, at, size) ? size : 0; i > 0; i--)
        value = value << 8 | file->bytes.data[at + i - 1];
    return value;
}

static int64_t read_signed(struct flat_file *file, uint64_t at, size_t size)
{
    uint64_t sign = UINT64_C(1) << (8 * size - 1);

    return (int64_t)((read_unsigned(file, at, size) ^ sign) - sign);
}

static double read_real(struct flat_file *file, uint64_t at, size_t size)
{
    uint64_t bits = read_unsigned(file, at, size);
    float single;
    double wide;

    memcpy(&single, &(uint32_t){(uint32_t)bits}, sizeof single);
    memcpy(&wide, &bits, sizeof wide);
    return size == sizeof wide ? wide : single;
}

/* Follows the offset at `from`. A table begins with the distance back to its list of slots. */
static struct flat_table table_behind(struct flat_file *file, uint64_t from)
{
    uint64_t at = from + read_unsigned(file, from, FLAT_OFFSET),
             vtable = at - (uint64_t)read_signed(file, at, FLAT_OFFSET);
    uint64_t size = read_unsigned(file, vtable, SLOT_BYTES);

    file->is_damaged |= size < VTABLE_HEADER;
    if (size < VTABLE_HEADER || !is_inside(file, vtable, size) || !is_inside(file, at, FLAT_OFFSET))
        return (struct flat_table){.file = file};
    return (struct flat_table){file, (size_t)at, (size_t)vtable + VTABLE_HEADER,
                               (int)(size - VTABLE_HEADER) / SLOT_BYTES};
}

/* Returns 0 if the field is absent. */
static uint64_t field_at(struct flat_table table, int slot)
{
    uint64_t offset =
        slot < table.slot_count
            ? read_unsigned(table.file, table.slots_at + (size_t)slot * SLOT_BYTES, SLOT_BYTES)
            : 0;

    return offset ? table.at + offset : 0;
}

struct flat_table flat_root(struct flat_file *file)
{
    return table_behind(file, 0);
}

bool flat_has(struct flat_table table, int slot)
{
    return field_at(table, slot) != 0;
}

int64_t flat_int(struct flat_table table, int slot, size_t size, int64_t otherwise)
{
    return flat_has(table, slot) ? read_signed(table.file, field_at(table, slot), size) : otherwise;
}

float flat_float(struct flat_table table, int slot)
{
    return flat_has(table, slot)
               ? (float)read_real(table.file, field_at(table, slot), sizeof(float))
               : 0;
}

struct flat_table flat_child(struct flat_table table, int slot)
{
    return flat_has(table, slot) ? table_behind(table.file, field_at(table, slot))
                                 : (struct flat_table){.file = table.file};
}

struct flat_vector flat_list(struct flat_table table, int slot, size_t item_size)
{
    struct flat_vector none = {.file = table.file, .item_size = item_size};
    uint64_t from = field_at(table, slot);

    if (from == 0)
        return none;

    uint64_t at = from + read_unsigned(table.file, from, FLAT_OFFSET),
             count = read_unsigned(table.file, at, FLAT_OFFSET);

    table.file->is_damaged |= count > INT32_MAX;
    if (count > INT32_MAX || !is_inside(table.file, at + FLAT_OFFSET, count * item_size))
        return none;
    return (struct flat_vector){table.file, (size_t)at + FLAT_OFFSET, item_size, (int)count};
}

struct span flat_bytes(struct flat_vector vector)
{
    return (struct span){vector.file->bytes.data + vector.at,
                         (size_t)vector.count * vector.item_size};
}

const char *flat_string(struct flat_table table, int slot, struct arena *arena)
{
    struct span text = flat_bytes(flat_list(table, slot, 1));

    table.file->is_damaged |= !is_utf8((const char *)text.data, text.size);
    return arena_strndup(arena, (const char *)text.data, text.size);
}

static uint64_t item_at(struct flat_vector vector, int64_t index)
{
    return index >= 0 && index < vector.count ? vector.at + (uint64_t)index * vector.item_size
                                              : UINT64_MAX / 2;
}

int64_t flat_int_at(struct flat_vector vector, int64_t index)
{
    return read_signed(vector.file, item_at(vector, index), vector.item_size);
}

float flat_float_at(struct flat_vector vector, int64_t index)
{
    return (float)read_real(vector.file, item_at(vector, index), sizeof(float));
}

struct flat_table flat_table_at(struct flat_vector vector, int64_t index)
{
    return table_behind(vector.file, item_at(vector, index));
}

static bool is_width(uint64_t width)
{
    return width == 1 || width == 2 || width == 4 || width == 8;
}

/* A FlexBuffer's offsets point backwards. */
static uint64_t flex_target(struct flat_file *file, uint64_t from, size_t width)
{
    return from - read_unsigned(file, from, width);
}

static bool read_flex_number(struct flat_file *file, uint64_t at, size_t width, uint64_t type,
                             double *value)
{
    *value = type == FLEX_FLOAT ? read_real(file, at, width)
             : type == FLEX_INT ? (double)read_signed(file, at, width)
                                : (double)read_unsigned(file, at, width);
    return type == FLEX_INT || type == FLEX_UINT || type == FLEX_BOOL ||
           (type == FLEX_FLOAT && width >= sizeof(float));
}

/*
 * The last bytes are the root, its type and its width. Before a map's values lie the offset of its
 * keys, their width and their count. After them lie their types.
 */
bool flex_read_numbers(struct span bytes, flex_entry_vec *entries)
{
    struct flat_file file = {bytes, false};
    uint64_t root_width = read_unsigned(&file, bytes.size - 1, 1),
             packed = read_unsigned(&file, bytes.size - 2, 1);
    size_t width = (size_t)1 << (packed & 3);

    if (!is_width(root_width) || packed >> 2 != FLEX_MAP)
        return false;

    uint64_t values = flex_target(&file, bytes.size - 2 - root_width, (size_t)root_width),
             keys = flex_target(&file, values - 3 * width, width);
    uint64_t key_width = read_unsigned(&file, values - 2 * width, width),
             count = read_unsigned(&file, values - width, width);

    if (!is_width(key_width) || count > MOST_FLEX_ENTRIES)
        return false;
    for (uint64_t i = 0; i < count; i++) {
        uint64_t key = flex_target(&file, keys + i * key_width, (size_t)key_width);
        double value;

        if (!is_inside(&file, key, 1) || !memchr(bytes.data + key, 0, bytes.size - (size_t)key) ||
            !read_flex_number(&file, values + i * width, width,
                              read_unsigned(&file, values + count * width + i, 1) >> 2, &value))
            return false;
        vec_push(entries, (struct flex_entry){(const char *)bytes.data + key, value});
    }
    return !file.is_damaged;
}

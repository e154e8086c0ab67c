#include "formats/samples/npy.h"

#include <inttypes.h>

#include "base/path.h"
#include "formats/unicode.h"

static const char MAGIC[] = "\x93NUMPY";

enum { MAGIC_SIZE = sizeof MAGIC - 1, HEADER_ALIGNMENT = 64, LONGEST_HEADER = 1 << 16 };

static const struct {
    const char *code;
    enum dtype dtype;
} codes[] = {
    {"f4", DT_FLOAT},     {"f8", DT_DOUBLE},      {"f2", DT_HALF},   {"b1", DT_BOOL},
    {"i1", DT_INT8},      {"i2", DT_INT16},       {"i4", DT_INT32},  {"i8", DT_INT64},
    {"u1", DT_UINT8},     {"u2", DT_UINT16},      {"u4", DT_UINT32}, {"u8", DT_UINT64},
    {"c8", DT_COMPLEX64}, {"c16", DT_COMPLEX128},
};

struct header {
    enum dtype dtype;
    struct shape shape;
    size_t item_size, data_offset;
    bool is_big_endian, is_fortran, is_utf32;
};

bool is_npy(const struct buffer *file)
{
    return file->size >= MAGIC_SIZE && memcmp(file->data, MAGIC, MAGIC_SIZE) == 0;
}

/* The header is a Python dict. Gives the text after the key's colon, or "". */
static const char *value_of(const char *dict, const char *key)
{
    const char *at = strstr(dict, key);

    return at ? at + strlen(key) + strspn(at + strlen(key), "'\": ") : "";
}

static bool parse_descr(const char *descr, struct header *header, struct diagnostic *err)
{
    header->is_big_endian = *descr == '>';
    descr += *descr && strchr("<>|=", *descr);

    size_t length = strcspn(descr, "'\"");

    if (*descr == 'S' || *descr == 'U') {
        header->dtype = DT_STRING;
        header->is_utf32 = *descr == 'U';
        header->item_size =
            (size_t)(uint32_t)strtoul(descr + 1, NULL, 10) * (header->is_utf32 ? 4 : 1);
        return header->item_size > 0 || bad_input(err, "its strings have no length");
    }
    for (size_t i = 0; i < COUNT_OF(codes); i++) {
        if (strlen(codes[i].code) == length && starts_with(descr, codes[i].code)) {
            header->dtype = codes[i].dtype;
            header->item_size = dtype_size(header->dtype);
            return true;
        }
    }
    error_set(err, CAUSE_INPUT, "it holds %s",
              *descr == 'O' ? "pickled Python objects"
                            : "records or a NumPy type that is no tensor's");
    return with_remedy(err,
                       "Save a plain array of numbers or strings, as from x.astype(\"float32\").");
}

static bool parse_shape(const char *tuple, struct header *header, struct diagnostic *err)
{
    int64_t dims[MAX_RANK + 1];
    int rank = 0;

    if (*tuple++ != '(')
        return bad_input(err, "its header gives no shape");
    for (char *end; *(tuple += strspn(tuple, ", L")) != ')' && rank <= MAX_RANK; tuple = end) {
        dims[rank] = strtoll(tuple, &end, 10);
        if (end == tuple || dims[rank++] < 0)
            return bad_input(err, "the shape in its header is damaged");
    }
    return shape_from_dims(&header->shape, dims, rank, err);
}

static bool parse_header(const struct span *file, struct header *header, struct diagnostic *err)
{
    size_t length_size = file->size > MAGIC_SIZE && file->data[MAGIC_SIZE] >= 2 ? 4 : 2;
    size_t start = MAGIC_SIZE + 2 + length_size;
    uint32_t length = 0;

    if (file->size < start || memcmp(file->data, MAGIC, MAGIC_SIZE) != 0)
        return bad_input(err, "it is no .npy file");
    memcpy(&length, file->data + MAGIC_SIZE + 2, length_size);
    if (length > LONGEST_HEADER || length > file->size - start)
        return bad_input(err, "its header is cut short or damaged");

    char *dict = xstrndup((const char *)file->data + start, length);
    bool ok = parse_descr(value_of(dict, "descr"), header, err) &&
              parse_shape(value_of(dict, "shape"), header, err);

    header->is_fortran = starts_with(value_of(dict, "fortran_order"), "True");
    header->data_offset = start + length;
    free(dict);
    return ok;
}

static void read_string(const struct header *header, const uint8_t *item, struct tensor *to,
                        int64_t index)
{
    struct text text = {0};

    if (!header->is_utf32)
        text_add_bytes(&text, item, header->item_size);
    for (size_t at = 0; header->is_utf32 && at < header->item_size; at += 4) {
        uint32_t code;

        memcpy(&code, item + at, 4);
        put_utf8(&text, header->is_big_endian ? __builtin_bswap32(code) : code);
    }
    while (text.size > 0 && text.data[text.size - 1] == '\0')
        text.size--;
    tensor_set_string(to, index, text.data, text.size);
    text_free(&text);
}

static void read_number(const struct header *header, const uint8_t *item, uint8_t *to)
{
    size_t word = dtype_is_complex(header->dtype) ? header->item_size / 2 : header->item_size;

    for (size_t i = 0; i < header->item_size; i++)
        to[i] = item[header->is_big_endian ? i ^ (word - 1) : i];
}

static size_t fortran_position(const struct shape *shape, int64_t index)
{
    int64_t position = 0;

    for (int axis = shape->rank - 1; axis >= 0; axis--) {
        position = position * shape->dims[axis] + index % shape->dims[axis];
        index /= shape->dims[axis];
    }
    return (size_t)position;
}

static struct tensor *rearrange(const struct header *header, const uint8_t *data)
{
    struct tensor *tensor = tensor_new(header->dtype, &header->shape);

    for (int64_t i = 0; i < tensor->count; i++) {
        size_t position = header->is_fortran ? fortran_position(&header->shape, i) : (size_t)i;
        const uint8_t *item = data + position * header->item_size;

        if (header->dtype == DT_STRING)
            read_string(header, item, tensor, i);
        else
            read_number(header, item, tensor->u8 + (size_t)i * header->item_size);
    }
    return tensor;
}

struct constant *npy_open(struct buffer *file, size_t offset, size_t size,
                          const struct limits *limits, struct diagnostic *err)
{
    struct header header = {0};

    if (!parse_header(&(struct span){file->data + offset, size}, &header, err))
        return NULL;
    if ((uint64_t)shape_elements(&header.shape) > (size - header.data_offset) / header.item_size) {
        error_set(err, CAUSE_INPUT, "it is cut short: %zu bytes cannot hold %s%s", size,
                  dtype_name(header.dtype), shape_label(&header.shape).text);
        return NULL;
    }
    if (!header.is_big_endian && !header.is_fortran && header.dtype != DT_STRING)
        return constant_from_buffer(header.dtype, &header.shape, file, offset + header.data_offset);
    if (!tensor_check_size(header.dtype, &header.shape, limits, err))
        return NULL;
    return constant_from_tensor(rearrange(&header, file->data + offset + header.data_offset));
}

static enum dtype saved_dtype(enum dtype dtype)
{
    static const enum dtype stand_ins[DTYPE_COUNT] = {
        [DT_HALF] = DT_FLOAT,   [DT_BFLOAT16] = DT_FLOAT, [DT_QINT8] = DT_INT8,
        [DT_QUINT8] = DT_UINT8, [DT_QINT16] = DT_INT16,   [DT_QUINT16] = DT_UINT16,
        [DT_QINT32] = DT_INT32,
    };

    return stand_ins[dtype] ? stand_ins[dtype] : dtype;
}

static void add_header(struct text *file, const struct tensor *tensor)
{
    struct text dict = {0};
    size_t code = 0;

    while (codes[code].dtype != tensor->dtype)
        code++;
    text_addf(&dict, "{'descr': '%c%s', 'fortran_order': False, 'shape': (",
              dtype_size(tensor->dtype) == 1 ? '|' : '<', codes[code].code);
    for (int i = 0; i < tensor->shape.rank; i++)
        text_addf(&dict, "%s%" PRId64, i > 0 ? ", " : "", tensor->shape.dims[i]);
    text_add(&dict, tensor->shape.rank == 1 ? ",), }" : "), }");
    while ((MAGIC_SIZE + 4 + dict.size + 1) % HEADER_ALIGNMENT != 0)
        text_add(&dict, " ");
    text_add(&dict, "\n");
    text_add(file, MAGIC);
    text_add_bytes(file, (uint8_t[]){1, 0, (uint8_t)dict.size, (uint8_t)(dict.size >> 8)}, 4);
    text_add(file, dict.data);
    text_free(&dict);
}

bool npy_write(const char *path, const struct tensor *tensor, struct diagnostic *err)
{
    struct tensor *saved = tensor_cast(tensor, saved_dtype(tensor->dtype));
    struct text file = {0};

    add_header(&file, saved);
    text_add_bytes(&file, saved->data, tensor_bytes(saved));

    bool ok = path_write(path, file.data, file.size, err);

    text_free(&file);
    tensor_release(saved);
    return ok;
}

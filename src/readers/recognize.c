#include "readers/recognize.h"

#include <ctype.h>

#include "base/path.h"
#include "formats/checkpoint/sorted_table.h"
#include "formats/containers/gzip.h"
#include "formats/containers/zip_archive.h"
#include "formats/protobuf/text_format.h"
#include "formats/unicode.h"
#include "formats/wrong_file.h"
#include "saved_model.pb-c.h"

static const char KNOWN_FORMATS[] =
    "tf2js reads SavedModels, frozen and text GraphDefs, TF1 checkpoints, Keras .h5 and .keras "
    "files, ONNX, TFLite and TF.js models.";

static const struct {
    const char *first_words;
    enum content content;
    const ProtobufCMessageDescriptor *type;
} text_forms[] = {
    {"node library versions version debug_info", CONTENT_GRAPH_DEF, &tf__graph__descriptor},
    {"meta_info_def graph_def", CONTENT_META_GRAPH, &tf__meta_graph__descriptor},
    {"saved_model_schema_version meta_graphs", CONTENT_SAVED_MODEL, &tf__saved_model__descriptor},
};

static bool refuse(const char *what, const char *remedy, struct diagnostic *err)
{
    error_set(err, CAUSE_INPUT, "this is %s", what);
    return with_remedy(err, "%s", remedy);
}

/* Tells text from a binary message, which has a tag such as 0x12 among its first few names. */
static bool is_text(struct span file)
{
    for (size_t i = 0; i < MIN(file.size, TELLING_BYTES); i++)
        if (file.data[i] < ' ' && !isspace(file.data[i]))
            return false;
    return true;
}

static bool parse_text(struct span text, struct recognized *found, struct diagnostic *err)
{
    struct label word = text_format_first_word(text);
    size_t form = 0;

    if (is_one_of(word.text, "{ [")) {
        found->content = CONTENT_JSON;
        return true;
    }
    if (streq(word.text, "item"))
        return refuse("a label map, not a model", KNOWN_FORMATS, err);
    if (streq(word.text, "model"))
        return refuse("a training pipeline's configuration, not a model", KNOWN_FORMATS, err);
    if (!word.text[0])
        return bad_input(err, "the file is empty, but for blanks and comments");
    while (form < COUNT_OF(text_forms) && !is_one_of(word.text, text_forms[form].first_words))
        form++;

    /* With an unknown first word, the parser says where it stands, in case it is a typing error. */
    size_t tried = form < COUNT_OF(text_forms) ? form : 0;

    found->content = text_forms[tried].content;
    found->was_text = true;
    found->bytes = text_format_parse(text_forms[tried].type, text, err);
    if (!found->bytes && tried != form) {
        error_add_context(err, "this is text, but no model");
        set_remedy(err, "%s", KNOWN_FORMATS);
    }
    return found->bytes != NULL;
}

/* Finds the first field with this number and type, even if the file ends within it. */
static bool find_field(struct span message, uint32_t number, enum wire_type type,
                       struct wire_field *field)
{
    for (enum wire_status status = WIRE_FIELD; status == WIRE_FIELD;) {
        status = wire_next(&message, field);
        if (status != WIRE_MALFORMED && field->number == number && field->type == type)
            return true;
    }
    return false;
}

/* Returns the content of the first such field, which is empty if there is none. */
static struct span field_bytes(struct span message, uint32_t number)
{
    struct wire_field field;

    return find_field(message, number, WIRE_BYTES, &field) ? field.bytes : (struct span){0};
}

/* Field 1 of a GraphDef is a node, whose field 2 is the name of an op. */
static bool is_graph(struct span message)
{
    struct span op = field_bytes(field_bytes(message, 1), 2);

    return op.size > 0 && is_text(op);
}

static bool classify_message(struct span file, enum content *content, struct diagnostic *err)
{
    struct span rest = file;
    struct wire_field first;
    enum wire_status status = wire_next(&rest, &first);
    bool starts_with_version = first.number == 1 && first.type == WIRE_VARINT;
    bool starts_with_message = first.number == 1 && first.type == WIRE_BYTES;

    if (!starts_with_message && is_graph(field_bytes(field_bytes(file, 2), 2)))
        *content = CONTENT_SAVED_MODEL;
    else if (is_graph(field_bytes(file, 2)) && !is_graph(file))
        *content = CONTENT_META_GRAPH;
    else if (starts_with_version && field_bytes(file, 7).size > 0)
        *content = CONTENT_ONNX;
    else if (status == WIRE_FIELD && starts_with_version && first.integer == 1)
        *content = CONTENT_SAVED_MODEL; /* whose reader tells how it is damaged */
    else if (is_graph(file) || (status != WIRE_MALFORMED && starts_with_message))
        *content = CONTENT_GRAPH_DEF;
    else
        return refuse("not a model in any format that tf2js knows", KNOWN_FORMATS, err);
    return true;
}

static bool classify_zip(struct buffer *file, struct diagnostic *err)
{
    struct zip_archive *archive = zip_archive_open(file, err);
    bool is_keras = false, is_torch = false, is_numpy = false;

    if (!archive)
        return false;
    for (int64_t i = 0; i < zip_archive_count(archive); i++) {
        const char *name = zip_archive_name(archive, i);

        is_keras = is_keras || is_one_of(name, "config.json model.weights.h5");
        is_torch = is_torch || streq(path_base(name), "data.pkl");
        is_numpy = is_numpy || ends_with(name, ".npy");
    }
    zip_archive_close(archive);
    if (is_keras)
        return true;
    if (is_torch)
        return refuse("a PyTorch file", PYTORCH_REMEDY, err);
    if (is_numpy)
        return refuse("a NumPy archive: arrays or weights without a model", KNOWN_FORMATS, err);
    return refuse("a zip archive", UNPACK_REMEDY, err);
}

static bool recognize_plain(struct buffer *file, struct recognized *found, struct diagnostic *err)
{
    struct span bytes = span_of_buffer(file);
    bool is_zip = HAS_MAGIC(bytes, 0, "PK\3\4") || HAS_MAGIC(bytes, 0, "PK\5\6");

    if (HAS_MAGIC(bytes, 4, "TFL3")) {
        found->content = CONTENT_TFLITE;
        found->bytes = buffer_retain(file);
        return true;
    }
    if (!check_not_foreign(bytes, err))
        return false;
    if (is_sorted_table(bytes))
        return refuse("a renamed checkpoint index, or a checkpoint from before TensorFlow 0.12: "
                      "weights without a model",
                      "tf2js needs PREFIX.meta, PREFIX.index and PREFIX.data-*. Restoring an old "
                      "checkpoint and saving it again gives those.",
                      err);
    if (is_text(bytes))
        return parse_text(bytes, found, err);
    found->content = CONTENT_KERAS;
    if (is_zip ? !classify_zip(file, err)
               : !HAS_MAGIC(bytes, 0, "\x89HDF") && !classify_message(bytes, &found->content, err))
        return false;
    found->bytes = buffer_retain(file);
    return true;
}

/* Looks at the beginning first, so that a large archive is not inflated only to be refused. */
static struct buffer *inflate_model(const struct buffer *file, const struct limits *limits,
                                    struct diagnostic *err)
{
    uint8_t head[TELLING_BYTES];
    size_t size = gzip_peek(file, head, sizeof head);

    if (size > 0 && !check_not_foreign((struct span){head, size}, err))
        return NULL;
    return gzip_inflate(file, limits, err);
}

static bool recognize_wrapped(struct buffer *file, const struct limits *limits,
                              struct recognized *found, struct diagnostic *err)
{
    struct buffer *plain = is_gzip(file) ? inflate_model(file, limits, err)
                           : is_utf16(span_of_buffer(file))
                               ? utf8_from_utf16(span_of_buffer(file), err)
                               : buffer_retain(file);
    bool ok = plain && recognize_plain(plain, found, err);

    /* The other readers open the file themselves. */
    if (ok && is_gzip(file) &&
        (found->content == CONTENT_KERAS || found->content == CONTENT_JSON)) {
        buffer_release(found->bytes);
        ok = refuse("a gzipped file that is no TensorFlow graph", UNPACK_REMEDY, err);
    }
    buffer_release(plain);
    return ok;
}

bool recognize_file(const char *path, const struct limits *limits, struct recognized *found,
                    struct diagnostic *err)
{
    struct buffer *file = buffer_open(path, limits, err);

    if (!file)
        return false;
    *found = (struct recognized){.file_size = file->size};

    bool ok = recognize_wrapped(file, limits, found, err);

    buffer_release(file);
    return ok || with_context(err, "%s", path);
}

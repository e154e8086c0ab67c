#include "formats/wrong_file.h"

#include <ctype.h>
#include <strings.h>

#include "formats/unicode.h"

static const char GIVE_MODEL[] = "Give tf2js the model itself.";
static const char PICKLE[] = "a Python pickle, as from PyTorch or scikit-learn";
static const char FETCH_RAW[] =
    "A server sent this in place of the file, most often for a 404 or a "
    "login. Fetch it again from its raw address.";
static const char HTML[] = "an HTML page";

static const struct stand_in stand_ins[] = {
    {"<!doctype", HTML, FETCH_RAW},
    {"<html", HTML, FETCH_RAW},
    {"<head", HTML, FETCH_RAW},
    {"<body", HTML, FETCH_RAW},
    {"<!--", HTML, FETCH_RAW},
    {"<?xml", "an XML error page", FETCH_RAW},
    {"404: not found", "a server's error message", FETCH_RAW},
    {"version https://git-lfs", "a Git LFS pointer",
     "Run `git lfs pull`, and make any deployment fetch LFS files too."},
};

#define MAGIC(offset, bytes) offset, bytes, sizeof(bytes) - 1

static const struct {
    size_t offset;
    const char *magic;
    size_t size;
    const char *what, *remedy;
} foreign_files[] = {
    {MAGIC(4, "ORTM"), "an ONNX Runtime .ort file",
     "Convert the .onnx file that it was made from."},
    {MAGIC(0, "\x80\x02\x8a\x0a\x6c\xfc\x9c\x46"), "a PyTorch file", PYTORCH_REMEDY},
    {MAGIC(0, "\x80\x02"), PICKLE, GIVE_MODEL},
    {MAGIC(0, "\x80\x03"), PICKLE, GIVE_MODEL},
    {MAGIC(0, "\x80\x04"), PICKLE, GIVE_MODEL},
    {MAGIC(0, "\x80\x05"), PICKLE, GIVE_MODEL},
    {MAGIC(4, "\0\0\0\0{\""), "a safetensors file: weights without a model",
     "Load them into the model in Python, and export a SavedModel."},
    {MAGIC(0, "GGUF"), "a GGUF model", "Run it with llama.cpp or one of its web ports."},
    {MAGIC(0, "\x93NUMPY"), "a NumPy array", GIVE_MODEL},
    {MAGIC(0, "\x89PNG"), "a PNG image", GIVE_MODEL},
    {MAGIC(0, "\xff\xd8\xff"), "a JPEG image", GIVE_MODEL},
    {MAGIC(23, "brain.Event"), "a TensorBoard log", GIVE_MODEL},
    {MAGIC(257, "ustar"), "a tar archive", UNPACK_REMEDY},
    {MAGIC(0, "7z\xbc\xaf"), "a 7-Zip archive", UNPACK_REMEDY},
    {MAGIC(0, "Rar!"), "a RAR archive", UNPACK_REMEDY},
    {MAGIC(0, "BZh"), "a bzip2 archive", UNPACK_REMEDY},
    {MAGIC(0, "\xfd\x37zXZ"), "an xz archive", UNPACK_REMEDY},
    {MAGIC(0, "\x28\xb5\x2f\xfd"), "a Zstandard archive", UNPACK_REMEDY},
    {MAGIC(0, "\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0"),
     "a run of zero bytes, as a failed download leaves", "Download or copy it again."},
};

bool has_magic(struct span head, size_t offset, const char *magic, size_t size)
{
    return head.size >= offset + size && memcmp(head.data + offset, magic, size) == 0;
}

const struct stand_in *find_stand_in(struct span head)
{
    struct span text = skip_byte_order_mark(head);

    while (text.size > 0 && isspace(*text.data))
        text = (struct span){text.data + 1, text.size - 1};
    for (size_t i = 0; i < COUNT_OF(stand_ins); i++) {
        size_t size = strlen(stand_ins[i].start);

        if (text.size >= size &&
            strncasecmp((const char *)text.data, stand_ins[i].start, size) == 0)
            return &stand_ins[i];
    }
    return NULL;
}

bool check_not_stand_in(struct span head, struct diagnostic *err)
{
    const struct stand_in *found = find_stand_in(head);

    if (found)
        error_set(err, CAUSE_INPUT, "this is %s, not a model", found->what);
    else if (head.size == 0)
        error_set(err, CAUSE_INPUT, "the file is empty");
    else
        return true;
    return with_remedy(err, "%s", found ? found->remedy : "Download or copy it again.");
}

bool check_not_foreign(struct span head, struct diagnostic *err)
{
    for (size_t i = 0; i < COUNT_OF(foreign_files); i++) {
        if (has_magic(head, foreign_files[i].offset, foreign_files[i].magic,
                      foreign_files[i].size)) {
            error_set(err, CAUSE_INPUT, "this is %s", foreign_files[i].what);
            return with_remedy(err, "%s", foreign_files[i].remedy);
        }
    }
    return check_not_stand_in(head, err);
}

#include "formats/wrong_file.h"

#include <ctype.h>
#include <strings.h>

static const char GIVE_MODEL[] = "Give tf2js the model itself.";
static const char PICKLE[] = "a Python pickle, as from PyTorch or scikit-learn";

#define MAGIC(offset, bytes) offset, bytes, sizeof(bytes) - 1

static const struct {
    size_t offset;
    const char *magic;
    size_t size;
    const char *what, *remedy;
} foreign_files[] = {
    {MAGIC(4, "TFL3"), "a TensorFlow Lite (TFLite) model",
     "Convert the SavedModel or Keras model that it was made from."},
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

static bool is_web_page(struct span head)
{
    static const char *const openings[] = {"<!doctype", "<html", "<head", "<body", "<?xml", "<!--"};
    size_t at = HAS_MAGIC(head, 0, "\xef\xbb\xbf") ? 3 : 0;

    while (at < head.size && isspace(head.data[at]))
        at++;
    for (size_t i = 0; i < COUNT_OF(openings); i++)
        if (head.size - at >= strlen(openings[i]) &&
            strncasecmp((const char *)head.data + at, openings[i], strlen(openings[i])) == 0)
            return true;
    return false;
}

bool check_not_stand_in(struct span head, struct diagnostic *err)
{
    if (head.size == 0) {
        error_set(err, CAUSE_INPUT, "the file is empty");
        return with_remedy(err, "Download or copy it again.");
    }
    if (HAS_MAGIC(head, 0, "version https://git-lfs")) {
        error_set(err, CAUSE_INPUT, "this is a Git LFS pointer, not the file that it stands for");
        return with_remedy(err, "Fetch the file with: git lfs pull");
    }
    if (is_web_page(head)) {
        error_set(err, CAUSE_INPUT, "this is an HTML or XML page, not a model");
        return with_remedy(err, "The download gave a sign-in, preview or error page. Use the link "
                                "to the raw file.");
    }
    return true;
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

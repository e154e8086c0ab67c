/* Names the files that people bring in place of a model or of one of its parts. */
#ifndef FORMATS_WRONG_FILE_H
#define FORMATS_WRONG_FILE_H

#include "formats/protobuf/wire.h"

/* This many bytes at a file's start suffice to tell its format. */
enum { TELLING_BYTES = 4096 };

#define UNPACK_REMEDY "Unpack it, and give tf2js the model inside."
#define PYTORCH_REMEDY "Export it with torch.onnx.export, and convert the .onnx file."

bool has_magic(struct span head, size_t offset, const char *magic, size_t size);
#define HAS_MAGIC(head, offset, magic) has_magic(head, offset, magic, sizeof(magic) - 1)

/* What a bad download leaves in place of a file. */
struct stand_in {
    const char *start, *what, *remedy; /* `what` is like "an HTML page" */
};

/* Returns the web page or Git LFS pointer that the file starts like, or NULL. */
const struct stand_in *find_stand_in(struct span head);
/* Fails on one of those, and on an empty file. */
MUST_CHECK bool check_not_stand_in(struct span head, struct diagnostic *err);
/* Also fails on archives, other frameworks' models, and data. */
MUST_CHECK bool check_not_foreign(struct span head, struct diagnostic *err);

#endif

#include "bundle.h"

#include "base/path.h"

#define OPENING "==> "
#define CLOSING " <==\n"

/* The end of `rest` if the marker is not there. */
static const uint8_t *find(struct span rest, const char *marker)
{
    const uint8_t *end = rest.data + rest.size;

    for (const uint8_t *at = rest.data; (at = memchr(at, *marker, (size_t)(end - at))); at++)
        if ((size_t)(end - at) >= strlen(marker) && memcmp(at, marker, strlen(marker)) == 0)
            return at;
    return end;
}

/* Takes what comes before the marker, and the marker. */
static struct span take_until(struct span *rest, const char *marker)
{
    struct span before = {rest->data, (size_t)(find(*rest, marker) - rest->data)};
    size_t taken = MIN(before.size + strlen(marker), rest->size);

    *rest = (struct span){rest->data + taken, rest->size - taken};
    return before;
}

void bundle_parse(struct span input, bundle *files)
{
    if (input.size > 0)
        take_until(&input, OPENING);
    while (input.size > 0) {
        struct span name = take_until(&input, CLOSING);
        struct bundled_file file = {.bytes = take_until(&input, "\n" OPENING)};

        memcpy(file.name.text, name.data, MIN(name.size, sizeof file.name.text - 1));
        if (path_stays_inside(file.name.text))
            vec_push(files, file);
    }
}

void bundle_add(struct text *input, const char *name, struct span bytes)
{
    text_addf(input, "%s" OPENING "%s" CLOSING, input->size > 0 ? "\n" : "", name);
    text_add_bytes(input, bytes.data, bytes.size);
}

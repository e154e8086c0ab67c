#include "writers/unique_names.h"

#include "formats/tfjs/node_names.h"
#include "ir/build/build.h"

/* TF.js splits names at colons, and takes a leading caret for a control input. */
static char *usable_spelling(struct arena *arena, const char *label)
{
    char *name = !*label || is_inherited_key(label)
                     ? arena_format(arena, "%s" GENERATED_MARK, label)
                     : arena_strdup(arena, label);
    size_t size = strlen(name);

    for (size_t i = 0, length; i < size; i += MAX(length, 1)) {
        length = utf8_length(name + i, size - i);
        if (length == 0 || name[i] == ':' || name[i] == '^')
            name[i] = GENERATED_MARK[0];
    }
    return name;
}

const char *unique_name(struct unique_names *names, const char *label)
{
    const char *stem = usable_spelling(&names->arena, label), *name = stem;
    int *repeats = strmap_get(&names->taken, stem);

    while (repeats && strmap_get(&names->taken, name))
        name = arena_format(&names->arena, "%s" GENERATED_MARK "%d", stem, ++*repeats);
    strmap_put(&names->taken, name, arena_alloc(&names->arena, 1, sizeof *repeats));
    return name;
}

void unique_names_free(struct unique_names *names)
{
    strmap_free(&names->taken);
    arena_free(&names->arena);
}

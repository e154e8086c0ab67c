/* Fills in the loader's files, and tells those that tf2js wrote from the user's. */
#include <stdio.h>
#include <unistd.h>

#include "base/mention.h"
#include "base/path.h"
#include "loader/loader.h"

#define MARK "Written by tf2js convert --loader. To keep your edits, remove this line."
#define SPEC_GAP "{ /* tf2js puts the model's description here */ }"
#define TYPES_GAP "// This model\n"

static const unsigned char module_source[] = {
#include "loader/model.mjs.inc"
};
static const unsigned char types_source[] = {
#include "loader/model.d.mts.inc"
};
static const unsigned char page_source[] = {
#include "loader/page.html.inc"
};

enum loader_file { MODULE, TYPES, PAGE, FILE_COUNT };

static const struct {
    const char *name, *first_line;
} files[FILE_COUNT] = {
    [MODULE] = {"model.mjs", "// " MARK},
    [TYPES] = {"model.d.mts", "// " MARK},
    [PAGE] = {"index.html", "<!-- " MARK " -->"},
};

static bool is_ours(const char *path, enum loader_file which)
{
    FILE *file = path_is_file(path) ? fopen(path, "rb") : NULL;
    char start[2 * sizeof MARK] = "";

    if (!file)
        return false;
    start[fread(start, 1, sizeof start - 1, file)] = '\0';
    fclose(file);
    return starts_with(start, files[which].first_line);
}

/*
 * Escapes what JSON does not: the Unicode line breaks, which end a string for some tools, and
 * "</script" and "<!--", which matter if a bundler puts the module into a page.
 */
static void add_escaped(struct text *out, const char *code)
{
    for (; *code; code++) {
        if (starts_with(code, "\xe2\x80\xa8") || starts_with(code, "\xe2\x80\xa9")) {
            text_add(out, code[2] == '\xa8' ? "\\u2028" : "\\u2029");
            code += 2;
        } else if (starts_with(code, "</") || starts_with(code, "<!")) {
            text_add(out, "\\u003c");
        } else {
            text_add_bytes(out, code, 1);
        }
    }
}

/* Adds the source up to `gap`, then the generated code, and frees that. */
static void fill_gap(struct text *out, const char *source, const char *gap, struct text *code)
{
    text_add_bytes(out, source, (size_t)(strstr(source, gap) - source));
    add_escaped(out, text_string(code));
    text_free(code);
}

static bool stage(struct staging *staging, enum loader_file which,
                  const struct loader_request *request, struct diagnostic *err)
{
    struct text out = {0}, code = {0};
    bool ok = true;

    text_addf(&out, "%s\n", files[which].first_line);
    if (which == MODULE) {
        ok = loader_add_spec(&code, request, err);
        fill_gap(&out, (const char *)module_source, SPEC_GAP, &code);
        text_add(&out, strstr((const char *)module_source, SPEC_GAP) + strlen(SPEC_GAP));
    } else if (which == TYPES) {
        loader_add_types(&code, request);
        fill_gap(&out, (const char *)types_source, TYPES_GAP, &code);
    } else {
        text_add(&out, (const char *)page_source);
    }
    ok = ok && staging_add_file(staging, files[which].name, out.data, out.size, err);
    text_free(&out);
    return ok;
}

bool loader_stage(struct staging *staging, const char *folder, const struct loader_request *request,
                  struct diagnostic *err)
{
    bool ok = true;

    for (int i = 0; ok && i < FILE_COUNT; i++) {
        char *path = path_join(folder, files[i].name);

        if (access(path, F_OK) != 0 || is_ours(path, i)) {
            ok = stage(staging, i, request, err);
        } else {
            add_warning(request->pass->diagnostics, path,
                        "tf2js did not write this file, so it stays as it is");
            diagnose_remedy(request->pass->diagnostics, "To get the loader's, move it away.");
        }
        free(path);
    }
    return ok;
}

void loader_remove(const char *folder, struct diagnostics *found)
{
    int removed = 0;

    for (int i = 0; i < FILE_COUNT; i++) {
        char *path = path_join(folder, files[i].name);
        bool is_stale = is_ours(path, i);

        if (is_stale && unlink(path) != 0)
            add_warning(found, path,
                        "this was written for the previous model, and cannot be removed");
        else
            removed += is_stale;
        free(path);
    }
    if (removed > 0) {
        add_note(found, folder, "the previous model's loader has been removed");
        diagnose_remedy(found, "Convert with " OPTION("loader") " for a new one.");
    }
}

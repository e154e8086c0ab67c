/* seeds FOLDER: fills FOLDER/TARGET with first inputs for each target, all made from testdata/. */
#include <glob.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/path.h"
#include "excerpt.h"
#include "formats/containers/hdf5.h"
#include "formats/containers/zip_archive.h"
#include "formats/protobuf/message.h"
#include "formats/samples/tfrecord.h"
#include "passes/prepare.h"
#include "readers/readers.h"
#include "targets.h"
#include "targets/targets.h"

enum { LARGEST_SEED = 100 << 10, EXCERPTS_PER_OP = 5, EXCERPT_DEPTH = 4 };

struct seeder {
    const char *folder;
    struct text input; /* the bundle that is being put together */
    int excerpts[OP_COUNT], deep_excerpts[OP_COUNT];
    struct diagnostic err;
    struct arena arena;
};

static void demand(const struct seeder *s, bool ok)
{
    if (!ok) {
        fprintf(stderr, "seeds: %s\n", error_line(&s->err).text);
        exit(EXIT_FAILURE);
    }
}

static void for_each_path(struct seeder *s, const char *pattern,
                          void (*visit)(struct seeder *s, const char *path))
{
    glob_t paths = {0};

    glob(pattern, 0, NULL, &paths);
    for (size_t i = 0; i < paths.gl_pathc; i++)
        visit(s, paths.gl_pathv[i]);
    globfree(&paths);
}

static void add_file(struct seeder *s, const char *name, const char *path)
{
    struct buffer *file = buffer_open(path, &default_limits, &s->err);

    demand(s, file);
    bundle_add(&s->input, name, span_of_buffer(file));
    buffer_release(file);
}

/* Adds the files whose paths are `prefix` and then a match of `pattern`, with `renamed` for it. */
static void add_files(struct seeder *s, const char *prefix, const char *pattern,
                      const char *renamed)
{
    glob_t paths = {0};

    glob(arena_format(&s->arena, "%s%s", prefix, pattern), 0, NULL, &paths);
    for (size_t i = 0; i < paths.gl_pathc; i++)
        add_file(s, arena_format(&s->arena, "%s%s", renamed, paths.gl_pathv[i] + strlen(prefix)),
                 paths.gl_pathv[i]);
    globfree(&paths);
}

/* Seeds are named by their content, so that a second run adds only what is new. */
static void save(struct seeder *s, const char *target)
{
    const char *folder = arena_format(&s->arena, "%s/%s", s->folder, target);
    const char *path = arena_format(&s->arena, "%s/%016" PRIx64, folder,
                                    hash_bytes(s->input.data, s->input.size, 0));

    mkdir(folder, 0777);
    demand(s,
           s->input.size > LARGEST_SEED || path_write(path, s->input.data, s->input.size, &s->err));
    text_clear(&s->input);
}

static void save_text(struct seeder *s, const char *target, const struct text *text)
{
    bundle_add(&s->input, "model.pbtxt", span_of_text(text));
    save(s, target);
}

static void seed_excerpts(struct seeder *s, const struct node *node)
{
    struct text text = {0};

    if (s->excerpts[node->op] < EXCERPTS_PER_OP && write_excerpt(node, 0, &text) > 0) {
        save_text(s, "kernels", &text);
        save_text(s, "passes", &text);
        if (s->excerpts[node->op]++ == 0)
            save_text(s, "text_format", &text);
    }
    text_clear(&text);
    if (s->deep_excerpts[node->op] < EXCERPTS_PER_OP &&
        write_excerpt(node, EXCERPT_DEPTH, &text) > 2) {
        save_text(s, "passes", &text);
        s->deep_excerpts[node->op]++;
    }
    text_free(&text);
}

static void seed_nodes(struct seeder *s, const char *path)
{
    struct diagnostics diagnostics = {0};
    struct read_options reading = {&default_limits, .takes_any_signature = true,
                                   .diagnostics = &diagnostics};
    struct model_info info;
    struct pass_options chosen = {0};
    struct pass pass = {.module = model_read(path, &reading, &info, &s->err),
                        .target = &tfjs_target,
                        .options = &chosen,
                        .diagnostics = &diagnostics,
                        .err = &s->err};

    demand(s, pass.module && expand_module(&pass) && infer_graph(pass.module->main, &s->err));
    for_each_graph (graph, pass.module)
        for_each_node (node, graph)
            if (node->input_count > 0 && node->output_count > 0 && node->op != OP_Unknown)
                seed_excerpts(s, node);
    pass_free(&pass);
    module_free(pass.module);
    model_info_free(&info);
    diagnostics_free(&diagnostics);
}

static void seed_converted(struct seeder *s, const char *path, const char *kind)
{
    const char *folder = arena_format(&s->arena, "%s-scratch/", s->folder);

    if (!RUN_COMMAND(&default_limits, "convert", path, folder, "--no-verify", "--to", kind))
        return;
    add_files(s, folder, "model.json", "");
    add_files(s, folder, "*.bin", "");
    save(s, "model_json");
}

static void seed_graph(struct seeder *s, const char *path)
{
    bool is_text = ends_with(path, ".pbtxt");

    add_file(s, is_text ? "model.pbtxt" : "model.pb", path);
    save(s, is_text ? "text_format" : "graph_def");
    seed_nodes(s, path);
    seed_converted(s, path, "graph");
}

/* The suffix names the target. */
static void seed_imported(struct seeder *s, const char *path)
{
    add_file(s, path_base(path), path);
    add_files(s, path, ".data", path_base(path));
    save(s, strrchr(path, '.') + 1);
}

static void seed_saved_model(struct seeder *s, const char *path)
{
    const char *folder = arena_strndup(&s->arena, path, (size_t)(path_base(path) - path));

    add_file(s, path_base(path), path);
    add_files(s, folder, "[av]*/*", "");
    save(s, ends_with(path, ".pbtxt") ? "text_format" : "saved_model");
    seed_nodes(s, path);
}

static void seed_checkpoint(struct seeder *s, const char *path)
{
    const char *prefix = arena_strndup(&s->arena, path, (size_t)(strrchr(path, '.') - path));
    bool is_graph = ends_with(path, ".meta");

    add_files(s, prefix, is_graph ? ".meta" : ".index", "model");
    add_files(s, prefix, is_graph ? ".[di]*" : ".data*", "model");
    save(s, is_graph ? "saved_model" : "checkpoint");
}

static void add_entry(struct seeder *s, struct zip_archive *zip, const char *entry_name,
                      const char *name)
{
    struct zip_entry entry;

    demand(s, zip_archive_read(zip, entry_name, &default_limits, &entry, &s->err));
    bundle_add(&s->input, name, (struct span){entry.buffer->data + entry.offset, entry.size});
    buffer_release(entry.buffer);
}

static void seed_keras(struct seeder *s, const char *path)
{
    struct buffer *file = buffer_open(path, &default_limits, &s->err);
    bool is_keras_3 = strstr(path, "keras3");

    demand(s, file);
    if (ends_with(path, ".keras")) {
        struct zip_archive *zip = zip_archive_open(file, &s->err);

        demand(s, zip);
        add_entry(s, zip, "config.json", "config.json");
        add_entry(s, zip, "model.weights.h5",
                  is_keras_3 ? "keras3.weights.h5" : "keras2.weights.h5");
        zip_archive_close(zip);
    } else {
        struct hdf5_file *h5 = hdf5_read(file, 0, file->size, &default_limits, &s->err);

        demand(s, h5);

        const char *config = hdf5_attribute(h5, "", "model_config").items[0];

        bundle_add(&s->input, "config.json",
                   (struct span){(const uint8_t *)config, strlen(config)});
        bundle_add(&s->input, is_keras_3 ? "keras3.h5" : "keras2.h5", span_of_buffer(file));
        hdf5_free(h5);
    }
    buffer_release(file);
    save(s, "keras");
    seed_converted(s, path, "layers");
}

/* Pairs the samples with each of a few models that return their input. */
static void save_with_models(struct seeder *s, const char *target, const char *name,
                             struct span bytes)
{
    const struct {
        const char *name;
        enum dtype dtype;
        struct shape shape;
    } inputs[] = {
        {"x", DT_FLOAT, SHAPE(UNKNOWN, 2, 3)},         {"raw", DT_FLOAT, SHAPE(2, 2, 3)},
        {"tokens", DT_INT32, SHAPE(UNKNOWN, UNKNOWN)}, {"word", DT_STRING, SHAPE(UNKNOWN)},
        {"image", DT_FLOAT, SHAPE(UNKNOWN, 6, 8, 3)},
    };

    for (size_t i = 0; i < COUNT_OF(inputs); i++) {
        struct text model = {0};

        write_echo(inputs[i].name, inputs[i].dtype, &inputs[i].shape, &model);
        bundle_add(&s->input, name, bytes);
        save_text(s, target, &model);
        text_free(&model);
    }
}

static void seed_samples(struct seeder *s, const char *path)
{
    struct buffer *file = buffer_open(path, &default_limits, &s->err);
    struct records records = {0};
    bool has_records = strstr(path, ".tfrecord");

    demand(s, file && (!has_records || records_add_file(&records, path, &default_limits, &s->err)));
    save_with_models(s, has_records ? "tfrecord" : "npy", path_base(path), span_of_buffer(file));
    for (int i = 0; i < records.places.count; i++) {
        struct buffer *record = records_read(&records, i, &s->err);

        demand(s, record);
        save_with_models(s, "tfrecord", "one.example", span_of_buffer(record));
        buffer_release(record);
    }
    records_free(&records);
    buffer_release(file);
}

int main(int argc, char **argv)
{
    struct seeder s = {.folder = argv[argc - 1]};

    for_each_path(&s, "testdata/cases/*/*.pb*", seed_graph);
    for_each_path(&s, "testdata/cases/*/*/saved_model.pb*", seed_saved_model);
    for_each_path(&s, "testdata/cases/*/*/*.meta", seed_checkpoint);
    for_each_path(&s, "testdata/cases/*/*/*.index", seed_checkpoint);
    for_each_path(&s, "testdata/cases/*/*/variables/*.index", seed_checkpoint);
    for_each_path(&s, "testdata/cases/keras/*.h5", seed_keras);
    for_each_path(&s, "testdata/cases/keras/*.keras", seed_keras);
    for_each_path(&s, "testdata/cases/onnx/*.onnx", seed_imported);
    for_each_path(&s, "testdata/cases/tflite/*.tflite", seed_imported);
    for_each_path(&s, "testdata/samples/*.*", seed_samples);
    text_free(&s.input);
    arena_free(&s.arena);
    return EXIT_SUCCESS;
}

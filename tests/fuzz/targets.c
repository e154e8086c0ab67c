#include "targets.h"

#include <ftw.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/time.h>

#include "base/path.h"
#include "cli/cli.h"
#include "formats/checkpoint/checkpoint.h"
#include "formats/checkpoint/sorted_table.h"
#include "ir/check.h"
#include "keras/network.h"
#include "passes/pipeline.h"
#include "passes/prepare.h"
#include "readers/keras/containers.h"
#include "readers/readers.h"
#include "seal.h"
#include "targets/targets.h"
#include "verify/inputs/synthetic.h"
#include "verify/runner.h"

/* Of CPU time, so that a busy machine raises no false alarm. */
enum { MOST_SECONDS = 20 };

static const struct limits small_limits = {.may_map_files = true,
                                           .may_fork = true,
                                           .most = {
                                               [LIMIT_NODES] = 5000,
                                               [LIMIT_TENSOR_BYTES] = 64 << 10,
                                               [LIMIT_DECOMPRESSED_BYTES] = 1 << 20,
                                               [LIMIT_LOOP_ITERATIONS] = 100,
                                           }};

struct trial {
    bundle files;
    const char *folder;
    struct diagnostics diagnostics;
    struct read_options reading;
    struct diagnostic err;
    struct arena arena;
};

static const char *path_of(struct trial *trial, const char *name)
{
    return arena_format(&trial->arena, "%s/%s", trial->folder, name);
}

static const char *first_path(struct trial *trial)
{
    return path_of(trial, trial->files.items[0].name.text);
}

bool run_words(const char *const *words, const struct limits *limits)
{
    struct cli cli = {0};
    tf2js_job *job = tf2js_new();
    name_vec list = {0};

    for (; *words; words++)
        vec_push(&list, *words);
    for (int i = 0; i < LIMIT_COUNT; i++)
        tf2js_set(job, "limit",
                  arena_format(&cli.arena, "%s=%" PRIu64, limit_name(i), limits->most[i]));
    tf2js_set(job, "threads", "1");
    tf2js_set(job, "fork", NULL);
    tf2js_set(job, "map-files", NULL);

    bool ok = parse_args(&cli, &list);

    set_options(&cli, job);
    ok = ok && cli.command->run(job, cli.operands.items, cli.operands.count) == TF2JS_OK;
    tf2js_free(job);
    vec_free(&cli.operands);
    vec_free(&cli.flags);
    arena_free(&cli.arena);
    vec_free(&list);
    return ok;
}

static void run_on_synthetic_inputs(struct module *module, struct diagnostic *err)
{
    named_tensors inputs = {0}, outputs = {0};

    if (drop_unrunnable_extras(module, err) &&
        synthesize_inputs(module, (struct guess){.batch = 2}, &inputs, err) &&
        run_by_name(module, &(struct exec_options){0}, &inputs, &outputs, err))
        named_free(&outputs);
    named_free(&inputs);
}

static bool demand_sound_ir(struct pipeline_watcher *self, struct pass *pass, const char *name)
{
    (void)self;
    if (ir_check(pass->module, pass->err))
        return true;
    fprintf(stderr, "%s broke the IR: %s\n", name, error_line(pass->err).text);
    abort();
}

/* Frees the module, which may be NULL. */
static void run_module(struct trial *trial, struct module *module, bool after_passes)
{
    struct pass_options chosen = {.state = STATE_RESET};
    struct pass pass = {module, &tfjs_target, &chosen, &trial->diagnostics, .err = &trial->err};
    unsigned backends;
    bool ok = module && expand_module(&pass) && choose_interface(&pass);

    ok = ok && trial->diagnostics.totals[SEVERITY_ERROR] == 0;
    if (ok && after_passes)
        ok = run_pipeline(&pass, &(struct pipeline_watcher){demand_sound_ir}, &backends);
    if (ok)
        run_on_synthetic_inputs(module, &trial->err);
    pass_free(&pass);
    module_free(module);
}

static struct module *read_model(struct trial *trial)
{
    struct model_info info;
    struct module *module = model_read(first_path(trial), &trial->reading, &info, &trial->err);

    model_info_free(&info);
    return module;
}

static void try_kernels(struct trial *trial)
{
    run_module(trial, read_model(trial), false);
}

static void try_passes(struct trial *trial)
{
    run_module(trial, read_model(trial), true);
}

static void try_conversion(struct trial *trial)
{
    RUN_COMMAND(&small_limits, "convert", first_path(trial), path_of(trial, "out"),
                "--state=reset");
}

static void try_model_json(struct trial *trial)
{
    if (RUN_COMMAND(&small_limits, "check", trial->folder))
        try_conversion(trial);
}

static void try_samples(struct trial *trial)
{
    RUN_COMMAND(&small_limits, "run", path_of(trial, "model.pbtxt"), "--data", first_path(trial),
                "--threads=1");
}

static void load_and_release(struct constant *constant, struct diagnostic *err)
{
    if (constant)
        tensor_release(constant_load(constant, err));
    constant_release(constant);
}

static void try_checkpoint(struct trial *trial)
{
    struct diagnostic *err = &trial->err;
    struct checkpoint *checkpoint = checkpoint_open(path_of(trial, "model"), &small_limits, err);
    struct buffer *index =
        checkpoint ? buffer_open(path_of(trial, "model.index"), &default_limits, err) : NULL;
    table_row_vec rows = {0};
    bool ok = index &&
              sorted_table_read((struct span){index->data, index->size}, &trial->arena, &rows, err);

    for (int i = 0; ok && i < rows.count; i++) {
        const char *name = (const char *)rows.items[i].key.data;

        if (checkpoint_has(checkpoint, name)) {
            load_and_release(checkpoint_tensor(checkpoint, name, "", err), err);
            load_and_release(checkpoint_part(checkpoint, name, 1, err), err);
        }
    }
    vec_free(&rows);
    buffer_release(index);
    checkpoint_close(checkpoint);
}

/* Scanning an HDF5 file takes a child process, which is too slow to start for each input. */
static const struct hdf5_file *scan_once(struct span bytes, struct diagnostic *err)
{
    static struct strmap scanned;
    static VEC(struct buffer *) copies;
    struct hdf5_file *file = strmap_get_bytes(&scanned, bytes.data, bytes.size);

    if (!file) {
        struct buffer *copy = buffer_new(bytes.size);

        vec_push(&copies, copy);
        memcpy(copy->data, bytes.data, bytes.size);
        file = hdf5_read(copy, 0, copy->size, &small_limits, err);
        strmap_put_bytes(&scanned, copy->data, copy->size, file);
    }
    return file;
}

/* The files are the configuration and the weights, whose name tells the dialect and the format. */
static void try_keras(struct trial *trial)
{
    if (trial->files.count != 2)
        return;

    const struct bundled_file *config = trial->files.items, *weights = config + 1;
    const struct hdf5_file *file = scan_once(weights->bytes, &trial->err);
    bool is_archive = ends_with(weights->name.text, ".weights.h5");
    bool is_keras_3 = starts_with(weights->name.text, "keras3");
    struct keras_model *model =
        is_keras_3 ? keras_new(KERAS_3, "3.9.0") : keras_new(KERAS_2, "2.19.0");
    struct network *network = NULL;

    model->json = config_parse((const char *)config->bytes.data, config->bytes.size, &trial->err);
    if (file && model->json && read_layer_tree(model, &trial->err) &&
        (is_archive ? bind_archive_weights : bind_h5_weights)(model, file, &trial->err))
        network = network_new(model, trial->reading.limits, &trial->diagnostics, &trial->err);

    struct module *module = network ? network_take_module(network) : NULL;

    network_free(network);
    keras_close(model);
    run_module(trial, module, false);
}

static const struct fuzz_target {
    const char *name;
    void (*attempt)(struct trial *trial);
} targets[] = {
    {"graph_def", try_conversion},   {"saved_model", try_conversion},
    {"text_format", try_conversion}, {"checkpoint", try_checkpoint},
    {"model_json", try_model_json},  {"npy", try_samples},
    {"tfrecord", try_samples},       {"keras", try_keras},
    {"kernels", try_kernels},        {"passes", try_passes},
    {"onnx", try_conversion},        {"tflite", try_conversion},
};

const struct fuzz_target *find_target(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(targets); i++)
        if (streq(targets[i].name, name))
            return &targets[i];
    return NULL;
}

static bool unpack(struct trial *trial, const struct bundled_file *file)
{
    const char *path = path_of(trial, file->name.text);
    char *folder = path_folder(path);
    struct text sealed = {0};

    mkdir(folder, 0700);
    seal(file, &sealed);

    bool ok = path_write(path, sealed.data, sealed.size, &trial->err);

    text_free(&sealed);
    free(folder);
    return ok;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

void run_target(const struct fuzz_target *target, struct span input, const char *folder)
{
    struct trial trial = {.folder = folder};

    trial.reading = (struct read_options){&small_limits, .diagnostics = &trial.diagnostics,
                                          .digests = DIGESTS_TRUSTED};
    bundle_parse(input, &trial.files);
    mkdir(folder, 0700);

    bool ok = trial.files.count > 0;

    for (int i = 0; ok && i < trial.files.count; i++)
        ok = unpack(&trial, &trial.files.items[i]);
    setitimer(ITIMER_VIRTUAL, &(struct itimerval){.it_value.tv_sec = MOST_SECONDS}, NULL);
    if (ok)
        target->attempt(&trial);
    setitimer(ITIMER_VIRTUAL, &(struct itimerval){0}, NULL);
    nftw(folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    diagnostics_free(&trial.diagnostics);
    vec_free(&trial.files);
    arena_free(&trial.arena);
}

/* The entry points that libFuzzer calls. FUZZ_TARGET in the environment names the target. */
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "mutate.h"
#include "targets.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t most);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed);
size_t LLVMFuzzerCustomCrossOver(const uint8_t *data, size_t size, const uint8_t *other,
                                 size_t other_size, uint8_t *out, size_t most, unsigned seed);

/* libFuzzer saves the input on an abort, but does not watch this timer. */
static void report_hang(int number)
{
    (void)number;
    abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *name = getenv("FUZZ_TARGET"), *parent = getenv("TMPDIR");
    const struct fuzz_target *target = name ? find_target(name) : NULL;

    if (!target) {
        fputs("FUZZ_TARGET must name one of the targets in tests/fuzz/targets.c\n", stderr);
        _exit(CAUSE_USAGE);
    }

    char *folder = xformat("%s/tf2js-fuzz-%d", parent ? parent : "/tmp", (int)getpid());

    signal(SIGVTALRM, report_hang);
    run_target(target, (struct span){data, size}, folder);
    free(folder);
    return 0;
}

void mutate_bytes(struct span bytes, struct text *out)
{
    enum { MOST_GROWTH = 16 };
    uint8_t *copy = xcalloc(bytes.size + MOST_GROWTH, 1);

    if (bytes.size > 0)
        memcpy(copy, bytes.data, bytes.size);
    text_add_bytes(out, copy, LLVMFuzzerMutate(copy, MAX(bytes.size, 1), bytes.size + MOST_GROWTH));
    free(copy);
}

/* Inserting a byte would break every offset of a FlatBuffer, so this changes one aligned number. */
static void mutate_in_place(struct span bytes, struct rng *rng, struct text *out)
{
    static const int32_t extremes[] = {INT32_MIN, INT32_MAX, -2, 1 << 16, 1 << 30, 0x7fc00000};
    size_t words = bytes.size / sizeof(int32_t),
           at = (size_t)rng_below(rng, words) * sizeof(int32_t);
    int32_t word;

    memcpy(&word, bytes.data + rng_below(rng, words) * sizeof word, sizeof word);
    if (ONE_IN(rng, 2))
        word = (int32_t)rng_below(rng, ONE_IN(rng, 3) ? 170 : 9) - 1;
    else if (ONE_IN(rng, 3))
        word = extremes[rng_below(rng, COUNT_OF(extremes))];
    text_add_bytes(out, bytes.data, bytes.size);
    if (ONE_IN(rng, 4))
        out->data[at + rng_below(rng, sizeof word)] = (char)word;
    else
        memcpy(out->data + at, &word, sizeof word);
}

static void mutate_file(const struct bundled_file *file, struct span donor, struct rng *rng,
                        struct text *out)
{
    const char *suffix = strrchr(file->name.text, '.');
    bool keeps_syntax = suffix && !ONE_IN(rng, 12);

    if (keeps_syntax && is_one_of(suffix, ".pbtxt .json") &&
        mutate_text(file->bytes, donor, rng, out))
        return;
    if (keeps_syntax && is_one_of(suffix, ".pb .meta .example .onnx") &&
        mutate_wire(file->bytes, donor, rng, out))
        return;
    if (keeps_syntax && streq(suffix, ".tflite") && file->bytes.size >= sizeof(int32_t))
        mutate_in_place(file->bytes, rng, out);
    else
        mutate_bytes(file->bytes, out);
}

/* Mostly changes the first file, and never an HDF5 file, whose parser is not ours. */
static size_t mutate_bundle(struct span input, struct span donor, uint8_t *to, size_t most,
                            unsigned seed)
{
    struct rng rng = {seed};
    struct text changed = {0}, out = {0};
    bundle files = {0}, others = {0};

    bundle_parse(input, &files);
    bundle_parse(donor, &others);

    int chosen =
        files.count > 0 && ONE_IN(&rng, 4) ? (int)rng_below(&rng, (uint64_t)files.count) : 0;

    if (chosen > 0 && ends_with(files.items[chosen].name.text, ".h5"))
        chosen = 0;
    for (int i = 0; i < files.count; i++) {
        const struct bundled_file *file = &files.items[i];

        if (i == chosen)
            mutate_file(file, (i < others.count ? &others.items[i] : file)->bytes, &rng, &changed);
        bundle_add(&out, file->name.text, i == chosen ? span_of_text(&changed) : file->bytes);
    }

    size_t size = out.size <= most ? out.size : 0;

    memcpy(to, text_string(&out), size);
    text_free(&changed);
    text_free(&out);
    vec_free(&files);
    vec_free(&others);
    return size;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed)
{
    struct span input = {data, size};

    return mutate_bundle(input, input, data, most, seed);
}

size_t LLVMFuzzerCustomCrossOver(const uint8_t *data, size_t size, const uint8_t *other,
                                 size_t other_size, uint8_t *out, size_t most, unsigned seed)
{
    return mutate_bundle((struct span){data, size}, (struct span){other, other_size}, out, most,
                         seed);
}

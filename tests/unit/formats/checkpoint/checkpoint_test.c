#include "formats/checkpoint/checkpoint.h"
#include "formats/checkpoint/snappy.h"
#include "formats/crc32c.h"
#include "unit/support/harness.h"

#define FORMATS "testdata/cases/formats/"
#define DATA ".data-00000-of-00001"

/* A recorded checkpoint's two files, to be changed and written again. */
struct files {
    char *index, *data;
    size_t index_size, data_size;
};

static struct files read_files(const char *index, const char *data)
{
    struct files files;

    files.index = (char *)read_file(index, &files.index_size);
    files.data = (char *)read_file(data, &files.data_size);
    return files;
}

static struct checkpoint *open_copy(const struct files *files, struct diagnostic *err)
{
    write_file(scratch_path("copy.index"), files->index, files->index_size);
    write_file(scratch_path("copy" DATA), files->data, files->data_size);
    return checkpoint_open(scratch_path("copy"), &default_limits, err);
}

static struct files small_files(void)
{
    return read_files(FORMATS "repartitioned/model.index", FORMATS "repartitioned/model" DATA);
}

static struct tensor *load_slice(struct checkpoint *checkpoint, const char *slice)
{
    struct diagnostic err;
    struct constant *constant = checkpoint_tensor(checkpoint, "w", slice, &err);

    assert_ok(constant, &err);

    struct tensor *tensor = constant_load(constant, &err);

    assert_ok(tensor, &err);
    constant_release(constant);
    return tensor;
}

START_TEST(computes_the_standard_check_value)
{
    char digits[9 * 20];
    uint32_t bytewise = 0;

    for (size_t i = 0; i < sizeof digits; i++) {
        digits[i] = (char)('1' + i % 9);
        bytewise = crc32c(bytewise, &digits[i], 1);
    }
    ck_assert_uint_eq(crc32c(0, digits, 9), 0xe3069283);
    ck_assert_uint_eq(crc32c(0, digits, sizeof digits), bytewise);
}
END_TEST

START_TEST(cuts_a_slice_across_the_saved_parts)
{
    struct files files = small_files();
    struct diagnostic err;
    struct checkpoint *checkpoint = open_copy(&files, &err);
    struct tensor *whole = load_slice(checkpoint, ""),
                  *block = load_slice(checkpoint, "4 3 1,2:1,2");

    ck_assert(shape_equal(&block->shape, &SHAPE(2, 2)));
    for (int i = 0; i < 4; i++)
        ck_assert_float_eq(block->f32[i], whole->f32[(1 + i / 2) * 3 + 1 + i % 2]);
    ck_assert(!checkpoint_tensor(checkpoint, "w", "4 3 3,2:-", &err));
    assert_contains(error_line(&err).text, "has no slice");
    ck_assert(!checkpoint_tensor(checkpoint, "w", "5 3 -:-", &err));
    ck_assert(!checkpoint_part(checkpoint, "w", 2, &err));
    tensor_release(whole);
    tensor_release(block);
    checkpoint_close(checkpoint);
}
END_TEST

START_TEST(notices_any_changed_byte_of_small_tensors)
{
    struct files files = small_files();
    struct diagnostic err;

    for (size_t i = 0; i < files.data_size; i++) {
        files.data[i] ^= 1;
        ck_assert_msg(!open_copy(&files, &err), "byte %zu", i);
        assert_contains(error_line(&err).text, "CRC");
        files.data[i] ^= 1;
    }
}
END_TEST

START_TEST(notices_either_file_cut_at_any_byte)
{
    struct files files = small_files();
    size_t *size = _i == 0 ? &files.index_size : &files.data_size;
    struct diagnostic err;

    while ((*size)-- > 0) {
        ck_assert(!open_copy(&files, &err));
        assert_contains(error_line(&err).text, *size > 0 ? "truncated" : "empty");
    }
}
END_TEST

START_TEST(checks_a_large_tensor_when_any_of_it_is_read)
{
    struct files files =
        read_files(FORMATS "checkpoint/model.ckpt-1.index", FORMATS "checkpoint/model.ckpt-1" DATA);
    struct diagnostic err;
    bool is_damaged = _i;
    float first;

    files.data[files.data_size / 2] ^= (char)is_damaged;

    struct checkpoint *checkpoint = open_copy(&files, &err);

    assert_ok(checkpoint, &err);

    struct constant *table = checkpoint_tensor(checkpoint, "table", "", &err);

    checkpoint_close(checkpoint);
    ck_assert_int_eq(constant_read(table, 0, sizeof first, &first, &err), !is_damaged);
    constant_release(table);
}
END_TEST

#define PACKED(bytes)                                                                              \
    {                                                                                              \
        (const uint8_t *)(bytes), sizeof(bytes) - 1                                                \
    }

static const struct {
    struct span packed;
    const char *expanded; /* NULL if it is malformed */
} snappy_streams[] = {
    {PACKED("\x09\x04xy\x0d\x02"), "xyxyxyxyx"},
    {PACKED("\x07\xf0\x02xyz\x06\x03\0\x07\x01\0\0\0"), "xyzxyyy"},
    {PACKED("\x09\x04xy\x0d\x03"), NULL},
    {PACKED("\x08\x04xy\x0d\x02"), NULL},
    {PACKED("\x0a\x04xy\x0d\x02"), NULL},
    {PACKED("\x03\x08xy"), NULL},
    {PACKED("\xff\xff\xff\xff\x0f"), NULL},
};

START_TEST(expands_snappy)
{
    const char *wanted = snappy_streams[_i].expanded;
    struct arena arena = {0};
    struct span expanded;

    ck_assert_int_eq(snappy_expand(snappy_streams[_i].packed, &arena, &expanded), wanted != NULL);
    if (wanted) {
        ck_assert_uint_eq(expanded.size, strlen(wanted));
        ck_assert_mem_eq(expanded.data, wanted, expanded.size);
    }
    arena_free(&arena);
}
END_TEST

SUITE(checkpoint)
{
    tcase_add_test(tests, computes_the_standard_check_value);
    tcase_add_test(tests, cuts_a_slice_across_the_saved_parts);
    tcase_add_test(tests, notices_any_changed_byte_of_small_tensors);
    tcase_add_loop_test(tests, notices_either_file_cut_at_any_byte, 0, 2);
    tcase_add_loop_test(tests, checks_a_large_tensor_when_any_of_it_is_read, 0, 2);
    tcase_add_loop_test(tests, expands_snappy, 0, COUNT_OF(snappy_streams));
}

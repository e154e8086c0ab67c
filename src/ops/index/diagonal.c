/* Diagonals and bands of matrices. */
#include "ops/index/diagonal.h"

#include <inttypes.h>

#include "ops/core/operands.h"
#include "ops/core/ops.h"
#include "ops/core/region.h"

int band_offsets_input(const struct node *node)
{
    if (op_among(node->op, OP_MatrixDiag, OP_MatrixDiagPart, OP_MatrixSetDiag))
        return UNKNOWN;
    return op_among(node->op, OP_MatrixSetDiagV2, OP_MatrixSetDiagV3) ? 2 : 1;
}

/* Reads the band's first and last diagonal; false if unknown. NULL means the main diagonal. */
static bool read_offsets(const struct type *offsets, struct band *band)
{
    band->lowest = offsets ? type_element(offsets, 0) : 0;
    band->highest =
        offsets && shape_elements(&offsets->shape) == 2 ? type_element(offsets, 1) : band->lowest;
    return band->lowest != UNKNOWN_INT && band->highest != UNKNOWN_INT;
}

/* Returns the length of the longest diagonal from `lowest` to `highest`. */
static int64_t longest_diagonal(const struct band *band, int64_t lowest, int64_t highest)
{
    if (band->rows == UNKNOWN || band->columns == UNKNOWN)
        return UNKNOWN;
    return MIN(band->rows + MIN(highest, 0), band->columns - MAX(lowest, 0));
}

struct band band_alignment(const struct node *node)
{
    const char *align = attr_find(node, "align") ? attr_string(node, "align") : "LEFT_LEFT";

    return (struct band){.upper_to_right = starts_with(align, "RIGHT"),
                         .lower_to_right = ends_with(align, "RIGHT")};
}

static bool read_band(const struct node *node, const struct type *offsets,
                      const struct shape *matrix, struct band *band)
{
    *band = band_alignment(node);
    band->rows = shape_dim(matrix, -2);
    band->columns = shape_dim(matrix, -1);
    if (!read_offsets(offsets, band))
        return false;
    band->length = longest_diagonal(band, band->lowest, band->highest);
    return true;
}

/* The element of the packed form that holds that of the matrix; UNKNOWN outside the band. */
static int64_t band_position(const struct band *band, int64_t row, int64_t column)
{
    int64_t diagonal = column - row;

    if (diagonal < band->lowest || diagonal > band->highest)
        return UNKNOWN;

    bool to_right =
        (diagonal >= 0 && band->upper_to_right) || (diagonal <= 0 && band->lower_to_right);
    int64_t gap = to_right ? band->length - longest_diagonal(band, diagonal, diagonal) : 0;

    return (band->highest - diagonal) * band->length + gap + MIN(row, column);
}

static bool check_offsets(struct shape_call *call, const struct type **offsets)
{
    int index = band_offsets_input(call->node);
    struct band band;

    *offsets = index == UNKNOWN ? NULL : &call->in[index];
    if (*offsets && shape_elements(&(*offsets)->shape) != 2 && !require_count(call, index, 1))
        return false;
    if (read_offsets(*offsets, &band) &&
        (band.lowest > band.highest || band.lowest < -INT32_MAX || band.highest > INT32_MAX))
        return bad_input(call->err, "there are no diagonals from %" PRId64 " up to %" PRId64,
                         band.lowest, band.highest);
    return true;
}

/* The shape that the band of input 0 has when packed. */
static bool packed_shape(struct shape_call *call, struct shape *packed)
{
    const struct type *offsets;
    struct band band;

    *packed = UNKNOWN_SHAPE;
    if (!require_rank_at_least(call, 0, 2) || !check_offsets(call, &offsets))
        return false;
    if (call->in[0].shape.rank == UNKNOWN ||
        !read_band(call->node, offsets, &call->in[0].shape, &band))
        return true;
    if (band.rows != UNKNOWN && band.columns != UNKNOWN &&
        ((band.lowest < 0 && band.lowest <= -band.rows) ||
         (band.highest > 0 && band.highest >= band.columns)))
        return bad_input(call->err, "the diagonals lie outside the shape %s",
                         shape_label(&call->in[0].shape).text);
    *packed = call->in[0].shape;
    packed->rank -= 2;
    if (band.lowest != band.highest)
        shape_append(packed, band.highest - band.lowest + 1);
    shape_append(packed, band.length);
    return true;
}

bool shape_matrix_diag_part(struct shape_call *call)
{
    return (call->in_count == 1 || require_count(call, 2, 1)) &&
           packed_shape(call, &call->out[0].shape);
}

bool shape_matrix_set_diag(struct shape_call *call)
{
    struct shape packed;

    return shape_same(call) && packed_shape(call, &packed) && require_shape(call, 1, &packed);
}

/* Sizes of -1 are as small as the diagonals allow, and square if both are. */
static bool size_matrix(struct shape_call *call, int64_t length, struct band *band)
{
    int64_t rows = call->in_count > 1 ? type_element(&call->in[2], 0) : -1;
    int64_t columns = call->in_count > 1 ? type_element(&call->in[3], 0) : -1;

    band->rows = rows < 0 ? UNKNOWN : rows;
    band->columns = columns < 0 ? UNKNOWN : columns;
    if (length == UNKNOWN || rows == UNKNOWN_INT || columns == UNKNOWN_INT)
        return true;

    int64_t least_rows = length - MIN(band->highest, 0);
    int64_t least_columns = length + MAX(band->lowest, 0), side = MAX(least_rows, least_columns);

    if (rows == -1)
        band->rows = columns == -1 ? side : least_rows;
    if (columns == -1)
        band->columns = rows == -1 ? side : least_columns;
    if (band->rows < least_rows || band->columns < least_columns ||
        (band->rows > least_rows && band->columns > least_columns))
        return bad_input(call->err, "diagonals of length %" PRId64 " do not fit the matrix's size",
                         length);
    return true;
}

bool shape_matrix_diag(struct shape_call *call)
{
    struct shape shape = call->in[0].shape;
    const struct type *offsets;
    struct band band;

    for (int i = 2; i < call->in_count; i++)
        if (!require_count(call, i, 1))
            return false;
    if (!require_rank_at_least(call, 0, 1) || !check_offsets(call, &offsets))
        return false;
    if (shape.rank == UNKNOWN || !read_offsets(offsets, &band))
        return true;
    if (!size_matrix(call, shape.dims[--shape.rank], &band))
        return false;
    if (band.lowest != band.highest &&
        (shape.rank == 0 || !dim_merge(&shape.dims[--shape.rank], band.highest - band.lowest + 1)))
        return bad_input(call->err, "the shape %s does not have a row for each diagonal",
                         shape_label(&call->in[0].shape).text);
    call->out[0].shape = shape;
    return append_dims(call, &call->out[0].shape, &SHAPE(band.rows, band.columns), 0, 2);
}

/* Copies the band of every matrix between its two forms, into whichever is the output. */
static void copy_band(struct kernel_call *call, struct tensor *matrix, struct tensor *packed)
{
    int index = band_offsets_input(call->node);
    struct type offsets = index == UNKNOWN ? (struct type){0} : type_of_tensor(call->in[index]);
    struct band band;

    if (!read_band(call->node, index == UNKNOWN ? NULL : &offsets, &matrix->shape, &band) ||
        matrix->count == 0 || packed->count == 0)
        return;

    int64_t packed_size = (band.highest - band.lowest + 1) * band.length;

    for (int64_t line = 0; line < matrix->count / band.columns; line++) {
        int64_t row = line % band.rows, last = MIN(row + band.highest, band.columns - 1);

        for (int64_t column = MAX(row + band.lowest, 0); column <= last; column++) {
            int64_t at = line / band.rows * packed_size + band_position(&band, row, column);

            if (matrix == call->out[0])
                tensor_copy(matrix, line * band.columns + column, packed, at, 1);
            else
                tensor_copy(packed, at, matrix, line * band.columns + column, 1);
        }
    }
}

/* Fills output 0 with the padding value, which is the last input in the versions that have one. */
static void pad_output(struct kernel_call *call)
{
    if (call->in_count > 1)
        tensor_fill(call->out[0], 0, call->out[0]->count, call->in[call->in_count - 1], 0);
    else
        tensor_clear(call->out[0]);
}

bool cpu_matrix_diag(struct kernel_call *call)
{
    pad_output(call);
    copy_band(call, call->out[0], call->in[0]);
    return true;
}

bool cpu_matrix_diag_part(struct kernel_call *call)
{
    pad_output(call);
    copy_band(call, call->in[0], call->out[0]);
    return true;
}

bool cpu_matrix_set_diag(struct kernel_call *call)
{
    tensor_copy(call->out[0], 0, call->in[0], 0, call->in[0]->count);
    copy_band(call, call->out[0], call->in[1]);
    return true;
}

bool shape_diag(struct shape_call *call)
{
    const struct shape *shape = &call->in[0].shape;

    return shape_same(call) && append_dims(call, &call->out[0].shape, shape, 0, shape->rank);
}

bool shape_diag_part(struct shape_call *call)
{
    const struct shape *shape = &call->in[0].shape;
    struct shape *half = &call->out[0].shape;
    bool halves_agree = shape->rank % 2 == 0;

    *half = *shape;
    if (shape->rank == UNKNOWN)
        return true;
    half->rank /= 2;
    for (int i = 0; halves_agree && i < half->rank; i++)
        halves_agree = dim_merge(&half->dims[i], shape->dims[half->rank + i]);
    return halves_agree || bad_input(call->err, "the shape %s is not made of two equal halves",
                                     shape_label(shape).text);
}

static struct region main_diagonal(int64_t side)
{
    return (struct region){.rank = 1, .sizes = {side}, .steps = {side + 1}};
}

bool cpu_diag(struct kernel_call *call)
{
    struct region diagonal = main_diagonal(call->in[0]->count);

    tensor_clear(call->out[0]);
    region_write(call->runtime->pool, call->out[0], &diagonal, call->in[0]);
    return true;
}

bool cpu_diag_part(struct kernel_call *call)
{
    struct region diagonal = main_diagonal(call->out[0]->count);

    region_read(call->runtime->pool, call->out[0], call->in[0], &diagonal);
    return true;
}

bool shape_band_part(struct shape_call *call)
{
    return shape_same(call) && require_rank_at_least(call, 0, 2) && require_count(call, 1, 1) &&
           require_count(call, 2, 1);
}

/* A negative limit keeps the whole triangle. */
bool cpu_band_part(struct kernel_call *call)
{
    const struct tensor *in = call->in[0];
    int64_t rows = shape_dim(&in->shape, -2), columns = shape_dim(&in->shape, -1);
    int64_t lower = tensor_get_int(call->in[1], 0), upper = tensor_get_int(call->in[2], 0);

    tensor_clear(call->out[0]);
    for (int64_t line = 0; line < in->count / columns; line++) {
        int64_t row = line % rows, begin = lower < 0 ? 0 : MAX(row - lower, 0);
        int64_t end = upper < 0 || upper >= columns - row ? columns : row + upper + 1;

        if (begin < end)
            tensor_copy(call->out[0], line * columns + begin, in, line * columns + begin,
                        end - begin);
    }
    return true;
}

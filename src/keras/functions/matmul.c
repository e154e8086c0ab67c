/* Matrix products and other contractions. */
#include <ctype.h>

#include "keras/functions/functions.h"

enum { MOST_EINSUM_OPERANDS = 16 };

/* Small integers and booleans are multiplied as int32. */
static struct value *widened(struct builder *b, struct value *x)
{
    return dtype_is_float(dtype_of(x)) || dtype_size(dtype_of(x)) >= 4 ? x
                                                                       : emit_cast(b, x, DT_INT32);
}

/* In Keras 3 a product of int8 operands, and of no others, is an int32. */
static bool is_int8(struct function_call *f, const cJSON *item)
{
    return f->in_keras_3 && dtype_of(function_value(f, item)) == DT_INT8;
}

static struct value *emit_einsum(struct builder *b, const char *equation, struct value *x,
                                 struct value *y)
{
    struct value *operands[] = {widened(b, x), y ? widened(b, y) : NULL};

    return emit(b, OP_Einsum, (struct values){operands, y ? 2 : 1},
                ATTRS(STRING_ATTR("equation", equation)));
}

/* Reads the flags that transpose a matrix. For real numbers, the adjoint is the transpose. */
static bool is_transposed(struct function_call *f, const struct value *x, const char *transpose,
                          const char *adjoint)
{
    bool by_transpose = function_flag(f, transpose), by_adjoint = function_flag(f, adjoint);

    if (by_transpose && dtype_is_complex(dtype_of(x)))
        call_refuse(f->call, "of complex numbers");
    return by_transpose || by_adjoint;
}

bool function_matmul(struct function_call *f)
{
    static const char *const hints[] = {"a_is_sparse", "b_is_sparse", "grad_a", "grad_b"};
    struct builder *b = f->b;
    struct value *pair[2];

    for (size_t i = 0; i < COUNT_OF(hints); i++)
        function_ignore(f, hints[i]);
    function_pair(f, 0, STRONG_SCALARS, pair);

    bool is_row = rank_of(pair[0]) == 1, is_column = rank_of(pair[1]) == 1;
    bool stays_wide =
        is_int8(f, function_item(f, 0)) && is_int8(f, function_item(f, 1)) && !is_row && !is_column;
    struct value *x = widened(b, is_row ? emit_expand(b, pair[0], 0) : pair[0]);
    struct value *y = widened(b, is_column ? emit_expand(b, pair[1], 1) : pair[1]);
    bool adj_x = is_transposed(f, x, "transpose_a", "adjoint_a");
    bool adj_y = is_transposed(f, y, "transpose_b", "adjoint_b");
    struct value *z = emit(b, OP_BatchMatMulV2, VALUES(x, y),
                           ATTRS(BOOL_ATTR("adj_x", adj_x), BOOL_ATTR("adj_y", adj_y)));

    z = is_row ? emit_squeeze(b, z, -2) : z;
    z = is_column ? emit_squeeze(b, z, -1) : z;
    return call_return(f->call, stays_wide ? z : emit_cast(b, z, dtype_of(pair[0])));
}

/* The axes that a contraction sums over: `left[i]` of one operand with `right[i]` of the other. */
struct summed_axes {
    int count, left[MAX_RANK], right[MAX_RANK];
};

static bool return_contraction(struct function_call *f, struct value *const *pair,
                               const struct summed_axes *summed)
{
    char terms[2][MAX_RANK + 1] = {{0}}, result[2 * MAX_RANK + 1] = {0};
    int length = 0;

    if (!call_require_rank(f->call, pair[0], 0, MAX_RANK) ||
        !call_require_rank(f->call, pair[1], 0, MAX_RANK))
        return false;
    for (int side = 0; side < 2; side++)
        for (int axis = 0; axis < rank_of(pair[side]); axis++)
            terms[side][axis] = (char)((side == 0 ? 'a' : 'A') + axis);
    for (int i = 0; i < summed->count; i++)
        terms[1][summed->right[i]] = terms[0][summed->left[i]];
    for (int side = 0; side < 2; side++)
        for (const char *label = terms[side]; *label; label++)
            if (!strchr(terms[1 - side], *label))
                result[length++] = *label;

    const char *equation =
        arena_format(&f->call->network->arena, "%s,%s->%s", terms[0], terms[1], result);
    struct value *product = emit_einsum(f->b, equation, pair[0], pair[1]);

    return call_return(f->call, emit_cast(f->b, product, dtype_of(pair[0])));
}

bool function_tensordot(struct function_call *f)
{
    const cJSON *axes = function_option(f, "axes");
    struct summed_axes summed = {0};
    struct value *pair[2];

    function_pair(f, 0, STRONG_SCALARS, pair);
    if (cJSON_IsArray(axes)) {
        if (cJSON_GetArraySize(axes) != 2)
            return call_reject_setting(f->call, "axes");
        summed.count = read_axis_list(f->call, axes->child, rank_of(pair[0]), summed.left);
        if (read_axis_list(f->call, axes->child->next, rank_of(pair[1]), summed.right) !=
            summed.count)
            return call_reject_setting(f->call, "axes");
        return return_contraction(f, pair, &summed);
    }

    int64_t count = axes ? read_int(f->call, axes, "axes", 0) : 2;

    if (count > MIN(rank_of(pair[0]), rank_of(pair[1])))
        return call_reject_setting(f->call, "axes");
    for (; summed.count < count; summed.count++) {
        summed.left[summed.count] = rank_of(pair[0]) - (int)count + summed.count;
        summed.right[summed.count] = summed.count;
    }
    return return_contraction(f, pair, &summed);
}

bool function_dot(struct function_call *f)
{
    struct value *pair[2];

    function_pair(f, 0, STRONG_SCALARS, pair);

    int left = rank_of(pair[0]), right = rank_of(pair[1]);
    struct summed_axes summed = {left > 0 && right > 0, {left - 1}, {MAX(right - 2, 0)}};

    return return_contraction(f, pair, &summed);
}

bool function_outer(struct function_call *f)
{
    struct value *pair[2];

    function_pair(f, 0, STRONG_SCALARS, pair);

    struct value *column = emit_with_unit_axes(f->b, pair[0], 1);

    return call_return(f->call, emit_mul(f->b, column, emit_flatten(f->b, pair[1])));
}

/* Returns the output of an equation without "->": the ellipsis, and the labels that occur once. */
static const char *implicit_result(struct function_call *f, const char *terms)
{
    char *result = arena_alloc(&f->call->network->arena, strlen(terms) + 1, 1);
    char *end = stpcpy(result, strstr(terms, "...") ? "..." : "");

    for (const char *label = terms; *label; label++) {
        if (!isalpha((unsigned char)*label) || strchr(terms, *label) != strrchr(terms, *label))
            continue;
        /* On TensorFlow they keep their order, and on the other back ends they are sorted. */
        if (end > result && end[-1] > *label)
            call_refuse(f->call, "without \"->\", on which Keras's back ends disagree,");
        *end++ = *label;
    }
    return result;
}

/* Returns the labels of `terms` that `later` has too, after any ellipsis. */
static const char *labels_kept(struct arena *arena, const char *terms, const char *later)
{
    char *kept = arena_alloc(arena, strlen(terms) + 1, 1);
    char *end = stpcpy(kept, strstr(terms, "...") ? "..." : "");

    for (const char *label = terms; *label; label++)
        if (isalpha((unsigned char)*label) && strchr(later, *label) && !strchr(kept, *label))
            *end++ = *label;
    return kept;
}

/* Returns the subscripts with an explicit output, and without spaces. */
static const char *explicit_equation(struct function_call *f)
{
    struct arena *arena = &f->call->network->arena;
    const char *given = function_text(f, "subscripts", "");
    char *equation = arena_alloc(arena, strlen(given) + 1, 1), *end = equation;

    for (; *given; given++)
        if (*given != ' ')
            *end++ = *given;
    if (strstr(equation, "->"))
        return equation;
    return arena_format(arena, "%s->%s", equation, implicit_result(f, equation));
}

/* The op takes two operands at most, so this contracts them from the left. */
static struct value *contract_all(struct function_call *f, const char *equation,
                                  const value_vec *operands)
{
    struct arena *arena = &f->call->network->arena;
    struct value *x = operands->items[0];

    for (int i = 1; i + 1 < operands->count; i++) {
        const char *first = strchr(equation, ','), *rest = first ? strchr(first + 1, ',') : NULL;

        if (!rest)
            break;

        const char *terms = arena_strndup(arena, equation, (size_t)(rest - equation));
        const char *kept = labels_kept(arena, terms, rest);

        x = emit_einsum(f->b, arena_format(arena, "%s->%s", terms, kept), x, operands->items[i]);
        equation = arena_format(arena, "%s%s", kept, rest);
    }
    return emit_einsum(f->b, equation, x, operands->count > 1 ? vec_last(operands) : NULL);
}

bool function_einsum(struct function_call *f)
{
    const cJSON *first = json_first(json_member(f->call->node, "args"), cJSON_Array);
    const char *equation = explicit_equation(f);
    value_vec operands = {0};
    int terms = 1;

    function_ignore(f, "optimize");
    for (const char *at = equation; *at; at++)
        terms += *at == ',';
    if (terms > MOST_EINSUM_OPERANDS)
        return call_refuse(f->call, "of so many tensors");
    if (function_list(f, first, STRONG_SCALARS, &operands) &&
        (terms == operands.count || call_reject_setting(f->call, "subscripts"))) {
        struct value *result = contract_all(f, equation, &operands);
        bool stays_wide = true;

        for (const cJSON *item = first; item; item = item->next)
            stays_wide = stays_wide && is_int8(f, item);
        call_return(f->call,
                    stays_wide ? result : emit_cast(f->b, result, dtype_of(operands.items[0])));
    }
    vec_free(&operands);
    return call_is_sound(f->call);
}

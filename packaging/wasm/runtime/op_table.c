/*
 * Stands in for src/ops/core/op_table.c with only the ops that TF.js has, so that the linker leaves
 * out the code of all others.
 */
#include "ops/core/op_table.h"
#include "host.h"
#include "ops/string/strings.h"

/* PCRE2 would add a third to the download, and JavaScript has regular expressions already. */
static bool replace_in_host(struct kernel_call *call)
{
    struct string_writer writer = {call, .out = call->out[0]};

    for (int64_t i = 0; !writer.failed && i < call->in[0]->count; i++) {
        struct string text = call->in[0]->strings[i];
        char *replaced = host_replace(text.bytes, text.size, attr_string(call->node, "pattern"),
                                      attr_string(call->node, "rewrite"),
                                      attr_bool(call->node, "replace_global"), &text.size);

        writer_add(&writer, (struct string){replaced, text.size});
        writer_end_string(&writer);
        free(replaced);
    }
    return writer_finish(&writer);
}

shape_rule *op_shape_rule(enum op op)
{
    switch (op) {
#define SUPPORT(name, ...)                                                                         \
    case OP_##name:                                                                                \
        return ops[OP_##name].shape;
#include "targets/tfjs/support.def"
#undef SUPPORT
    default:
        return shape_unknown;
    }
}

cpu_kernel *op_cpu_kernel(enum op op)
{
    switch (op) {
#define SUPPORT(name, ...)                                                                         \
    case OP_##name:                                                                                \
        return OP_##name == OP_StaticRegexReplace ? replace_in_host : ops[OP_##name].kernel;
#include "targets/tfjs/support.def"
#undef SUPPORT
    default:
        return cpu_none;
    }
}

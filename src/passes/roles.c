#include "passes/roles.h"

#include <strings.h>

/* Words are looked for inside the op's name, and as the start of a scope of the node's. */
static const struct {
    const char *label, *op_words, *scopes;
} roles[ROLE_COUNT] = {
    [ROLE_OTHER] = {"other nodes that the outputs do not need", "", ""},
    [ROLE_GRADIENT] = {"gradient nodes", "gradientargs backpropfilter", "gradients gradient_tape"},
    [ROLE_OPTIMIZER] =
        {"optimizer nodes", "apply assignadd assignsub",
         "Adam Adagrad Adadelta Momentum RMSProp GradientDescent Ftrl AssignMovingAvg"},
    [ROLE_SAVER] = {"saver nodes", "save restore shardedfile mergev2checkpoints", "save"},
    [ROLE_SUMMARY] = {"summary nodes", "summary", ""},
    [ROLE_LOSS] = {"loss and metric nodes", "crossentropy l2loss ctcloss intopk", ""},
    [ROLE_INITIALIZER] = {"initializer nodes", "assign isvariableinit varisinit",
                          "Initializer report_uninitialized_variables"},
    [ROLE_DATA] = {"input pipeline nodes",
                   "dataset makeiterator enqueue queueclose queuesize iteratortostring", ""},
};

bool name_mentions(const char *name, const char *words)
{
    while (*words) {
        size_t length = strcspn(words, " ");

        for (const char *at = name; *at; at++)
            if ((*at | 0x20) == (*words | 0x20) && strncasecmp(at, words, length) == 0)
                return true;
        words += length + (words[length] == ' ');
    }
    return false;
}

/* TensorFlow numbers a scope that is used again: "save_1". */
static bool is_in_scope(const char *name, const char *scopes)
{
    for (const char *part = name, *slash; *scopes && (slash = strchr(part, '/'));
         part = slash + 1) {
        char scope[48];
        size_t length = (size_t)(slash - part);

        while (length > 0 && strchr("_0123456789", part[length - 1]))
            length--;
        if (length >= sizeof scope)
            continue;
        memcpy(scope, part, length);
        scope[length] = '\0';
        if (is_one_of(scope, scopes))
            return true;
    }
    return false;
}

enum role role_of(const struct node *node)
{
    for (enum role role = ROLE_GRADIENT; role < ROLE_COUNT; role++)
        if (is_in_scope(node->name, roles[role].scopes))
            return role;
    if (node->op == OP_Unknown && strstr(node->op_name, "Grad") && !strstr(node->op_name, "Apply"))
        return ROLE_GRADIENT;
    for (enum role role = ROLE_GRADIENT; role < ROLE_COUNT; role++)
        if (name_mentions(node->op_name, roles[role].op_words))
            return role;
    return ROLE_OTHER;
}

const char *role_label(enum role role)
{
    return roles[role].label;
}

bool is_layer(const struct node *node)
{
    return name_mentions(node->op_name, "conv matmul einsum lstm");
}

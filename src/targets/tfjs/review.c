/* Turns the verdicts on a module's nodes into diagnostics, one for each kind of fault. */
#include "base/mention.h"
#include "ir/build/build.h"
#include "targets/tfjs/tfjs.h"

enum { NAMES_SHOWN = 4 };
/* In place of a fault's back ends: the node has a flaw, and would not run in TensorFlow or here. */
enum { NO_BACKENDS = 0 };

struct fault {
    const char *op_name;
    struct finding finding;
    unsigned backends;
    int node_count;
    char *nodes[NAMES_SHOWN];
    struct strmap seen;
};

typedef VEC(struct fault) fault_vec;

static void add_fault(fault_vec *faults, const struct node *node, struct finding finding,
                      unsigned backends)
{
    struct fault *fault = NULL;

    for (int i = 0; !fault && i < faults->count; i++)
        if (streq(faults->items[i].op_name, node->op_name) &&
            faults->items[i].backends == backends &&
            streq(faults->items[i].finding.why, finding.why))
            fault = &faults->items[i];
    if (!fault) {
        vec_push(faults, (struct fault){
                             .op_name = node->op_name, .finding = finding, .backends = backends});
        fault = &vec_last(faults);
    }

    /* Nodes that conversion made go by the name of the source's node or layer. */
    size_t length = strcspn(node->name + (*node->name != '\0'), GENERATED_MARK) + 1;

    if (strmap_put_bytes(&fault->seen, node->name, MIN(length, strlen(node->name)), fault))
        return;
    if (fault->node_count < NAMES_SHOWN)
        fault->nodes[fault->node_count] = xformat("%.*s", (int)length, node->name);
    fault->node_count++;
}

static void add_verdict(fault_vec *faults, const struct node *node, const struct verdict *verdict)
{
    unsigned remaining = verdict_backends(verdict, OUTCOME_RISKY);

    for (int i = 0; i < TFJS_BACKEND_COUNT; i++) {
        unsigned alike = 0;

        if (!(remaining & 1U << i))
            continue;
        for (int k = i; k < TFJS_BACKEND_COUNT; k++)
            if (verdict->on[k].why == verdict->on[i].why &&
                verdict->on[k].outcome == verdict->on[i].outcome)
                alike |= 1U << k;
        add_fault(faults, node, verdict->on[i], alike);
        remaining &= ~alike;
    }
}

static void add_backends(struct text *out, const char *lead, unsigned backends, const char *joint)
{
    for (int i = 0; i < TFJS_BACKEND_COUNT; i++) {
        if (backends & 1U << i) {
            text_addf(out, "%s%s", lead, tfjs_target.backend_names[i]);
            lead = backends >> (i + 1) & ((backends >> (i + 1)) - 1) ? ", " : joint;
        }
    }
}

/* Leaves out the calls that a SavedModel wraps round every layer. */
static const char *without_calls(const char *name)
{
    const char *slash;

    while ((starts_with(name, "StatefulPartitionedCall") || starts_with(name, "PartitionedCall")) &&
           (slash = strchr(name, '/')))
        name = slash + 1;
    return name;
}

static void describe_fault(const struct fault *fault, struct text *message)
{
    static const char *const effects[] = {[OUTCOME_RISKY] = "may differ from TensorFlow",
                                          [OUTCOME_WRONG] = "gives wrong results",
                                          [OUTCOME_ERRATIC] = "gives wrong results or throws",
                                          [OUTCOME_THROWS] = "cannot run"};

    text_add(message, fault->op_name);
    if (fault->backends != NO_BACKENDS)
        text_addf(message, " %s", effects[fault->finding.outcome]);
    if (fault->backends != ON_ALL && fault->backends != NO_BACKENDS)
        add_backends(message, " on ", fault->backends, " and ");
    text_addf(message, ": %s", fault->finding.why);
}

static void add_other_nodes(const struct fault *fault, struct text *message)
{
    for (int i = 1; i < MIN(fault->node_count, NAMES_SHOWN); i++)
        text_addf(message, "%s%s", i == 1 ? " (also " : ", ", fault->nodes[i]);
    if (fault->node_count > NAMES_SHOWN)
        text_addf(message, " and %d more", fault->node_count - NAMES_SHOWN);
    if (fault->node_count > 1)
        text_add(message, ")");
}

static void report_fault(const struct fault *fault, const struct support_policy *policy,
                         unsigned working, struct diagnostics *found)
{
    bool is_risk = fault->finding.outcome == OUTCOME_RISKY;
    bool is_error =
        fault->backends == NO_BACKENDS || (!is_risk && (fault->backends & policy->required));
    struct text message = {0};

    describe_fault(fault, &message);
    /* A cut needs whole names. A warning only has to say where. */
    if (is_error)
        add_other_nodes(fault, &message);
    else if (fault->node_count > 1)
        text_addf(&message, " (also %d more)", fault->node_count - 1);
    diagnose(found, is_error ? SEVERITY_ERROR : SEVERITY_WARNING, CAUSE_UNSUPPORTED,
             is_error ? fault->nodes[0] : without_calls(fault->nodes[0]), "%s",
             text_string(&message));
    text_clear(&message);
    add_backends(&message, "Run the model on ", working, " or ");
    if (fault->finding.way_out)
        diagnose_remedy(found, "%s", fault->finding.way_out);
    else if (!is_risk && (fault->backends & ON_CPU))
        diagnose_remedy(found,
                        "Cut the graph before or after it with %s or %s, or register your own "
                        "kernel in TF.js and pass %s.",
                        OPTION("outputs"), OPTION("inputs"),
                        option_is("allow-op", "%s", fault->op_name).text);
    else if (!is_risk && working)
        diagnose_remedy(found, "%s.", text_string(&message));
    text_free(&message);
}

static void fault_free(struct fault *fault)
{
    for (int i = 0; i < NAMES_SHOWN; i++)
        free(fault->nodes[i]);
    strmap_free(&fault->seen);
}

/* Returns UNKNOWN if the value's shape or dtype is unknown. */
static int64_t bytes_of(const struct value *value)
{
    int64_t count = shape_elements(shape_of(value)), size = (int64_t)dtype_size(dtype_of(value));

    return count == UNKNOWN || size == 0 ? UNKNOWN : count * size;
}

/* Reports the largest tensor that a run computes, if it exceeds 2 GiB. Weights are not counted. */
static void review_sizes(const struct graph *graph, struct diagnostics *found)
{
    const struct value *largest = NULL;
    struct diagnostic err;

    for_each_node (node, graph)
        for (int i = 0; node->op != OP_Const && i < node->output_count; i++)
            if (bytes_of(output(node, i)) > (largest ? bytes_of(largest) : INT32_MAX))
                largest = output(node, i);
    if (!largest)
        return;
    if (tensor_check_size(dtype_of(largest), shape_of(largest), graph->module->limits, &err)) {
        add_warning(found, largest->def->name,
                    "its result takes %s, which is more than many browsers allow one tensor",
                    size_label((uint64_t)bytes_of(largest)).text);
        diagnose_remedy(
            found, "If its size follows an input's, make that smaller with " OPTION("inputs") ".");
    } else {
        error_add_context(&err, "%s", largest->def->name);
        diagnostics_add(found, &err);
    }
}

static bool is_exempt(const struct support_policy *policy, const struct node *node)
{
    return !is_stand_in(node) && (support_allows(policy, node) ||
                                  (policy->allow_unknown_ops && !tfjs_backends_with(node->op)));
}

static bool refuses_unknown_op(const struct module *module, const struct support_policy *policy)
{
    for_each_graph (graph, module)
        for_each_node (node, graph)
            if (node->op == OP_Unknown && !is_stand_in(node) && !is_exempt(policy, node))
                return true;
    return false;
}

/* No rule is tried on a node whose operands have no types, so its faults may follow from that. */
static bool follows_unknown_op(const struct node *node)
{
    if (is_stand_in(node))
        return node->input_count > 0;
    for (int i = 0; node->op != OP_Unknown && i < node->input_count; i++)
        if (dtype_of(input(node, i)) == DT_UNKNOWN)
            return true;
    return false;
}

/* Whether the node only makes the key for a random op, whose refusal covers it. */
static bool is_key_of_refused_draw(const struct support_policy *policy, const struct node *node)
{
    if (!op_among(node->op, OP_StatelessRandomGetKeyCounter, OP_StatelessRandomGetKeyCounterAlg))
        return false;
    for_each_use (use, output(node, 0))
        if (!tfjs_backends_with(use->user->op) && !is_exempt(policy, use->user))
            return true;
    return false;
}

/* Returns the back ends on which the node throws or is wrong. */
static unsigned review_node(const struct node *node, fault_vec *faults)
{
    struct verdict verdict = tfjs_judge(node);

    /* In a function, a flawed node may be one that never runs. */
    if (node->flaw && node->graph == node->graph->module->main) {
        add_fault(faults, node, (struct finding){.outcome = OUTCOME_THROWS, .why = node->flaw},
                  NO_BACKENDS);
        return ON_ALL;
    }
    if (tfjs_backends_with(node->op))
        add_verdict(faults, node, &verdict);
    else
        add_fault(faults, node, tfjs_obstacle(node), ON_ALL);
    return verdict_backends(&verdict, OUTCOME_WRONG);
}

unsigned tfjs_review(const struct module *module, const struct support_policy *policy,
                     struct diagnostics *found)
{
    bool has_unknown_op = refuses_unknown_op(module, policy);
    fault_vec faults = {0};
    unsigned working = ON_ALL;

    for_each_graph (graph, module)
        for_each_node (node, graph)
            if (!is_exempt(policy, node) && !(has_unknown_op && follows_unknown_op(node)) &&
                !is_key_of_refused_draw(policy, node))
                working &= ~review_node(node, &faults);
    for (int i = 0; i < faults.count; i++) {
        report_fault(&faults.items[i], policy, working, found);
        fault_free(&faults.items[i]);
    }
    review_sizes(module->main, found);
    vec_free(&faults);
    return working;
}

/* Turns the verdicts on a module's nodes into diagnostics, one for each kind of fault. */
#include "base/mention.h"
#include "targets/tfjs/tfjs.h"

enum { NAMES_SHOWN = 4 };

struct fault {
    const char *op_name;
    struct finding finding;
    unsigned backends;
    int node_count;
    const char *nodes[NAMES_SHOWN];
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
    if (fault->node_count < NAMES_SHOWN)
        fault->nodes[fault->node_count] = node->name;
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

static void describe_fault(const struct fault *fault, struct text *message)
{
    static const char *const effects[] = {[OUTCOME_RISKY] = "may differ from TensorFlow",
                                          [OUTCOME_WRONG] = "gives wrong results",
                                          [OUTCOME_ERRATIC] = "gives wrong results or throws",
                                          [OUTCOME_THROWS] = "cannot run"};
    const char *separator = " on ";

    text_addf(message, "%s %s", fault->op_name, effects[fault->finding.outcome]);
    for (int i = 0; fault->backends != ON_ALL && i < TFJS_BACKEND_COUNT; i++) {
        if (fault->backends & 1U << i) {
            text_addf(message, "%s%s", separator, tfjs_target.backend_names[i]);
            separator = " and ";
        }
    }
    text_addf(message, ": %s", fault->finding.why);
    for (int i = 1; i < MIN(fault->node_count, NAMES_SHOWN); i++)
        text_addf(message, "%s%s", i == 1 ? " (also " : ", ", fault->nodes[i]);
    if (fault->node_count > NAMES_SHOWN)
        text_addf(message, " and %d more", fault->node_count - NAMES_SHOWN);
    if (fault->node_count > 1)
        text_add(message, ")");
}

static void report_fault(const struct fault *fault, const struct support_policy *policy,
                         struct diagnostics *found)
{
    bool is_risk = fault->finding.outcome == OUTCOME_RISKY;
    struct text message = {0};

    describe_fault(fault, &message);
    diagnose(found,
             !is_risk && (fault->backends & policy->required) ? SEVERITY_ERROR : SEVERITY_WARNING,
             CAUSE_UNSUPPORTED, fault->nodes[0], "%s", text_string(&message));
    text_free(&message);
    if (fault->finding.way_out)
        diagnose_remedy(found, "%s", fault->finding.way_out);
    else if (!is_risk && (fault->backends & ON_CPU))
        diagnose_remedy(found,
                        "Cut the graph before or after it with %s or %s, or register your own "
                        "kernel in TF.js and pass %s.",
                        OPTION("outputs"), OPTION("inputs"),
                        option_is("allow-op", "%s", fault->op_name).text);
    else if (!is_risk)
        diagnose_remedy(found, "Run the model on another back end.");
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

unsigned tfjs_review(const struct module *module, const struct support_policy *policy,
                     struct diagnostics *found)
{
    fault_vec faults = {0};
    unsigned working = ON_ALL;

    for_each_graph (graph, module) {
        for_each_node (node, graph) {
            if (support_allows(policy, node) ||
                (policy->allow_unknown_ops && !tfjs_backends_with(node->op)))
                continue;

            struct verdict verdict = tfjs_judge(node);

            /* In a function, a flawed node may be one that never runs. */
            if (node->flaw && graph == module->main) {
                add_error(found, CAUSE_UNSUPPORTED, node->name, "%s: %s", node->op_name,
                          node->flaw);
                working = 0;
                continue;
            }
            working &= ~verdict_backends(&verdict, OUTCOME_WRONG);
            add_verdict(&faults, node, &verdict);
        }
    }
    for (int i = 0; i < faults.count; i++)
        report_fault(&faults.items[i], policy, found);
    review_sizes(module->main, found);
    vec_free(&faults);
    return working;
}

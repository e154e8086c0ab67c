/* What TF.js gets wrong of string ops. It lower-cases string attributes, and reads only ASCII. */
#include "targets/tfjs/predicates.h"
#include "base/mention.h"
#include "targets/tfjs/string/js_regex.h"
#include "targets/tfjs/string/text.h"

static const char prepare_text[] =
    "Do this step in JavaScript, and cut the graph after it with " OPTION("inputs") ".";

bool survives_loading(const struct node *node, const char *name)
{
    struct string text = attr_get(node, name)->strings[0];

    for (size_t i = 0; i < text.size; i++)
        if ((unsigned char)text.bytes[i] >= 0x80 || (text.bytes[i] >= 'A' && text.bytes[i] <= 'Z'))
            return false;
    return true;
}

void tfjs_reads_bytes(const struct node *node, struct verdict *verdict)
{
    if (text_state_of(input(node, 0)) == TEXT_DAMAGED)
        risky_on(verdict, ON_ALL,
                 "the pieces of a character beyond ASCII become U+FFFD when TF.js moves them",
                 "Hash or look up the bytes straight after splitting, before padding or picking.");
}

void tfjs_ngrams(const struct node *node, struct verdict *verdict)
{
    tfjs_reads_bytes(node, verdict);
    if (!survives_loading(node, "separator") || !survives_loading(node, "left_pad") ||
        !survives_loading(node, "right_pad"))
        wrong_on(verdict, ON_ALL, "its separator and padding must be lower-case ASCII",
                 prepare_text);
}

void tfjs_regex_replace(const struct node *node, struct verdict *verdict)
{
    const char *rewrite = attr_string(node, "rewrite");
    struct js_regex regex;

    if (!canonicalize_regex(attr_get(node, "pattern")->strings[0], &regex) ||
        !attr_is(node, "pattern", text_string(&regex.pattern)))
        erratic_on(verdict, ON_ALL, "JavaScript reads the lower-cased pattern differently",
                   prepare_text);
    if (!survives_loading(node, "rewrite") || strpbrk(rewrite, "\\$"))
        wrong_on(verdict, ON_ALL, "the replacement must be lower-case ASCII without \\ or $",
                 prepare_text);
    if (*rewrite && regex.may_match_nothing && attr_bool(node, "replace_global"))
        wrong_on(verdict, ON_ALL, "it also replaces an empty match that follows another match",
                 prepare_text);
    if (*rewrite && regex.may_split_an_emoji)
        risky_on(verdict, ON_ALL, "it takes a character beyond U+FFFF for two", NULL);
    text_free(&regex.pattern);
}

/*
 * Converts a model through libtf2js, and prints the report. After `make install`:
 *
 *     cc convert.c -o convert $(pkg-config --cflags --libs tf2js)
 *     ./convert MODEL OUT_DIR
 */
#include <stdio.h>
#include <tf2js.h>

static void print_diagnostic(void *stream, const tf2js_diagnostic *diagnostic)
{
    fprintf(stream, "%s: %s%s%s\n", diagnostic->severity, diagnostic->place,
            *diagnostic->place ? ": " : "", diagnostic->message);
    if (*diagnostic->remedy)
        fprintf(stream, "  %s\n", diagnostic->remedy);
}

int main(int argc, char **argv)
{
    if (argc != 3) {
        fputs("usage: convert MODEL OUT_DIR\n", stderr);
        return TF2JS_BAD_USAGE;
    }

    tf2js_job *job = tf2js_new();

    /* Options have the names of the program's flags. This one has its default value. */
    tf2js_set(job, "shard-size", "4M");
    tf2js_on_diagnostic(job, print_diagnostic, stderr);

    tf2js_status status = tf2js_convert(job, argv[1], argv[2]);

    if (status == TF2JS_OK)
        puts(tf2js_report(job));
    else
        print_diagnostic(stderr, tf2js_error(job));
    tf2js_free(job);
    return (int)status;
}

/* Prints reports as text. Each line appears only if the report has its keys. */
#ifndef CLI_SUMMARY_H
#define CLI_SUMMARY_H

#include "cli/cli.h"

/* Serves `convert` and `verify`. */
void print_conversion(const struct cli *cli, const cJSON *report);
void print_inspection(const struct cli *cli, const cJSON *report);
void print_check(const struct cli *cli, const cJSON *report);
void print_diff(const struct cli *cli, const cJSON *report);
void print_ops(const struct cli *cli, const cJSON *report);
void print_run(const struct cli *cli, const cJSON *report);

/* Reading members. Each accepts a NULL object and a missing key. */

#define member(object, key) cJSON_GetObjectItemCaseSensitive(object, key)
#define is_true(object, key) cJSON_IsTrue(member(object, key))
/* Returns "" if it is missing. */
const char *text_of(const cJSON *object, const char *key);
/* Returns 0 if it is missing, and infinity for the null that stands for no finite number. */
double number_of(const cJSON *object, const char *key);
#define count_of(object, key) ((long long)number_of(object, key))
#define size_of(object, key) size_label((uint64_t)number_of(object, key))

/* Lines and parts of lines that several commands share. */

/* Returns a tensor's type as "float32[?,10]". */
struct label type_label(const cJSON *tensor);
/* Returns the object's "backends" as "cpu, wasm", or "none". */
struct label backends_label(const cJSON *object);
void print_source(const struct cli *cli, const cJSON *report);
void print_interface(const cJSON *report);
void print_images(const cJSON *report);
void print_stripping(const cJSON *report);
void print_runtime(const cJSON *report);
void print_accuracy(const cJSON *report, const char *title, const char *key);
/* Prints the bottleneck of a pass over samples, and where the GL executor ran the nodes. */
void print_execution(const cJSON *report);

#endif

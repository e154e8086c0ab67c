/* --help, from the tables of commands and options. */
#include <stdio.h>

#include "cli/cli.h"

enum { HELP_COLUMN = 30, LINE_WIDTH = 100 };

static void print_entry(const char *term, const char *help)
{
    int column = printf("  %s ", term);

    if (column > HELP_COLUMN) {
        putchar('\n');
        column = 0;
    }
    while (*help) {
        int length = (int)strcspn(help, " ");

        if (column + 1 + length > LINE_WIDTH) {
            putchar('\n');
            column = 0;
        }
        column += printf("%*s%.*s", MAX(HELP_COLUMN - column, 1), "", length, help);
        help += length + (help[length] == ' ');
    }
    putchar('\n');
}

static void print_options(const struct command *command)
{
    puts("\nOptions:");
    for (int i = 0; flag_at(i); i++) {
        const tf2js_option *option = flag_at(i);

        if (command_takes(command, option)) {
            char *term = xformat("--%s%s%s", option->name, option->value ? " " : "",
                                 option->value ? option->value : "");

            print_entry(term, option->help);
            free(term);
        }
    }
}

static void print_overview(void)
{
    puts("Usage: tf2js COMMAND [OPTION...] [OPERAND...]\n\n"
         "Converts TensorFlow, Keras, ONNX and TFLite models for TensorFlow.js, and verifies\n"
         "the result.\n\n"
         "Commands:");
    for (const struct command *command = commands; command->name; command++) {
        char *term = xformat("%s %s", command->name, command->operands);

        print_entry(term, command->help);
        free(term);
    }
    print_options(NULL);
    puts("\nExit status: 0 done, 1 failed a check or verification, 2 wrong usage,\n"
         "3 the input cannot be read or converted, 4 the environment failed.\n\n"
         "tf2js COMMAND --help lists a command's options. Without a command, tf2js takes the\n"
         "flags of tensorflowjs_converter.");
}

void print_help(const struct command *command)
{
    if (!command) {
        print_overview();
        return;
    }
    printf("Usage: tf2js %s [OPTION...] %s\n\n  %s\n", command->name, command->operands,
           command->help);
    print_options(command);
}

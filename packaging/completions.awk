# Fills a shell's completion script from the tables of commands and options:
#   awk -v shell=bash|zsh -f completions.awk commands.c options.def flags.def completion.SHELL
# The lines @COMMANDS@ and @OPTIONS@ of the last file are replaced.

function quoted(text) {
    gsub(/'/, "'\"'\"'", text)
    return "'" text "'"
}

function takes(command, option) {
    return takers[option] == "*" || index(" " takers[option] " ", " " command " ")
}

# Between its quotation marks, a row has the name, perhaps the value, the commands and the help.
function read_option(row,    parts, count, i) {
    count = split(row, parts, "\"")
    options[++option_count] = parts[2]
    i = parts[3] ~ /NULL/ ? 4 : 6
    values[option_count] = i == 6 ? parts[4] : ""
    takers[option_count] = parts[i]
    for (i += 2; i < count; i += 2)
        helps[option_count] = helps[option_count] parts[i]
}

function read_command(row,    parts) {
    split(row, parts, "\"")
    commands[++command_count] = parts[2]
    summaries[command_count] = parts[6]
}

function bash_option(i) {
    return quoted("--" options[i] (values[i] ? "=" values[i] : ""))
}

# As _arguments wants it: *--name=[help]:value:action
function zsh_option(i,    help, value, action) {
    help = helps[i]
    value = values[i]
    action = value ~ /^(FILE|PATH)$/ ? "_files" : " "
    if (value ~ /^[a-z0-9]+(\|[a-z0-9]+)+$/) {
        action = "(" value ")"
        gsub(/\|/, " ", action)
    }
    gsub(/[][]/, "\\\\&", help)
    gsub(/:/, "\\\\&", value)
    return quoted("*--" options[i] (value ? "=[" help "]:" value ":" action : "[" help "]"))
}

function print_commands(    c) {
    for (c = 1; c <= command_count; c++)
        print "    " (shell == "zsh" ? quoted(commands[c] ":" summaries[c]) : commands[c])
}

# An arm of a `case` for each command, and one for no command.
function print_options(    c, i, command) {
    for (c = 1; c <= command_count + 1; c++) {
        command = c <= command_count ? commands[c] : "none"
        print "  " (c <= command_count ? command : "*") ") known=("
        for (i = 1; i <= option_count; i++)
            if (takes(command, i))
                print "    " (shell == "zsh" ? zsh_option(i) : bash_option(i))
        print "  ) ;;"
    }
}

FILENAME ~ /\.c$/ {
    row = /^ *\{"/ ? $0 : row $0
    if (row ~ /^ *\{".*\},$/) {
        read_command(row)
        row = ""
    }
    next
}

FILENAME ~ /\.def$/ {
    row = /^DEFINE_OPTION\(/ ? $0 : row $0
    if (row ~ /^DEFINE_OPTION\(.*"\)$/) {
        read_option(row)
        row = ""
    }
    next
}

/^@COMMANDS@$/ { print_commands(); next }
/^@OPTIONS@$/ { print_options(); next }
{ print }

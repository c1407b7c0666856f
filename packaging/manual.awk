# Fills in the man page's template from the program's own --help, so that the two cannot differ.
# Variables: program, version.

function roff(text,    parts, count, i) {
    count = split(text, parts, /\\/)
    text = parts[1]
    for (i = 2; i <= count; i++)
        text = text "\\e" parts[i]
    gsub(/-/, "\\-", text)
    gsub(/`/, "\\(ga", text)
    gsub(/'/, "\\(aq", text)
    return "\\&" text
}

# Two spaces part an option from its help.
function print_option(line,    gap) {
    sub(/^ +/, "", line)
    gap = index(line, "  ")
    print ".TP\n\\fB" roff(substr(line, 1, gap - 1)) "\\fR"
    line = substr(line, gap)
    sub(/^ +/, "", line)
    print roff(line)
}

# Indented lines in a description are examples or tables, and keep their layout.
function print_command(name,    help, line, options) {
    help = program " " name " --help"
    while ((help | getline line) > 0) {
        if (sub(/^usage: /, "", line))
            print ".SS " roff(line)
        else if (line == "options:")
            options = 1
        else if (options && line !~ /^ *-h, --help/)
            print_option(line)
        else if (!options && line ~ /^ /)
            print ".EX\n" roff(line) "\n.EE"
        else if (!options)
            print line == "" ? ".PP" : roff(line)
    }
    if (close(help) != 0)
        exit 1
}

$0 == "@COMMANDS@" {
    list = program " --help"
    while ((list | getline) > 0)
        if (/^  [a-z]/)
            print_command($1)
    if (close(list) != 0)
        exit 1
    next
}

{
    sub(/@VERSION@/, version)
    print
}

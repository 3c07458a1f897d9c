# Turns --help into a manual page.
# Usage: awk -v page=phprof-run -v version=1.0 -f manual.awk OVERVIEW_HELP OWN_HELP

function roff(text) {
    gsub(/\\/, "\\e", text)
    gsub(/-/, "\\-", text)
    gsub(/'/, "\\(aq", text)
    return "\\&" text
}

function trimmed(text) {
    sub(/^ +/, "", text)
    return text
}

function start_section(title) {
    if (section == "EXAMPLES")
        print ".EE"
    section = title
    print ".SH " title
    if (section == "EXAMPLES")
        print ".EX"
}

# An indented line: a term and its meaning, with two or more spaces between them.
function definition(line) {
    if (line ~ /^-/ && section == "DESCRIPTION")
        start_section("OPTIONS")
    if (!match(line, /  +/))
        RSTART = length(line) + 1
    print ".TP\n\\fB" roff(substr(line, 1, RSTART - 1)) "\\fR"
    line = trimmed(substr(line, RSTART))
    if (line != "")
        print roff(line) (line ~ /^[A-Z_]+$/ ? "\n.br" : "")
}

# The overview lists the commands with their summaries.
NR == FNR {
    if (in_commands && NF) {
        name = "phprof-" $1
        $1 = ""
        summary[name] = trimmed($0)
        related[++count] = name
    }
    in_commands = $0 == "Commands:" || (in_commands && NF)
    next
}

FNR == 1 {
    summary[related[0] = "phprof"] = "function profiler"
    print ".TH " toupper(page) " 1 \"\" \"phprof " version "\" \"User Commands\""
    print ".nh\n.ad l"
    start_section("NAME")
    print page " \\- " summary[page]
    start_section("SYNOPSIS")
    sub(/^Usage: /, "")
}

section == "SYNOPSIS" && NF { print roff(trimmed($0)) "\n.br"; next }
section == "SYNOPSIS" { start_section("DESCRIPTION"); next }
/^(Commands|Options|Examples?)[:,]/ {
    start_section(/^C/ ? "COMMANDS" : /^O/ ? "OPTIONS" : "EXAMPLES")
    sub(/^[A-Za-z]+: */, "")
    if (!NF)
        next
}
section == "EXAMPLES" { print roff(trimmed($0)); next }
!NF { print ".PP"; next }
/^ +--?[a-z]/ || /^  [^ ]/ { definition(trimmed($0)); next }
# A table inside a meaning keeps its rows.
/[^ ]  +[^ ]/ { print ".br\n" roff(trimmed($0)) "\n.br"; next }
{ print roff(trimmed($0)) }

END {
    start_section("SEE ALSO")
    for (i = 0; i <= count; i++)
        if (related[i] != page)
            print ".BR " related[i] " (1),"
    print "and the manual in share/doc/phprof under the installation's prefix."
}

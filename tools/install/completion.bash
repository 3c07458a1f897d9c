# shellcheck shell=bash
# Completion for phprof. Commands, options and values all come from the command itself.

_phprof_offer() {
    mapfile -t COMPREPLY < <(compgen -W "$1" -- "$2")
}

_phprof_commands() {
    "$1" --help | sed -n '/^Commands:/,/^$/s/^  \([a-z]*\) .*/\1/p'
}

# Prints one line for each spelling of each option: the option, then its placeholder if it has one.
_phprof_options() {
    "$1" help "$2" 2>/dev/null | sed -nE '
        s/^ +(-[a-zA-Z]), (--[a-z-]+)( [^ ]+)?( .*)?$/\1\3\n\2\3/p; t
        s/^ +(--[a-z-]+)( [^ ]+)?( .*)?$/\1\2/p'
    echo --help
}

# A refused value's message lists the right ones. --help stops a command that accepts it.
_phprof_values() {
    "$1" "$2" "$3" '?' --help 2>&1 >/dev/null | sed -nE '/ is not .* or /{s/.* is not //; s/,| or / /gp}'
}

# Prints where the program of `phprof run` starts among the words, if before the cursor or at it.
_phprof_program_index() {
    local i
    for ((i = 2; i <= COMP_CWORD; i++)); do
        case ${COMP_WORDS[i]} in
        --) ((i == COMP_CWORD)) || echo $((i + 1)); return ;;
        =) ((i++)) ;;
        -*) [[ ${COMP_WORDS[i + 1]-} != = && $'\n'$1 == *$'\n'"${COMP_WORDS[i]} "* ]] && ((i++)) ;;
        *) echo "$i"; return ;;
        esac
    done
}

_phprof() {
    local phprof=${1/#\~/$HOME} word=$2 previous=$3 command=${COMP_WORDS[1]} options program=
    COMPREPLY=()
    if ((COMP_CWORD == 1)) || [[ $command == help ]]; then
        _phprof_offer "$(_phprof_commands "$phprof") --help --version" "$word"
        return
    fi
    [[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}
    options=$(_phprof_options "$phprof" "$command")
    [[ $command == run ]] && program=$(_phprof_program_index "$options")

    if [[ $program ]]; then
        ((program < COMP_CWORD)) || mapfile -t COMPREPLY < <(compgen -c -- "$word")
    elif [[ $'\n'$options == *$'\n'"$previous "* ]]; then
        _phprof_offer "$(_phprof_values "$phprof" "$command" "$previous")" "$word"
    elif [[ $word == -* ]]; then
        _phprof_offer "$(grep -o '^--[a-z-]*' <<<"$options")" "$word"
    elif [[ $command == control ]] && ((COMP_CWORD == 3)); then
        _phprof_offer "$("$phprof" help control | sed -n '1{s/.* //; s/|/ /gp}')" "$word"
    fi
    return 0
}

complete -o default -o filenames -F _phprof phprof

# shellcheck shell=bash
# Bash completion for gputrace. It asks the program for its commands, options and finding kinds.

_gputrace_offer() {
    mapfile -t COMPREPLY < <(compgen -P "${3:-}" -W "$1" -- "$2")
}

_gputrace_commands() {
    "$1" --help | sed -n 's/^  \([a-z][a-z-]*\) .*/\1/p'
}

_gputrace_kinds() {
    "$1" explain | sed -n 's/^  \([a-z][a-z-]*\) .*/\1/p'
}

# Prints what an option takes, such as FILE or perfetto|folded, given the command's options.
_gputrace_argument() {
    local short long argument
    while IFS=';' read -r short long argument; do
        if [[ $2 == "$short" || $2 == "$long" ]]; then echo "$argument"; fi
    done <<<"$1"
}

# Where this offers nothing, bash offers file names.
_gputrace() {
    local program=$1 word=$2 previous=$3 command=${COMP_WORDS[1]} options argument i
    COMPREPLY=()
    [[ $program == \~/* ]] && program=$HOME/${program:2}
    if ((COMP_CWORD == 1)) || [[ $command == help ]]; then
        _gputrace_offer "$(_gputrace_commands "$program") --help --version" "$word"
        return
    fi
    options=$("$program" "$command" --help 2>/dev/null |
        sed -En '1,/^options:$/d; s/^ +((-.), )?(--[a-z0-9-]+)( ([^ ]+))?.*/\2;\3;\5/p')

    # From its first operand on, the words of `record` belong to the traced program.
    for ((i = 2; i < COMP_CWORD; i++)); do
        case ${COMP_WORDS[i]} in
        --) break ;;
        =) ((i++)) ;;
        -*) [[ ${COMP_WORDS[i + 1]} != = && $(_gputrace_argument "$options" "${COMP_WORDS[i]}") ]] &&
            ((i++)) ;;
        *) [[ $command == record ]] && return ;;
        esac
    done
    [[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}
    argument=$(_gputrace_argument "$options" "$previous")

    if [[ $argument == KIND* || ($command == explain && $word != -*) ]]; then
        _gputrace_offer "$(_gputrace_kinds "$program")" "${word##*,}" "${word%"${word##*,}"}"
    elif [[ $argument == *\|* ]]; then
        _gputrace_offer "${argument//|/ }" "$word"
    elif [[ $argument ]] || ((i < COMP_CWORD - 1)); then
        return
    elif [[ $word == -* ]]; then
        _gputrace_offer "$(cut -d';' -f2 <<<"$options")" "$word"
    elif [[ $command == record && $word && $word != */* ]]; then
        mapfile -t COMPREPLY < <(compgen -c -- "$word")
    fi
}

complete -o default -F _gputrace gputrace

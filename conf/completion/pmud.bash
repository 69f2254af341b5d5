# shellcheck shell=bash
# Options come from the program's own help, so they are never out of date.

_pmud() {
    # shellcheck disable=SC2034 # _init_completion sets them all
    local cur prev words cword split head='' choices='' pattern=''
    _init_completion -s -n : || return

    case $prev in
    --config | -c | --socket | --history-dir | --serve-file)
        _filedir
        return
        ;;
    --events | -e)
        head=${cur%"${cur##*,}"}
        # The vendor's names come only after a word with a _, as theirs have.
        [[ ${cur#"$head"} != *_* || ${cur#"$head"} == */* ]] || pattern="${cur#"$head"}*"
        choices=$(pmctl list ${pattern:+"$pattern"} 2>/dev/null |
            sed -n '/^Metrics/q; s/^  \([[:alnum:]][[:alnum:]_./:-]*\) .*/\1/p')
        [ -z "$pattern" ] || choices+=" ${choices,,}"
        ;;
    --interval) choices='auto 10ms 100ms 1s' ;;
    --cpus) choices=all ;;
    --listen) choices=none ;;
    *) choices=$("${words[0]}" --help 2>/dev/null | grep -oE '^ +(-., )?--[a-z-]+' | grep -o -- '--.*') ;;
    esac
    mapfile -t COMPREPLY < <(compgen -P "$head" -W "$choices" -- "${cur#"$head"}")
}

complete -F _pmud pmud

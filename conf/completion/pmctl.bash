# shellcheck shell=bash
# Commands and options come from the program's own help, so they are never out of date.

_pmctl_offer() {
    mapfile -t COMPREPLY < <(compgen -W "$1" -- "$cur")
}

# Completes the last item of a list with commas.
_pmctl_offer_item() {
    local head=${cur%"${cur##*,}"}
    mapfile -t COMPREPLY < <(compgen -P "$head" -W "$1" -- "${cur##*,}")
    __ltrim_colon_completions "$cur"
}

_pmctl_first_column() {
    "${words[0]}" "$@" 2>/dev/null | sed -n 's/^  \([[:alnum:]][[:alnum:]_./:-]*\)\( .*\)\?$/\1/p'
}

# The vendor's names are thousands, and each is tried. So they come only after a word with a _, as theirs have.
_pmctl_offer_event() {
    local typed=${cur##*,}
    if [[ $typed == *_* && $typed != */* ]]; then
        _pmctl_offer_item "$(_pmctl_first_column list "$typed*" | sed 'p; s/.*/\L&/')"
    else
        _pmctl_offer_item "$(_pmctl_first_column list)"
    fi
}

_pmctl() {
    # shellcheck disable=SC2034 # _init_completion sets them all
    local cur prev words cword split command='' help i
    _init_completion -s -n : || return

    for ((i = 1; i < cword; i++)); do
        case ${words[i]} in
        --)
            # It counts words as bash splits them, which is also at = and :.
            while [ "${COMP_WORDS[i]}" != -- ]; do ((i++)); done
            _command_offset $((i + 1))
            return
            ;;
        --socket | --file) ((i++)) ;;
        -*) ;;
        *) command=${command:-${words[i]}} ;;
        esac
    done
    help=$("${words[0]}" ${command:+"$command"} --help 2>/dev/null | sed -n '/^Options:/,/^$/p')

    case $prev in
    --socket | --file | --output | -o) _filedir ;;
    --tables) _filedir -d ;;
    --by) _pmctl_offer 'cpu core l3 socket node machine cgroup pod process' ;;
    --view) _pmctl_offer 'cpus heatmap services findings machine' ;;
    --events | --event | -e | --sort) _pmctl_offer_event ;;
    --cgroup) _pmctl_offer "$(find /sys/fs/cgroup -type d -name '*.service' -printf '%f ' 2>/dev/null)" ;;
    --pid | -p) _pids ;;
    *)
        if [[ $prev == -* && $help =~ \ $prev(,\ --[a-z-]+)?\ [A-Z]+\  ]]; then
            return
        elif [[ $cur == -* ]]; then
            _pmctl_offer "$(grep -oE '^ +(-., )?--[a-z-]+' <<<"$help" | grep -o -- '--.*')"
        else
            case $command in
            '' | help) _pmctl_offer "$(_pmctl_first_column --help)" ;;
            explain | add | drop) _pmctl_offer_event ;;
            import-events) _filedir -d ;;
            list) _pmctl_offer 'portable hardware software cache pmu vendor libpfm tracepoint metric profile' ;;
            esac
        fi
        ;;
    esac
}

complete -F _pmctl pmctl

# shellcheck shell=bash
_holdfast() {
    local found word
    COMPREPLY=()
    found=$("$1" complete -- "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null) || compopt -o default
    while IFS= read -r word; do
        [[ -z $word ]] || COMPREPLY+=("$(printf %q "$word")")
    done <<<"$found"
}
complete -F _holdfast holdfast

function __holdfast_complete
    set -l before (commandline -opc)
    set -l current (commandline -ct)
    set -e before[1]
    holdfast complete -- $before "$current" 2>/dev/null
    or __fish_complete_path "$current"
end
complete -c holdfast -f -a '(__holdfast_complete)'

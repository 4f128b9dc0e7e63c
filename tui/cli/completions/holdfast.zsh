#compdef holdfast
local found
if found=$(holdfast complete -- "${(@Q)words[2,CURRENT]}" 2>/dev/null); then
    compadd -- ${(f)found}
else
    _files
fi

#include "tui/screens/workbench/words.h"

#include "engine/base/buf.h"
#include "engine/base/mem.h"

int words_split(const char *line, struct strv *words)
{
    AUTO_BUF struct buf word = { 0 };
    bool in_word = false, needs_shell = false;
    char quote = 0;
    for (const char *at = line; *at; at++) {
        if (!quote && (*at == ' ' || *at == '\t')) {
            if (in_word)
                strv_add_owned(words, buf_take(&word));
            in_word = false;
            continue;
        }
        if (*at == quote) {
            quote = 0;
        } else if (!quote && (*at == '\'' || *at == '"')) {
            quote = *at;
        } else if (*at == '\\' && at[1] && (!quote || (quote == '"' && strchr("\"\\$`", at[1])))) {
            buf_add_char(&word, *++at);
        } else {
            needs_shell |= quote != '\'' && strchr(quote ? "$`" : "$`|&;<>()*", *at);
            needs_shell |= !quote && ((*at == '~' && !in_word) || (*at == '=' && !words->count));
            buf_add_char(&word, *at);
        }
        in_word = true;
    }
    if (in_word)
        strv_add_owned(words, buf_take(&word));
    return quote ? -EINVAL : needs_shell;
}

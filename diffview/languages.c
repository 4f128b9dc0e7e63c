/* The languages that get syntax colours. */
#include "diffview/languages.h"

/* clang-format off */
#define LINE_COMMENT(open) { open, NULL, REGION_COMMENT }
#define BLOCK_COMMENT(open, close) { open, close, REGION_COMMENT | REGION_MULTILINE }
#define HASH_COMMENT { "#", NULL, REGION_COMMENT | REGION_AFTER_SPACE }
#define C_COMMENTS LINE_COMMENT("//"), BLOCK_COMMENT("/*", "*/")
#define STRING(quote) { quote, quote, REGION_ESCAPES }
#define LONG_STRING(quote) { quote, quote, REGION_ESCAPES | REGION_MULTILINE }
#define CLOSED_STRING(quote) { quote, quote, REGION_ESCAPES | REGION_MUST_CLOSE }
#define CHARACTER { "'", "'", REGION_ESCAPES | REGION_CHARACTER }
/* clang-format on */

#define CODE (LANGUAGE_CALLS | LANGUAGE_CAPITAL_TYPES)

#define C_KEYWORDS                                                                                 \
    " NULL _Alignas _Atomic _Generic _Static_assert _Thread_local alignof asm auto break case"     \
    " const constexpr continue default do else enum extern false for goto if inline nullptr"       \
    " register restrict return sizeof static static_assert struct switch true typedef typeof"      \
    " union volatile while "
#define C_TYPES                                                                                    \
    " bool char double float int int16_t int32_t int64_t int8_t intptr_t long off_t ptrdiff_t"     \
    " short signed size_t ssize_t u16 u32 u64 u8 uint16_t uint32_t uint64_t uint8_t uintptr_t"     \
    " unsigned void wchar_t "

const struct syntax_language syntax_languages[] = {
    { .names = " .c .h ",
      .keywords = C_KEYWORDS,
      .types = C_TYPES,
      .sigils = "#",
      .flags = LANGUAGE_CALLS,
      .regions = { C_COMMENTS, STRING("\""), CHARACTER } },
    { .names = " .cc .cpp .cxx .hh .hpp .hxx .cu .m .mm .ino ",
      .keywords = C_KEYWORDS "catch class co_await co_return co_yield concept decltype delete"
                             " explicit final friend mutable namespace new noexcept operator"
                             " override private protected public requires template this throw try"
                             " typename using virtual ",
      .types = C_TYPES,
      .sigils = "#",
      .flags = CODE,
      .regions = { C_COMMENTS, STRING("\""), CHARACTER } },
    { .names = " .py .pyi .bzl BUILD SConstruct ",
      .interpreters = " python pypy ",
      .keywords = " False None True and as assert async await break case class continue def del"
                  " elif else except finally for from global if import in is lambda match nonlocal"
                  " not or pass raise return self try while with yield ",
      .types = " bool bytes dict float int list object set str tuple ",
      .sigils = "@",
      .flags = CODE,
      .regions = { LINE_COMMENT("#"), LONG_STRING("\"\"\""), LONG_STRING("'''"), STRING("\""),
                   STRING("'") } },
    { .names = " .js .jsx .mjs .cjs .ts .tsx .mts .cts .vue .svelte ",
      .interpreters = " node deno bun ",
      .keywords = " abstract as async await break case catch class const continue declare default"
                  " delete do else enum export extends false finally for from function if"
                  " implements import in instanceof interface keyof let namespace new null of"
                  " private protected public readonly return satisfies static super switch this"
                  " throw true try type typeof undefined var void while yield ",
      .types = " any bigint boolean never number object string symbol unknown ",
      .sigils = "@",
      .flags = CODE,
      .regions = { C_COMMENTS, LONG_STRING("`"), CLOSED_STRING("\""), CLOSED_STRING("'") } },
    { .names = " .go ",
      .keywords = " break case chan const continue default defer else fallthrough false for func"
                  " go goto if import interface iota map nil package range return select struct"
                  " switch true type var ",
      .types = " any bool byte error float32 float64 int int16 int32 int64 int8 rune string uint"
               " uint16 uint32 uint64 uint8 uintptr ",
      .flags = LANGUAGE_CALLS,
      .regions = { C_COMMENTS, { "`", "`", REGION_MULTILINE }, STRING("\""), CHARACTER } },
    { .names = " .rs ",
      .keywords = " as async await break const continue crate dyn else enum extern false fn for if"
                  " impl in let loop match mod move mut pub ref return self static struct super"
                  " trait true type unsafe use where while ",
      .types = " bool char f32 f64 i128 i16 i32 i64 i8 isize str u128 u16 u32 u64 u8 usize ",
      .flags = CODE,
      .regions = { C_COMMENTS,
                   { "r#\"", "\"#", REGION_MULTILINE },
                   LONG_STRING("\""),
                   CHARACTER } },
    { .names = " .java .kt .kts .scala .groovy .gradle .cs .dart ",
      .keywords = " abstract async await break case catch class companion const continue def"
                  " default do else enum extends false final finally for foreach fun if implements"
                  " import in instanceof interface internal is namespace new null object override"
                  " package private protected public readonly record return sealed static struct"
                  " super suspend switch synchronized this throw throws trait true try using val"
                  " var virtual volatile when while yield ",
      .types = " bool boolean byte char decimal double float int long short string void ",
      .sigils = "@",
      .flags = CODE,
      .regions = { C_COMMENTS, LONG_STRING("\"\"\""), STRING("\""), CLOSED_STRING("'") } },
    { .names = " .swift .zig ",
      .keywords = " as async await break case catch class comptime const continue default defer do"
                  " else enum errdefer extension false fn for func guard if import in init let nil"
                  " null orelse private protocol pub public return self static struct switch test"
                  " throw throws true try undefined union var where while ",
      .types = " bool f32 f64 i32 i64 u16 u32 u64 u8 usize void ",
      .sigils = "@#",
      .flags = CODE,
      .regions = { C_COMMENTS, LONG_STRING("\"\"\""), STRING("\""), CHARACTER } },
    { .names = " .rb .rake .gemspec .ex .exs Gemfile Rakefile ",
      .interpreters = " ruby elixir ",
      .keywords = " alias and begin break case class cond def defmodule defp do else elsif end"
                  " ensure false fn for if import in module next nil not or raise require rescue"
                  " return self super then true unless until use when while with yield ",
      .sigils = "@$",
      .flags = CODE,
      .regions = { LINE_COMMENT("#"), STRING("\""), CLOSED_STRING("'") } },
    { .names = " .php .pl .pm ",
      .interpreters = " php perl ",
      .keywords = " array as break case catch class const continue echo else elseif elsif extends"
                  " false finally fn for foreach function if implements interface last match my"
                  " namespace new next null our package private protected public require return"
                  " static sub switch throw trait true try unless use while ",
      .sigils = "$@",
      .flags = CODE,
      .regions = { C_COMMENTS, HASH_COMMENT, STRING("\""), CLOSED_STRING("'") } },
    { .names = " .lua ",
      .interpreters = " lua luajit ",
      .keywords = " and break do else elseif end false for function goto if in local nil not or"
                  " repeat return then true until while ",
      .flags = LANGUAGE_CALLS,
      .regions = { BLOCK_COMMENT("--[[", "]]"),
                   LINE_COMMENT("--"),
                   { "[[", "]]", REGION_MULTILINE },
                   STRING("\""),
                   STRING("'") } },
    { .names = " .sh .bash .zsh .fish .envrc .bashrc .zshrc .profile ",
      .interpreters = " sh bash dash zsh ksh fish ",
      .keywords = " break case continue declare do done elif else esac eval exec exit export fi"
                  " for function if in local readonly return set shift source then trap unset"
                  " until while ",
      .sigils = "$",
      .flags = LANGUAGE_CALLS | LANGUAGE_DASHED_WORDS,
      .regions = { HASH_COMMENT, STRING("\""), { "'", "'", REGION_MUST_CLOSE } } },
    { .names = " .mk .cmake Makefile makefile GNUmakefile CMakeLists.txt meson.build ",
      .keywords = " define else elseif endef endforeach endfunction endif export foreach function"
                  " if ifdef ifeq ifndef ifneq include override ",
      .sigils = "$",
      .flags = LANGUAGE_CALLS | LANGUAGE_KEYS | LANGUAGE_DASHED_WORDS,
      .regions = { LINE_COMMENT("#"), CLOSED_STRING("\""), CLOSED_STRING("'") } },
    { .names = " .dockerfile Dockerfile Containerfile ",
      .keywords = " ADD ARG AS CMD COPY ENTRYPOINT ENV EXPOSE FROM HEALTHCHECK LABEL RUN SHELL"
                  " USER VOLUME WORKDIR ",
      .sigils = "$",
      .flags = LANGUAGE_DASHED_WORDS,
      .regions = { HASH_COMMENT, CLOSED_STRING("\""), CLOSED_STRING("'") } },
    { .names = " .sql ",
      .keywords = " add all alter and as asc begin between by case column commit constraint create"
                  " default delete desc distinct drop else end exists foreign from group having if"
                  " in index inner insert into is join key left like limit not null on or order"
                  " primary references returning select set table then union unique update values"
                  " view when where with ",
      .types = " bigint blob boolean date int integer jsonb numeric real serial text timestamp"
               " uuid varchar ",
      .flags = LANGUAGE_CALLS | LANGUAGE_ANY_CASE,
      .regions = { LINE_COMMENT("--"), BLOCK_COMMENT("/*", "*/"), { "'", "'", 0 } } },
    { .names = " .json .jsonc .json5 .jsonl .ipynb ",
      .keywords = " false null true ",
      .flags = LANGUAGE_KEYS,
      .regions = { C_COMMENTS, STRING("\"") } },
    { .names = " .yaml .yml .toml .ini .cfg .conf .properties .env .tf .nix .lock .service"
               " .gitignore .gitconfig .editorconfig ",
      .keywords = " false null true ",
      .sigils = "$",
      .flags = LANGUAGE_KEYS | LANGUAGE_DASHED_WORDS,
      .regions = { HASH_COMMENT, CLOSED_STRING("\""), CLOSED_STRING("'") } },
    { .names = " .css .scss .less ",
      .keywords = " auto important inherit none ",
      .sigils = "@$#",
      .flags = LANGUAGE_CALLS | LANGUAGE_KEYS | LANGUAGE_DASHED_WORDS,
      .regions = { BLOCK_COMMENT("/*", "*/"), STRING("\""), STRING("'") } },
    { .names = " .html .htm .xml .svg .xsl .plist .csproj ",
      .sigils = "&",
      .flags = LANGUAGE_TAGS | LANGUAGE_DASHED_WORDS,
      .regions = { BLOCK_COMMENT("<!--", "-->"), { "\"", "\"", REGION_MUST_CLOSE } } },
    { .names = " .md .markdown .mdx ",
      .flags = LANGUAGE_HEADINGS,
      .regions = { BLOCK_COMMENT("<!--", "-->"),
                   { "```", "```", REGION_MULTILINE },
                   { "`", "`", REGION_MUST_CLOSE } } },
};

const size_t syntax_language_count = sizeof syntax_languages / sizeof syntax_languages[0];

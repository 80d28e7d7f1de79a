"""Regexes for *codes*: placeholders, paths and other text that must not be translated.

They are in the regex module's verbose syntax, and the first alternative that matches wins. Each
repetition is possessive or bounded, or begins only where a word does, so a search is linear.

>>> [sort_of(code) for code in ("%(name)s", "--all", "H1N1", "/etc/fstab")]
['placeholder', 'option', 'name', 'code']
>>> is_unnumbered("%5.2f"), is_unnumbered("%2$s")
(True, False)
"""

import regex

from dsmt.text.tokens import UNSPACED

LETTER = r"[\p{LC}\u0300-\u036f]"  # of an alphabet with capitals, in which codes are written
ALNUM = r"[\p{LC}\u0300-\u036f\d]"
_WORD = r"[\p{LC}\u0300-\u036f\d_]"
_START = rf"(?<!{_WORD})"
_OPENED = r"""(?<![^\s(\[{"'`«»“„‘>*])"""  # after white space, or what may open a phrase
_BRACES = r"\{(?:[^{}\n]|\{[^{}\n]{0,100}\}){0,300}+\}"

# A path or URL holds brackets only in pairs, and leaves a sentence its last punctuation.
_NEVER_IN_URL = rf"""\s<>"“”«»`(){{}}\p{{Cf}}\u3000-\u303f\uff00-\uffef{UNSPACED}"""
_PAIRED = rf"\([^{_NEVER_IN_URL}]{{0,100}}+\) | \{{\{{?[^{_NEVER_IN_URL}]{{0,100}}+\}}\}}?"
_UNSPACED_NAME = rf"(?<=/){UNSPACED}{{1,30}}+(?=/|\.[a-z])"
_IN_URL = rf"(?: [^{_NEVER_IN_URL}] | {_PAIRED} | {_UNSPACED_NAME} )"
_IN_PATH = rf"(?: (?!['„‘’‹›\[\],;:|]|&\#?\w{{2,8}};) {_IN_URL} )"
_PATH = rf"(?: {_IN_PATH}{{1,500}} (?<![.!?…]|\*\*|[^/.]\*|~~) )"

_WIDTH = r"(?:\d{1,4}|\*(?:\d{1,2}\$)?)"
_TYPE = r"(?:(?:hh|ll|I64|I32|[hlLqjzZt])[diouxX]|[lL][aAceEfFgGs]|[a-zA-Z@])"
_CONVERSION = rf"{_WIDTH}?(?:\.{_WIDTH}?)?{_TYPE}"
_PRINTF = rf"""
    (?! (?<=\d)%[-']?\p{{L}}{{2}} ) %[-+\#0'_^:]{{0,5}} {_CONVERSION}     # %-5.2f, but not 5%off
  | %[-+\#0']{{0,5}} \d{{0,4}} (?: <PRI\w{{2,10}}> | \[\^?[^\s\]]{{1,30}}\] )   # %<PRIu64>, %[^,]
  | (?<!\d\s?) %[-+\#0]{{0,4}} [\ ,(<]{{1,2}} [-+\#0]{{0,4}}              # % d and Java's %,d
        (?=[\d.*]*+[hl]{{0,2}}(?:[diefgEG]|(?<=<)s)(?![\p{{LC}}'’>])) {_CONVERSION}
"""
_VARIABLE = r"%(?:[A-Z][A-Z_\d]{1,40}|[a-zA-Z_]{2,40}|\d)%(?![a-zA-Z%\d.])"  # %PATH%, %1%
_PLACEHOLDER = rf"""
    %% | %\#@\w++@ | {_VARIABLE} | %(?:[A-Z][A-Z_\d]{{2,40}}|[a-z_]{{3,40}})%(?=\.)
  | %(?:\d{{1,2}}\$|\([^()\n]{{1,60}}\)|<\w{{1,40}}>(?<!PRI\w++>))        # %2$s, %(n)d, %<n>d
        [-+\#0',(\ ]{{0,5}} {_CONVERSION}
  | %\d{{1,2}}\$<PRI\w{{2,10}}> | %<(?!PRI)\w{{1,40}}> | {_PRINTF}
  | %L?[1-9](?![.,]?\d)                                                   # %1, but not %50
  | [%$\#@]{_BRACES} | \{{\{{\{{?[^{{}}\n]{{0,300}}+\}}\}}\}}?            # ${{x}}, {{{{ x }}}}
  | (?=\{{\s?[\w.\[\]$@\#*-]{{0,100}}+(?:\ \w++)?\s?[,:!|}}]) {_BRACES}   # {{0}}, {{name:>8}}
  | [$\\]\((?:[^()\n]|\([^()\n]{{0,100}}\)){{1,300}}+\)                   # $(pwd), \(name)
  | \$[A-Za-z_][A-Za-z_\d]*+(?:\$(?!\w)|(?:(?:->|::){_WORD}++)*+)              # $name, $a->b
  | \$[@?\#*!$] | (?<!\p{{L}})\$\d(?![.,]?\d)                             # $1, but not $15
  | \[\[[\w.]{{1,60}}\]\] | <%[^\n]{{0,300}}?%>                           # [[x]], <%= x %>
  | {_START}__{ALNUM}++__(?!{_WORD}) | {_OPENED}:[a-z_]{{2,40}}+(?!{_WORD})   # __x__, :name
"""
_PLACEHOLDER_IN_NAME = rf"""
    (?:{_OPENED}--?)? (?:{_PLACEHOLDER})                                  # -%c
    (?: /(?=\p{{LC}}){_PATH} | \.[a-z]{ALNUM}*+ )*                        # %s/a.conf
"""
_OPTION = rf"""
    (?<![[\p{{L}}\p{{M}}\d\-)\]}}%.!?”]--{UNSPACED}] | [{ALNUM}}}][_'’"»«“`*] | </\w*> | />)
    (?! ^-\p{{Lu}}\p{{Ll}}++(?!\s\s|=|$) )                                # not a dialogue's -Hola
    (?: --(?:[\[(]no-?[\])])?[A-Za-z\d] | -[A-Za-z](?:/{_PATH})? )        # --[no-]x, -I/usr
    (?:-?[A-Za-z\d_]|\.[a-z])*+ (?!{LETTER})
    (?: \[=[^\s\]]{{1,100}}\]                                             # its value
      | =(?:<[^<>\n]{{1,60}}>|"[^"\n]{{0,100}}"|(?:[,:]?{_PATH})*+) )?
"""
_URL = rf"""
    {_START} (?:[a-zA-Z][a-zA-Z\d+]{{1,15}}://|www\.|mailto:)
    {_IN_URL}{{0,2000}} (?<![.,;:!?'’\]*_…])
"""
_EMAIL = rf"(?<![{_WORD}.+%-]) [{_WORD}.+%-]++ @ {ALNUM}++ (?:[.-]{ALNUM}++)*+"
_BACKSLASHED = rf"""
    {_START} [A-Za-z]:\\ (?:(?:[\w.()-]++\ ?){{1,4}}+\\)*+ {_PATH}?       # C:\Program Files\x
  | {_START} (?:\\|\.{{1,2}}|{_WORD}++(?!\\[nrt\\"'])) \\ {_PATH}         # \\host\x, dir\file
  | \\(?:[A-Za-z]++|[0-7]{{1,3}}|[\\"'])                                  # \section, \033
"""
_SLASHED = rf"""
    (?<![\w/)\]<.%;]) (?:~{_WORD}*+|\.{{1,2}})? / (?=[\p{{LC}}._%{{$*]) {_PATH}   # /tmp, ~/x
  | {_START} (?<![./-]) (?=\p{{LC}}|_) (?:[A-Za-z\d_.-]++/){{2}} {_PATH}?         # src/main/java
"""
_DOTTED = rf"""
    {_START} (?<![./-]) (?!(?:\p{{L}}{{1,2}}\.){{2}})                     # but not e.g.
    (?:{_WORD}++[-/.]){{0,20}}? {_WORD}++
    (?: (?:\.(?:[a-z][a-z\d]*+|(?<=\p{{Ll}}\.)[A-Z]{{2,4}}+)(?!{_WORD})(?!\.?-))++   # main.c
        (?:\.{LETTER}{_WORD}++)*+                                         # java.io.File
      | (?<=\p{{L}}{{2}}) (?:\.\p{{Lu}}\p{{Ll}}{_WORD}++){{2,}}+ )        # System.Text.Encoding
    (?::\d++)? (?:/{_PATH}?)?
  | {_OPENED} \*?\.[a-z]{_WORD}*+ (?:[./]{_WORD}++)*+                     # .java, *.txt
"""
_IDENTIFIER = rf"""
    {_START} (?: _*+{ALNUM}++ (?:(?:_++|::|->){ALNUM}++)++ _*+ (?:\(\))?  # file_name, a::b
               | {_WORD}++\(\) | _++{ALNUM}++                             # open(), _exit
               | {LETTER}{_WORD}*+ = (?!=) {_PATH}                        # key=value
               | [A-Z](?:\+\+|\#)(?!{_WORD}) )                            # C++
  | {_OPENED} [@\#] \p{{L}} [\w--{UNSPACED}]*+                            # @user
"""
_ACCENTS = "acute|grave|uml|circ|tilde|cedil|ring|slash|lig"
_ENTITY = rf"""
    {_START} {ALNUM}*+ (?:&(?:amp|\p{{L}}{{1,2}}(?:{_ACCENTS}));{ALNUM}*+)++   # R&amp;D
  | {_START} {LETTER}++ &(?:apos|rsquo|\#39); {LETTER}++
  | &(?:[A-Za-z][A-Za-z\d]{{1,31}}|\#\d{{1,7}}|\#[xX][\da-fA-F]{{1,6}});
"""
_SPAN = r"""
    (?<!`) (?: ```(?s:.){1,5000}?``` | ``(?:[^`]|`(?!`)){1,2000}+`` )
  | (?<![`\p{LC}]) `[^`]{1,2000}+ (?<![\s(\[,]|'[/|-]) ` (?![`%\d]|\p{LC}{2})   # not `a' or `b'
  | <(?P<verbatim>(?i:code|kbd|samp|var|tt|pre|script|style))\b[^<>]{0,500}>
        (?s:(?!<(?P=verbatim)).)*? </(?P=verbatim)>
  | <!--(?s:(?!<!--).)*?--> | <\?[^<>]{1,500}\?> | <!\[CDATA\[[^\]]{0,2000}\]\]>
  | <[^\s<>@]{1,100}@[^\s<>]{1,100}> | <[a-z]{2,10}://[^\s<>]{1,2000}>          # <me@example.org>
  | \([&_][A-Z\d]\)                                                             # the (&O) of a menu
"""
_TRAILING_WORD = rf"(?<=\p{{Lu}}[^\s]{{1,30}}) \p{{Lu}}?\p{{Ll}}{{3,}}+(?!{ALNUM})"
_NAME = rf"""
    (?<!{ALNUM}) (?! (?<=\d\s)\p{{Ll}}{{1,3}}-\d )                        # not 5 mg-10 mg
    (?: (?:{LETTER}++[-‐‑]){{0,4}}+ {LETTER}*+ (?<=[\p{{LC}}\p{{M}}][-‐‑]?) \d    # COVID-19
      | \d++ (?![eE]\d)                                                   # 5G, not 21st or 32-Bit
        (?=-?(?:{LETTER}++\d|\p{{Lu}}(?!\p{{Ll}}{{2}})|\p{{Ll}}++\p{{Lu}})) )
    (?: {ALNUM}++ | \.(?=[\d\p{{Ll}}])
      | [-‐‑](?={ALNUM}) (?!{_TRAILING_WORD}) )*+                         # not COVID-19-related
"""


def either(*patterns: str) -> str:
    return "|".join(f"(?:{pattern}\n)" for pattern in patterns)


_ADDRESS = either(_URL, _EMAIL, _BACKSLASHED, _SLASHED, _DOTTED)
CODES = f"(?P<code>{either(_SPAN, _ENTITY, _PLACEHOLDER_IN_NAME, _OPTION, _ADDRESS)})"
NAMES = f"(?P<name>{either(_IDENTIFIER, _NAME)})"  # matched after Markdown and accelerators

FLAGS = regex.VERBOSE | regex.V1
_UNNUMBERED = regex.compile(
    either(rf"(?:%%|%L\d|{_VARIABLE})(*SKIP)(*FAIL)", _PRINTF, r"\{(?:[:!][^{}\n]{0,30})?\}"),
    FLAGS,
)
_SORTS = regex.compile(
    rf"(?P<placeholder>[%${{]|\#\{{|\#$) | (?P<option>-) | (?P<name>{_NAME}$) | (?P<code>)", FLAGS
)


def is_unnumbered(code: str) -> bool:
    """Whether it takes the next argument of its format, as ``%s`` and ``{}`` do."""
    return bool(_UNNUMBERED.search(code))


def sort_of(code: str) -> str:
    """``placeholder``, ``option``, ``name`` or, for any other, ``code``."""
    match = _SORTS.match(code)
    assert match
    return str(match.lastgroup)

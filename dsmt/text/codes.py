"""The patterns of codes: text that a program reads, and that must come out as it went in.

They are in the regex module's verbose syntax. Each repetition is possessive or bounded, and begins
only where a word does, so that a search takes linear time.
"""

import regex

from dsmt.text.tokens import UNSPACED

LETTER = r"[\p{LC}\u0300-\u036f]"  # of an alphabet with capitals, in which codes are written
ALNUM = r"[\p{LC}\u0300-\u036f\d]"
_WORD = r"[\p{LC}\u0300-\u036f\d_]"
_START = rf"(?<!{_WORD})"
_OPENED = r"""(?<![^\s(\["'`«»“„‘>])"""  # after white space, or what may open a phrase
_IN_PATH = rf"""[^\s<>"'`«»“”„‘’‹›()\[\],;:|\p{{Cf}}\u3000-\u303f\uff00-\uffef{UNSPACED}]"""
_PATH_REST = rf"(?:{_IN_PATH}{{0,500}}(?![.!?…]){_IN_PATH})"  # it leaves a sentence its stop
_IN_URL = rf"""[^\s<>"“”«»`()\p{{Cf}}\u3000-\u303f\uff00-\uffef{UNSPACED}]"""
_BRACES = r"\{(?:[^{}\n]|\{[^{}\n]{0,100}\}){0,300}+\}"

_ARGUMENT = r"(?:\d{1,4}|\*(?:\d{1,2}\$)?)"
_TYPE = r"(?:(?:hh|ll|I64|I32|[hlLqjzZt])[diouxX]|[lL][aAceEfFgGs]|[a-zA-Z@])"
_CONVERSION = rf"{_ARGUMENT}?(?:\.{_ARGUMENT}?)?{_TYPE}"
# In "5%off" and "100 % de", the sign is a percentage's.
_PRINTF = rf"""
    (?! (?<=\d)%[-']?\p{{L}}{{2}} ) %[-+\#0'_^:]{{0,5}} {_CONVERSION}
  | %[-+\#0']{{0,5}} \d{{0,4}} (?: <PRI\w{{2,10}}> | \[\^?[^\s\]]{{1,30}}\] )
  | (?<!\d\s?) %[-+\#0]{{0,4}}\ [-+\#0]{{0,4}}  # the space flag
        (?=[\d.*]*+[hl]{{0,2}}[diefgEG](?![\p{{LC}}'’])) {_CONVERSION}
"""
_UNNUMBERED = rf"{_PRINTF} | \{{(?:[:!][^{{}}\n]{{0,30}})?\}}"

_PLACEHOLDER = rf"""
    %% | %\#@\w++@ | %(?:[A-Z][A-Z_\d]{{2,40}}|[a-zA-Z_]{{4,40}}|\d)%(?![a-zA-Z%])
  | %(?:\d{{1,2}}\$|\([^()\n]{{1,60}}\)|<\w{{1,40}}>(?<!PRI\w++>)) [-+\#0'\ ]{{0,5}} {_CONVERSION}
  | %\d{{1,2}}\$<PRI\w{{2,10}}> | %<\w{{1,40}}>                      # printf, Python and Ruby
  | {_PRINTF}
  | %L?[1-9](?![.,]?\d)                                              # Qt
  | [%$\#@]{_BRACES} | \{{\{{\{{?[^{{}}\n]{{0,300}}+\}}\}}\}}?       # Ruby, shell, mustache
  | (?=\{{\s?[\w.\[\]$@\#*-]{{0,100}}+\s?[,:!|}}]) {_BRACES}         # Python, Java and .NET
  | \$\((?:[^()\n]|\([^()\n]{{0,100}}\)){{1,300}}+\)
  | \$(?:[A-Za-z_][A-Za-z_\d]*+(?:\$(?!\w))?|[@?\#*!$]) | (?<!\p{{L}})\$\d(?![.,]?\d)
  | {_START}__{ALNUM}++__(?!{_WORD})
  | \[\[[\w.]{{1,60}}\]\] | <%[^\n]{{0,300}}?%> | {_OPENED}:[a-z_]{{2,40}}+(?!{_WORD})
"""
_OPTION = rf"""
    (?<![[\p{{L}}\p{{M}}\d\-)\]}}%.!?”]--{UNSPACED}] | [{ALNUM}}}][_'’"»«“`*] | </\w*> | />)
    (?! ^-\p{{Lu}}\p{{Ll}}++(?!\s\s|=|$) )  # not a dialogue's dash
    (?: --(?:\[no-?\])?[A-Za-z\d] | -[A-Za-z] ) (?:-?[A-Za-z\d_]|\.[a-z])*+ (?!{LETTER})
    (?: \[=[^\s\]]{{1,100}}\] | =(?:<[^<>\n]{{1,60}}>|"[^"\n]{{0,100}}"|(?:[,:]?{_PATH_REST})*+) )?
"""
_ADDRESS = rf"""
    {_START} (?:[a-zA-Z][a-zA-Z\d+]{{1,15}}://|www\.|mailto:)
        (?:{_IN_URL}|\({_IN_URL}{{0,100}}\)){{0,2000}} (?<![.,;:!?'’\]*_…])
  | (?<![{_WORD}.+%-]) [{_WORD}.+%-]++ @ {ALNUM}++ (?:[.-]{ALNUM}++)*+
  | {_START} [A-Za-z]:\\ (?:(?:[\w.()-]++\ ?){{1,4}}+\\)*+ {_PATH_REST}?        # Windows
  | {_START} (?:\\|\.{{1,2}}|{_WORD}++(?!\\[nrt\\"'])) \\ {_PATH_REST}
  | (?<=\S)\\[nrt] | \\(?:[nrt](?![a-z])|[A-Za-z]++|[0-7]{{1,3}}|[\\"'])        # escapes and TeX
  | (?<![\w/)\]<.%*]) (?:~|\.{{1,2}})? / (?=[\p{{LC}}._%{{$*]) {_PATH_REST}
  | {_START} (?<![./-]) (?=\p{{LC}}|_) (?:[A-Za-z\d_.-]++/){{2}} {_PATH_REST}?
  | {_START} (?<![./-]) (?!(?:\p{{L}}{{1,2}}\.){{2}}) (?:{_WORD}++[-/.]){{0,20}}? {_WORD}++
        (?:\.[a-z][a-z\d]*+(?!{_WORD})(?!\.?-))++ (?::\d++)? (?:/{_PATH_REST}?)?  # a file or a host
  | {_OPENED} \*?\.[a-z]{_WORD}*+ (?:[./]{_WORD}++)*+
"""
_IDENTIFIER = rf"""
    {_START} (?: _*+{ALNUM}++ (?:(?:_++|::|->){ALNUM}++)++ _*+ (?:\(\))? | {_WORD}++\(\)
               | {LETTER}{_WORD}*+ = (?!=) {_PATH_REST} | [A-Z](?:\+\+|\#)(?!{_WORD}) )
  | {_OPENED} [@\#] \p{{L}} [\w--{UNSPACED}]*+
"""
_ACCENTS = "acute|grave|uml|circ|tilde|cedil|ring|slash|lig"
_ENTITY = rf"""
    {_START} {ALNUM}*+ (?:&(?:amp|\p{{L}}{{1,2}}(?:{_ACCENTS}));{ALNUM}*+)++  # within a word
  | &(?:[A-Za-z][A-Za-z\d]{{1,31}}|\#\d{{1,7}}|\#[xX][\da-fA-F]{{1,6}});
"""
_SPAN = r"""
    (?<!`) (?: ```(?s:.){1,5000}?``` | ``(?:[^`]|`(?!`)){1,2000}+`` )
  | (?<!`) `[^`]{1,2000}+ (?<![\s(\[,]|'[/|-]) ` (?![`%\p{LC}\d])  # but not `this' and `that'
  | <(?P<verbatim>(?i:code|kbd|samp|var|tt|pre|script|style))\b[^<>]{0,500}>
        (?s:(?!<(?P=verbatim)).)*? </(?P=verbatim)>
  | <!--(?s:(?!<!--).)*?--> | <\?[^<>]{1,500}\?> | <!\[CDATA\[[^\]]{0,2000}\]\]>
  | <[^\s<>@]{1,100}@[^\s<>]{1,100}> | <[a-z]{2,10}://[^\s<>]{1,2000}> | \([&_][A-Z\d]\)
"""
# "COVID-19" and "5G"; but "COVID-19-related", "21st" and "32-Bit" end in words to translate.
_NAME_REST = rf"""
    (?: {ALNUM}++ | (?:\.(?=[\d\p{{Ll}}])|[-‐‑](?={ALNUM})
                      (?! (?<=\p{{Lu}}[^\s]{{1,30}}) \p{{Lu}}?\p{{Ll}}{{3,}}+(?!{ALNUM}) )) )*+
"""
_NAME = rf"""
    (?<!{ALNUM}) (?: (?:{LETTER}++[-‐‑]){{0,4}}+ {LETTER}*+ (?<=[\p{{LC}}\p{{M}}][-‐‑]?) \d
                   | \d++ (?=-?(?:{LETTER}++\d|\p{{Lu}}(?!\p{{Ll}}{{2}})|\p{{Ll}}++\p{{Lu}}))
                          (?![eE]\d) )
    {_NAME_REST}
"""
CODES = rf"""
    (?P<span> {_SPAN} ) | (?P<entity> {_ENTITY} )
  | (?P<placeholder> (?:{_OPENED}--?)? (?:{_PLACEHOLDER})
                     (?:/(?=\p{{LC}}){_PATH_REST}|\.[a-z]{ALNUM}*+)* )
  | (?P<option> {_OPTION} ) | (?P<address> {_ADDRESS} )
"""
IDENTIFIERS = rf"(?P<identifier> {_IDENTIFIER} ) | (?P<name> {_NAME} | {_START}_++{ALNUM}++ )"

_FLAGS = regex.VERBOSE | regex.V1
_IS_UNNUMBERED = regex.compile(
    rf"(?:%%|%L\d|%\w{{3,40}}%(?!\w))(*SKIP)(*FAIL) | {_UNNUMBERED}", _FLAGS
)
_SORTS = regex.compile(
    rf"(?P<placeholder>[%${{]|\#\{{|\#$) | (?P<option>-) | (?P<name>{_NAME}$) | (?P<code>)", _FLAGS
)


def is_unnumbered(code: str) -> bool:
    """Whether it takes the next argument of its format, as ``%s`` and ``{}`` do."""
    return bool(_IS_UNNUMBERED.search(code))


def sort_of(code: str) -> str:
    """``placeholder``, ``option``, ``name`` or, for any other, ``code``."""
    match = _SORTS.match(code)
    assert match
    return str(match.lastgroup)

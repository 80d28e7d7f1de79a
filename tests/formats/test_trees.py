import sys
from types import SimpleNamespace

import pytest

from dsmt.core.errors import DsmtError
from dsmt.corpora.toy import toy_corpus
from dsmt.corpora.toy_trees import parse_english, parse_source
from dsmt.features.templates import parse_template
from dsmt.features.tree_views import read_view
from dsmt.formats.conllu import read_trees, write_trees
from dsmt.formats.parsers import open_parser
from dsmt.text.language import Language
from dsmt.text.tokens import MARKUP
from dsmt.text.trees import ROOT, Word, depths

TREEBANK = """# text = Er geht zum Bahnhof.
1 Er er PRON PPER _ 2 nsubj _ _
2 geht gehen VERB VVFIN _ 0 root _ _
3-4 zum _ _ _ _ _ _ _ _
3 zu zu ADP APPR _ 5 case _ _
4 dem der DET ART _ 5 det _ _
5 Bahnhof Bahnhof NOUN NN _ 2 obl _ SpaceAfter=No
6 . . PUNCT $. _ 2 punct _ _

1-2 Don't _ _ _ _ _ _ _ _
1 Do do _ VBP _ 3 aux _ _
2 n't not _ RB _ 3 advmod _ _
3 go go _ VB _ 0 root _ _
3.1 went go _ VB _ _ _ _ _
4 New_York New_York _ NNP _ 3 obl _ _
""".replace(" ", "\t").replace("New_York", "New York")


@pytest.fixture
def treebank(tmp_path):
    (tmp_path / "a.conllu").write_text(TREEBANK, "utf-8")
    return tmp_path / "a.conllu"


def over_tokens(parser, line, tokenized=False):
    language, _ = Language.learn([line], tokenized)
    tokens = [token for token in language.tokens(line) if token.kind not in MARKUP]
    tree = parser.line(line, language).over([t.text for t in tokens], [t[2:4] for t in tokens])
    return [(word.form, word.head, word.relation) for word in tree]


def test_reading_ranges_empty_nodes_and_either_tag(treebank, tmp_path):
    german, english = read_trees(treebank)
    assert german[2:4] == (
        ("zum", "der", "DET", 3, "det"),
        ("Bahnhof", "Bahnhof", "NOUN", 1, "obl"),
    )
    assert [(word.form, word.tag, word.head) for word in english] == [
        *[("Do", "VBP", 2), ("n't", "RB", 2), ("go", "VB", ROOT), ("New York", "NNP", 2)]
    ]
    write_trees(tmp_path / "b.conllu.gz", [german, english])
    assert list(read_trees(tmp_path / "b.conllu.gz")) == [german, english]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("\t2\tnsubj", "\t9\tnsubj", "tree at line 2: the head of 'Er' is not in the sentence"),
        ("VVFIN\t_\t0", "VVFIN\t_\t1", "tree at line 2: '(Er|geht)' is its own ancestor"),
        ("\t2\tnsubj", "\t_\tnsubj", "line 2: 'Er' has no head"),
        ("\n\n1-2", "\n1-2", "line 10: expected word 7"),
        ("2\tgeht\t", "2 geht\t", "line 3: expected CoNLL-U"),
    ],
)
def test_a_faulty_file_is_refused_with_its_line(treebank, old, new, message):
    treebank.write_text(TREEBANK.replace(old, new), "utf-8")
    with pytest.raises(DsmtError, match=message):
        open_parser(treebank)


def test_a_tree_fits_other_tokens_capitals_and_escapes(treebank):
    assert over_tokens(open_parser(treebank), "don&apos;t go new york", tokenized=True) == [
        *[("don&apos;t", 1, "advmod"), ("go", ROOT, "root")],
        *[("new", 3, "goeswith"), ("york", 1, "obl")],
    ]


def test_a_line_with_markup_and_two_sentences(treebank):
    found = over_tokens(open_parser(treebank), "Er <b>geht</b> zum Bahnhof. Do n't go New York")
    assert [form for form, head, _ in found if head == ROOT] == ["geht", "go"]
    assert found[found[-1][1]][0] == "go"


@pytest.mark.parametrize(
    ("line", "forms"), [("- Ja.", "- Ja ."), ("* Ja.", "* Ja ."), ("<b>Ja</b>.", "<b> Ja </b> .")]
)
def test_a_tree_may_have_the_line_s_markup(tmp_path, line, forms):
    root = forms.split().index("Ja")
    tree = [Word(f, f, "X", ROOT if f == "Ja" else root, f"of-{f}") for f in forms.split()]
    write_trees(tmp_path / "a.conllu", [tree])
    parser = open_parser(tmp_path / "a.conllu")
    assert over_tokens(parser, line) == [("Ja", ROOT, "of-Ja"), (".", 0, "of-.")]
    with pytest.raises(DsmtError, match="the words of '- Nein'"):
        over_tokens(parser, "- Nein")


def test_joined_files_and_trailing_tabs(treebank):
    clean = list(read_trees(treebank))
    treebank.write_text(2 * ("\ufeff" + TREEBANK.replace("_\n", "_\t\n") + "\n"), "utf-8")
    assert list(read_trees(treebank)) == 2 * clean


@pytest.mark.parametrize("text", ["Er geht zum Hafen.", "geht zum Bahnhof.", "Er geht zum"])
def test_a_text_without_a_tree_is_named(treebank, text):
    with pytest.raises(DsmtError, match=f"No tree in .*a.conllu has the words of '{text}'"):
        open_parser(treebank)([text])


@pytest.mark.parametrize(
    ("parse", "message"),
    [
        (lambda texts: [], "gave 0 trees for 1 texts"),
        (lambda texts: [["a", "b"]], "must give each word as"),
        (lambda texts: [[("a", "a", "X", ROOT, "root")]], "does not fit 'a b': its words are 'a'"),
        (lambda texts: [[("ab", "ab", "X", 0, "root")]], "its own ancestor"),
        (lambda texts: 1 / 0, "The parser '<lambda>' failed at line .*ZeroDivisionError"),
    ],
)
def test_a_faulty_parser_is_blamed(parse, message):
    with pytest.raises(DsmtError, match=message):
        open_parser(parse)(["a b"])


def test_a_corpus_is_parsed_once(tmp_path, monkeypatch):
    """By a stand-in for spaCy, with the part of its interface that is used."""
    asked = []

    class Doc(list):
        def has_annotation(self, name):
            return True

    def pipe(texts, batch_size):
        asked.extend(texts)
        for tree in parse_english(texts):
            doc = Doc(
                SimpleNamespace(i=i, text=w.form, lemma_=w.lemma, tag_=w.tag, dep_=w.relation)
                for i, w in enumerate(tree)
            )
            for token, word in zip(doc, tree):
                token.head = token if word.head == ROOT else doc[word.head]
            yield doc

    pipeline = SimpleNamespace(pipe=pipe, meta={"name": "toy"})
    monkeypatch.setitem(sys.modules, "spacy", SimpleNamespace(load=lambda *a, **k: pipeline))
    lines = ["Nora sold a hat.", "", "Hugo sees the dog.", "Nora sold a hat."]
    for _ in range(2):
        parser = open_parser("spacy:toy")
        parser.keep(lines, tmp_path)
        assert parser(lines) == parse_english(lines)
    assert asked == ["Nora sold a hat.", "Hugo sees the dog."]


def test_the_toy_grammar_s_two_trees_have_the_same_clauses():
    def skeleton(tree):
        depths(tree)
        kept = ("root", "conj", "nsubj", "amod")
        return sorted((w.relation, tree[w.head].relation) for w in tree if w.relation in kept)

    sources, targets = zip(*toy_corpus(300, seed=2))
    for source, target in zip(parse_source(sources), parse_english(targets)):
        assert skeleton(source) == skeleton(target)
        assert [word.tag for word in source if word.head == ROOT] == ["VERB"]


def test_views_follow_their_paths():
    [tree] = parse_source(["Nora toca la flauta rosa"])
    assert tree[3] == Word("flauta", "flauta", "NOUN", 1, "obj")
    assert read_view("head.word", tree) == ["toca", "<none>", "flauta", "toca", "flauta"]
    assert read_view("head.child:nsubj.tag", tree)[2:4] == ["<none>", "PROPN"]
    assert read_view("head.head.relation", tree)[:3] == ["<none>", "<none>", "root"]
    assert read_view("own.distance", tree) == ["+1", "+0", "+1", "-2", "-1"]
    assert parse_template("link: head head.tag") == parse_template(
        "link: source.head.word source.head.tag"
    )


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("link: head.tags", "did you mean 'tag'"),
        ("link: source.haed.tag", "did you mean 'head'"),
        ("link: target.head.tag", "only the source has a tree"),
        ("phrase: head.tag", "'source' is no atom of phrase"),
    ],
)
def test_a_faulty_view_is_explained(line, message):
    with pytest.raises(ValueError, match=message):
        parse_template(line)

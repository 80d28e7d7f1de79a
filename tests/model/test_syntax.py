"""Models that read trees: in templates, in a tree transducer and in a reranker's scorers."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

import dsmt
from dsmt.cli import systems
from dsmt.corpora.toy import toy_corpus
from dsmt.corpora.toy_trees import parse_english, parse_source
from dsmt.formats.conllu import write_trees
from dsmt.model.scorers import ParsedPair, parser_score, projected_tag_lm, scorer, tree_agreement
from dsmt.search.classifier import NO_ANSWER
from dsmt.search.tree_decisions import attach, family_pairs, linearise, moves
from dsmt.text.trees import ROOT, Word, depths

PAIRS = toy_corpus(700, seed=3)
TRAIN, DEV, TEST = PAIRS[:600], PAIRS[600:640], PAIRS[640:]
TOY = {"source_trees": "toy", "target_trees": "toy"}
OBJECT = "link: source target child:obj.lemma"
OCH = ["tag-lm", "projected-tag-lm", "parser-score", "unigram-lm", "tree-agreement"]


def train(folder, recipe, settings=(), pairs=TRAIN, **arguments):
    dev = {"dev_source": [s for s, _ in DEV], "dev_references": [[t] for _, t in DEV]}
    return dsmt.train(
        pairs, output=folder / "model", recipe=recipe, settings=settings, jobs=1, **dev, **arguments
    )


def bleu(translator):
    lines = [each.text for each in translator.translate_all([s for s, _ in TEST], 1)]
    return dsmt.score(lines, [[t] for _, t in TEST]).bleu.score


@pytest.fixture(scope="module")
def transducer(tmp_path_factory):
    folder = tmp_path_factory.mktemp("transducer")
    settings = {
        "transduction": {"held_out": 100, "rounds": 8},
        "features.templates.mine": ["link: child:obj.lemma", "link: child:advmod.word"],
    }
    return folder / "model", train(folder, "wellington2006", settings, **TOY)


@pytest.mark.parametrize("recipe", ["dense", "hiero", "dtm2"])
def test_templates_read_the_tree_in_every_decoder(tmp_path, recipe):
    settings = {"features.templates.tree": [OBJECT], "tune": None, "retune": None}
    online = {"learn": {"epochs": 1, "folds": 2, "beam": 10}}
    settings |= {"local.iterations": 5} if recipe == "dtm2" else online
    translator = train(tmp_path, recipe, settings, TRAIN[:250], source_trees=parse_source)
    named = [
        each.values for each in dsmt.inspect(translator, top=500).strongest if each.group == "tree"
    ]
    objects = {
        word.lemma
        for tree in parse_source(s for s, _ in TRAIN)
        for word in tree
        if word.relation == "obj"
    }
    assert len({values[2] for values in named} & objects) > 5
    assert {values[2] for values in named} <= objects | {"<none>"}

    def without_objects(texts):
        return [[w._replace(relation="dep") for w in tree] for tree in parse_source(texts)]

    lines = [source for source, _ in TEST]
    together = [each.score for each in translator.translate_all(lines, 1)]
    assert together == pytest.approx([translator.derive(line, 1)[0].score for line in lines])
    blind = dsmt.load(translator, source_trees=without_objects).translate_all(lines, 1)
    assert together != pytest.approx([each.score for each in blind])


def test_a_transducer_beats_the_most_frequent_answers(transducer, tmp_path):
    settings = {"transduction": {"held_out": 100, "learner": "most-frequent"}}
    trees, baseline = transducer[1], train(tmp_path, "wellington2006", settings, **TOY)
    ours, theirs = (each.model.record["transduction"] for each in (trees, baseline))
    assert ours["words"]["accuracy"] > theirs["words"]["accuracy"] + 3
    assert ours["order"]["accuracy"] > 97 and ours["heads"]["accuracy"] > 95
    assert bleu(trees) > bleu(baseline) + 5


def test_a_transducer_can_be_tuned(transducer, tmp_path):
    dev = {"dev_source": [s for s, _ in DEV], "dev_references": [[t] for _, t in DEV]}
    settings = {"iterations": 1, "kbest": 10}
    tuned = dsmt.tune_model(transducer[1], output=tmp_path / "m", settings=settings, jobs=1, **dev)
    assert tuned.model.record["tuned"][0]["dev_score_before"] > 60
    assert bleu(tuned) > 60


def test_the_target_tree_and_its_translation(transducer):
    best = transducer[1].derive("Nora vende lo libro verdo ieri.", 3)[0]
    assert best.text == "Nora sold the green book yesterday."
    assert best.links == [(0, 0), (1, 1), (2, 2), (3, 4), (4, 3), (5, 5), (6, 6)]
    assert best.score == pytest.approx(sum(share.score for share in best.shares))
    [expected] = parse_english([best.text])
    assert [(w.form, *w[3:]) for w in best.decoded.search.tree] == [
        (w.form, *w[3:]) for w in expected
    ]
    assert "transduction" in str(dsmt.explain(transducer[1], best.line, "Nora sold the book."))
    assert 0 < best.confidence < 1


def test_a_transducer_is_inspected_and_exported_without_a_parser(transducer, tmp_path):
    assert "sells" in str(dsmt.inspect(transducer[0], words=["vende"]))
    assert "the tree transducer" in dsmt.export_moses(transducer[0], output=tmp_path / "m", jobs=1)


def test_a_transducer_keeps_what_is_no_sentence(transducer):
    lines = ["", " ", "42", "Zorblat", "<b></b>", "Nora vende 7 libros a %s. " * 40]
    found = dsmt.translate(transducer[1], lines, jobs=1)
    assert found[:5] == lines[:5] and found[5].count("7") == found[5].count("%s") == 40
    assert (
        "tome" in transducer[1].translate("Nora vende lo libro.", glossary={"libro": "tome"}).text
    )


def test_a_final_stop_stays_last_wherever_its_head_goes(transducer):
    def stop_on_first_word(texts):
        return [[*tree[:-1], tree[-1]._replace(head=1)] for tree in parse_source(texts)]

    translator = dsmt.load(transducer[0], source_trees=stop_on_first_word)
    lines = [source for source, _ in TEST if source.endswith(".")]
    assert len(lines) > 30
    assert all(each.text.endswith(".") for each in translator.translate_all(lines, 1))


def test_trees_of_another_tag_set_are_refused(transducer):
    def other_tags(texts):
        return [[w._replace(tag=w.tag.lower()) for w in tree] for tree in parse_source(texts)]

    with pytest.raises(dsmt.DsmtError, match=r"other_tags gives tags such as .*noun.* NOUN"):
        dsmt.load(transducer[0], source_trees=other_tags).translate("Nora toca la flauta rosa.")


def test_a_missing_learner_stops_training_before_it_begins(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "lightgbm", None)
    with pytest.raises(dsmt.DsmtError, match="'transduction' extra"):
        train(tmp_path, "wellington2006", **TOY)
    assert not list(tmp_path.iterdir())


def test_a_summary_asks_for_trees_and_not_for_built_in_scorers(tmp_path):
    settings = ["rerank.scorers=tag-lm,tree-agreement", "tune=false"]
    translator = train(tmp_path, "dense", settings, TRAIN[:100], **TOY)
    summary = str(dsmt.inspect(translator))
    assert "needs source and target trees" in summary and "plug-in" not in summary
    assert "tag-lm" in summary and "tree-agreement" in summary


def test_a_transducer_translates_from_files_and_without_its_learners(transducer, tmp_path):
    lines = [source for source, _ in TEST[:5]]
    write_trees(tmp_path / "test.conllu", parse_source(reversed(lines)))
    code = f"""import sys, dsmt
sys.modules.update(lightgbm=None, sklearn=None)
print(dsmt.translate({str(transducer[0])!r}, {lines!r}, source_trees=sys.argv[1], jobs=1))"""
    found = subprocess.check_output(
        [sys.executable, "-c", code, tmp_path / "test.conllu"], text=True
    )
    assert found.strip() == repr(dsmt.translate(transducer[1], lines))


def test_the_commands_take_trees(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, lines, parse in zip(("s", "t"), zip(*TRAIN[:60]), (parse_source, parse_english)):
        Path(name).write_text("\n".join(lines), "utf-8")
        write_trees(f"{name}1.conllu", parse(lines[:20]))
        write_trees(f"{name}2.conllu", parse(lines[20:]))
    source = "--source-trees s1.conllu --source-trees s2.conllu"
    for command, line in [
        (systems.train, f"s t -o m --recipe wellington2006 {source} --target-trees toy"),
        (systems.translate, f"m -i s -o out {source}"),
    ]:
        CliRunner().invoke(command, f"{line} --jobs 1", catch_exceptions=False)
    assert dsmt.score("out", ["t"]).bleu.score > 40


def test_what_a_model_of_trees_cannot_do_is_explained(transducer, tmp_path):
    folder, translator = transducer
    write_trees(tmp_path / "few.conllu", parse_source([source for source, _ in TRAIN[1:]]))
    for message, call in {
        "Give CoNLL-U files or a parser with --source-trees": lambda: dsmt.translate(folder, ["a"]),
        "with --target-trees": lambda: train(tmp_path, "wellington2006", source_trees="toy"),
        re.escape(f"has the words of '{TRAIN[0][0]}'"): lambda: train(
            tmp_path, "syntax", source_trees=tmp_path / "few.conllu"
        ),
        "leaves none": lambda: train(
            tmp_path, "wellington2006", "transduction.held_out=900", **TOY
        ),
        "reads more than the source": lambda: dsmt.load_recipe(
            "wellington2006", {"features.templates.mine": [OBJECT]}
        ),
        "does not keep its training trees": lambda: train(tmp_path, None, base=folder, **TOY),
        "reads dependency trees": lambda: translator.learn(*TEST[0]),
        "cannot complete": lambda: translator.complete(TEST[0][0], "The"),
    }.items():
        with pytest.raises(dsmt.DsmtError, match=message):
            call()


def random_tree(random, length):
    order, heads = random.permutation(length).tolist(), [ROOT] * length
    for rank in range(1, length):
        heads[order[rank]] = order[random.integers(rank)]
    return tuple(Word("w", "w", "X", head, "dep") for head in heads)


@pytest.mark.parametrize("seed", range(10))
def test_any_decisions_give_a_tree_whose_own_swaps_give_its_order(seed):
    random = np.random.default_rng(seed)
    tree = random_tree(random, 9)
    candidates = random.integers(NO_ANSWER, moves(tree).shape[1], size=(9, 3))
    heads = attach(tree, candidates, random.random((9, 3)))
    depths(tuple(word._replace(head=head) for word, head in zip(tree, heads)))
    pairs = family_pairs(heads)
    order = linearise(heads, random.random(len(pairs)) < 0.5)
    assert sorted(order) == list(range(9))
    assert linearise(heads, [order.index(b) < order.index(a) for a, b, _ in pairs]) == order


def test_a_head_can_change_places_with_its_dependent():
    tree = Word("hat", "", "", ROOT, ""), Word("gesehen", "", "", 0, "")
    wanted = [[row.index(head)] for row, head in zip(moves(tree).tolist(), (1, ROOT))]
    assert attach(tree, np.array(wanted), np.zeros((2, 1))) == [1, ROOT]


def test_och_s_features_by_hand():
    [source], [target] = (
        parse_source(["Nora vende libros verdos"]),
        parse_english(["Nora sells some green books"]),
    )
    pair = ParsedPair(source, target, 5, [(0, 0), (1, 1), (2, 4), (3, 3)])
    assert tree_agreement(pair) == 1
    assert tree_agreement(pair._replace(links=[(0, 3), (1, 1), (2, 4), (3, 0)])) == 1 / 3
    projected = [event[-1] for event in projected_tag_lm(pair)]
    assert projected == ["PROPN", "VERB", "<unlinked>", "ADJ", "NOUN", "</s>"]
    events = [event for event in parser_score(pair) if event[0] == "books"]
    assert [event[1:] for event in events] == [
        *[("<none>", "left of NOUN", "amod ADJ"), ("amod", "ADJ", "green")],
        *[("amod", "left of NOUN", "det DET"), ("det", "DET", "some")],
        *[("det", "left of NOUN", "<none>"), ("<none>", "right of NOUN", "<none>")],
    ]


def test_scorers_of_trees_mend_a_decoder_that_has_no_lm(tmp_path):
    settings = {"lms.word": False, "table.max_length": 1, "table.reordering": "none", "tune": None}
    settings |= {"search": {"threshold": 0, "distortion_limit": 4}}
    settings |= {"rerank": {"ibm1": False, "kbest": 30, "method": "minimum-error"}}
    plain = train(tmp_path, "dense", settings)
    plain_bleu, names = bleu(plain), plain.model.reranker_names
    assert not any(name.startswith("ibm1") for name in names)
    train(tmp_path, "dense", settings | {"rerank.scorers": OCH}, **TOY)
    reranking = dsmt.load(tmp_path / "model", **TOY)
    assert bleu(reranking) > plain_bleu + 3

    trees = parse_english(["Nora sells the green book.", "Nora sells the book green."])
    pairs = [ParsedPair((), tree, len(tree), []) for tree in trees]
    syntax = reranking.model.parts.syntax
    for name in "tag-lm", "parser-score":
        right, wrong = scorer[name].of_trees(pairs, syntax)
        assert 0 > right > wrong + 2
    # Given its context, the probabilities of an event's outcomes sum to about 1.
    tags = {word.tag for tree in parse_english(t for _, t in TRAIN) for word in tree} | {"</s>"}
    outcomes = type(scorer["tag-lm"])(
        "scorer",
        "tag-lm",
        lambda tag: [("<s>", "PROPN", "VERB", tag)],
        trees=("target",),
        events=True,
    )
    assert np.exp(outcomes.of_trees(list(tags), syntax)).sum() == pytest.approx(1, abs=0.02)

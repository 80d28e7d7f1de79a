"""Whole systems on the toy corpus."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from nltk.tag import RegexpTagger

import dsmt
from dsmt import DsmtError
from dsmt.corpora.toy import toy_corpus
from dsmt.learn.learner import Learner
from dsmt.model.recipe import recipe_names

PAIRS = toy_corpus(800, seed=1)
TRAIN, DEV, MORE, TEST = PAIRS[:300], PAIRS[300:380], PAIRS[380:700], PAIRS[700:]
DEV_SET = {"dev_source": [s for s, _ in DEV], "dev_references": [[t] for _, t in DEV]}
QUICK = {"search.beam": 30, "learn.beam": 20, "learn.folds": 3}


def bleu(translator):
    lines = dsmt.translate(translator, [source for source, _ in TEST], jobs=1)
    return dsmt.score(lines, [[target] for _, target in TEST]).bleu.score


def arrays(folder):
    return {path.name: path.read_bytes() for path in folder.glob("arrays-*/*")}


@pytest.fixture(scope="module")
def train(tmp_path_factory):
    work = tmp_path_factory.mktemp("work")

    def train(recipe="default", settings=(), **options):
        options = {"output": tmp_path_factory.mktemp("model"), "work": work, "jobs": 1} | options
        return dsmt.train(
            TRAIN, recipe=recipe, settings=QUICK | dict(settings), **DEV_SET, **options
        )

    return train


@pytest.fixture(scope="module")
def folder(train, tmp_path_factory):
    folder = tmp_path_factory.mktemp("default")
    train(output=folder)
    return folder


def test_sparse_learning_beats_the_dense_system(train, folder):
    assert bleu(dsmt.load(folder)) > bleu(train("dense")) + 1 > 50


def test_the_same_seed_gives_the_same_model_at_any_jobs(train, folder, tmp_path):
    train(output=tmp_path / "three", work=None, jobs=3)
    train(output=tmp_path / "other", seed=2)
    assert arrays(folder) == arrays(tmp_path / "three") != arrays(tmp_path / "other")


@pytest.mark.parametrize(
    "recipe", ["liang2006", "arun-koehn2007", "tillmann-zhang2006", "max-violation"]
)
def test_the_papers_recipes_learn(train, recipe):
    translator = train(recipe, {"learn.epochs": 2})
    first, second = translator.model.record["epochs"]
    assert second["train_bleu"] > first["train_bleu"]
    assert bleu(translator) > 45


def test_the_best_recipe_trains_and_beats_the_dense_system(train):
    translator = train("best", {"learn.epochs": 2})
    assert len(translator.model.sparse.keys) > 1000
    assert bleu(translator) > bleu(train("dense")) + 1


def test_every_shipped_recipe_is_valid():
    assert all(dsmt.load_recipe(name).description for name in recipe_names())


def test_folds_lower_reachability(train):
    with_folds, without = (
        train("dense", {"learn": {"epochs": 1, "target": "bold", "folds": folds}}).model.record[
            "epochs"
        ][0]
        for folds in (3, 1)
    )
    assert 0.2 < with_folds["reachable"] < without["reachable"] <= 1


@pytest.mark.parametrize(
    "learn", [{"gain": "oracle-corpus"}, {"keep": ["oracles", "bests"], "l1": 1e-3}]
)
def test_learning_resumes_from_a_checkpoint(train, tmp_path, monkeypatch, learn):
    settings = {"learn": learn | {"epochs": 2, "folds": 3, "batch": 4}, "retune": False}
    train(settings=settings, output=tmp_path / "whole")
    monkeypatch.setattr("dsmt.core.checkpoint.INTERVAL", 0)
    monkeypatch.setattr("dsmt.core.checkpoint._MOST_OVERHEAD", 1e9)
    batches, learn_batch = [], Learner.learn

    def failing_once(self, decoder, batch):
        batches.append(len(batch))
        if len(batches) == 17:
            raise KeyboardInterrupt
        return learn_batch(self, decoder, batch)

    monkeypatch.setattr(Learner, "learn", failing_once)
    with pytest.raises(KeyboardInterrupt):
        train(settings=settings, output=tmp_path / "cut", work=None)
    model = train(settings=settings, output=tmp_path / "cut", work=None).model
    assert sum(batches) - batches[16] == 2 * model.record["pairs"]
    assert arrays(tmp_path / "cut") == arrays(tmp_path / "whole")


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        (["learn.rule=mira"], "step = plain"),
        (["learn.target=max-violation"], "rule = perceptron"),
        (["learn.rule=perceptron", "learn.loss=weighted"], "no loss"),
        (["learn.rule=perceptron", "learn.oracles=3"], "one oracle"),
        (["learn.rule=percepton"], "rule 'percepton' is not defined"),
        (["learn.target=local"], "has no target"),
        (["learn.rule=hope_fear", "learn.oracles=3"], "one oracle"),
        (["learn.kbest=1"], "kbest must exceed 1"),
        (["learn.derivation=most-units"], "among a reference's"),
        (["retune.method=mert", "retune.sparse=true"], "cannot tune sparse"),
        (["least_constellation=0"], "needs the template"),
        (["learn.epoch=2"], "nearest is 'learn.epochs'"),
        (['features.templates.mine=["link: source targt"]'], "did you mean 'target'"),
    ],
)
def test_nonsense_is_refused_before_any_work(tmp_path, settings, reason):
    with pytest.raises(DsmtError, match=reason):
        dsmt.train("no such file", output=tmp_path / "model", settings=settings)
    assert not list(tmp_path.iterdir())


def test_filters_choose_the_pairs_to_learn_from(train, monkeypatch):
    seen = []
    monkeypatch.setattr(Learner, "update", lambda self, _, example, __: seen.append(example.number))
    quick = {"learn.epochs": 1, "retune": False}
    model = train(settings=quick | {"learn.shortest": 6, "learn.longest": 8}).model
    source, target, *_ = model.bitext
    fitting = [
        n for n in range(source.size) if {len(source.row(n)), len(target.row(n))} <= {6, 7, 8}
    ]
    assert sorted(seen) == fitting != []

    seen.clear()
    word = model.parts.source.vocabulary.words[20]
    train(settings=quick | {"learn.overlap": 3}, overlap=[word])
    assert sorted(seen) == [n for n in range(source.size) if 20 in source.row(n)][:3]


def test_tags_come_from_a_file_or_a_tagger(train, tmp_path):
    (tmp_path / "tags").write_text("the\tDET\nthe\tDET\nThe\tX\n\na DET\n")
    settings = {"learn.epochs": 1, "retune": False}
    tagger = RegexpTagger([(".*a$", "FEMININE"), (".*", "OTHER")])
    translator = train("liang2006", settings, source_tags=tagger, target_tags=tmp_path / "tags")
    assert translator.model.parts.tags[1] == {"the": "DET", "a": "DET"}
    shown = json.dumps(dsmt.inspect(translator, top=50).to_json()["strongest"])
    assert "FEMININE" in shown and "DET" in shown


def test_constellation_weights_select_units(train):
    settings = {"learn.epochs": 1, "retune": False}
    every, chosen = (
        train("liang2006", settings | more) for more in ({}, {"least_constellation": 0})
    )
    assert 0 < (chosen.model.parts.shortlist >= 0).sum() < (every.model.parts.shortlist >= 0).sum()
    assert bleu(chosen) > 45


def test_further_training_learns_new_words_and_keeps_the_old(tmp_path):
    folder = tmp_path / "old"
    dsmt.train(TRAIN[:60], output=folder, settings=QUICK, jobs=1, **DEV_SET)
    new = [*MORE, *((f"{source} zorblat", f"{target} gizmo") for source, target in MORE[:20])]
    before, after = (
        dsmt.load(folder),
        dsmt.train(new, base=folder, output=tmp_path / "m", **DEV_SET),
    )
    assert [each.translate("zorblat").text.lower() for each in (before, after)] == [
        "zorblat",
        "gizmo",
    ]
    assert bleu(after) > bleu(before) + 3
    assert set(before.model.sparse.keys) <= set(after.model.sparse.keys)
    with pytest.raises(DsmtError, match="new to the model"):
        dsmt.train(TRAIN[:60], base=folder, output=tmp_path / "again")
    tiny = dsmt.train(MORE[:5], base=folder, output=tmp_path / "tiny").model
    assert (tiny.record["epochs"], tiny.recipe) == ([], before.model.recipe)
    with pytest.raises(DsmtError, match="also the input"):
        dsmt.train(new, base=folder, output=folder)


@pytest.mark.parametrize(
    ("method", "settings"),
    [
        *(
            (name, {})
            for name in ("mert", "mira", "risk", "simplex", "splitting", "ordinal", "forest")
        ),
        ("pro", {"sparse": True, "iterations": 2}),
        ("mert", {"metric": "chrf", "iterations": 1, "kbest": 10}),
    ],
)
def test_a_tuned_model_decodes_dev_no_worse(train, tmp_path, method, settings):
    def quality(translator):
        lines = dsmt.translate(translator, DEV_SET["dev_source"], jobs=1)
        return getattr(
            dsmt.score(lines, DEV_SET["dev_references"], tokenized=True),
            settings.get("metric", "bleu"),
        ).score

    untuned = train(
        settings={"tune": False, "learn.epochs": 0, "decision.rule": "best"}, tokenized=True
    )
    dsmt.tune_model(untuned, output=tmp_path, method=method, settings=settings, jobs=1, **DEV_SET)
    tuned = dsmt.load(tmp_path)
    assert bool(tuned.model.recipe.rerank) == (method in ("splitting", "ordinal", "forest"))
    assert quality(tuned) > quality(untuned)


@pytest.mark.parametrize("method", ["mert", "ordinal"])
def test_an_n_best_file_is_enough_to_tune_on(train, tmp_path, method):
    untuned = train("dense", {"tune": False}, tokenized=True)
    dsmt.translate(untuned, DEV_SET["dev_source"], tmp_path / "nbest", kbest=30)
    result = dsmt.tune_lists(
        tmp_path / "nbest", DEV_SET["dev_references"], method=method, output=tmp_path / "new"
    )
    firsts = {}
    for line in (tmp_path / "new").read_text().splitlines():
        firsts.setdefault(*line.split(" ||| ")[:2])
    score = dsmt.score(list(firsts.values()), DEV_SET["dev_references"], tokenized=True).bleu.score
    assert result.after == pytest.approx(score) and result.after > result.before
    assert len(result.weights["table"]) == 4


def test_a_reranker_takes_the_place_of_a_decision_rule(train, tmp_path):
    model = train("dense", {"decision.rule": "mbr"})
    reranked = dsmt.tune_model(model, output=tmp_path, method="splitting", **DEV_SET)
    assert reranked.model.recipe.decision.rule == "best"


@pytest.mark.parametrize(("method", "listed"), [("ordinal", True), ("mert", False)])
def test_what_an_n_best_file_s_scores_know_is_not_lost(tmp_path, method, listed):
    """Only a sparse feature, or nothing in the file but the score, tells the good entries."""
    lines = []
    for number, (_, target) in enumerate(DEV):
        entries = [(target, 3), (" ".join(target.split()[::-1]), 0), ("x y z", 0)]
        for rank, (text, bonus) in enumerate(entries):
            lm, sparse = (number * (rank + 2)) % 5 / 5, " pp_good= 1" * bool(bonus and listed)
            lines.append(f"{number} ||| {text} ||| LM0= {lm}{sparse} ||| {lm + bonus}\n")
    (tmp_path / "nbest").write_text("".join(lines))
    result = dsmt.tune_lists(tmp_path / "nbest", DEV_SET["dev_references"], method=method)
    assert result.after == result.before == pytest.approx(100)


def test_a_glossary_is_always_honoured(folder):
    translator, sentences = dsmt.load(folder), (source.rstrip(".?! ").split() for source, _ in TEST)
    usable = [words for words in sentences if len(words) > 2 and words[0].lower() not in words[1:]]
    assert len(usable) >= 20
    for words in usable[:20]:
        terms = {words[0]: "iWidget 3", " ".join(words[-2:]).upper(): "ACME gadget"}
        best = translator.translate(" ".join(words) + ".", glossary=terms, unknown="drop")
        assert "iWidget 3" in best.text and "ACME gadget" in best.text
        tokens = translator.model.parts.target.split(best.text)
        assert [tokens[j] for i, j in best.links if i == 0] == ["iWidget", "3"]
    with pytest.raises(DsmtError, match="both as"):
        dsmt.load(folder, glossary=[("a", "b"), ("a", "c")])


@pytest.mark.parametrize(
    "text",
    [
        "KI\tAcme, Inc.\n",
        "\ufeff# Ours\r\nTerm\tTranslation\tNote\r\n\r\nKI\tAcme, Inc.\r\nlater\t\r\n",
        'de,en,note\nKI,"Acme, Inc.",a note\n',
        "target;source\nAcme, Inc.;KI\n",
    ],
)
def test_glossaries_as_people_write_them(folder, tmp_path, text):
    (tmp_path / "terms.txt").write_bytes(text.encode())
    translator = dsmt.load(folder, glossary=tmp_path / "terms.txt")
    assert translator.options["glossary"] == [("KI", "Acme, Inc.")]
    assert dsmt.translate(translator, ["KI ."], beam=5) == ["Acme, Inc."]


def test_a_glossary_s_first_row_may_look_like_a_header(folder, tmp_path):
    for source, target in ("KI", "AI"), ("Deutsch", "German"):
        (tmp_path / "terms.tsv").write_text(f"{source}\t{target}")
        assert dsmt.translate(folder, [source], glossary=tmp_path / "terms.tsv") == [target]
    words = dsmt.load(folder).model.parts.source.vocabulary.words[10:15]
    with pytest.raises(DsmtError, match="wrong way round"):
        dsmt.load(folder, glossary={f"term{n}": word for n, word in enumerate(words)})


def test_threads_may_share_a_translator(folder):
    translator, lines = (
        dsmt.load(folder),
        [f"{source} new{n}" for n, (source, _) in enumerate(TEST)],
    )
    with ThreadPoolExecutor(8) as pool:
        shared = [each.text for each in pool.map(translator.translate, lines)]
    assert shared == [translator.translate(line).text for line in lines]


def test_a_call_s_options_are_its_own(folder):
    translator, line = dsmt.load(folder), TEST[0][0] + " zorblat"
    usual = translator.translate(line).text
    for options in {"unknown": "mark"}, {"glossary": {"zorblat": "gizmo"}}:
        changed = translator.translate(line, **options).text
        assert usual != changed == dsmt.load(folder, **options).translate(line).text
        assert translator.translate(line).text == usual
    assert len(translator.kbest(line, 50, beam=1)) < len(translator.kbest(line, 50))
    with pytest.raises(DsmtError, match="no option 'baem'"):
        translator.translate(line, baem=5)


def test_a_result_keeps_its_search_only_if_asked(folder):
    translator = dsmt.load(folder, memory=False)
    light, heavy = (translator.translate(TEST[0][0], keep_search=keep) for keep in (False, True))
    assert not hasattr(light.decoded.listing, "search") and heavy.decoded.listing.search
    assert (light.features, light.links) == (heavy.features, heavy.links)


def test_scores_are_weights_times_features(folder):
    translator = dsmt.load(folder)
    for each in translator.kbest(TEST[0][0], 20):
        features = each.decoded.search.features(each.edges)
        assert features.scores(translator.model.parts.weights).sum() == pytest.approx(each.score)


def test_a_dense_model_that_is_trained_further_is_tuned_again(train, tmp_path):
    old = train("dense", output=tmp_path / "old").model
    new = dsmt.train(MORE, base=tmp_path / "old", output=tmp_path / "new", jobs=1).model
    assert new.record["retune"] and (new.parts.weights.dense != old.parts.weights.dense).any()


def test_sparse_tuning_is_done_again_when_a_template_changes(train):
    tuning = {"tune": {"method": "mira", "sparse": True, "iterations": 2}}
    learnt = [
        train("dense", tuning | {"features.templates.mine": [template]}).model.sparse.keys
        for template in ("link: source target", "phrase: source_phrase target_phrase")
    ]
    assert len(learnt[0]) and not set(learnt[0]) & set(learnt[1])

"""Training notices that most forms of the target's words are unseen, and changes its aims."""

import random
from itertools import product

import pytest
from sacrebleu import corpus_chrf, sentence_chrf

import dsmt
from dsmt import DsmtError
from dsmt.corpora.toy import toy_corpus
from dsmt.model.recipe import load_recipe

QUICK = ["search.beam=10", "learn.epochs=1", "learn.folds=2", "tune.iterations=1", "tune.kbest=10"]
QUICK += ["retune.iterations=1", "retune.kbest=10"]
STEMS = ["".join(letters) for letters in product(["ba", "ko", "mi", "tu"], ["lan", "res", "vik"])]
ENDINGS = ["".join(letters) for letters in product("aeiou", "bdfglmnprst", "aeiou", "kxz")]


def inflected(count, seed):
    """Both languages put any of hundreds of endings on a stem. The target reverses the stem."""
    draw, pairs = random.Random(seed), []
    for _ in range(count):
        stems = draw.sample(STEMS, 4)
        sides = stems, [stem[::-1] for stem in stems]
        lines = ([s + draw.choice(ENDINGS) * (draw.random() < 0.3) for s in side] for side in sides)
        pairs.append(tuple(map(" ".join, lines)))
    return pairs


def train(pairs, folder, settings=(), **options):
    return dsmt.train(pairs, output=folder, settings=[*QUICK, *settings], jobs=1, **options)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("scarce") / "model"


@pytest.fixture(scope="module")
def scarce(folder):
    shown = [stem for stem in STEMS if stem not in ("balan", "kores", "tulan", "kovik")]
    lines = zip(shown, inflected(len(shown), seed=3))
    isms = [(f"{stem}ismo {source}", f"{stem[::-1]} {target}") for stem, (source, target) in lines]
    return train(inflected(200, seed=1) + isms, folder)


def test_an_unknown_word_is_translated_as_its_relative_but_a_name_is_copied(scarce):
    line = "balanismo 12 <b>Koresismo</b>"
    assert scarce.translate(line).text.startswith("nalab")
    assert scarce.translate(line).text.endswith(" 12 <b>Koresismo</b>")
    assert scarce.translate(line, unknown="copy").text == line
    assert scarce.translate(line, glossary={"balanismo": "x"}).text.startswith("x 12")


def test_unknown_words_keep_their_places_in_a_monotone_language(scarce):
    lines = [f"{one} Zorblat {other} Quux" for one, other in zip(STEMS, STEMS[::-1])]
    places = [each.text.split()[1::2] for each in scarce.translate_all(lines, jobs=1)]
    assert places == [["Zorblat", "Quux"]] * len(lines)


def test_scarce_text_is_tuned_for_chrf(tmp_path):
    sources, references = map(list, zip(*inflected(40, seed=2)))
    dev = {"dev_source": sources, "dev_references": [[each] for each in references]}
    translator = train(inflected(200, 1), tmp_path / "m", ["every_pair=false"], **dev)
    output = [each.text for each in translator.translate_all(sources, jobs=1)]
    summary = translator.model.record["retune"]
    assert summary["dev_score"] == pytest.approx(corpus_chrf(output, [references]).score, abs=0.01)


def test_the_gain_is_sentence_chrf(tmp_path):
    @dsmt.gain
    def sacrebleus_chrf(translation, references):
        return sentence_chrf(" ".join(translation), list(map(" ".join, references))).score / 100

    gains = "sentence-chrf", "sacrebleus-chrf", "background"
    settings = ([f"learn.gain={gain}", "tune=false", "retune=false"] for gain in gains)
    ours, theirs, bleus = (
        train(inflected(120, 1), tmp_path / gain, each).model.parts.weights.dense
        for gain, each in zip(gains, settings)
    )
    assert ours == pytest.approx(theirs, abs=1e-4) and ours != pytest.approx(bleus, abs=1e-4)


def test_ample_text_is_trained_as_if_there_were_no_such_settings(tmp_path):
    usual, plain = (
        train(toy_corpus(200, seed=1), tmp_path / str(len(settings)), settings).model
        for settings in ([], ["if_scarce=false"])
    )
    assert usual.parts.weights.dense.tolist() == plain.parts.weights.dense.tolist()


def test_a_correction_and_further_training_overrule_a_relative(scarce, folder, tmp_path):
    pairs = [("balanismo kores", "zorblat serok"), ("mivik balanismo", "kivim zorblat")]
    further = train(pairs, tmp_path / "m", base=folder)
    assert "zorblat" in further.translate("tulan balanismo").text
    assert further.translate("koresismo").text.startswith("serok")
    assert further.complete("tulanismo mivik", "nal").text.startswith("nalut")
    further.learn("kovikismo", "quux")
    assert "quux" in further.translate("mires kovikismo").text


def test_only_a_target_of_many_forms_gets_the_lm_of_endings(scarce, folder, tmp_path):
    plain = train(toy_corpus(200, seed=1), tmp_path / "plain")
    assert "lm.ending" in scarce.model.layout.names and "lm.ending" not in plain.model.layout.names
    for base, pairs, has_it in (
        (folder, toy_corpus(600, seed=1), True),
        (tmp_path / "plain", inflected(200, seed=1), False),
    ):
        further = train(pairs, tmp_path / str(has_it), base=base, recipe="default")
        assert ("lm.ending" in further.model.layout.names) == has_it


def test_a_setting_that_is_given_holds_in_scarce_text():
    recipe = load_recipe("default", ["tune.metric=bleu", "retune=false", "relatives=false"])
    recipe = load_recipe(recipe, recipe.if_scarce)
    assert (recipe.tune.metric, recipe.retune, recipe.relatives) == ("bleu", None, False)
    assert recipe.learn.gain == "sentence-chrf"


def test_scarce_settings_overrule_those_for_the_size(tmp_path):
    curves = ["by_size.search.beam=[[1, 7]]", "learn.epochs=0", "tune=false", "retune=false"]
    ours = dsmt.train(inflected(120, 1), output=tmp_path / "m", settings=curves, jobs=1)
    assert ours.model.recipe.search.beam == load_recipe().if_scarce["search"]["beam"]


def test_a_bad_setting_for_scarce_text_is_refused_whatever_the_text(tmp_path):
    with pytest.raises(DsmtError, match="metrc"):
        train(toy_corpus(20, seed=1), tmp_path / "m", ["if_scarce.tune.metrc=ter"])

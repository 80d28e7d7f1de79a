"""Tuning a system's weights on a dev set, and giving it a reranker."""

from dataclasses import replace

from dsmt.core.progress import log
from dsmt.core.ragged import Array
from dsmt.features.templates import FeatureSettings
from dsmt.search.forest import Decoder
from dsmt.search.model import sides_within
from dsmt.system.development import DevSet, Tuning
from dsmt.system.model import Generative, Model, make_decoder, shortlist_for, template_groups
from dsmt.system.recipe import Recipe
from dsmt.system.reranking import Reranking, train_reranking
from dsmt.tune.loop import TuneSettings
from dsmt.tune.rerank import RerankSettings


def tune_weights(
    recipe: Recipe,
    generative: Generative,
    dev: DevSet,
    start: Tuning,
    settings: TuneSettings,
    seed: int,
    shortlist: Array | None = None,
) -> Tuning:
    """Tune on dev. Without a `shortlist`, each round's weights rank the units afresh."""
    features = recipe.features if settings.sparse or len(start.sparse.keys) else FeatureSettings()
    search = recipe.search.model_copy(update={"beam": settings.beam or recipe.search.beam})
    sides = sides_within(generative.table, dev.words) if shortlist is None else None

    def decoder_for(dense: Array) -> Decoder:
        ranked = (
            shortlist_for(recipe, generative, dense, dev.jobs, sides)
            if shortlist is None
            else shortlist
        )
        return make_decoder(recipe, generative, ranked, search, features)

    return dev.tune(decoder_for, start.dense, start.sparse, template_groups(recipe), settings, seed)


def retuned(model: Model, dev: DevSet, settings: TuneSettings, seed: int) -> Model:
    """The model with new weights. It loses any reranker, which suited only the old ones."""
    recipe, parts = model.recipe, model.parts
    # Sparse weights were learnt for the units that were shortlisted then.
    kept = parts.shortlist if len(parts.sparse_names) or settings.sparse else None
    start = Tuning(parts.weights.dense, model.sparse, {})
    dense, sparse, summary = tune_weights(
        recipe, parts.generative, dev, start, settings, seed, kept
    )
    if kept is None:
        shortlist = shortlist_for(recipe, parts.generative, dense, dev.jobs)
        model = replace(model, parts=parts._replace(shortlist=shortlist))
    model = with_reranker(model, dev, None, seed).with_weights(dense, sparse)
    entry = {"settings": settings.model_dump(mode="json"), "seed": seed} | summary
    return replace(model, record=model.record | {"tuned": [*model.record.get("tuned", []), entry]})


def with_reranker(model: Model, dev: DevSet, settings: RerankSettings | None, seed: int) -> Model:
    """The model with a new reranker, or with none."""
    model = replace(model, recipe=model.recipe.model_copy(update={"rerank": settings}))
    reranking = Reranking()
    if settings:
        log.info("Training a reranker on %d dev sentences", len(dev.examples))
        table = model.parts.generative.table
        reranking = train_reranking(
            model.ranking, model.decoder(), table, dev.examples, seed, dev.jobs
        )
    return replace(model, parts=model.parts._replace(reranking=reranking))

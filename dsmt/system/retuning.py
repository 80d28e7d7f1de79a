"""Tuning a finished model on a dev set, and giving it a reranker."""

from dataclasses import replace

from dsmt.core.progress import log
from dsmt.system.development import DevSet
from dsmt.system.model import Model, template_groups
from dsmt.system.reranking import Reranking, train_reranking
from dsmt.tune.loop import TuneSettings
from dsmt.tune.rerank import RerankSettings


def retuned(model: Model, dev: DevSet, settings: TuneSettings, seed: int) -> Model:
    """The model with new weights. It loses any reranker, which suited only the old ones."""
    decoder, groups = model.decoder(), template_groups(model.recipe)
    dense, sparse, summary = dev.tune(
        lambda _: decoder, model.parts.weights.dense, model.sparse, groups, settings, seed
    )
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

"""``dsmt demo``"""

from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from dsmt.api.training import train
from dsmt.metrics.scoring import score
from dsmt.report.features import FeatureNames, NamedWeight
from dsmt.text.toy import toy_corpus

_TRAIN, _DEV, _TEST = 3000, 200, 300
_SHOWN = 4


@dataclass
class Demo:
    bleu_before: float  # with every generative model, tuned on dev
    bleu_after: float  # with sparse features learnt as well
    examples: list[tuple[str, str, str, str]]  # source, before, after, reference
    features: list[NamedWeight]

    def __str__(self) -> str:
        lines = [
            f"Trained on {_TRAIN:,} synthetic sentence pairs, and tested on {_TEST} more.",
            "",
            f"BLEU before discriminative training  {self.bleu_before:6.2f}",
            f"BLEU after discriminative training   {self.bleu_after:6.2f}",
            "",
            "The first test sentences whose translation changed",
        ]
        for example in self.examples:
            labels = ("source", "before", "after", "reference")
            lines += [*(f"  {label:<10}{text}" for label, text in zip(labels, example)), ""]
        return "\n".join(
            [*lines, "The strongest features learnt", *(f"  {w}" for w in self.features)]
        )


def demo(*, seed: int = 1, jobs: int | None = None) -> Demo:
    """Train on a synthetic toy corpus, without and with sparse features. Needs no network."""
    pairs = toy_corpus(_TRAIN + _DEV + _TEST, seed)
    dev, test = pairs[_TRAIN:-_TEST], pairs[-_TEST:]
    outputs = []
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        for recipe in ("dense-plus", "default"):
            translator = train(
                pairs[:_TRAIN],
                output=Path(folder, recipe),
                dev_source=[source for source, _ in dev],
                dev_references=[[target] for _, target in dev],
                recipe=recipe,
                work=Path(folder, "work"),
                seed=seed,
                jobs=jobs,
            )
            outputs.append(
                [each.text for each in translator.translate_all([s for s, _ in test], jobs)]
            )
        features = sorted(FeatureNames(translator.model).strongest(1), key=lambda w: -abs(w.weight))
    before, after = (
        score(lines, [[t] for _, t in test], metrics=["bleu"])[0].score for lines in outputs
    )
    changed = [(s, old, new, t) for (s, t), old, new in zip(test, *outputs) if old != new]
    return Demo(before, after, changed[:_SHOWN], features[:10])

"""What is in a model."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from dsmt.features.wording import describe_dense
from dsmt.model.model import Model
from dsmt.model.names import FeatureNames, NamedWeight
from dsmt.model.scorers import scorer, trees_read
from dsmt.report.curves import learning_curve
from dsmt.report.dictionary import Entry, look_up, most_ambiguous
from dsmt.report.figures import drawing, look, picture
from dsmt.report.pages import Picture, render
from dsmt.report.tables import one_line

_WORDS_ON_PAGE = 8  # unless some are asked for


@dataclass
class Summary:
    model: Model
    strongest: list[NamedWeight]
    entries: list[Entry]
    corrections: int = 0  # how many the model has learnt since; the rest is of it as trained

    @classmethod
    def of(cls, model: Model, top: int, words: Sequence[str] = ()) -> Summary:
        entries = [look_up(model, word) for word in words]
        return cls(model, FeatureNames(model).strongest(top), entries)

    def to_json(self) -> dict[str, Any]:
        parts, record = self.model.parts, self.model.record
        # Only dsmt's own functions have no version.
        users_scorers = [
            n for n in self.model.recipe.scorers if n not in scorer or scorer[n].version
        ]
        return {
            "features_fired": record.get("features_fired", 0),
            "nonzero_weights": int((parts.weights.sparse["weight"] != 0).sum()),
            "units": parts.generative.table.targets.size,
            "source_words": len(parts.source.vocabulary),
            "target_words": len(parts.target.vocabulary),
            "corrections": self.corrections,
            "tokenized": parts.source.tokenized,
            "dense_weights": dict(zip(parts.dense_names, parts.weights.dense.tolist())),
            "reranker_weights": dict(
                zip(self.model.reranker_names, parts.reranking.reranker.weights.tolist())
            ),
            "needs": [*self.model.recipe.features.functions, *users_scorers],
            "trees": sorted(trees_read(self.model.recipe)),
            "strongest": [weight._asdict() for weight in self.strongest],
            "translations": {
                entry.source: [sense._asdict() for sense in entry.senses] for entry in self.entries
            },
            "recipe": self.model.recipe.model_dump(mode="json"),
            "training": record,
        }

    def __str__(self) -> str:
        facts = self.to_json()
        lines = [
            self.model.recipe.description,
            f"{facts['units']:,} units; {facts['source_words']:,} source and "
            f"{facts['target_words']:,} target words",
            f"{facts['features_fired']:,} distinct sparse features fired in training; "
            f"{facts['nonzero_weights']:,} have a weight",
        ]
        if self.corrections:
            lines.append(
                f"Corrections learnt since, which are not shown here: {self.corrections:,}"
            )
        if facts["needs"]:
            lines.append(
                f"To translate, it needs these plug-in functions: {', '.join(facts['needs'])}"
            )
        if facts["trees"]:
            lines.append(f"To translate, it needs {' and '.join(facts['trees'])} trees.")
        for title, key in ("Dense weights", "dense_weights"), ("Reranker", "reranker_weights"):
            lines += ["", title] if facts[key] else []
            lines += [f"  {weight:+.4f}  {name}" for name, weight in facts[key].items()]
        if epochs := self.model.record.get("epochs"):
            lines += ["", "Epochs"]
            if start := self.model.record.get("before_learning"):
                lines.append(f"  0: BLEU {start['dev_bleu']:.2f} on dev, before learning")
            for epoch in epochs:
                dev = f", {epoch['dev_bleu']:.2f} on dev" if "dev_bleu" in epoch else ""
                lines.append(f"  {epoch['epoch']}: BLEU {epoch['train_bleu']:.2f} in training{dev}")
        if self.strongest:
            lines += [
                "",
                "Strongest sparse weights of each template",
                *(f"  {w}" for w in self.strongest),
            ]
        if seconds := self.model.record.get("seconds"):
            lines += ["", "Seconds in each stage"]
            lines += [f"  {spent:8.1f}  {stage}" for stage, spent in seconds.items()]
        for entry in self.entries:
            lines += ["", f"“{entry.source}” has {entry.total:,} translations in the table"]
            lines += [f"  {sense.share:6.1%}  {sense.target}" for sense in entry.senses]
        return "\n".join(map(one_line, lines))

    def html(self) -> str:
        """One page that needs no other file."""
        return self._render("page.html")

    def _repr_html_(self) -> str:
        return self._render("fragment.html")

    def _render(self, frame: str) -> str:
        by_template = groupby(self.strongest, lambda weight: weight.template)
        return render(
            "inspect.html",
            frame=frame,
            facts=self.to_json(),
            curves=self._learning_curves(),
            templates=[list(weights) for _, weights in by_template],
            entries=self.entries or most_ambiguous(self.model, _WORDS_ON_PAGE),
            describe=describe_dense,
        )

    def _learning_curves(self) -> Picture | None:
        epochs = learning_curve(self.model.record)
        if not epochs:
            return None
        panels = {
            "BLEU": {"train_bleu": "training text, held out by folds", "dev_bleu": "dev"},
            "Length ratio on dev": {"dev_ratio": ""},
            "Sparse weights": {"weights": ""},
        }
        if self.model.recipe.learn.folds == 1:
            panels["BLEU"]["train_bleu"] = "training text"
        with drawing(10, 3) as figure:
            for axes, (title, curves) in zip(figure.subplots(1, 3), panels.items()):
                for key, label in curves.items():
                    points = [(epoch["epoch"], epoch[key]) for epoch in epochs if key in epoch]
                    axes.plot(*zip(*points), label=label, **look(int(key.startswith("dev"))))
                axes.set_title(title, loc="left")
                axes.set_xlabel("Epoch")
                axes.locator_params(axis="x", integer=True, min_n_ticks=1)
                axes.yaxis.set_major_formatter("{x:,.7g}")
            figure.legend(loc="outside lower left", ncols=2)
            return picture(figure)

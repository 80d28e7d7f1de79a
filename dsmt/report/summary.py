"""What is in a model."""

from dataclasses import dataclass
from typing import Any

from dsmt.report.features import FeatureNames, NamedWeight
from dsmt.system.model import Model


@dataclass
class Summary:
    model: Model
    strongest: list[NamedWeight]

    @classmethod
    def of(cls, model: Model, top: int) -> "Summary":
        return cls(model, FeatureNames(model).strongest(top))

    def to_json(self) -> dict[str, Any]:
        parts, record = self.model.parts, self.model.record
        return {
            "features_fired": record.get("features_fired", 0),
            "nonzero_weights": int((parts.weights.sparse["weight"] != 0).sum()),
            "units": parts.generative.table.targets.size,
            "source_words": len(parts.source.vocabulary),
            "target_words": len(parts.target.vocabulary),
            "tokenized": parts.source.tokenized,
            "dense_weights": dict(zip(parts.dense_names, parts.weights.dense.tolist())),
            "strongest": [weight._asdict() for weight in self.strongest],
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
            "",
            "Dense weights",
            *(f"  {weight:+.4f}  {name}" for name, weight in facts["dense_weights"].items()),
        ]
        if epochs := self.model.record.get("epochs"):
            lines += ["", "Epochs"]
            for epoch in epochs:
                dev = f", {epoch['dev_bleu']:.2f} on dev" if "dev_bleu" in epoch else ""
                lines.append(f"  {epoch['epoch']}: BLEU {epoch['train_bleu']:.2f} in training{dev}")
        if self.strongest:
            lines += [
                "",
                "Strongest sparse weights of each template",
                *(f"  {w}" for w in self.strongest),
            ]
        return "\n".join(lines)

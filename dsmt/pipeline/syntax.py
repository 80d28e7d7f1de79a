"""The trees of the training text, and the models that scorers count from them."""

from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from itertools import compress

import numpy as np

from dsmt.core.progress import log
from dsmt.core.ragged import Ragged, offsets_of
from dsmt.features.tree_views import labels_of
from dsmt.formats.parsers import SIDES
from dsmt.lm.kneser_ney import estimate
from dsmt.model.recipe import Recipe
from dsmt.model.scorers import ParsedPair, Syntax, ids_of, scorer, trees_needed
from dsmt.pipeline.corpus import checksum
from dsmt.pipeline.estimation import Estimation
from dsmt.text.tokens import MARKUP
from dsmt.text.trees import Tree


class TrainingTrees:
    """A tree for each row of the `bitext`, over its tokens, on each side that the recipe reads."""

    def __init__(self, estimation: Estimation) -> None:
        self.estimation, self._needed = estimation, trees_needed(estimation.recipe)
        self.source, self.target = (self._read(s) if s in self._needed else [] for s in SIDES)

    @cached_property
    def checksum(self) -> str:
        parser, dev = self.estimation.text.parsers.source, self.estimation.split.dev_sources
        lines = parser.lines(dev, self.estimation.corpus[0]) if parser and self.source else ()
        return checksum(map(repr, [*self.source, *self.target, *(line.tree for line in lines)]))

    def syntax(self, recipe: Recipe) -> Syntax | None:
        if not self._needed:
            return None
        counted = [scorer[name] for name in recipe.scorers if scorer[name].events]
        known, automata = [], []
        for each in counted:
            events = each.symbols(self._pairs()).values
            known.append(np.unique(events))
            automata.append(
                estimate(Ragged.from_matrix(ids_of(events, known[-1])), events.shape[1])
            )
        rows = (
            Ragged(np.concatenate(parts or [np.empty(0)]), offsets_of(list(map(len, parts))))
            for parts in (known, automata)
        )
        labels = labels_of(recipe.features.tree_views, self.source)
        tags = [
            Counter(w.tag for tree in side for w in tree) for side in (self.source, self.target)
        ]
        ranked = [[tag for tag, _ in counts.most_common()] for counts in tags]
        return Syntax(labels, ranked, [each.name for each in counted], *rows)

    def _read(self, side: str) -> list[Tree]:
        text, corpus, which = self.estimation.text, self.estimation.corpus, SIDES.index(side)
        language = (corpus.source_language, corpus.target_language)[which]
        usable = list(compress(text.pairs, corpus.usable))
        lines = [usable[row][which] for row in self.estimation.split.training]
        log.info("Finding the trees of %s %s sentences", f"{len(lines):,}", side)
        trees = []
        for line, parsed in zip(lines, text.parsers.of(side).lines(lines, language)):
            tokens = [token for token in language.tokens(line) if token.kind not in MARKUP]
            spans = [(token.start, token.stop) for token in tokens]
            trees.append(parsed.over(language.words_of(tokens), spans))
        return trees

    def _pairs(self) -> Iterator[ParsedPair]:
        _, target, links, _ = self.estimation.bitext()
        for row, length in enumerate(target.lengths.tolist()):
            trees = (side[row] if side else () for side in (self.source, self.target))
            yield ParsedPair(next(trees), next(trees), length, links.row(row).tolist())

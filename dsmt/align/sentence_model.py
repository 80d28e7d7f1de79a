"""Training the IBM Model 1 that `dsmt.align.sentence_scores` reads."""

from dsmt.align.batches import batches
from dsmt.align.ibm1 import ibm1_empty_lifts
from dsmt.align.lexicon import frequencies_of
from dsmt.align.model import AlignerView, AlignmentModel, e_step
from dsmt.align.sentence_scores import SMOOTHING, Ibm1
from dsmt.core.progress import progress
from dsmt.core.ragged import Ragged

ITERATIONS = 4


def train_ibm1(
    source: Ragged, target: Ragged, source_size: int, target_size: int, jobs: int
) -> Ibm1:
    """Train on sentence pairs whose vocabularies have the given sizes."""
    corpus = batches(source, target)
    frequencies = frequencies_of(source, source_size), frequencies_of(target, target_size)
    words = AlignerView.of_words(frequencies, SMOOTHING)
    model = AlignmentModel([], ibm1_empty_lifts(frequencies))
    for _ in progress(range(ITERATIONS), "IBM Model 1"):
        lexicon = e_step(model, corpus, [words], agreement=0.5, jobs=jobs)[0][0].lexicon()
        model = model._replace(lexicons=[(words, lexicon)])
    return Ibm1(lexicon.pairs, *lexicon.source, *lexicon.target)

import random

import numpy as np

from dsmt.text.stems import pooled_by_ending
from dsmt.text.views import view_table
from dsmt.text.vocabulary import END, START, UNKNOWN, Vocabulary


def test_frequent_words_are_seen_alone_and_absent_ones_as_unknown():
    vocabulary = Vocabulary()
    corpus = vocabulary.add([word] * count for count, word in enumerate("abcdefgh", 1))
    absent = vocabulary.ids["absent"]
    seen = view_table(["frequent5"], vocabulary, corpus, {})[:, 0].tolist()
    assert seen[:3] == [UNKNOWN, START, END] and seen[absent] == UNKNOWN
    assert [seen.count(seen[vocabulary.ids[word]]) for word in "defgh"] == [1] * 5


def test_rare_words_are_pooled_by_their_case_and_longest_common_ending():
    counts = {"going": 50, "sing": 6, "ring": 6, "King": 6, "long": 6, "song": 1, "bang": 6, "x": 0}
    vocabulary = Vocabulary(counts)
    pools = pooled_by_ending(vocabulary.words, np.array([0, 0, 0, *counts.values()]))
    expected = ["going", "sing", "sing", "King", "long", "long", "long", "x"]
    assert vocabulary.decode(pools) == [*vocabulary.words[:3], *expected]


def test_a_word_seen_once_gets_the_class_of_its_ending_even_out_of_place():
    rng, vocabulary = random.Random(1), Vocabulary()

    def word(ending):
        return "".join(rng.choices("bdfgklmnprst", k=6)) + ending

    lines = [["the", word("ous"), word("ion"), "."] for _ in range(200)]
    corpus = vocabulary.add([*lines, ["the", "nation", "famous", "."]])
    classes = view_table(["class4"], vocabulary, corpus, {})[:, 0]
    [adjective, noun, famous, nation] = (
        classes[vocabulary.ids[each]] for each in (*lines[0][1:3], "famous", "nation")
    )
    assert famous == adjective != noun == nation

from dsmt.text.views import view_table
from dsmt.text.vocabulary import END, START, UNKNOWN, Vocabulary


def test_frequent_words_are_seen_alone_and_absent_ones_as_unknown():
    vocabulary = Vocabulary()
    corpus = vocabulary.add([word] * count for count, word in enumerate("abcdefgh", 1))
    absent = vocabulary.ids["absent"]
    seen = view_table(["frequent5"], vocabulary, corpus, {})[:, 0].tolist()
    assert seen[:3] == [UNKNOWN, START, END] and seen[absent] == UNKNOWN
    assert [seen.count(seen[vocabulary.ids[word]]) for word in "defgh"] == [1] * 5

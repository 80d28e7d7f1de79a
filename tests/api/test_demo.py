import re

import dsmt


def test_the_demo_shows_a_gain_and_what_was_learnt():
    demo = dsmt.demo(jobs=2)
    assert demo.bleu_after > demo.bleu_before + 3 > 70
    assert all(before != after for _, before, after, _ in demo.examples)
    assert "synthetic" in str(demo) and re.search(
        "“(Maria|Nora)” in the source calls for “her”", str(demo)
    )

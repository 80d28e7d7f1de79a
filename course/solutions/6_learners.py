import numpy as np

import dsmt


@dsmt.update_rule
def my_expected_gain(candidates, settings):
    p = np.exp(candidates.scores - candidates.scores.max())
    p /= p.sum()
    return p * (candidates.gains - p @ candidates.gains)

from collections import Counter


def em_round(pairs, t):
    counts, totals = Counter(), Counter()
    for source, target in pairs:
        for e in target:
            whole = sum(t[s, e] for s in source)
            for s in source:
                counts[s, e] += t[s, e] / whole
                totals[s] += t[s, e] / whole
    return {(s, e): count / totals[s] for (s, e), count in counts.items()}

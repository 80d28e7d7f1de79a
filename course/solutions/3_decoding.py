def future_score(options, start, stop):
    best_from = {stop: 0.0}
    for i in reversed(range(start, stop)):
        ends = (j for j in range(i + 1, stop + 1) if (i, j) in options)
        best_from[i] = max(options[i, j] + best_from[j] for j in ends)
    return best_from[start]

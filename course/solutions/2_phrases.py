def is_phrase_pair(source, target, links):
    ends = [(i in source, j in target) for i, j in links]
    return (True, True) in ends and all(left == right for left, right in ends)

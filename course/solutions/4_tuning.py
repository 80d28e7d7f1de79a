import numpy as np


def leaders(slopes, intercepts):
    found = [int(np.argmin(slopes))]
    while len(steeper := np.flatnonzero(slopes > slopes[found[-1]])):
        last = found[-1]
        crossings = (intercepts[last] - intercepts[steeper]) / (slopes[steeper] - slopes[last])
        found.append(int(steeper[crossings.argmin()]))
    return found

"""An association network, from a Movebank export with a fix every 15 minutes.

python examples/association.py study.csv network.png    with no files, it makes up two herds
"""

import sys

import numpy as np
import pandas as pd

import host


def made_up_study() -> pd.DataFrame:
    """Each collar keeps its own schedule. After two of the four days, Fern changes herd."""
    random, rows = np.random.default_rng(0), []
    minutes = 4 * 24 * 60
    herds = random.normal(0, 4, (2, minutes, 2)).cumsum(axis=1) + np.array([[[0, 0]], [[900, 0]]])
    for number, name in enumerate(["Ash", "Birch", "Cedar", "Dock", "Elm", "Fern"]):
        for minute in range(number, minutes, 15):
            herd = 0 if name == "Fern" and minute > minutes / 2 else number // 3
            east, north = herds[herd, minute] + random.normal(0, 8, 2)
            time = pd.Timestamp("2026-05-01") + pd.Timedelta(minutes=minute)
            rows.append((time, 36.9 + east / 111_000, 0.3 + north / 111_000, name))
    columns = ["timestamp", "location-long", "location-lat", "individual-local-identifier"]
    return pd.DataFrame(rows, columns=columns)


analysis = host.analyse(sys.argv[1] if sys.argv[1:] else made_up_study(), hindsight=True)

# The simple ratio index: the share of the time that both were seen which they spent together.
pairs = analysis.pairs()
pairs["association"] = pairs["together"] / pairs["both_seen"]
print(pairs.pivot(index="a", columns="b", values="association").fillna(0).round(2))

if sys.argv[2:]:
    analysis.plot(sys.argv[2])

import numpy as np
import pandas as pd
import pytest

import host
from host.errors import InputError


def outing(seed, gap, step, paces, seconds=240):
    """Four twosomes, abreast at a gap, each on its own bearing. Each pace has a label."""
    random, rows = np.random.default_rng(seed), []
    t = np.arange(0, seconds, step)
    for party in range(4):
        activity = random.permutation(np.arange(8) % len(paces))[(8 * t // seconds).astype(int)]
        bearing = np.exp(1j * (party * 1.5 + random.random() + np.sin(t / 40 + party) / 2))
        path = np.cumsum(np.array(list(paces.values()))[activity] * step * bearing)
        for member in range(2):
            at = path + gap * member * 1j * bearing + random.normal(0, 0.02, (len(t), 2)) @ [1, 1j]
            labels = {"team": f"P{party}", "activity": np.array(list(paces))[activity]}
            fixes = {"t": t, "subject": f"{party}-{member}", "x": at.real, "y": at.imag}
            rows.append(pd.DataFrame(fixes | labels))
    return pd.concat(rows, ignore_index=True)


def paired(labels):
    """The share of rows that are in a team of their own twosome alone."""
    teams = labels.assign(party=labels.subject.str[0]).groupby(["t", "team"]).party
    return np.mean((teams.transform("size") == 2) & (teams.transform("nunique") == 1))


def test_walkers_learn_a_wider_spacing_and_a_new_column(teamcue, tmp_path):
    paces = {"stroll": 0.8, "hurry": 2.0}
    outing(0, 3, 0.4, paces).to_csv(tmp_path / "few.csv", index=False)
    teamcue("train", tmp_path / "few.csv", "--from", "walkers", "--out", tmp_path / "m.json")
    test = outing(1, 3, 0.4, paces)
    labels = host.recognise(test, tmp_path / "m.json")
    assert paired(labels) > 0.85 > 0.5 > paired(host.recognise(test, "walkers"))
    assert np.mean(labels.activity == test.activity) > 0.95
    assert paired(host.recognise(outing(2, 0.7, 0.4, paces), tmp_path / "m.json")) > 0.85


@pytest.mark.parametrize("step", [0.5, 4], ids=["ticks", "fixes"])
def test_a_new_label_is_learned_and_those_not_shown_are_kept(step):
    old, seconds = {"rest": 0, "walk": 1.3, "ride": 7}, 500 * step
    base = host.train(outing(0, 1, step, old, seconds))
    few = outing(1, 1, step, {"walk": 1.3, "jog": 3.2}, seconds / 2).drop(columns="team")
    adapted = host.train(few, base=base)
    assert adapted.names["activity"] == (*base.names["activity"], "jog")
    assert adapted.stages["team"].scorers is base.stages["team"].scorers
    test = outing(2, 1, step, old | {"jog": 3.2}, seconds)
    right = host.recognise(test, adapted).activity == test.activity
    assert right.groupby(test.activity).mean().min() > 0.7


def test_a_model_of_fixes_refuses_behaviours():
    with pytest.raises(InputError, match="cannot learn behaviours"):
        host.train(outing(0, 3, 5, {"go": 1}).assign(behaviour="x"), base="field")

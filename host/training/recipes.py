"""How each stage is trained. Users set none of this; it was chosen on held-out recordings."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Recipe:
    horizons: tuple[int, ...]  # of the trailing means, in ticks
    hidden: tuple[int, ...]  # units in each layer of the network
    trees: int = 0
    trees_if_scant: bool = False  # on few rows the trees score alone, and not the network
    epochs: float = 10
    least_steps: int = 600
    most_steps: int = 8000
    rate: float = 0.004  # Adam's, at its peak
    dropout: float = 0.1  # of the network's inputs
    sparsity: float = 0.035  # the L1 penalty on its first layer, times the root of the episodes
    thinning: float = 1.0  # the share of the commonest label's rows that the network draws from
    tolerance: float = 0.15  # the share of further errors that steadier labels may cost
    fairness: float = 0.0  # a label's probability is divided by its share to this power


RECIPES = {
    "activity": Recipe(
        (3, 12, 48), (64, 32), trees=150, epochs=4, rate=0.008, most_steps=8000, fairness=0.2
    ),
    "team": Recipe((4, 20, 200), (32, 16), most_steps=1600, rate=0.006, tolerance=0.04),
    "activity in team": Recipe((3, 12, 48), (64, 32), epochs=4, rate=0.008, fairness=0.25),
    "behaviour": Recipe(
        (),
        (128, 64),
        trees=400,
        trees_if_scant=True,
        dropout=0.2,
        sparsity=0,
        thinning=0.1,
        fairness=0.03,
    ),
}
# With no activities to go by, trees help pairs to carry over from one place to another.
TEAMS_ALONE = replace(RECIPES["team"], trees=100)

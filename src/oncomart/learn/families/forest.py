"""A random forest, grown by scikit-learn on draws of the rows."""

from oncomart.learn.tuning.classifier import TunedFamily
from oncomart.learn.tuning.search_options import Grid, Option, Settings, rounded
from oncomart.learn.tuning.splits import Examples
from oncomart.learn.tuning.voting import Voting, leaf_limit

MOST_DRAWN = 100_000  # rows for one tree
TREES_TO_TUNE = 20  # more change the ranking of settings little


class Forest(TunedFamily):
    options = {
        "trees": Option(int, 1, 1000),
        "max_depth": Option(int, 1, 16),
        "min_leaf": Option(int, 1, 10**9),
        "features": Option(float, 0.01, 1),
    }
    library = "sklearn.ensemble"

    def grid(self, sample: Examples) -> Grid:
        leaf = max(sample.rows**0.5 / 2, 20)
        leaves = [round(size) for size in rounded(leaf, 3 * leaf)]
        return {"trees": [100], "max_depth": [10], "min_leaf": leaves, "features": [0.3, 0.7]}

    def fit(self, sample: Examples, settings: Settings, seed: int) -> Voting:
        from sklearn.ensemble import RandomForestClassifier

        forest = RandomForestClassifier(
            settings["trees"],
            max_depth=settings["max_depth"],
            max_features=settings["features"],
            max_samples=min(round(sample.rows), MOST_DRAWN),
            random_state=seed % 2**32,
            **leaf_limit(sample, settings["min_leaf"]),
        )
        model = Voting(forest.fit(*sample.by_class()))
        model.fill_leaves(sample)
        return model

    def shortened(self, settings: Settings) -> Settings:
        return {"trees": min(settings["trees"], TREES_TO_TUNE)}


FAMILY = Forest()

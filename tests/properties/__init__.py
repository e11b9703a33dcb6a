"""Random queries over random disordered data, compared with DuckDB's batch answer.

A model of the language's rules says which rows each window refuses; DuckDB answers the query over
the rest. The examples are the same in every run, unless the environment says otherwise:

    WEIR_EXAMPLES=500 WEIR_SEED=7 scripts/test tests/properties
"""

import os

from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis import strategies as st

EXAMPLES = int(os.environ.get("WEIR_EXAMPLES", "25"))
SEED = int(os.environ.get("WEIR_SEED", "0"))


def random_examples(test):
    """Gives the test an `rng` whose choices Hypothesis makes, and simplifies after a failure."""
    quick = settings(
        max_examples=EXAMPLES,
        derandomize=True,
        phases=[Phase.generate, Phase.shrink],
        deadline=None,
        report_multiple_bugs=False,
        suppress_health_check=list(HealthCheck),
    )
    test = quick(given(rng=st.randoms())(test))
    return seed(SEED)(test) if SEED else test


def one_in(rng, n):
    """False is the simpler outcome."""
    return rng.randrange(n) == n - 1

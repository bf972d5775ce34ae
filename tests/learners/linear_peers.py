"""The losses that `fit_linear` takes, and scikit-learn's model for one of them."""

from erm_fast import losses

LOSSES = [
    losses.squared,
    losses.absolute,
    losses.epsilon_insensitive(0.5),
    losses.hinge,
    losses.logistic,
]


def unpenalised_logistic(linear):
    model = linear.LogisticRegression(tol=1e-10)
    # scikit-learn 1.10 replaces C by alpha.
    return model.set_params(**{"alpha": 1e-12} if "alpha" in model.get_params() else {"C": 1e12})

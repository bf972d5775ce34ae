"""One of each result. format_1.json and format_1.pickle hold what format 1 wrote for them.

Never rewrite those files: a new format adds its own, with `python -m tests.saved`.
"""

import numpy as np

import erm_fast as ef

X, Y = np.arange(200.0) / 7, np.arange(200) % 100 >= 50
WORDS = np.where(Y, "ill", "well")
TABLE = np.column_stack([X % 3, X])


def results():
    stamps = (np.arange(200) + 1_700_000_000 * 10**9).astype("M8[ns]")
    return {
        "int64": ef.fit_threshold([2**63 - 2, 2**63 - 1], [0, 1]),
        "uint64": ef.fit_threshold(np.array([0, 2**64 - 1], "u8"), [-1, 1]),
        "datetime": ef.fit_threshold(stamps, WORDS, pos_label="ill", objective=ef.FBeta(2)),
        "infinite": ef.fit_threshold(
            np.array([-np.inf, np.inf], "f2"), [b"n", b"y"], pos_label=b"y"
        ),
        "constant": ef.fit_threshold([1, None], [0, 0], nan_policy="omit"),
        "weighted": ef.fit_threshold(
            X.astype("f4"), Y, sample_weight=X, objective=ef.Cost(fp=1, fn=2)
        ),
        "custom": ef.fit_threshold(X, Y, objective=lambda tp, fp, fn, tn: fp - tp),
        "stump": ef.fit_stump(TABLE, WORDS.astype(object), pos_label="ill", objective="youden"),
        "grid": ef.fit_grid(X, Y, [3, 21]),
        "controlled": ef.control_threshold(X, Y, max_fpr=0.1),
        "curve": ef.threshold_curve(X[47:53], Y[47:53]),
        "selection": ef.select_best(Y, [~Y, X > 20], prior=[0.25, 0.5]),
        "loss": ef.select_best(Y, [X / 32, X / 64], loss=ef.losses.absolute, loss_range=(0, 1)),
        "finite": ef.finite_class(0.25, 1000, log_size=1e6, loss_range=(-1, 1)),
        "memorizer": ef.fit_memorizer([np.inf, -0.0, 0.1], ["a", "b", "c"], default="none"),
        "rows": ef.fit_memorizer([[2**60, 0.5], [2**60 + 1, 0.5]], [1, 1]),
        "segments": ef.fit_segments(stamps, WORDS, max_cuts=5, pos_label="ill"),
        "box": ef.fit_box([[2**60 + 1, 0.5], [2**60, np.inf], [0, 0.0]], [1, 1, 0]),
        "empty box": ef.fit_box(TABLE, Y & ~Y),
        "linear": ef.fit_linear(TABLE, Y, loss="logistic"),
        "regression": ef.fit_linear(X, Y, loss="squared"),
        "srm": ef.srm(ef.segment_path(X, Y, max_cuts=3)),
        "certificate": ef.fit_threshold(X, Y).certificate(),
    }

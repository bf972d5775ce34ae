"""A user's program that touches every public name. It must pass `mypy --strict`, and run."""

import numpy as np

import erm_fast as ef
from erm_fast import bounds, estimators, losses, plot, simulate

x, y = simulate.TwoGaussians().sample(400)
table = np.column_stack([x, -x])


def learners() -> list[ef.Fit]:
    cut: ef.ThresholdFit = ef.fit_threshold(x, y, objective=ef.Cost(fp=1, fn=2))
    stump: ef.StumpFit = ef.fit_stump(table, y, objective=ef.FBeta(2))
    grid: ef.GridFit = ef.fit_grid(x, y, [0.0, 1.0])
    controlled: ef.ControlledFit = ef.control_threshold(x, y, max_fpr=0.1)
    guarantee: ef.Guarantee = controlled.guarantee
    selection: ef.SelectionFit = ef.select_best(y, [y, -y], clusters=np.arange(len(y)) // 2)
    assert selection.n_clusters
    bare: ef.FiniteClassFit = ef.finite_class(guarantee.target, 400, size=2)
    memorizer: ef.MemorizerFit = ef.fit_memorizer(x, y)
    segments: ef.SegmentFit = ef.fit_segments(x, y, max_cuts=stump.feature + 2)
    tree: ef.TreeFit = ef.fit_tree(table, y)
    root: ef.TreeSplit | None = tree.root
    assert root is not None
    trio = ef.fit_tree([[1], [2], [3]], ["a", "b", "c"])
    tested: ef.MulticlassEvaluation = trio.evaluate([[1], [3]], ["a", "b"])
    assert tested.confusion.sum() == tested.n
    box: ef.BoxFit = ef.fit_box(table, y, max_columns=2)
    assert box.features
    linear: ef.LinearFit = ef.fit_linear(x, y, loss=losses.hinge)
    many: ef.ThresholdTable = ef.fit_thresholds(table, y)
    binned: ef.BinFit = ef.fit_bins(x, y, shape="auto")
    split: ef.SplitFit = ef.fit_split(x, x**2)
    splits: ef.SplitTable = ef.fit_splits(table, ef.Survival(x**2, y == 1))
    queries: list[str] = [cut.to_sql(columns="x"), stump.to_sql("duckdb", columns=["a", "b"])]
    assert all(queries)
    return [
        many[0],
        split,
        splits[0],
        binned,
        cut,
        stump,
        tree,
        grid,
        controlled,
        selection,
        bare,
        memorizer,
        segments,
        box,
        linear,
    ]


def upper_limit(fit: ef.Fit) -> float:
    try:
        certificate: ef.Certificate = ef.from_dict(fit.to_dict()).certificate(0.1)
    except ef.NotCertifiable:
        return 1.0
    return certificate.upper


def reported() -> list[ef.Interval]:
    found: ef.Report = ef.report(x, y)
    cutoffs: ef.CutoffSet = found.curve.cutoff_set()
    resamples: ef.Bootstrap = found.curve.bootstrap(repeats=20)
    validation: ef.Evaluation = ef.evaluate(x, y, threshold=cutoffs.lower)
    assert len(validation.to_frame())
    comparison: ef.AucComparison = ef.compare_auc(x, x**2, y)
    zones: ef.GreyZone = ef.grey_zone(x, y, min_sensitivity=0.9, min_specificity=0.9)
    plot.report(found)
    given = ef.report(x, y, threshold=cutoffs.lower, clusters=np.arange(len(x)) // 2)
    assert isinstance(given.fit, ef.ReportedFit)
    separated: ef.SplitReport = ef.report_split(x, x**2, repeats=99)
    plot.report(separated)
    plot.tree(ef.fit_tree([[1], [2]], ["a", "b"], split_cost=0.01, nan_policy="learn"))
    return [
        resamples.interval(),
        given.approximate_intervals()["youden"],
        validation.intervals()["ppv"],
        comparison.interval(),
        zones.rule_in.intervals()["npv"],
    ]


def numbers() -> list[float]:
    accepted: ef.ControlledRisk = ef.control_risk(x, y != 1, max_risk=0.5)
    stability: ef.BinEvaluation = ef.fit_bins(x, y, cuts=[0.5]).evaluate(x[::2])
    elementwise: list[losses.Loss] = [
        losses.zero_one,
        losses.sign_error,
        losses.squared,
        losses.absolute,
        losses.logistic,
        losses.log_loss,
        losses.epsilon_insensitive(0.1),
    ]
    return [
        *(losses.empirical_risk([0, 1], [0.0, 1.0], loss) for loss in elementwise),
        ef.count_errors(y, y),
        accepted.coverage,
        ef.count_threshold_errors(x, y, [0.0])[0],
        bounds.agnostic_sample_size(0.1, 0.05),
        bounds.allowed_errors(100, 0.1, 0.05),
        bounds.balanced_epsilon(50, 50, 0.05),
        bounds.band_epsilon(50, 0.05),
        bounds.bentkus_upper(0.1, 100, 0.05),
        bounds.bernstein_upper(0.1, 100, 0.05, variance=0.01),
        stability.psi,
        bounds.binomial_lower(9, 100, 0.05),
        bounds.binomial_upper(9, 100, 0.05),
        bounds.box_sample_size(0.1, 0.05, dim=2),
        bounds.betting_upper([0.1, 0.2], 0.05, size=3),
        bounds.box_upper(100, 0.05, dim=2),
        bounds.any_box_upper(5, 100, 0.05, dim=2, features=4),
        bounds.cost_upper(4, 5, 100, 0.05, fp_cost=1, fn_cost=2),
        bounds.excess_risk(100, 0.05),
        bounds.fbeta_lower(40, 4, 5, 100, 0.05),
        bounds.hoeffding_epsilon(100, 0.05),
        bounds.hoeffding_sample_size(0.1, 0.05),
        bounds.hoeffding_tail(100, 0.1),
        bounds.kl_sample_size(0.1, 0.2, 0.05),
        bounds.kl_upper(0.1, 100, 0.05),
        bounds.log_growth(100, vc_dim=2),
        bounds.occam_upper(9, 100, 0.05, prior=0.5),
        bounds.pac_sample_size(0.1, 0.05),
        bounds.segments_upper(9, 100, 0.05, cuts=2),
        bounds.stump_upper(9, 100, 0.05, features=2),
        bounds.threshold_epsilon(100, 0.05),
        bounds.threshold_lower(9, 100, 0.05),
        bounds.threshold_upper(9, 100, 0.05),
        bounds.tree_upper(9, 100, 0.05, features=2),
        bounds.vc_upper(9, 100, 0.05, vc_dim=2),
    ]


def axis_labels() -> list[str]:
    truths: list[simulate.Distribution] = [
        simulate.Steps([0.5]),
        simulate.Ramp(),
        simulate.NoisyBox([0.2], [0.8]),
        simulate.EqualModels(),
        simulate.OutlierLine(),
    ]
    found: simulate.Experiment = simulate.run(truths[0], ef.fit_threshold, [10, 20], repeats=2)
    curve: ef.ThresholdCurve = ef.threshold_curve(x, y)
    result: ef.SRMResult = ef.srm(ef.segment_path(x, y, max_cuts=2))
    figures = [
        plot.risk_curve(curve),
        plot.roc(curve),
        plot.fit_over_data(result.fit, x, y),
        plot.srm_tradeoff(result),
        plot.learning_curves(found),
        plot.margin_losses(),
        plot.bins(ef.fit_bins(x, y)),
    ]
    return [ax.get_xlabel() for ax in figures]


def models() -> list[object]:
    stump = estimators.StumpClassifier().fit(table, y)
    bins = estimators.SegmentClassifier(max_cuts=2).fit(table, y).transform(table)
    bins = bins + estimators.TreeClassifier().fit(table, y).predict_proba(table)
    woe = estimators.WoEEncoder().fit(table, y).transform(table)
    cut = estimators.ExactThresholdClassifier(stump).fit(table, y).threshold_fit_
    return [stump.predict(table), bins + woe, isinstance(cut, ef.UncertifiedFit) and cut.reason]

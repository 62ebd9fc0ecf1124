"""Picks, statistics, tables and figures, on made-up results whose right answers are known."""

import re
from itertools import product

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_hex
from scipy import stats

from jsrdr.experiments import (
    accuracy_table,
    average_ranks,
    best_rows,
    compare,
    comparison_table,
    grid_edges,
    method_style,
    paired_tests,
    plots,
    summarise,
    tables,
    validated_rows,
)
from jsrdr.experiments.protocol import Protocol

USUAL = {
    "dataset": "a",
    "per_class": 5,
    "block": 5,
    "occlusion": "black",
    "level": 0.0,
    "occlude_training": True,
    "seed": 0,
    "data_hash": "h",
    "occlusion_hash": "",
    "variant": "",
    "supervised": pd.NA,
    "params": "",
    "dimension": 10,
    "validation": np.nan,
    "seconds": 1.0,
    "objective": "",
    "rows": 1,
    "estimator": "Mine()",
}
PROTOCOL = Protocol(name="a", title="Set A", per_class=(3, 5))
OTHER_SETTINGS = [
    ({"dataset": "b", "data_hash": "g"}, "b"),
    ({"occlusion": "noise"}, "noise occlusion"),
    ({"block": 10}, "block 10"),
    ({"block": 0, "occlusion": "gaussian", "level": 0.2}, "gaussian, level 0.2"),
    ({"occlude_training": False}, "test images only"),
    ({"seed": 1}, "seed 1"),
]


def run(method, accuracy, **columns):
    """One grid point and dimension, with a trial for each accuracy."""
    own = {"method": method, "family": method, "trial": range(len(accuracy)), "accuracy": accuracy}
    point = [f"{key[6:]}={value}" for key, value in columns.items() if key.startswith("param_")]
    return pd.DataFrame(USUAL | own | {"params": " ".join(point)} | columns)


def join(*runs):
    return pd.concat(runs).astype({"supervised": "boolean"})


def around(mean):
    """Three trials whose standard deviation is one point."""
    return [mean - 0.01, mean, mean + 0.01]


def drawn(figure):
    """Each panel's heights as a reader finds them: by the look of a line in the legend."""

    def look(line):
        return to_hex(line.get_color()), line.get_marker(), line.get_linestyle()

    legend = figure.legends[0]
    names = {
        look(h): t.get_text() for h, t in zip(legend.legend_handles, legend.texts, strict=True)
    }
    return {
        axes.get_title().replace("\n", " "): {
            names[look(line)]: np.round(line.get_ydata(), 6).tolist() for line in axes.lines
        }
        for axes in figure.axes
    }


def ticks(axis):
    return [label.get_text() for label in axis.get_ticklabels()]


@pytest.fixture(autouse=True)
def close_figures():
    plt.switch_backend("agg")
    yield
    plt.close("all")


@pytest.fixture(scope="module")
def grid():
    random = np.random.default_rng(0)
    places = product("ab", ["RDR", "Mine"], [10.0, 0.0, 0.001], [1, 2], [20, 10])
    runs = [
        run(name, random.random(4), dataset=data, param_alpha=alpha, param_k=k, dimension=dimension)
        for data, name, alpha, k, dimension in places
    ]
    rows = join(*runs)
    return rows.assign(validation=random.random(len(rows))).sample(frac=1, random_state=0)


def cell_means(rows):
    keys = ["dataset", "method", "param_alpha", "param_k", "dimension"]
    return rows.groupby(keys)["accuracy"].mean()


@pytest.mark.parametrize("by", [[], ["dimension"], ["param_alpha"], ["param_k", "dimension"]])
def test_best_rows_have_the_highest_mean_of_the_rest_of_the_grid(grid, by):
    keys = ["dataset", "method", *by]
    found = best_rows(grid, by).groupby(keys)["accuracy"]
    assert found.mean().to_numpy() == pytest.approx(cell_means(grid).groupby(keys).max().to_numpy())
    assert set(found.size()) == {4}


def test_best_is_one_point_for_all_trials_and_validated_is_one_for_each():
    rows = join(
        run("m", [0.9, 0.3], params="a", validation=[0.1, 0.9]),
        run("m", [0.7, 0.6], params="b", validation=[0.2, 0.8], seconds=[2, 4]),
    )
    (row,) = summarise(rows).itertuples()
    assert (row.params, row.seconds) == ("b", 3)
    assert (row.best, row.validated) == pytest.approx((0.65, 0.5))
    assert row.best_sd == pytest.approx(np.std([0.7, 0.6], ddof=1))
    assert comparison_table(rows, "validated").frame.loc["m", "Accuracy"] == "50.0 ± 28.3 (10)"


def test_the_validated_choice_ignores_test_accuracy(grid):
    picks = (validated_rows(rows) for rows in (grid, grid.assign(accuracy=1 - grid["accuracy"])))
    best = grid.groupby(["dataset", "method", "trial"])["validation"].max()
    assert [sorted(rows["validation"]) for rows in picks] == [sorted(best)] * 2


def test_a_width_that_one_trial_reached_is_not_a_mean_of_its_own():
    rows = join(run("m", [0.5, 0.5], dimension=4), run("m", [0.9, 0.6], dimension=[7, 6]))
    assert best_rows(rows)["accuracy"].tolist() == [0.9, 0.6]
    assert best_rows(rows, "dimension")["dimension"].tolist() == [4, 4]


def test_only_a_numbers_lowest_or_highest_of_several_is_an_edge():
    peak = {"param_low": 1, "param_high": 3, "param_mid": 2, "param_flag": True, "param_one": 7}
    others = [peak | {"param_low": 2, "param_mid": 1, "param_flag": False}]
    others += [peak | {"param_high": 2, "param_mid": 3}, peak | {"param_high": "None"}]
    rows = join(run("m", [0.9], **peak), *(run("m", [0.1], **p) for p in others), run("n", [0.5]))
    assert grid_edges(rows)[["method", "parameter", "value", "edge"]].to_numpy().tolist() == [
        ["m", "low", 1, "lowest"],
        ["m", "high", 3, "highest"],
    ]
    assert comparison_table(rows).frame["Accuracy"].tolist() == ["90.0 (10)†", "50.0 (10)"]


@pytest.mark.parametrize(
    "report", [summarise, comparison_table, paired_tests, average_ranks, plots.accuracy_figure]
)
@pytest.mark.parametrize(
    ("other", "cause"),
    [
        (run("x", [0.5], data_hash="g"), "data_hash"),
        (run("m", [0.5]), "both called"),
        (run("m", [0.5], trial=1, params="other"), "No grid point"),
    ],
)
def test_results_that_do_not_belong_together_are_refused(report, other, cause):
    with pytest.raises(ValueError, match=cause):
        report(join(run("m", [0.5]), other))


@pytest.mark.parametrize("report", [tables.size_table, plots.size_figure])
def test_other_images_under_one_name_are_refused_across_training_sizes(report):
    with pytest.raises(ValueError, match="data_hash"):
        report(join(run("m", [0.5]), run("m", [0.5], per_class=3, data_hash="g")), PROTOCOL)


def test_a_users_corruption_has_a_hash_of_its_own_in_each_setting():
    own = {"block": 0, "occlusion": "blur"}
    blurred = [run("m", [0.4], per_class=size, occlusion_hash=str(size), **own) for size in (3, 5)]
    assert comparison_table(join(run("m", [0.5]), *blurred)).frame.shape == (1, 3)
    with pytest.raises(ValueError, match="occlusion_hash"):
        comparison_table(join(*blurred, run("n", [0.4], occlusion_hash="other", **own)))
    with pytest.raises(ValueError, match="occlusion_hash"):
        compare(blurred[1], run("n", [0.4], occlusion_hash="other", **own))
    with pytest.raises(ValueError, match="data_hash"):
        comparison_table(join(blurred[0], blurred[1].assign(data_hash="g")))


def test_a_grid_may_mix_numbers_and_words_and_validation_may_be_missing():
    rows = join(*(run("m", [k / 10], param_c=c, rows=3) for k, c in enumerate(["None", 10, 2])))
    assert [*accuracy_table(rows, "param_c").frame.loc["m"].items()] == [
        ("2", "20.0"),
        ("10", "10.0"),
        ("None", "0.0"),
    ]
    assert drawn(plots.accuracy_figure(rows, "param_c")) == {"": {"m": [20, 10, 0]}}
    assert tables.size_table(rows, PROTOCOL).to_numpy().tolist() == [["m", "20.0 (10)", "–"]]


@pytest.mark.parametrize("trials", [2, 20])
def test_the_interval_is_the_paired_t_tests(trials):
    a, b = np.random.default_rng(trials).random((2, trials))
    expected = 100 * np.mean(a - b), *stats.ttest_rel(100 * a, 100 * b).confidence_interval()
    assert compare(run("a", a), run("b", [*b, 0.5])[::-1]) == pytest.approx(expected)
    assert compare(run("a", a), run("a", b, per_class=3)) == pytest.approx(expected)


@pytest.mark.parametrize("trials", [2, 3, 8])
def test_equal_differences_get_the_sign_test_and_no_interval(trials):
    right = 20 + 3 * np.arange(trials)
    first, second = run("a", (right + 1) / 70), run("b", right / 70)
    (test,) = paired_tests(join(first, second)).itertuples()
    assert test.p_value == pytest.approx(stats.binomtest(trials, trials).pvalue)
    assert compare(first, second) == pytest.approx((100 / 70, np.nan, np.nan), nan_ok=True)


def test_a_method_or_setting_without_validation_is_not_silently_left_out():
    lacking = run("b", [0.5], rows=2), run("a", [0.5], rows=2, per_class=3)
    for other in lacking:
        for report in average_ranks, paired_tests:
            with pytest.raises(ValueError, match="not validated"):
                report(join(run("a", [0.5]), other), pick="validated")
    table = comparison_table(join(run("a", [0.5]), *lacking), "validated", caption="Ours.")
    assert table.frame.to_numpy().tolist() == [["–", "50.0 (10)"], ["–", "–"]]
    assert table.caption.startswith("Ours. Accuracy in percent")


@pytest.mark.parametrize(
    ("estimator", "parameter", "best", "other", "mark"),
    [
        ("LPP()", "variance", 1.0, 0.9, ""),
        ("Mine()", "variance", 1.0, 0.9, "†"),
        ("RDR()", "alpha", 0.0, 0.1, ""),
        ("RDR()", "n_neighbors", 4, 2, ""),
        ("RDR()", "n_neighbors", 3, 2, "†"),
        ("KNeighborsClassifier()", "n_neighbors", 4, 2, "†"),
    ],
)
def test_a_true_bound_is_not_marked_as_an_edge(estimator, parameter, best, other, mark):
    runs = [run("m", [a], **{f"param_{parameter}": v}) for a, v in [(0.9, best), (0.1, other)]]
    rows = join(*runs).assign(estimator=estimator, supervised=True)
    assert comparison_table(rows).frame.iloc[0, 0] == "90.0 (10)" + mark


@pytest.mark.parametrize(
    ("both", "other", "headings"),
    [
        ({"occlusion": "gaussian", "block": 0}, {"level": 0.1}, ["level 0", "level 0.1"]),
        ({}, {"seed": 1}, ["seed 0", "seed 1"]),
        ({}, {"occlude_training": False}, ["test images only", "training images too"]),
    ],
)
def test_the_usual_value_is_named_beside_another(both, other, headings):
    rows = join(run("m", [0.5], **both), run("m", [0.5], **both, **other))
    assert comparison_table(rows).frame.columns.tolist() == headings


def test_training_sizes_are_paired_before_they_are_averaged():
    first = join(run("a", [0.5, 0.5, 0.5], per_class=3), run("a", [0.9, 0.9, 0.9]))
    second = join(run("b", [0.4, 0.4], per_class=3), run("b", [0.6, 0.6, 0.6]))
    assert compare(first, second).mean == pytest.approx(20)
    with pytest.raises(ValueError, match="training sizes"):
        compare(first, run("b", [0.6]))
    with pytest.raises(ValueError, match="several rows"):
        compare(first, join(first, second))


@pytest.mark.parametrize("other", [*(case[0] for case in OTHER_SETTINGS), {"data_hash": "g"}])
def test_trials_of_different_settings_are_not_paired(other):
    with pytest.raises(ValueError, match="differ in"):
        compare(run("a", around(0.5)), run("b", around(0.5), **other))


def test_p_values_are_scipys_with_holms_correction_in_each_setting():
    a, b, c = np.random.default_rng(0).normal([[0.5], [0.54], [0.6]], 0.03, (3, 8))
    rows = join(run("a", a), run("b", b), run("c", c), run("a", a, seed=1), run("b", a, seed=1))
    p = [stats.ttest_rel(*pair).pvalue for pair in ((a, b), (a, c), (b, c))]
    holm = [max((3 - sorted(p).index(q)) * q for q in p if q <= own) for own in p]
    tests = paired_tests(rows)
    assert tests["p_value"].tolist() == pytest.approx([*p, 1])
    assert tests["p_holm"].tolist() == pytest.approx([*holm, 1])
    against = paired_tests(rows, reference="c")
    assert against["other"].tolist() == ["a", "b"]
    assert against["difference"].tolist() == pytest.approx(100 * np.mean([c - a, c - b], axis=1))


def test_a_database_counts_once_in_the_ranks():
    means = {"a": [0.9, 0.8, 0.7], "b": [0.5, 0.6, 0.4], "c": [0.3, 0.1, 0.2]}
    runs = [run("xyz"[k], [means[data][k]], dataset=data) for data in means for k in range(3)]
    rows = join(*runs, *(part.assign(per_class=3) for part in runs[:3]))
    ranks, p_value = average_ranks(rows)
    assert ranks.to_dict() == pytest.approx({"x": 4 / 3, "y": 2, "z": 8 / 3})
    assert p_value == pytest.approx(
        stats.friedmanchisquare(*np.transpose([*means.values()])).pvalue
    )
    assert np.isnan(average_ranks(join(*runs[:3])).p_value)
    with pytest.raises(ValueError, match="lack"):
        average_ranks(join(*runs[:-1]))


def test_the_table_bolds_the_best_and_marks_what_differs():
    rows = join(
        run("Poor", [0.50, 0.51, 0.53]),
        run("Top", around(0.9), dimension=20),
        run("Close", [0.91, 0.87, 0.89]),
        run("Poor", [0.7, 0.7], per_class=3),
    )
    assert comparison_table(rows).to_markdown().splitlines()[:5] == [
        "| Method | 3 a person | 5 a person |",
        "| --- | --- | --- |",
        r"| Poor | **70.0 ± 0.0 (10), 2 of 3 trials** | 51.3 ± 1.5 (10)\* |",
        "| Top | – | **90.0 ± 1.0 (20)** |",
        "| Close | – | 89.0 ± 2.0 (10) |",
    ]
    cells = comparison_table(rows, reference="Poor").frame["5 a person"]
    assert cells.str.endswith("*").tolist() == [False, True, True]


@pytest.mark.parametrize(("other", "heading"), OTHER_SETTINGS)
def test_a_setting_that_differs_has_its_own_column_and_panel(other, heading):
    rows = join(run("m", around(0.5)), run("m", around(0.8), **other))
    assert summarise(rows)["best"].tolist() == pytest.approx([0.5, 0.8])
    table, figure = comparison_table(rows), plots.accuracy_figure(rows, "per_class")
    assert table.frame.loc["m", heading] == "80.0 ± 1.0 (10)"
    panels = drawn(figure)
    assert panels.pop(heading) == {"m": [80]}
    assert list(panels.values()) == [{"m": [50]}]
    assert heading not in re.split("[(),] ?", table.caption + figure.get_suptitle())


def test_lines_and_their_table_hold_each_methods_best_means(grid):
    rows = join(grid, run("Flat", [0.3] * 4))
    best = 100 * cell_means(grid).groupby(["dataset", "method", "param_alpha"]).max()
    figure, table = plots.accuracy_figure(rows, "param_alpha"), accuracy_table(rows, "param_alpha")
    panels = drawn(figure)
    for data, name in product("ab", ["RDR", "Mine"]):
        assert panels[data][name] == pytest.approx(best[data, name].tolist())
        cells = table.frame.loc[f"{name}, {data}", ["0", "0.001", "10"]]
        assert cells.tolist() == [f"{mean:.1f}" for mean in best[data, name]]
    assert (panels["a"]["Flat"], table.frame.loc["Flat, a", "Any"]) == ([30, 30], "30.0")
    for axes in figure.axes:
        places = dict(zip(axes.get_xticks(), ticks(axes.xaxis), strict=True))
        assert [places[x] for x in axes.lines[0].get_xdata()] == ["0", "0.001", "10"]
        assert sorted(places) == [0, 1, 2]


def test_a_band_is_one_deviation_and_a_method_of_one_dimension_is_level():
    curve = run("RDR", around(0.5), dimension=5), run("RDR", around(0.7), dimension=20)
    figure = plots.accuracy_figure(join(*curve, run("Pixels", around(0.3), dimension=1024)))
    (axes,) = figure.axes
    assert drawn(figure) == {"": {"RDR": [50, 70], "Pixels": [30, 30]}}
    corners = {tuple(xy) for xy in axes.collections[0].get_paths()[0].vertices.round(6)}
    assert corners == {(5, 49), (5, 51), (20, 69), (20, 71)}
    assert axes.get_xlim()[1] < 25
    assert axes.lines[0].get_color() == method_style("RDR")["color"]


def test_clean_images_start_the_curve_of_each_corruption():
    clean = run("m", around(0.9), block=0)
    blocks = run("m", around(0.7)), run("m", around(0.6), occlusion="scarf")
    assert drawn(plots.accuracy_figure(join(clean, *blocks), "block")) == {
        "black occlusion": {"m": [90, 70]},
        "scarf occlusion": {"m": [90, 60]},
    }
    noisy = join(clean, run("m", around(0.4), block=0, occlusion="gaussian", level=0.1))
    assert accuracy_table(noisy, "level").frame.loc["m"].to_dict() == {"0": "90.0", "0.1": "40.0"}


def test_the_papers_table_and_figure_take_only_the_protocols_rows():
    wanted = [run("m", around(0.4), per_class=3), run("m", around(0.5))]
    unwanted = [run("m", around(0.9), **case[0]) for case in OTHER_SETTINGS[:-1]]
    unwanted += [run("m", around(0.9), per_class=7), run("m, changed", [0.9], variant="changed")]
    rows = join(*unwanted, *wanted)
    figure, table = plots.size_figure(rows, PROTOCOL), tables.size_table(rows, PROTOCOL)
    assert drawn(figure) == {"": {"m": [40, 50]}}
    assert figure.get_suptitle().startswith("Set A, ")
    assert table.to_numpy().tolist() == [
        ["m", "40.0 ± 1.0 (10)", "40.0 ± 1.0 (10)", "50.0 ± 1.0 (10)", "50.0 ± 1.0 (10)"]
    ]
    assert table.columns[:3].tolist() == ["Method", "3 a person: best", "3 a person: validated"]


def test_a_run_that_may_have_had_labels_is_never_drawn_as_unsupervised():
    labelled = run("RDR", around(0.8), supervised=True), run("SAIR", around(0.7))
    blind = run("Blind RDR", around(0.6), supervised=False, family="RDR")
    assert drawn(plots.size_figure(join(blind, *labelled), PROTOCOL)) == {
        "Supervised": {"RDR": [80], "SAIR": [70]},
        "Unsupervised": {"Blind RDR": [60]},
    }
    assert len(drawn(plots.size_figure(join(blind, labelled[1]), PROTOCOL))) == 2
    assert list(drawn(plots.size_figure(join(*labelled), PROTOCOL))) == [""]


def test_the_sensitivity_map_holds_the_best_mean_at_each_pair(grid):
    rows = grid[(grid["dataset"] == "a") & (grid["method"] == "RDR")]
    axes = plots.sensitivity_figure(rows, "param_alpha", "param_k").axes[0]
    best = 100 * cell_means(rows).groupby(["param_k", "param_alpha"]).max().unstack()
    assert (ticks(axes.xaxis), ticks(axes.yaxis)) == (["0", "0.001", "10"], ["2", "1"])
    assert axes.collections[0].get_array().data == pytest.approx(best.to_numpy()[::-1])


def test_convergence_curves_are_the_objectives_of_the_best_points():
    rows = join(
        run("m", [0.5, 0.5], param_lam=1, objective=["9 8", ""]),
        run("m", [0.9, 0.9], param_lam=2, dimension=5),
        run("m", [0.1, 0.1], param_lam=2, objective=["7 5 4", ""]),
        run("No objective", [0.5]),
    )
    (axes,) = plots.convergence_figure(rows).axes
    assert {line.get_label(): line.get_ydata().tolist() for line in axes.lines} == {
        "lam=2": [7, 5, 4]
    }


def test_many_methods_differ_in_look_and_their_names_stay_text():
    names = [r"_my $\undefined$", *(f"Method {k}" for k in range(11))]
    rows = join(*(run(name, [0.5], dataset=names[0]) for name in names))
    figure = plots.accuracy_figure(rows, "per_class")
    figure.draw_without_rendering()  # Read as maths, the first name would fail here.
    assert [t.get_text().replace(r"\$", "$").strip() for t in figure.legends[0].texts] == names
    assert len(drawn(figure)[""]) == len(names)


@pytest.mark.parametrize(
    ("report", "arguments", "cause"),
    [
        (plots.accuracy_figure, ["alpha"], "no 'alpha'.*dimension"),
        (plots.convergence_figure, [], "no objective"),
        (comparison_table, ["honest"], "pick must be"),
        (comparison_table, ["validated"], "not validated"),
        (comparison_table, ["best", "Typo"], "not among"),
        (tables.size_table, [Protocol(name="orl", title="ORL")], "no results on 'orl'"),
    ],
)
def test_a_report_that_cannot_be_made_says_why(report, arguments, cause):
    with pytest.raises(ValueError, match=cause):
        report(run("m", [0.5], rows=2), *arguments)

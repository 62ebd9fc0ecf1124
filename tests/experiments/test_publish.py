import matplotlib.pyplot as plt
import pandas as pd
import pytest
from sklearn.decomposition import PCA

from jsrdr.experiments import plots, run_experiment, tables
from jsrdr.experiments.markup import to_latex, to_markdown
from jsrdr.experiments.publish import save

AWKWARD = r"_my $\undefined$ | <b>50% & [x](y)"


@pytest.fixture(scope="module")
def joined(faces, study, protocol):
    mine = {AWKWARD: (PCA(), {"n_components": [2, 5]})}
    runs = [run_experiment(faces, mine, size, protocol.block, trials=2) for size in protocol.sizes]
    return pd.concat([study, *runs])


def test_a_users_method_joins_the_table_with_its_own_numbers(joined, protocol):
    table = tables.size_table(joined, protocol).set_index("Method")
    rows = joined[(joined["method"] == AWKWARD) & (joined["per_class"] == 3)]
    means = rows.groupby("dimension")["accuracy"].mean()
    cell = table.loc[AWKWARD, "3 a person: best"]
    assert cell.startswith(f"{100 * means.max():.1f} ± ")
    assert cell.endswith(f"({means.idxmax()})")
    assert not table.index.str.contains(", ").any()


@pytest.mark.parametrize("draw", [plots.dimension_figure, plots.size_figure])
def test_a_users_names_join_the_plots_as_text(joined, protocol, draw):
    figure = draw(joined, protocol._replace(title=AWKWARD))
    figure.canvas.draw()  # Read as maths, the name would fail here.
    labels = [text.get_text().replace(r"\$", "$").strip() for text in figure.legends[0].texts]
    plt.close(figure)
    assert {AWKWARD, "RDR"} < set(labels)


def test_cells_stay_text_in_markdown_and_latex():
    table = pd.DataFrame({"Method": [AWKWARD + "\nmore"]})
    assert to_markdown(table).splitlines()[2] == (
        r"| \_my \$\\undefined\$ \| \<b\>50% \& [x]\(y) more |"
    )
    assert (
        r"\_my \$\textbackslash{}undefined\$ \textbar{} \textless{}b\textgreater{}50\% \& "
        r"{[}x](y) more \\"
    ) in to_latex(table).splitlines()


def test_a_figure_is_saved_as_the_same_bytes_at_any_time(study, protocol, tmp_path, monkeypatch):
    for name, clock in ("a", "0"), ("b", "1000000"):
        monkeypatch.setenv("SOURCE_DATE_EPOCH", clock)
        save(plots.alpha_figure(study, protocol), tmp_path / name)
    for suffix in "png", "pdf":
        assert (tmp_path / f"a.{suffix}").read_bytes() == (tmp_path / f"b.{suffix}").read_bytes()

import csv
import json
import os
import sys
from types import SimpleNamespace

import numpy as np
import pytest
import scipy.stats

import durak_agents
from durak_agents.runs.studies import Study

TINY = {"games": 16, "steps": 512, "width": 8, "eval_deals": 2, "snapshots": 0}
TINY |= {"threads": 1, "max_bouts": 30, "progress": False}


def study_of(tag, *values):
    agent = SimpleNamespace(settings={"eval_deals": 100})
    return Study(
        [SimpleNamespace(metrics={tag: ([0], [each])}, agent=agent) for each in values], None
    )


def test_the_interval_is_students_and_a_rates_stays_within_its_range():
    margin = 4.303 * np.std([0.5, 0.7, 0.9], ddof=1) / 3**0.5
    _, mean, band = study_of("losses/entropy", 0.5, 0.7, 0.9).curve("losses/entropy")
    assert [*mean, *band.flat] == pytest.approx([0.7, 0.7 - margin, 0.7 + margin], abs=1e-3)
    band = study_of("durak_rate/lowest", 0.5, 0.7, 0.9).curve()[2]
    assert [*band.flat] == pytest.approx([0.7 - margin, 1], abs=1e-3)
    band = study_of("durak_rate/lowest", 0, 0, 0).curve()[2]
    assert [*band.flat] == pytest.approx([0, 0.0122], abs=1e-4)  # none lost of 300


def test_seeds_from_trained_weights_are_fine_tuned(here, trained):
    study = durak_agents.train_seeds(seeds=2, init=trained.folder, **TINY | {"width": 16})
    assert [run.agent.config.learning_rate for run in study.runs] == [1e-3, 1e-3]
    assert (study.folder / "durak_rate-lowest.png").stat().st_size > 0


def test_a_comparison_gives_a_table_and_a_new_seed_repeats_no_run(here):
    variants = {"=usual": {}, "mirror descent": {"algorithm": "mmd"}}
    durak_agents.compare(variants, seeds=2, out="out", **TINY)
    written = {path: path.stat().st_mtime_ns for path in here.glob("out/*/seed-*/checkpoint.pt")}
    comparison = durak_agents.compare(variants, seeds=3, out="out", **TINY)
    assert len(written) == 4
    assert all(path.stat().st_mtime_ns == time for path, time in written.items())

    with (here / "out/comparison.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["tag"] == "durak_rate/random"]
    assert [(row["variant"], row["steps"], row["seeds"]) for row in rows] == [
        (name, steps, "3")
        for name in ("'=usual", "mirror descent")
        for steps in ("0", "256", "512")
    ]
    last = [
        run.metrics["durak_rate/random"][1][-1] for run in comparison.studies["mirror descent"].runs
    ]
    assert float(rows[-1]["mean"]) == pytest.approx(np.mean(last))
    assert f"mirror descent {np.mean(last):7.1%}" in str(comparison)
    assert (here / "out/durak_rate-lowest.png").stat().st_size > 0

    with pytest.raises(ValueError, match=r"already holds a run with clip = 0\.2, not 0\.1"):
        durak_agents.compare(variants, out="out", clip=0.1, **TINY)


@pytest.mark.parametrize(
    ("variants", "cause"),
    [
        ({"a": {}, "b": {"kep": 1}}, "b: unknown setting 'kep'"),
        ({"a": {"minutes": 1}}, "budget in steps"),
        ({"a b": {}, "A-b": {}}, "different folders"),
        ([{}], "must map names to settings"),
    ],
)
def test_a_mistake_in_any_variant_is_refused_before_the_first_run(here, variants, cause):
    with pytest.raises(ValueError, match=cause):
        durak_agents.compare(variants, **TINY)
    assert not (here / "runs").exists()


def test_a_study_goes_on_with_what_it_has_stored_and_says_what_was_left_out(here):
    settings = TINY | {"out": "out", "steps": 256, "eval_deals": 0}
    durak_agents.train_seeds(seeds=2, clip=0.1, players=3, **settings)
    with pytest.warns(UserWarning, match="out keeps the clip, players that it began with"):
        first, _, new = durak_agents.train_seeds(seeds=3, **settings).runs
    assert new.agent.config.replace(seed=0, out=first.folder) == first.agent.config
    assert (new.agent.config.clip, next(iter(new.agent.config.tables)).players) == (0.1, 3)
    told = json.loads((new.folder / "run.json").read_text())
    assert [stage["steps"] for stage in told["stages"]] == [told["cost"]["steps"]] == [256]


def test_a_run_that_was_changed_by_hand_is_not_taken_for_one_of_the_study(here):
    settings = TINY | {"out": "out", "steps": 256, "eval_deals": 0}
    durak_agents.train_seeds(seeds=2, **settings)
    durak_agents.train(out="out/seed-1", resume=True, steps=512)
    with pytest.raises(ValueError, match="seed-1 already holds a run with steps = 512, not 256"):
        durak_agents.train_seeds(seeds=2, **settings)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
def test_a_folder_whose_name_is_not_utf8_gets_its_results(here):
    name = os.fsdecode(b"caf\xe9")
    comparison = durak_agents.compare({name: {}, "b": {}}, seeds=2, out=name, **TINY | {"steps": 1})
    run = comparison.studies[name].runs[0]
    run.plot().savefig("curve.png")
    assert run.metrics["durak_rate/lowest"][0].tolist() == [0, 256]
    for text in str(comparison), run.advice(), (here / name / "comparison.csv").read_text("utf-8"):
        assert r"caf\udce9" in text


def test_a_difference_has_welchs_interval_and_each_seed_shows(here):
    variants = {"λ=0": {"gae_lambda": 0}, "b": {}, "four": {"players": 4}}
    settings = {"games": 16, "steps": 256, "width": 8, "eval_deals": 150, "progress": False}
    comparison = durak_agents.compare(variants, seeds=2, out="out", **settings)
    tag = "durak_rate/random"
    ones, others = (
        [r.metrics[tag][1][-1] for r in comparison.studies[n].runs] for n in ("λ=0", "b")
    )
    gap, interval = comparison.difference("λ=0", "b", tag)
    welch = scipy.stats.ttest_ind(ones, others, equal_var=False).confidence_interval()
    assert (gap, *interval) == pytest.approx(
        (sum(ones) / 2 - sum(others) / 2, *np.clip(welch, -1, 1)), abs=1e-6
    )
    assert f"({others[0]:.1%}, {others[1]:.1%})" in str(comparison)
    assert f"b less λ=0: {-100 * gap:+.1f} points" in str(comparison)
    with pytest.raises(ValueError, match="other tables"):
        comparison.difference("four", "b")
    (axes,) = comparison.plot(tag).axes
    assert (len(axes.lines), len(axes.collections)) == (9, 0)
    assert (here / "out/durak_rate-lowest.pdf").read_bytes().startswith(b"%PDF")
    with (here / "out/seeds.csv").open(encoding="utf-8") as file:
        rows = [r for r in csv.DictReader(file) if (r["variant"], r["tag"]) == ("λ=0", tag)]
    assert [float(row["value"]) for row in rows if row["steps"] == "256"] == pytest.approx(ones)


@pytest.mark.parametrize(
    ("other", "reason"),
    [
        ({"partners": [durak_agents.Mixture({"lowest": 1}, "mate")]}, "beside other partners"),
        ({"games": 64}, "unlike steps"),
        ({"steps": 512}, "stopped before its last step"),
    ],
)
def test_unlike_runs_have_no_difference(here, other, reason):
    settings = {"games": 16, "steps": 256, "width": 8, "eval_deals": 0, "players": 4, "teams": True}
    settings["partners"] = [durak_agents.Mixture({"random": 1}, "mate")]
    variants = {"a": {}, "b": other}
    comparison = durak_agents.compare(
        variants, seeds=2, callback=lambda p: p.steps < 256, **settings
    )
    with pytest.raises(ValueError, match=reason):
        comparison.difference("a", "b", "losses/entropy")


def test_a_callback_gets_the_measurement_at_step_0_and_may_stop_there(here):
    seen, settings = [], {"games": 16, "steps": 256, "width": 8, "eval_deals": 2}
    run = durak_agents.train(callback=seen.append, **settings)
    assert [each.steps for each in seen] == [0, 256]
    assert "durak_rate/lowest" in seen[0].updated
    assert seen[0].metrics["durak_rate/lowest"] == run.metrics["durak_rate/lowest"][1][0]
    assert durak_agents.train(callback=lambda _: False, **settings).steps == 0

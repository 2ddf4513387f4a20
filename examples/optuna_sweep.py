"""A sweep with Optuna, in which a callback reports each measurement and prunes weak trials."""

import argparse

import optuna

import durak_agents

TAG = "durak_rate/lowest"


def main(steps, trials, **settings):
    def objective(trial):
        def watch(progress):
            if TAG in progress.updated and progress.steps:  # at step 0 all are untrained
                trial.report(progress.metrics[TAG], progress.steps)
                if trial.should_prune():
                    raise optuna.TrialPruned

        run = durak_agents.train(
            learning_rate=trial.suggest_float("learning_rate", 1e-4, 3e-2, log=True),
            entropy=trial.suggest_float("entropy", 0.01, 0.3, log=True),
            steps=steps,
            eval_steps=steps // 4,
            callback=watch,
            progress=False,
            **settings,
        )
        return run.metrics[TAG][1][-1]

    pruner, sampler = optuna.pruners.MedianPruner(2), optuna.samplers.TPESampler(seed=0)
    study = optuna.create_study(direction="minimize", pruner=pruner, sampler=sampler)
    study.optimize(objective, trials)
    print(f"{study.best_params}: {study.best_value:.1%} against lowest")
    return study


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=4_000_000)
    parser.add_argument("--trials", type=int, default=8)
    main(**vars(parser.parse_args()))

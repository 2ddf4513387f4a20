"""Measure how often an agent ends as durak."""

import argparse

import durak_agents
from durak_agents.cli import flags


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("agent", metavar="AGENT", help=flags.AGENT_HELP)
    about = "one agent for all other seats or the other team, or one for each seat, clockwise"
    parser.add_argument("opponents", metavar="OPPONENT", nargs="+", help=about)
    parser.add_argument("--records", metavar="FILE", help="save the games as JSON Lines")
    parser.add_argument("--outcomes", action="store_true", help="JSON, with each deal's outcomes")
    about = "stop once it is clear whether AGENT is better than even by GAP, such as 0.02, or with "
    about += "-0.02 whether it is no worse; --deals is then a limit (default 100000)"
    parser.add_argument("--sprt", type=float, metavar="GAP", help=about)
    about = "the chance of each wrong answer to that (default 0.05)"
    parser.add_argument("--sprt-error", type=float, metavar="P", help=about)
    about = "a folder that keeps each finished deal, the records and the result"
    parser.add_argument("--out", metavar="DIR", help=about)
    parser.add_argument(
        "--resume", action="store_true", help="play only the deals that --out lacks"
    )
    flags.add_trust(parser)
    flags.add_forfeits(parser)
    flags.add_measurement(parser)
    parser.set_defaults(deals=None)


def run(args: argparse.Namespace) -> None:
    from durak_agents.arena.referee import new_file, save_examples
    from durak_agents.arena.results import MatchResult

    options = flags.measurement(args) | flags.forfeits(args)
    options |= flags.given(args, ("records", "sprt", "sprt_error", "out", "resume", "trust_edits"))
    rules = flags.rules_for_lineup(args)
    args.json |= args.outcomes

    def show(result: MatchResult) -> None:
        more = {"outcomes": result.outcomes.tolist()} if args.outcomes else {}
        flags.show(result, args, **more)

    try:
        result = durak_agents.match(args.agent, *args.opponents, rules=rules, **options)
    except (Exception, KeyboardInterrupt) as error:
        if isinstance(so_far := getattr(error, "result", None), MatchResult):
            show(so_far)
        raise
    show(result)
    if not args.json and any(each.examples for each in result.conduct):
        save_examples(result.conduct, path := new_file("forfeits-", ".jsonl"))
        flags.tell(f"the first forfeited games are saved in {path}")

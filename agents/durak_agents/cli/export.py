"""Write a trained policy to an ONNX file, which plays without torch."""

import argparse

from durak_agents.cli import flags


def configure(parser: argparse.ArgumentParser) -> None:
    about = (
        "ppo, a checkpoint or a run's folder; for a network of your own, add ,network=module:Name"
    )
    parser.add_argument("agent", metavar="AGENT", help=about)
    parser.add_argument("file", metavar="FILE.onnx", help="the file to write; it is an agent spec")
    flags.add_json(parser)


def run(args: argparse.Namespace) -> None:
    from durak_agents.analysis.exports import export

    flags.show(export(args.agent, args.file), args, file=args.file)

"""The subcommands. Each has `run(parser, words)`, which declares its arguments and does its job."""

"""Verify entries, or build the board from them. See docs/leaderboard.md."""

import argparse
from pathlib import Path
from statistics import fmean

from humanoid_baselines.commands.arguments import Parser, seconds, seed
from humanoid_baselines.commands.output import print_json, print_table, progress
from humanoid_baselines.leaderboard.board import Row, read_rows, tables
from humanoid_baselines.leaderboard.entry import MANIFEST
from humanoid_baselines.leaderboard.folders import Check, entry_folders, read_checks, write_checks
from humanoid_baselines.leaderboard.pages import check_replaceable, render
from humanoid_baselines.leaderboard.verifying import TIME_LIMIT, recompute
from humanoid_envs.errors import InputError, require_extra
from humanoid_envs.files import write_atomic


def run(parser: Parser, words: list[str]) -> None:
    add = parser.add_argument
    add("action", type=str.lower, choices=("verify", "build"))
    add("folders", type=Path, nargs="*", help="a board's, or for verify, entries' (default: leaderboard)")
    add("--run-code", action="store_true", help="run the code of entries that are code, with all your rights")
    add("--record", action="store_true", help="verify: note the outcome in the board's checks.json")
    add("--time-limit", type=seconds, default=TIME_LIMIT, help="seconds for one agent (default: %(default)g)")
    add("--fresh-seed", type=seed, help="repeat an earlier check (default: drawn)")
    add("--json", action="store_true", help="print one JSON object and nothing else")
    args = parser.parse_intermixed_args(words)
    args.folders = args.folders or [Path("leaderboard")]
    rows = _verify(args) if args.action == "verify" else _build(args)
    summary = [
        {
            "entry": row.folder.name,
            "checked": row.checked,
            "claimed_score": fmean(row.claimed("score")),
            "score": fmean(row.values("score")) if row.check else None,
            "fresh_score": fmean(row.check.fresh_scores) if row.check else None,
        }
        for row in rows
    ]
    if args.json:
        print_json({"entries": summary})
        return
    print_table(list(summary[0]), [list(line.values()) for line in summary])
    if not all(row.check for row in rows):
        print("A self-reported entry is code. Its files were checked, but it is run only with --run-code.")
    if args.action == "build":
        print(f"Wrote README.md and index.html in {args.folders[0]}.")


def _verify(args: argparse.Namespace) -> list[Row]:
    rows = read_rows([folder for path in args.folders for folder in entry_folders(path)], {})
    rows, found = _recomputed(rows, args)
    for folder, check in found.items() if args.record else ():
        board = folder.resolve().parent
        write_checks(board, read_checks(board) | {folder.resolve().name: check})
    return rows


def _build(args: argparse.Namespace) -> list[Row]:
    """Nothing is written until every entry has passed, and both pages are made."""
    require_extra("reports", "matplotlib", "jinja2")
    board, *others = args.folders
    if others or (board / MANIFEST).exists():
        raise InputError("build takes one folder: the board's, which holds the entries' folders.")
    folders = entry_folders(board)
    check_replaceable(board)
    rows, _ = _recomputed(read_rows(folders, read_checks(board)), args)
    pages = render(tables(rows))
    write_checks(board, {row.folder.name: row.check for row in rows if row.check})
    for name, page in pages.items():
        write_atomic(board / name, page)
    return rows


def _recomputed(rows: list[Row], args: argparse.Namespace) -> tuple[list[Row], dict[Path, Check]]:
    due = {row.folder: row.entry for row in rows if not row.check and (row.entry.is_data or args.run_code)}
    with progress("recomputing") as report:
        found = recompute(due, report, args.time_limit, args.fresh_seed)
    return [row._replace(check=found.get(row.folder, row.check)) for row in rows], found

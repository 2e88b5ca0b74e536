"""Verify entries, or build the board from them. See docs/guides/leaderboard.md."""

import argparse
from pathlib import Path

from humanoid_baselines.commands.arguments import Parser, count, seconds, seed
from humanoid_baselines.commands.output import print_json, print_table, progress
from humanoid_baselines.leaderboard.board import tables
from humanoid_baselines.leaderboard.clips import write_clips
from humanoid_baselines.leaderboard.entry import MANIFEST
from humanoid_baselines.leaderboard.folders import entry_folders, read_checks, write_checks
from humanoid_baselines.leaderboard.pages import check_replaceable, render
from humanoid_baselines.leaderboard.rows import Row, read_rows
from humanoid_baselines.leaderboard.verifying import TIME_LIMIT, recompute
from humanoid_envs.errors import InputError, require_extra
from humanoid_envs.files import write_atomic


def run(parser: Parser, words: list[str]) -> None:
    add = parser.add_argument
    add("action", type=str.lower, choices=("verify", "build"))
    add("folders", type=Path, nargs="*", help="a board's, or for verify, entries' (default: leaderboard)")
    add("--run-code", action="store_true", help="run the code of entries that are code, with all your rights")
    add("--record", action="store_true", help="verify: note the outcome in the board's checks.json")
    add("--no-score", action="store_true", help="check the entries' files, and recompute nothing")
    add("--clips", action="store_true", help="build: film each track's leader")
    add("--jobs", type=count, help="agents at a time (default: one for each core)")
    add("--time-limit", type=seconds, default=TIME_LIMIT, help="seconds for one agent (default: %(default)g)")
    add("--fresh-seed", type=seed, help="repeat an earlier check (default: drawn)")
    add("--json", action="store_true", help="print one JSON object and nothing else")
    args = parser.parse_intermixed_args(words)
    args.folders = args.folders or [Path("leaderboard")]
    if args.action == "verify":
        folders = [folder for path in args.folders for folder in entry_folders(path)]
        rows = _recomputed(read_rows(folders, {}), args, args.record)
    else:
        rows = _build(args)
    summary = [
        {
            "entry": row.folder.name,
            "checked": "recomputed" if row.check else "self-reported",
            "claimed_score": row.claim("score"),
            "score": row.mean("score"),
            "repeats": row.check and row.check.repeats,
        }
        for row in rows
    ]
    if args.json:
        print_json({"entries": summary})
        return
    print_table(list(summary[0]), [list(line.values()) for line in summary])
    if any(row.entry.is_code and not row.check for row in rows):
        print("An entry's own code is run only with --run-code. Until then, it has no rank.")
    if any(line["repeats"] for line in summary):
        print("An entry that repeats an agent of an earlier one has no rank.")
    if args.action == "build":
        print(f"Wrote README.md and index.html in {args.folders[0]}.")


def _build(args: argparse.Namespace) -> list[Row]:
    """No page is written until every entry has passed."""
    require_extra("reports", "jinja2")
    if args.clips:
        require_extra("video", "imageio_ffmpeg")
    board, *others = args.folders
    if others or (board / MANIFEST).exists():
        raise InputError("build takes one folder: the board's, which holds the entries' folders.")
    folders = entry_folders(board)
    check_replaceable(board)
    rows = _recomputed(read_rows(folders, read_checks(board)), args, record=True)
    write_checks(board, {row.folder.name: row.check for row in rows if row.check})
    if args.clips:
        write_clips(board, tables(rows))
    for name, page in render(board, tables(rows)).items():
        write_atomic(board / name, page)
    return rows


def _recomputed(rows: list[Row], args: argparse.Namespace, record: bool) -> list[Row]:
    """Each check is recorded as soon as it is made, so a build that is stopped goes on from there."""
    due = {
        row.folder: row.entry
        for row in rows
        if not (row.check or args.no_score) and (args.run_code or not row.entry.is_code)
    }
    found = {}
    with progress("recomputing") as report:
        for folder, check in recompute(due, report, args.time_limit, args.fresh_seed, args.jobs):
            found[folder], board = check, folder.resolve().parent
            if record:
                write_checks(board, read_checks(board) | {folder.resolve().name: check})
    return [row._replace(check=found.get(row.folder, row.check)) for row in rows]

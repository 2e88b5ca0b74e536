"""Make a report of a run, of a sweep, or of lifetimes or H1 policies side by side: one HTML file that needs
no network, with its numbers as CSV and its figures as SVG and PDF beside it."""

import sys
from pathlib import Path

from humanoid_baselines.commands.arguments import Parser
from humanoid_baselines.commands.output import progress
from humanoid_baselines.reports.fine_tunes import FINE_TUNES, fine_tunes_report
from humanoid_baselines.reports.lifetimes import is_lifetime, lifetimes_report
from humanoid_baselines.reports.page import Page
from humanoid_baselines.reports.run import run_report
from humanoid_baselines.reports.sweep import sweep_report
from humanoid_baselines.sweeps.plan import SWEEP_FILE
from humanoid_baselines.training.run_folder import RunFolder
from humanoid_baselines.views.figures import COLOURS, plain
from humanoid_envs.errors import InputError, require_extra


def run(parser: Parser, words: list[str]) -> None:
    add = parser.add_argument
    add(
        "source",
        nargs="+",
        help="a run's or a sweep's folder; lifetimes' folders; fine-tunes; or several policies or run folders",
    )
    add(
        "--out",
        type=Path,
        metavar="DIR",
        help="default: SOURCE/report, or of several, ./fine-tunes-report or ./lifetimes-report",
    )
    add("--no-videos", action="store_true", help="leave out the clips, which are slow to render")
    add("--traces", nargs="+", default=[], metavar="VARIANT", help="sweep: the variants in the reward traces")
    args = parser.parse_args(words)
    sources = FINE_TUNES if [name.lower() for name in args.source] == ["fine-tunes"] else args.source
    path = Path(sources[0]).expanduser()
    kind = _kind_of([Path(source).expanduser() for source in sources])
    if args.traces and (kind != "sweep" or len(args.traces) > len(COLOURS)):
        raise InputError(f"--traces goes with a sweep, and names up to {len(COLOURS)} of its variants.")
    require_extra("reports", "matplotlib", "jinja2")
    videos = kind in ("sweep", "policies") and not args.no_videos
    if videos:
        require_extra("video", "imageio_ffmpeg")
    together = Path("fine-tunes-report" if kind == "policies" else "lifetimes-report")
    page = Page(args.out or (together if len(sources) > 1 else path / "report"), videos)
    with progress("report") as report:
        if kind == "policies":
            written = fine_tunes_report(page, sources, report)
        elif kind == "lifetimes":
            written = lifetimes_report(page, sources)
        elif kind == "sweep":
            written = sweep_report(page, path, args.traces, report)
        else:
            written = run_report(page, path)
    for problem in filter(None, [*page.problems, page.advice]):
        print(plain(problem, 300), file=sys.stderr)
    print(written)


def _kind_of(paths: list[Path]) -> str:
    others = [path for path in paths if not is_lifetime(path)]
    if not others:
        return "lifetimes"
    if len(others) < len(paths):
        raise InputError(f"{others[0]} is not a lifetime's folder, and lifetimes go beside lifetimes only.")
    path, *more = paths
    if more:
        return "policies"
    if (path / SWEEP_FILE).exists():
        return "sweep"
    if RunFolder(path).record.exists():
        return "run"
    cause = f"holds no run.json or {SWEEP_FILE}" if path.is_dir() else "is not a folder"
    raise InputError(
        f"{path} {cause}. Give a run's, a lifetime's or a sweep's folder, `fine-tunes`, or two or more policies."
    )

"""`python -m humanoid_baselines` is the `humanoid` command."""

from humanoid_baselines.cli import main

raise SystemExit(main())

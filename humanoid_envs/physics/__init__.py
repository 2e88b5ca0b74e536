"""Many robots stepped together by MuJoCo."""

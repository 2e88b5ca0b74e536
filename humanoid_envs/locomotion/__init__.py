"""What the tasks share: robot state, commands, observations, rewards and gait measures."""

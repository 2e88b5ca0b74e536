def lift(state):
    return state.foot_height[:, 0]

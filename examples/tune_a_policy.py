"""How optimistic can a policy be before agents stop listening? From one parameter to a paper's figure and table."""

import incentive_env as ie


def optimist(history, bonus):
    return (history.mean + bonus * history.std).argmax(axis=1)


bonuses = ie.Grid(optimist, bonus=[0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.7])
study = ie.sweep([bonuses, "optimal"], ["newcomer"], horizon=40)
study.plot("bonus").savefig("tuning.pdf")
print(study.to_latex("tuning.tex"))

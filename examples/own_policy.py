"""Your own policy in ten lines: optimism that waits until it is credible."""

import incentive_env as ie


def patient_optimist(history):
    bonus = min(history.round - 1, 10) / 10
    return (history.mean + bonus * history.std).argmax(axis=1)


if __name__ == "__main__":
    print(ie.compare({"mine": patient_optimist, "greedy": "greedy", "paper": "bic-thompson"}, "newcomer"))

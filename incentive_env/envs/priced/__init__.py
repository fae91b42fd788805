"""The training agents behind `reward="priced"`, and the prices that the reward adds.

Obedience is a cliff, and it belongs to all worlds together, so no world's own reward warns a learner that it is about
to lose it. Here the learner is given target margins (`slope`), and each world's part in keeping them is counted
(`ledger`). From those counts come what the agents do (`refusals`) and what each world pays or earns (`prices`).
"""

"""The paper's initial sampling, followed by Thompson sampling or any other policy. Begin reading at `algorithm.py`."""

from incentive_agents.initial_sampling.policy import InitialSampling

__all__ = ["InitialSampling"]

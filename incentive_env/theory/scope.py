"""The paper's model, which all of this folder assumes: independent arms, noisy rewards and one agent in each round."""

from incentive_env.beliefs.priors import Normal
from incentive_env.model.instance import Instance
from incentive_env.support.errors import InputError, TooLargeError

MOST_ARMS, MOST_PRIORS = 2000, 500
OTHER_AGENTS = (
    "This is worked out for the default agent, who is Bayesian, holds the instance's priors and has no taste or "
    "tolerance. The instance's own agents may refuse what that agent would obey."
)


def require_papers_model(instance: Instance, purpose: str = "the paper's theory") -> None:
    """Refuse an instance that the theory does not cover, or that has too many arms. Other agents are no obstacle."""
    if not instance.beliefs.independent:
        raise InputError(f"{purpose} needs independent arms, and these are correlated")
    for name, prior in zip(instance.names, instance.arms, strict=True):
        if not (prior.bernoulli or (isinstance(prior, Normal) and prior.noise)):
            raise InputError(
                f"{purpose} needs Bernoulli rewards, or a normal prior with noisy ones, and {name} is {prior.text}"
            )
    if instance.batch > 1:
        raise InputError(f"{purpose} needs one agent in each round, not a batch of {instance.batch:,}")
    if instance.num_arms > MOST_ARMS or len(set(instance.arms)) > MOST_PRIORS:
        raise TooLargeError(
            f"{purpose} takes at most {MOST_ARMS:,} arms with {MOST_PRIORS:,} different priors, "
            f"not {instance.num_arms:,} with {len(set(instance.arms)):,}"
        )


def with_default_agents(instance: Instance) -> Instance:
    return instance if instance.has_default_population else instance.replace(population=None)

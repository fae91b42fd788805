"""Keeping an environment's `spec` fit for `to_json`, whatever objects its options were given as."""

import json
from dataclasses import replace

from gymnasium.envs.registration import EnvSpec
from gymnasium.vector import AutoresetMode

from incentive_env.model.instance import Instance

_INSTANCE_OPTIONS = ("scenario", "arms", "horizon", "population", "batch")


class PlainSpec:
    """`gymnasium.make` sets `spec` to hold the options as they were passed. This swaps objects for their plain data."""

    instance: Instance
    _spec: EnvSpec | None = None

    @property
    def spec(self) -> EnvSpec | None:
        return self._spec

    @spec.setter
    def spec(self, spec: EnvSpec | None) -> None:
        if spec is not None:
            options = {
                name: value.value if isinstance(value, AutoresetMode) else value for name, value in spec.kwargs.items()
            }
            try:
                json.dumps([options.get(name) for name in _INSTANCE_OPTIONS])
            except TypeError:
                options = {name: value for name, value in options.items() if name not in _INSTANCE_OPTIONS}
                options["scenario"] = self.instance.to_dict()
            spec = replace(spec, kwargs=options)
        self._spec = spec

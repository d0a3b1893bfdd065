"""For each setting that takes a policy, the `module:name` of its loader.

Baselines and runs are in the layers above, so the package's front enters these.
"""

POLICY_LOADERS: dict[str, str] = {}

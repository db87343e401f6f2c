"""The reading tools as methods of a fitted rule model."""

from ensemblage.rulefit.fitting import RuleFit


class Readable(RuleFit):
    """A rule model with the tools that read it. None of them changes the model."""

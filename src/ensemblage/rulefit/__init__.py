"""RuleFit: rule generation, selection, the rule model and the tools that read it."""

"""The Super Learner: its library, level-one data, meta-learners and estimators."""

"""The demonstrations, and the sample files that the guides use.

`reach` and `chain` each have a `run` that returns a figure, its facts and their story.
"""

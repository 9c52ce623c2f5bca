"""The constraints that `instructions` checks.

arguments  The types of their arguments.
prose      Words, sentences, paragraphs and language.
ifeval     IFEval's 25 constraints, each a function of the text and its arguments.
ai2        The 29 that Ai2's and NVIDIA's training sets add.
rows       Reads a row's constraints, in any dataset's shape.
"""
